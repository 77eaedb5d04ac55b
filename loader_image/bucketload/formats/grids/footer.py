"""Keeping a totals row or a closing remark out of the data, and the data out of what is skipped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.config import Grid
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion, suggest
from bucketload.errors.wording import plural, quote
from bucketload.formats.chunk import Chunk, only_notes
from bucketload.formats.grids.header import Header, check_not_data
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import (
    COUNT_LABEL,
    MENTIONS_TOTAL,
    NUMBER,
    ROW_COUNT,
    TOTALS_LABEL,
    Row,
    could_be_data,
    filled,
    is_lone_phrase,
    is_remark,
)
from bucketload.schema.arrays import mask
from bucketload.schema.convert import present
from bucketload.schema.numbers import standard
from bucketload.schema.reading import COMMA, NULL_WORDS, POINT

MOST_FOOTER_ROWS = 50
_SAMPLE_ROWS = 20
_MOST_SUMMARY_ROWS = 6
_SUMMARY = re.compile(
    r"(?i)\b((sub)?total|sum|average|avg|mean|median|min|max|count|tax|vat|mwst|discount|shipping|net|gross"
    r"|due|balance)\b"
)


def without_footer(chunks: Iterator[Chunk], settings: Grid) -> Iterator[Chunk]:
    """The chunks, less a totals row at the end. A last row that only may be one holds the file."""
    last, whole_file = None, True
    for chunk in chunks:
        if last and last.size and chunk.size:
            yield last
            whole_file = False
        if chunk.size or not last:
            last = chunk
    if last:
        yield last if settings.skip_footer == 0 else _Ending(last, whole_file, settings).checked()


def account_for(footer: Sequence[Record], header: Header) -> Iterator[Chunk]:
    """The lines that `skip_footer` took. In a file that lacks its footer, they are its last rows."""
    if footer:
        rest = dropwhile(lambda it: could_be_data(it.cells, header.first_rows, len(header.names)), footer)
        check_not_data(footer[0], header, "skip_footer", len(list(rest)))
        yield only_notes(f"skipped the footer, from {header.settings.unit} {footer[0].line} on")


def check_trailer(pattern: str, last: Record | None, rows: int) -> Chunk:
    if not last or not (match := re.search(pattern, last.raw)):
        problem = f"its last line does not match `trailer.match: {quote(pattern)}`, so it may be cut short"
        raise BadFile(
            Kind.FOOTER, problem, remedy="Have it sent again, whole", line=last.line if last else None
        )
    if (stated := match.groupdict().get("rows")) is not None and stated.strip().lstrip("0") != str(
        rows or ""
    ):
        problem = f"it has {plural(rows, 'row')}, and its trailer says {quote(stated)}"
        raise BadFile(Kind.FOOTER, problem, remedy="Have it sent again, whole", line=last.line)
    return only_notes(f"skipped the trailer on line {last.line}")


class _Ending:
    def __init__(self, chunk: Chunk, whole_file: bool, settings: Grid) -> None:
        self._chunk, self._whole_file, self._settings = chunk, whole_file, settings

    def checked(self) -> Chunk:
        chunk = self._chunk
        if not chunk.size:
            return chunk
        last, data_end = chunk.size - 1, self._end_of_full_rows()
        if last not in chunk.faults and self._is_surely_totals(last):
            note = f"skipped the totals on {chunk.locate(last)[0]}"
            return replace(chunk.head(last), notes=(*chunk.notes, note))
        if (start := self._start_of_footer(data_end)) is None:
            return chunk
        skip = self._skip_from(start)
        if any(row not in chunk.faults for row in range(start, chunk.size)):
            where, line = chunk.locate(start)
            keep = suggest(self._settings.section, "if it is data", skip_footer=0)
            raise BadFile(Kind.FOOTER, f"{where} looks like a totals row or a footer", skip, keep, line=line)
        for row in range(start, chunk.size):
            chunk.faults[row] = chunk.faults[row]._replace(suggestions=(skip,), remedy="")
        return chunk

    def _end_of_full_rows(self) -> int:
        """From here on, every row is malformed or at most half as full as the fullest."""
        counts = np.zeros(self._chunk.size, np.int32)
        for cells in self._chunk.columns:
            counts += mask(cells.values.is_valid())
        full = np.flatnonzero(counts > max(counts.max() // 2, min(counts.max() - 1, 1)))
        return max(int(full[-1]) + 1 if len(full) else 0, self._chunk.size - MOST_FOOTER_ROWS, 0)

    def _start_of_footer(self, data_end: int) -> int | None:
        chunk = self._chunk
        # Totals may be followed by an average, a tax or an amount due.
        top = data_end - 1
        while top > max(data_end - _MOST_SUMMARY_ROWS, 0) and _SUMMARY.search(
            " ".join(filled(self._cells(top)).values())
        ):
            top -= 1
        for row in range(max(top, 0), data_end):
            if self._may_be_totals(row):
                return row
        if data_end > 1 and self._closes_the_file(data_end - 1):
            return data_end - 1 - self._closes_the_file(data_end - 2)
        data = [self._cells(row) for row in range(max(data_end - _SAMPLE_ROWS, 0), data_end)]
        for row in range(data_end, chunk.size):
            cells = self._cells(row)
            # One lone phrase may be a row that is nearly empty, but hardly several.
            is_prose = row + 1 < chunk.size and is_lone_phrase(cells) and is_lone_phrase(self._cells(row + 1))
            if is_remark(cells, data) or self._may_be_totals(row) or self._is_set_apart(row, data):
                return row
            if is_prose and data and all(len(filled(other)) > 1 for other in data):
                return row
        return None

    def _closes_the_file(self, row: int) -> bool:
        """For a row as full as the others: a count, one of several totals, or a note after a gap."""
        cells = self._cells(row)
        first = (cells[0] or "").strip() if cells else ""
        above = self._cells(row - 1) if row else []
        if ROW_COUNT.fullmatch(first) or (COUNT_LABEL.fullmatch(first) and len(cells) > 1):
            return True
        if len(cells) < 2 or not above:
            return False
        if MENTIONS_TOTAL.match(first) and " " in first:
            neighbours = (self._cells(it) for it in (row - 1, row + 1) if it < self._chunk.size)
            is_among_totals = any(MENTIONS_TOTAL.match(it[0] or "") for it in neighbours if it)
            return is_among_totals and not MENTIONS_TOTAL.match((self._cells(0) or [""])[0] or "")
        return is_remark(cells[:1], [above]) and self._follows_the_only_gap(row)

    def _is_set_apart(self, row: int, data: Sequence[Row]) -> bool:
        """Whether it follows the only gap around, and is emptier than the rows of data."""
        cells = filled(self._cells(row))
        if len(data) < 2 or not 0 < len(cells) < min(len(filled(other)) for other in data):
            return False
        return not NUMBER.fullmatch(next(iter(cells.values()))) and self._follows_the_only_gap(row)

    def _follows_the_only_gap(self, row: int) -> bool:
        if row < 2:
            return False
        places = [self._chunk.place(index) for index in range(row - 2, row + 1)]
        starts = [it.line for it in places[1:]]
        ends = [it.line + (it.raw or "").count("\n") for it in places[:2]]
        return starts[0] == ends[0] + 1 and starts[1] > ends[1] + 1

    def _is_surely_totals(self, row: int) -> bool:
        cells = filled(self._cells(row))
        if not (self._whole_file and row >= 2 and len(cells) >= 2):
            return False
        label, *others = cells
        return bool(TOTALS_LABEL.fullmatch(cells[label])) and all(self._adds_up(row, it) for it in others)

    def _may_be_totals(self, row: int) -> bool:
        cells = filled(self._cells(row))
        if len(self._chunk.columns) < 2 or not cells:
            return False
        words = {column: cell for column, cell in cells.items() if not NUMBER.fullmatch(cell)}
        sums = cells.keys() - words.keys()
        if not words:  # No label, but a gap where every other row has something.
            gap = 0 not in cells and row >= 2 and not self._chunk.columns[0].values[:row].null_count
            return gap and any(self._adds_up(row, column) for column in sums)
        first = min(words)
        if first == min(cells) and TOTALS_LABEL.fullmatch(words[first]):
            if all(re.search(r"\d", cell) for column, cell in words.items() if column != first):
                return True
        elif any(map(TOTALS_LABEL.fullmatch, words.values())):
            return all(self._adds_up(row, it) for it in sums) if sums else len(words) == 1
        return bool(MENTIONS_TOTAL.search(words[first])) and any(self._adds_up(row, it) for it in sums)

    def _adds_up(self, row: int, column: int) -> bool:
        if column >= len(self._chunk.columns):
            return False
        text = present(self._chunk.columns[column].values[: row + 1], NULL_WORDS)
        for marks in (POINT, COMMA):
            numbers = standard(text, marks, surely_numbers=False).cast(pa.float64())
            total, parts = numbers[row].as_py(), pc.sum(numbers[:row]).as_py()
            if not (total and parts):
                continue
            # Of a long file only the end is in hand, and a total is at least the sum of that.
            if abs(total - parts) < 0.0051 if self._whole_file else row >= 20 and total / parts >= 1:
                return True
        return False

    def _cells(self, row: int) -> Row:
        if fault := self._chunk.faults.get(row):
            return fault.cells
        return [cells.values[row].as_py() for cells in self._chunk.columns]

    def _skip_from(self, row: int) -> Suggestion:
        count = (self._settings.skip_footer or 0) + self._chunk.size - row
        return suggest(self._settings.section, "if every file ends so", skip_footer=count)
