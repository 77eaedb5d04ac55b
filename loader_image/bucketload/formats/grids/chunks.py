"""Builds a chunk from the rows of a CSV file or a sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.formats.chunk import Chunk, Fault
from bucketload.formats.grids.footer import MOST_FOOTER_ROWS
from bucketload.formats.grids.header import Header, has_header
from bucketload.formats.grids.record import Record
from bucketload.schema.arrays import bytes_and_offsets, null_unless, to_mask
from bucketload.schema.cells import Cells
from bucketload.schema.convert import trim_and_null
from bucketload.schema.reading import NULL_WORDS

_CHUNK_CELLS = 100_000
_CHUNK_CHARACTERS = 4 << 20


def in_groups(records: Iterator[Record], header: Header) -> Iterator[list[Record]]:
    """Group the rows for chunks. The last group is long enough to hold any footer, and some rows to compare it with."""
    rows = list(islice(records, spare := MOST_FOOTER_ROWS + 20))
    characters = 0
    for record in records:
        rows.append(record)
        characters += len(record.raw) + sum(len(cell) for cell in record.cells if cell)
        if (len(rows) - spare) * header.width >= _CHUNK_CELLS or characters > _CHUNK_CHARACTERS:
            yield rows[:-spare]
            rows, characters = rows[-spare:], 0
    yield rows


def grid_chunk(header: Header, columns: Sequence[pa.Array], **details: Any) -> Chunk:
    """Build a chunk, leaving out columns that have neither a name nor a value. `details` are its other fields."""
    settings = header.settings
    headers, cells = [], []
    for number, (name, values) in enumerate(zip(header.names, columns, strict=True), start=1):
        if settings.null_values:
            values = null_unless(values, pc.invert(pc.is_in(values, pa.array(settings.null_values))))
        if (
            name
            or trim_and_null(values, ()).null_count < len(values)
            or f"column_{number}" in details.get("cell_faults", ())
        ):
            headers.append(name or f"column_{number}")
            cells.append(Cells(values))
    null_words = NULL_WORDS if settings.null_values is None else ()
    chunk = Chunk(
        headers,
        cells,
        len(columns[0]),
        unit=settings.unit,
        named_by="header" if has_header(settings) or settings.names else "position",
        may_lack_header=settings.header is None and not settings.names and not header.is_sure,
        has_header_row=header.is_in_file,
        section=settings.section,
        null_words=null_words,
        notes=header.notes,
        **details,
    )
    return _mark_repeated_headers(chunk) if len(headers) > 1 and chunk.named_by == "header" else chunk


def _mark_repeated_headers(chunk: Chunk) -> Chunk:
    """Mark each row that repeats the header as bad, and null its cells.

    Files that were joined end to end have such rows, which as data would turn every column into text.
    """
    if chunk.headers[0].encode() not in bytes_and_offsets(chunk.columns[0].values)[0].tobytes():
        return chunk
    repeats = pa.scalar(True)
    for header, cells in zip(chunk.headers, chunk.columns, strict=True):
        # Such a header still has its own file's byte order mark, and then its first quotes are text.
        spellings = pa.array([header, f"\ufeff{header}", f'\ufeff"{header}"'], pa.string())
        repeats = pc.and_(repeats, pc.is_in(cells.values, spellings))
        if not repeats.true_count:
            return chunk
    faults = dict.fromkeys(pc.indices_nonzero(repeats).to_pylist(), Fault("it repeats the header"))
    columns = [Cells(null_unless(cells.values, ~to_mask(repeats))) for cells in chunk.columns]
    return replace(chunk, columns=columns, faults=chunk.faults | faults)
