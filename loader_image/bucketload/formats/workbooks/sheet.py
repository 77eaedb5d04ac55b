"""What every kind of workbook gives: sheets, whose cells are their stored values as text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Any

from openpyxl.styles.numbers import is_datetime

from bucketload.formats.grids.record import Record

_MOST_BLANKS = 25  # A longer gap says no more than this one does.


class Sheet(ABC):
    """One sheet, which can be read any number of times."""

    def __init__(self, title: str, is_visible: bool) -> None:
        self.title, self.is_visible = title, is_visible
        self.errors: dict[int, dict[int, str]] = {}
        """Why a cell has no value to load, by row and column."""
        self.merged: list[str] = []
        """The merged ranges, such as A2:A3. They are known only once all rows have been read."""

    @cached_property
    def has_data(self) -> bool:
        return not all(record.is_blank for record in self.records())

    def records(self) -> Iterator[Record]:
        self.errors, self.merged, last = {}, [], 0
        for number, cells in self._rows():
            yield from (Record([], blank, "", 0) for blank in range(last + 1, number)[-_MOST_BLANKS:])
            row: list[str | None] = [None] * (max(cells, default=-1) + 1)
            for at, text in cells.items():
                row[at] = text
            yield Record(row, number, "", 0)
            last = number

    @abstractmethod
    def _rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        """Yield each row's number, from 1, and its cells that are not empty, by their positions from 0."""

    def _error_cell(self, number: int, at: int, shown: str | None) -> str:
        """Record a cell that shows an error, or with None a formula without a result. Returns its text."""
        why = f"shows the error {shown}" if shown else "has a formula that was never calculated"
        self.errors.setdefault(number, {})[at] = f"the cell {why}"
        return shown or "="


def is_number_format(format: str) -> bool:
    """Whether a format shows a number. Libraries take `0.00 USD` for a date format, because of its S and its D."""
    return bool(re.search("[#0]", re.sub(r'"[^"]*"|\[[^]]*\]|\\.|[sS][.,]0+', "", format)))


def value_as_text(value: Any, format: str) -> str:
    """Write a boolean, number or time that has one of Excel's formats."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if value != int(value) or abs(value) >= 1e15:
            return repr(value)
        return _with_leading_zeros(str(int(value)), format)
    if isinstance(value, timedelta):
        minutes, rest = divmod(abs(value), timedelta(minutes=1))
        seconds = f"{rest.seconds:02}.{rest.microseconds:06}".removesuffix(".000000")
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds}"
    if isinstance(value, datetime) and value.time() == time() and is_datetime(format) == "date":
        return value.date().isoformat()
    return str(value)


def is_long_time(value: Any, format: str) -> bool:
    """Whether it is a day or more in a cell that shows only hours, and so a duration and not a date in 1900."""
    return isinstance(value, datetime) and value.year == 1900 and is_datetime(format) == "time"


def duration_of(days: float) -> timedelta:
    return timedelta(milliseconds=round(days * 86_400_000))


def _with_leading_zeros(digits: str, format: str) -> str:
    """Pad a number with the zeros that its format shows, as postal codes do with 00000, 00000;@ or 00000-0000."""
    if "00" not in format:
        return digits
    sections = re.sub(r"\[[^]]*\]|\\", "", format).split(";")
    widths = [
        it.count("0") for it in sections if re.fullmatch("0[- 0]*", it) and it.count("0") >= len(digits)
    ]
    return digits.zfill(min(widths, default=0))
