"""Parses the rows below the header: with the compiled cutter where a block is sound, and otherwise with `records`."""

from collections.abc import Generator, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.compiled.loops import CsvCutter, Irregular
from bucketload.config import Csv
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import MAX_RECORD_BYTES, Chunk, Fault, Place, lazy_places
from bucketload.formats.csv.comments import Comments
from bucketload.formats.csv.lines import Lines, row_too_long_error
from bucketload.formats.csv.quotes import check_no_rows_in_cells
from bucketload.formats.csv.records import Dialect, records
from bucketload.formats.grids.chunks import grid_chunk
from bucketload.formats.grids.footer import (
    MOST_FOOTER_ROWS,
)
from bucketload.formats.grids.header import Header
from bucketload.formats.grids.record import Record
from bucketload.schema.reading import declared_marks

_SLOW_CHUNK_ROWS = 10_000  # Python's rows take many times the room of Arrow's.
_MOST_ROWS = 100_000  # in one chunk, for the same reason: each may turn out to be a bad row


class BodyParser:
    """Parses the rows below the header."""

    def __init__(self, header: Header, dialect: Dialect, settings: Csv, comments: Comments) -> None:
        self._header, self._dialect, self._settings, self._comments = header, dialect, settings, comments
        self._marks = declared_marks(settings.decimal, settings.thousands)

    def chunks(self, lines: Lines, block_bytes: int) -> Iterator[Chunk]:
        """Yield the rows, a block at a time. A file without rows gives an empty chunk, which has its header."""
        is_empty = True
        for chunk in self._chunks_with_rows(lines, block_bytes):
            is_empty = False
            yield chunk
        if is_empty:
            yield self._chunk_from_records([])

    def _chunks_with_rows(self, lines: Lines, block_bytes: int) -> Iterator[Chunk]:
        wanted_bytes = block_bytes
        while lines.data or not lines.ended:
            lines.read_at_least(wanted_bytes)
            whole = lines.whole_lines(wanted_bytes + wanted_bytes // 8)  # The last block left part of a line.
            final = lines.ended and len(whole) == len(lines.data)
            if cut := self._cut(whole, lines.number):
                chunk, size, count = cut
                yield chunk
                lines.consume(size, count)
            else:
                size = yield from self._parse_exactly(lines.decode(whole), lines.number, final)
                lines.consume(size)
            wanted_bytes = block_bytes if size else wanted_bytes + block_bytes

    def _cut(self, block: memoryview, line: int) -> tuple[Chunk, int, int] | None:
        """Return the chunk of a block's whole rows, and the bytes and lines that they take.

        Returns None if the exact parser must read the block.
        """
        dialect, header = self._dialect, self._header
        has_escapes = dialect.escaping and dialect.escaping.encode() in bytes(block)
        if len(block) > MAX_RECORD_BYTES or has_escapes or self._comments.may_be_in(block):
            return None
        try:
            cutter = CsvCutter(
                block,
                header.width,
                dialect.delimiter.encode(),
                dialect.quote.encode(),
                dialect.spaced,
                _MOST_ROWS,
            )
        except Irregular:
            return None
        columns, named = cutter.columns()[0], len(header.names)
        if not cutter.used_bytes or any(pc.not_equal(it, "").true_count for it in columns[named:]):
            return None
        if cutter.may_have_blank_rows and header.width > 1:
            columns = _without_blank_rows(columns)
        place = lazy_places(self._places(block[: cutter.used_bytes], line))
        may_hold_rows = cutter.most_delimiters_in_a_multiline_cell >= named - 1
        chunk = self._chunk_from_columns(columns[:named], may_hold_rows, place=place)
        return chunk, cutter.used_bytes, cutter.lines

    def _parse_exactly(self, text: str, line: int, final: bool) -> Generator[Chunk, None, int]:
        """Yield chunks from the exact parser. Returns how many bytes of the text made whole records."""
        rows: list[Record] = []
        end = 0
        for record in records(text, self._dialect, line, final):
            if record.unclosed:
                problem = (
                    f"line {record.line} has an unclosed quote, so the rows after it cannot be told apart"
                )
                remedy = "Otherwise fix the file"
                raise BadFile(
                    Kind.QUOTES, problem, *record.quote_suggestions, remedy=remedy, line=record.line
                )
            if len(record.raw) > MAX_RECORD_BYTES // 4 and len(record.raw.encode()) > MAX_RECORD_BYTES:
                raise row_too_long_error(record.line)
            end = record.end
            if record.is_comment:
                self._comments.skip(record.raw, record.line)
            elif self._is_row(record):
                rows.append(record)
            if len(rows) == _SLOW_CHUNK_ROWS + 2 * MOST_FOOTER_ROWS:
                yield self._chunk_from_records(rows[:_SLOW_CHUNK_ROWS])
                del rows[:_SLOW_CHUNK_ROWS]
        if rows:
            yield self._chunk_from_records(rows)
        return len(text[:end].encode())

    def _is_row(self, record: Record) -> bool:
        """Whether a record is a row, and not a blank line.

        In a table of one column, `""` and a space count as values.
        """
        if self._header.width == 1 == len(record.cells):
            return record.cells != [None]
        return not record.is_blank

    def _places(self, block: memoryview, line: int) -> Iterator[Place]:
        for record in filter(self._is_row, records(str(block, "utf-8"), self._dialect, line)):
            yield Place(record.line, record.raw)

    def _chunk_from_records(self, rows: list[Record]) -> Chunk:
        faults: dict[int, Fault] = {}
        for index, record in enumerate(rows):
            if record.fault:
                faults[index] = Fault(record.fault, Kind.QUOTES, record.quote_suggestions)
            elif fault := self._header.fault(record.cells):
                is_quoted = bool(self._dialect.quote) and f"\\{self._dialect.quote}" in record.raw
                faults[index] = (
                    fault._replace(suggestions=record.quote_suggestions[:1]) if is_quoted else fault
                )
        columns = [
            pa.array(
                [None if index in faults else row.cells[number] for index, row in enumerate(rows)],
                pa.string(),
            )
            for number in range(len(self._header.names))
        ]
        places = [Place(row.line, row.raw) for row in rows]
        spans_lines = any("\n" in row.raw or "\r" in row.raw for row in rows)
        return self._chunk_from_columns(columns, spans_lines, place=places.__getitem__, faults=faults)

    def _chunk_from_columns(self, columns: list[pa.Array], may_hold_rows: bool, **details: Any) -> Chunk:
        """Build a chunk, and check it for stray quotes if a cell may hold whole rows."""
        chunk = grid_chunk(
            self._header, columns, marks=self._marks, separator=self._dialect.delimiter, **details
        )
        if may_hold_rows and self._settings.quote is None:
            check_no_rows_in_cells(chunk, columns, self._dialect.spaced)
        return chunk


def _without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    is_blank = pa.scalar(True)
    for column in columns:
        if not (is_blank := pc.and_(is_blank, _is_blank(column))).true_count:
            return columns
    return [column.filter(pc.invert(is_blank)) for column in columns]


def _is_blank(text: pa.Array) -> pa.Array:
    return pc.or_(pc.utf8_is_space(text), pc.equal(text, "")).fill_null(True)
