"""Rows of text under a header: what CSV files and sheets have in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.formats.chunk import Chunk, Fault
from bucketload.formats.grids.header import Header, has_header
from bucketload.schema.arrays import mask, only
from bucketload.schema.cells import Cells
from bucketload.schema.convert import present
from bucketload.schema.reading import NULL_WORDS


def grid_chunk(header: Header, columns: Sequence[pa.Array], **details: Any) -> Chunk:
    """`details` are the rest of the Chunk."""
    settings = header.settings
    headers, cells = [], []
    for number, (name, values) in enumerate(zip(header.names, columns, strict=True), start=1):
        if settings.null_values:
            values = only(values, pc.invert(pc.is_in(values, pa.array(settings.null_values))))
        if (
            name
            or present(values, ()).null_count < len(values)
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
        section=settings.section,
        null_words=null_words,
        notes=header.notes,
        **details,
    )
    return _without_repeated_headers(chunk) if len(headers) > 1 and chunk.named_by == "header" else chunk


def _without_repeated_headers(chunk: Chunk) -> Chunk:
    """Files that were joined end to end have them, and as data they would turn every column into text."""
    repeats = pa.scalar(True)
    for header, cells in zip(chunk.headers, chunk.columns, strict=True):
        # Such a header still has its own file's byte order mark, and then its first quotes are text.
        spellings = pa.array([header, f"\ufeff{header}", f'\ufeff"{header}"'])
        repeats = pc.and_(repeats, pc.is_in(cells.values, spellings))
        if not repeats.true_count:
            return chunk
    faults = dict.fromkeys(pc.indices_nonzero(repeats).to_pylist(), Fault("it repeats the header"))
    columns = [Cells(only(cells.values, ~mask(repeats))) for cells in chunk.columns]
    return replace(chunk, columns=columns, faults=chunk.faults | faults)
