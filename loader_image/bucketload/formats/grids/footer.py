"""Handles the end of a grid: keeps totals and closing remarks out of the data, and checks that no data is skipped."""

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
from bucketload.formats.chunk import Chunk, Fault, notes_chunk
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
    filled_cells,
    is_lone_phrase,
    is_remark,
)
from bucketload.schema.arrays import to_mask
from bucketload.schema.convert import trim_and_null
from bucketload.schema.numbers import standardise
from bucketload.schema.reading import COMMA, NULL_WORDS, POINT

MOST_FOOTER_ROWS = 50
_SAMPLE_ROWS = 20
_FEW_ROWS = MOST_FOOTER_ROWS + _SAMPLE_ROWS
_MOST_CHARACTERS = 2000
_MOST_SUMMARY_ROWS = 6
_SUMMARY = re.compile(
    r"(?i)\b((sub)?total|sum|average|avg|mean|median|min|max|count|tax|vat|mwst|discount|shipping|net|gross"
    r"|due|balance)\b"
)


def without_footer(chunks: Iterator[Chunk], settings: Grid) -> Iterator[Chunk]:
    """Yield the chunks, without a totals row at the end. Raises BadFile if the last rows only might be a footer."""
    last, whole_file, may_grow = None, True, False
    for chunk in chunks:
        # A footer is judged by the rows above it, so a few last rows are not left in a chunk of their own.
        if last and may_grow and 0 < chunk.size < _FEW_ROWS and chunk.headers == last.headers:
            last, may_grow = _joined(last, chunk), False
            continue
        if last and last.size and chunk.size:
            yield last
            whole_file = False
        if chunk.size or not last:
            last, may_grow = chunk, chunk.size >= _FEW_ROWS
    if last:
        yield (
            last if settings.skip_footer == 0 else _FooterFinder(last, whole_file, settings).without_footer()
        )


def _joined(first: Chunk, second: Chunk) -> Chunk:
    def both(own: dict[int, Fault], later: dict[int, Fault]) -> dict[int, Fault]:
        return own | {first.size + index: fault for index, fault in later.items()}

    pairs = zip(first.columns, second.columns, strict=True)
    return replace(
        first,
        columns=[replace(one, values=pa.concat_arrays([one.values, other.values])) for one, other in pairs],
        size=first.size + second.size,
        place=lambda index: first.place(index) if index < first.size else second.place(index - first.size),
        faults=both(first.faults, second.faults),
        cell_faults={
            header: both(first.cell_faults.get(header, {}), second.cell_faults.get(header, {}))
            for header in first.cell_faults | second.cell_faults
        },
    )


def check_skipped_footer(footer: Sequence[Record], header: Header) -> Iterator[Chunk]:
    """Check that the lines that `skip_footer` took are not data, and yield a note about them.

    If a file lacks its footer, the setting would otherwise drop its last rows.
    """
    if footer:
        rest = dropwhile(lambda it: could_be_data(it.cells, header.first_rows, len(header.names)), footer)
        check_not_data(footer[0], header, "skip_footer", len(list(rest)))
        yield notes_chunk(f"skipped the footer, from {header.settings.unit} {footer[0].line} on")


def check_trailer(pattern: str, last: Record | None, rows: int) -> Chunk:
    """Check the last line against `trailer.match` and the number of rows, and return a note that it was skipped."""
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
    return notes_chunk(f"skipped the trailer on line {last.line}")


