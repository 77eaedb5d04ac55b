"""Parses the rows below the header: with Arrow where a block is provably well formed, and otherwise with `records`."""

import codecs
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bucketload.config import Csv
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import MAX_RECORD_BYTES, Chunk, Fault, Place, lazy_places
from bucketload.formats.csv.comments import Comments
from bucketload.formats.csv.lines import Lines, count_lines, row_too_long_error
from bucketload.formats.csv.quotes import check_no_rows_in_cells
from bucketload.formats.csv.records import Dialect, records
from bucketload.formats.grids.chunks import grid_chunk
from bucketload.formats.grids.footer import (
    MOST_FOOTER_ROWS,
)
from bucketload.formats.grids.header import Header
from bucketload.formats.grids.record import Record
from bucketload.schema.arrays import bytes_and_offsets
from bucketload.schema.reading import declared_marks

_SLOW_CHUNK_ROWS = 10_000  # Python's rows take many times the room of Arrow's.
_MOST_LINES = 100_000  # in one block, for the same reason: each may turn out to be a bad row


class BodyParser:
    """Parses the rows below the header."""

    def __init__(self, header: Header, dialect: Dialect, settings: Csv, comments: Comments) -> None:
        self._header, self._dialect, self._settings, self._comments = header, dialect, settings, comments
        self._marks = declared_marks(settings.decimal, settings.thousands)

    def chunks(self, lines: Lines, block_bytes: int) -> Iterator[Chunk]:
        """Yield the rows, a block at a time.

        The first chunk is empty, so a file without rows still gives its header.
        """
        yield self._chunk_from_records([])
        wanted_bytes = block_bytes
        while lines.data or not lines.ended:
            # The last block may be a little longer, so that a footer is never cut off from the rows above it.
            lines.read_at_least(wanted_bytes + wanted_bytes // 8 + 1)
            whole = lines.whole_lines(
                None if lines.ended and len(lines.data) <= wanted_bytes + wanted_bytes // 8 else wanted_bytes
            )
            if (count := count_lines(whole)) > _MOST_LINES and wanted_bytes == block_bytes:
                whole = lines.whole_lines(len(whole) * min(_MOST_LINES, count // 2) // count)
                count = count_lines(whole)
            final = lines.ended and len(whole) == len(lines.data)
            block = whole if final else self._up_to_last_record(whole)
            if 0 < len(block) <= MAX_RECORD_BYTES and (columns := self._parse_with_arrow(block)):
                count -= count_lines(whole[len(block) :]) if len(block) < len(whole) else 0
                spans_lines = count + (not block.endswith((b"\n", b"\r"))) > len(columns[0])
                yield self._chunk_from_columns(
                    columns, spans_lines, place=lazy_places(self._places(block, lines.number))
                )
                size = len(block)
                lines.consume(size, count)
            else:
                size = yield from self._parse_exactly(lines.decode(whole), lines.number, final)
                lines.consume(size)
            wanted_bytes = block_bytes if size else wanted_bytes + block_bytes

    def _up_to_last_record(self, whole: bytes) -> bytes:
        """Cut the lines after their last complete record.

        In a well-formed file, that is the last line end that follows an even number of quotes.
        """
        quote = self._dialect.quote.encode()
        if not quote or quote not in whole:
            return whole
        octets = np.frombuffer(whole, np.uint8)
        if np.count_nonzero(is_quote := octets == quote[0]) % 2 == 0:
            return whole
        ends = ((octets == ord("\n")) | (octets == ord("\r"))) & ~np.logical_xor.accumulate(is_quote)
        return whole[: ends.tobytes().rfind(1) + 1]

    def _parse_with_arrow(self, block: bytes) -> list[pa.Array] | None:
        """Parse a block into columns. Returns None if it has a bad row, or anything that Arrow might misread."""
        dialect, header = self._dialect, self._header
        if not self._is_safe_for_arrow(block):
            return None
        if dialect.spaced:
            block = block.replace(dialect.delimiter.encode() + b" ", dialect.delimiter.encode())
        if not block.endswith((b"\n", b"\r")):
            block += b"\n"
        names = [str(number) for number in range(header.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, quote_char=dialect.quote or False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
        ]
        if any(pc.not_equal(column, "").true_count for column in columns[len(header.names) :]):
            return None
        return _without_blank_rows(columns[: len(header.names)], header.width)

    def _is_safe_for_arrow(self, block: bytes) -> bool:
        """Whether Arrow is sure to split the block just as the exact parser would."""
        dialect = self._dialect
        delimiter, quote = dialect.delimiter.encode(), dialect.quote.encode()
        if len(delimiter) > 1 or b"\0" in block or block.startswith(codecs.BOM_UTF8):
            return False
        if (dialect.escaping and dialect.escaping.encode() in block) or self._comments.may_be_in(block):
            return False
        if not quote or quote not in block:
            return True
        # Quotes must pair up, each pair either around a whole cell or hard against the next pair.
        octets = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(octets == quote[0])
        is_edge = np.zeros(256, bool)
        is_edge[list(delimiter + quote + b"\r\n")] = True
        return (
            not dialect.spaced
            and len(quotes) % 2 == 0
            and bool(is_edge[octets.take(quotes[::2] - 1, mode="clip")].all())
            and bool(is_edge[octets.take(quotes[1::2] + 1, mode="clip")].all())
        )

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

    def _places(self, block: bytes, line: int) -> Iterator[Place]:
        for record in filter(self._is_row, records(block.decode(), self._dialect, line)):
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

    def _chunk_from_columns(self, columns: list[pa.Array], spans_lines: bool, **details: Any) -> Chunk:
        """Build a chunk, and check it for stray quotes if `spans_lines` says that a cell may hold a line break."""
        chunk = grid_chunk(
            self._header, columns, marks=self._marks, separator=self._dialect.delimiter, **details
        )
        if spans_lines and self._settings.quote is None:
            check_no_rows_in_cells(chunk, columns, self._dialect.spaced)
        return chunk


def _without_blank_rows(columns: list[pa.Array], width: int) -> list[pa.Array]:
    """Remove the rows whose cells are all blank. For speed, it looks only at rows whose first cell may be."""
    if width == 1:
        return columns
    data, offsets = bytes_and_offsets(columns[0])
    first_bytes = data.take(offsets[:-1], mode="clip") if len(data) else 0
    suspects = pa.array(
        np.flatnonzero((np.diff(offsets) == 0) | (first_bytes <= 0x20) | (first_bytes >= 0x80))
    )
    for column in columns:
        if not len(suspects):
            break
        suspects = suspects.filter(_is_blank(column.take(suspects)))
    if not len(suspects):
        return columns
    keep = np.ones(len(columns[0]), bool)
    keep[suspects.to_numpy()] = False
    return [column.filter(keep) for column in columns]


def _is_blank(text: pa.Array) -> pa.Array:
    return pc.or_(pc.utf8_is_space(text), pc.equal(text, "")).fill_null(True)
