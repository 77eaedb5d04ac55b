"""Reads Excel's old .xls workbooks, with xlrd."""

import gc
import io
import math
from collections.abc import Iterator
from typing import Any

import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats import unsupported
from bucketload.formats.chunk import Chunk
from bucketload.formats.containers import Member
from bucketload.formats.workbooks import damage_as_bad_file, read_sheets
from bucketload.formats.workbooks.sheet import (
    Sheet,
    duration_of,
    is_long_time,
    is_number_format,
    value_as_text,
)

MAX_FILE_BYTES = 20 << 20  # xlrd keeps the file in memory, and a sheet in several times its size.
_LARGE_SHEET_ROWS = 1000


def read_xls(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    if len(contents := file.stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        problem = f"it is past the limit of {MAX_FILE_BYTES >> 20} MB for an .xls workbook"
        raise BadFile(Kind.LIMIT, problem, remedy="Send it as .xlsx or CSV")
    with damage_as_bad_file("an .xls workbook"), _open(contents) as book:
        yield from read_sheets([_Sheet(book, index) for index in range(book.nsheets)], source.xlsx)


def _open(contents: bytes) -> Any:
    try:
        return xlrd.open_workbook(
            file_contents=contents,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise unsupported.password_error() from error
        if "Expected BOF" in str(error):
            remedy = "If it is text, say which kind in `format`"
            raise BadFile(
                Kind.FORMAT, "it is not an .xls workbook, whatever its name says", remedy=remedy
            ) from error
        raise


class _Sheet(Sheet):
    def __init__(self, book: Any, index: int) -> None:
        self._book, self._index = book, index
        sheet = self._load()
        super().__init__(sheet.name, not sheet.visibility)
        self.has_data = any(str(cell.value).strip() for row in sheet.get_rows() for cell in row)

    def _load(self) -> Any:
        """Keep only one sheet in memory. A sheet refers to itself, so it takes a collection to free it."""
        for other in range(self._book.nsheets):
            if other != self._index and self._book.sheet_loaded(other):
                is_large = self._book.sheet_by_index(other).nrows > _LARGE_SHEET_ROWS
                self._book.unload_sheet(other)
                if is_large:
                    gc.collect()
        return self._book.sheet_by_index(self._index)

    def _rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        sheet = self._load()
        self.merged = [
            f"{xlrd.cellname(top, left)}:{xlrd.cellname(bottom - 1, right - 1)}"
            for top, bottom, left, right in sheet.merged_cells
        ]
        for number, row in enumerate(sheet.get_rows(), start=1):
            yield (
                number,
                {at: self._text(cell, number, at) for at, cell in enumerate(row) if cell.value != ""},
            )

    def _text(self, cell: Any, number: int, at: int) -> str:
        if cell.ctype == xlrd.XL_CELL_TEXT:
            return str(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR or not math.isfinite(cell.value):
            return self._error_cell(number, at, xlrd.error_text_from_code.get(cell.value, "#NUM!"))
        value = bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
        format = self._book.format_map[self._book.xf_list[cell.xf_index].format_key].format_str or ""
        if cell.ctype == xlrd.XL_CELL_DATE and not is_number_format(format):
            try:
                value = from_excel(value, MAC_EPOCH if self._book.datemode else WINDOWS_EPOCH)
            except (OverflowError, ValueError):
                return self._error_cell(number, at, "#VALUE!")
            if is_timedelta_format(format) or is_long_time(value, format):
                value = duration_of(cell.value)
        return value_as_text(value, format)
