"""Reads Excel's .xlsx workbooks, with openpyxl."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, timedelta
from typing import Any
from xml.etree.ElementTree import Element

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from bucketload.config import Source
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
from bucketload.formats.workbooks.xlsx.workbook import NAMESPACE, elements, open_workbook

_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_")  # Control characters, and the escape's own underscore.


def read_xlsx(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    with damage_as_bad_file("an Excel workbook"), closing(open_workbook(file.stream)) as workbook:
        yield from read_sheets(list(map(_Sheet, workbook.worksheets)), source.xlsx)


class _Sheet(Sheet):
    def __init__(self, worksheet: Any) -> None:
        super().__init__(worksheet.title, worksheet.sheet_state == "visible")
        self._worksheet = worksheet

    def _rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        """It drives openpyxl's parser itself, because openpyxl's own loop keeps something of every row in memory, and
        cannot tell an empty cell from a formula that was never calculated.
        """
        book = self._worksheet.parent
        with self._worksheet._get_source() as part:
            parser = WorkSheetParser(
                part,
                self._worksheet._shared_strings,
                data_only=True,
                epoch=book.epoch,
                date_formats={style for style in book._date_formats if not self._is_number_style(style)},
                timedelta_formats=book._timedelta_formats,
            )
            for element in elements(part, "row", "mergeCell"):
                if element.tag == f"{NAMESPACE}mergeCell":
                    self.merged.append(element.get("ref", ""))
                    continue
                number, cells = parser.parse_row(element)  # type: ignore[arg-type]
                parser.row_dimensions.clear()
                yield number, dict(self._cells(number, cells, element))

    def _is_number_style(self, style: int) -> bool:
        return is_number_format(ReadOnlyCell(self._worksheet, 1, 1, None, style_id=style).number_format or "")

    def _cells(self, number: int, parsed: list[Any], row: Element) -> Iterator[tuple[int, str]]:
        for about, element in zip(parsed, row, strict=True):
            cell, at = ReadOnlyCell(self._worksheet, **about), about["column"] - 1
            text = _cell_text(cell, element)
            is_uncalculated = (
                text is None and cell.data_type == "n" and element.find(f"{NAMESPACE}f") is not None
            )
            if cell.data_type == "e" or is_uncalculated:
                text = self._error_cell(number, at, text)
            if text is not None:
                yield at, text


def _cell_text(cell: Any, element: Element) -> str | None:
    """Return a cell's stored value as text, or None if it is empty."""
    value = cell.value
    if value is None or isinstance(value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value) if value and "_x" in value else value
    if element.get("t") != "d":
        if is_long_time(value, cell.number_format):
            value = duration_of(float(element.findtext(f"{NAMESPACE}v", "")))
    # A Strict workbook writes 09:30 as 09:29:59.99999999, and openpyxl cuts that short instead of rounding it.
    elif not isinstance(value, timedelta) and re.search(
        r"\.\d{3}[5-9]", element.findtext(f"{NAMESPACE}v", "")
    ):
        moment = value if isinstance(value, datetime) else datetime.combine(date.min, value)
        moment += timedelta(milliseconds=1)
        value = moment if isinstance(value, datetime) else moment.time()
    return value_as_text(value, cell.number_format)