class _FooterFinder:
    """Looks for a footer in a file's last chunk. `whole_file` says that there are no rows in other chunks."""

    def __init__(self, chunk: Chunk, whole_file: bool, settings: Grid) -> None:
        self._chunk, self._whole_file, self._settings = chunk, whole_file, settings
        self._rows: dict[int, Row] = {}

    def without_footer(self) -> Chunk:
        """Return the chunk, without its last row if that is surely totals. Raises BadFile on a doubtful footer."""
        chunk = self._chunk
        if not chunk.size:
            return chunk
        last, data_end = chunk.size - 1, self._end_of_full_rows()
        if last not in chunk.faults and self._is_surely_totals(last):
            note = f"skipped the totals on {chunk.locate(last)[0]}"
            return replace(chunk.head(last), notes=(*chunk.notes, note))
        if (start := self._start_of_footer(data_end)) is None:
            return chunk
        skip = self._suggest_skipping_from(start)
        if any(row not in chunk.faults for row in range(start, chunk.size)):
            where, line = chunk.locate(start)
            keep = suggest(self._settings.section, "if it is data", skip_footer=0)
            raise BadFile(Kind.FOOTER, f"{where} looks like a totals row or a footer", skip, keep, line=line)
        for row in range(start, chunk.size):
            chunk.faults[row] = chunk.faults[row]._replace(suggestions=(skip,), remedy="")
        return chunk

    def _end_of_full_rows(self) -> int:
        """Return the index from which every row is malformed, or at most half as full as the fullest."""
        if self._chunk.columns and all(cells.values[-1].is_valid for cells in self._chunk.columns):
            return self._chunk.size
        counts = np.zeros(self._chunk.size, np.int32)
        for cells in self._chunk.columns:
            counts += to_mask(cells.values.is_valid())
        full = np.flatnonzero(counts > max(counts.max() // 2, min(counts.max() - 1, 1)))
        return max(int(full[-1]) + 1 if len(full) else 0, self._chunk.size - MOST_FOOTER_ROWS, 0)

    def _start_of_footer(self, data_end: int) -> int | None:
        """Return the index of the first row that looks like part of a footer, if any does."""
        chunk = self._chunk
        # Totals may be followed by an average, a tax or an amount due.
        top = data_end - 1
        while top > max(data_end - _MOST_SUMMARY_ROWS, 0) and _SUMMARY.search(
            " ".join(filled_cells(self._cells(top)).values())
        ):
            top -= 1
        for row in range(max(top, 0), data_end):
            if self._may_be_totals(row):
                return row
        if data_end > 1 and self._is_closing_row(data_end - 1):
            return data_end - 1 - self._is_closing_row(data_end - 2)
        if data_end == chunk.size:
            return None
        data = [self._cells(row) for row in range(max(data_end - _SAMPLE_ROWS, 0), data_end)]
        for row in range(data_end, chunk.size):
            cells = self._cells(row)
            # One lone phrase may be a row that is nearly empty, but hardly several.
            is_prose = row + 1 < chunk.size and is_lone_phrase(cells) and is_lone_phrase(self._cells(row + 1))
            if is_remark(cells, data) or self._may_be_totals(row) or self._is_set_apart(row, data):
                return row
            if is_prose and data and all(len(filled_cells(other)) > 1 for other in data):
                return row
        return None

    def _is_closing_row(self, row: int) -> bool:
        """Whether a row that is as full as the others is a count, one of several totals, or a note after a gap."""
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
        return is_remark(cells[:1], [above]) and self._follows_a_gap(row)

    def _is_set_apart(self, row: int, data: Sequence[Row]) -> bool:
        """Whether a row follows a blank line, and has fewer cells filled than the rows of data."""
        cells = filled_cells(self._cells(row))
        if len(data) < 2 or not 0 < len(cells) < min(len(filled_cells(other)) for other in data):
            return False
        return not NUMBER.fullmatch(next(iter(cells.values()))) and self._follows_a_gap(row)

    def _follows_a_gap(self, row: int) -> bool:
        """Whether a blank line comes before this row, but none before the row above."""
        if row < 2:
            return False
        places = [self._chunk.place(index) for index in range(row - 2, row + 1)]
        starts = [it.line for it in places[1:]]
        ends = [it.line + (it.raw or "").count("\n") for it in places[:2]]
        return starts[0] == ends[0] + 1 and starts[1] > ends[1] + 1

    def _is_surely_totals(self, row: int) -> bool:
        cells = filled_cells(self._cells(row))
        if not (self._whole_file and row >= 2 and len(cells) >= 2):
            return False
        label, *others = cells
        return bool(TOTALS_LABEL.fullmatch(cells[label])) and all(self._adds_up(row, it) for it in others)

    def _may_be_totals(self, row: int) -> bool:
        cells = filled_cells(self._cells(row))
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
        """Whether the cell is the sum of those above it."""
        if column >= len(self._chunk.columns):
            return False
        text = trim_and_null(self._chunk.columns[column].values[: row + 1], NULL_WORDS)
        for marks in (POINT, COMMA):
            numbers = standardise(text, marks, surely_numbers=False).cast(pa.float64())
            total, parts = numbers[row].as_py(), pc.sum(numbers[:row]).as_py()
            if not (total and parts):
                continue
            # Only the last chunk of a long file is at hand, so a total must be at least its sum.
            if abs(total - parts) < 0.0051 if self._whole_file else row >= 20 and total / parts >= 1:
                return True
        return False

    def _cells(self, row: int) -> Row:
        """Only the start of each. A label is short, and to search a cell of many megabytes takes seconds."""
        if row not in self._rows:
            fault = self._chunk.faults.get(row)
            cells = fault.cells if fault else [it.values[row].as_py() for it in self._chunk.columns]
            self._rows[row] = [cell and cell[:_MOST_CHARACTERS] for cell in cells]
        return self._rows[row]

    def _suggest_skipping_from(self, row: int) -> Suggestion:
        count = (self._settings.skip_footer or 0) + self._chunk.size - row
        return suggest(self._settings.section, "if every file ends so", skip_footer=count)
