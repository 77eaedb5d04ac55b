"""A sheet's rows, with each cell's stored value as text."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import Element

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.styles.numbers import is_datetime
from openpyxl.worksheet._reader import WorkSheetParser

from bucketload.formats.excel.workbook import NAMESPACE, elements
from bucketload.formats.grids.record import Record

_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_")  # Control characters, and the escape's own underscore.
_MOST_BLANKS = 25  # A longer gap says no more than this one does.


class Sheet:
    """One worksheet, which can be read any number of times."""

    def __init__(self, worksheet: Any) -> None:
        self._worksheet = worksheet
        self.title: str = worksheet.title
        self.is_visible: bool = worksheet.sheet_state == "visible"
        self.errors: dict[int, dict[int, str]] = {}
        """Why a cell has no value to load, by row and column."""
        self.merged: list[str] = []
        """The merged ranges, such as A2:A3. They are known only once all rows have been read."""

    def records(self) -> Iterator[Record]:
        """Yield the rows.

        It drives openpyxl's parser itself, because openpyxl's own loop keeps something of every row in memory, and
        cannot tell an empty cell from a formula that was never calculated.
        """
        book, last = self._worksheet.parent, 0
        self.errors, self.merged = {}, []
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
                yield from (Record([], blank, "", 0) for blank in range(last + 1, number)[-_MOST_BLANKS:])
                yield self._record(number, cells, element)
                last = number

    def _is_number_style(self, style: int) -> bool:
        """Whether a style shows a number. openpyxl takes `0.00 USD` for a date format, because of its S and its D."""
        format = ReadOnlyCell(self._worksheet, 1, 1, None, style_id=style).number_format or ""
        return bool(re.search("[#0]", re.sub(r'"[^"]*"|\[[^]]*\]|\\.|[sS][.,]0+', "", format)))

    def _record(self, number: int, parsed: list[Any], row: Element) -> Record:
        cells: list[str | None] = []
        for about, element in zip(parsed, row, strict=True):
            cell, at = ReadOnlyCell(self._worksheet, **about), about["column"] - 1
            text = _cell_text(cell, element)
            if cell.data_type == "e":
                self.errors.setdefault(number, {})[at] = f"the cell shows the error {text}"
            elif text is None and cell.data_type == "n" and element.find(f"{NAMESPACE}f") is not None:
                self.errors.setdefault(number, {})[at] = "the cell has a formula that was never calculated"
                text = "="
            if text is not None:
                cells += [None] * (at + 1 - len(cells))
                cells[at] = text
        return Record(cells, number, "", 0)


def _cell_text(cell: Any, element: Element) -> str | None:
    """Return a cell's stored value as text, or None if it is empty."""
    value = cell.value
    if value is None or isinstance(value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value) if value and "_x" in value else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if value != int(value) or abs(value) >= 1e15:
            return repr(value)
        return _with_leading_zeros(str(int(value)), cell.number_format)
    if isinstance(value, datetime) and value.year == 1900 and is_datetime(cell.number_format) == "time":
        days = element.findtext(f"{NAMESPACE}v", "")  # A day or more, in a cell that shows only hours.
        value = timedelta(milliseconds=round(float(days) * 86_400_000)) if element.get("t") != "d" else value
    if isinstance(value, timedelta):
        minutes, rest = divmod(abs(value), timedelta(minutes=1))
        seconds = f"{rest.seconds:02}.{rest.microseconds:06}".removesuffix(".000000")
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds}"
    # A Strict workbook writes 09:30 as 09:29:59.99999999, and openpyxl cuts that short instead of rounding it.
    if element.get("t") == "d" and re.search(r"\.\d{3}[5-9]", element.findtext(f"{NAMESPACE}v", "")):
        moment = value if isinstance(value, datetime) else datetime.combine(date.min, value)
        moment += timedelta(milliseconds=1)
        value = moment if isinstance(value, datetime) else moment.time()
    if isinstance(value, datetime) and value.time() == time() and is_datetime(cell.number_format) == "date":
        return value.date().isoformat()
    return str(value)


def _with_leading_zeros(digits: str, format: str) -> str:
    """Pad a number with the zeros that its format shows, as postal codes do with 00000, 00000;@ or 00000-0000."""
    if "00" not in format:
        return digits
    sections = re.sub(r"\[[^]]*\]|\\", "", format).split(";")
    widths = [
        it.count("0") for it in sections if re.fullmatch("0[- 0]*", it) and it.count("0") >= len(digits)
    ]
    return digits.zfill(min(widths, default=0))
