"""Makes rows and columns of what is nested inside a reader's, the same way for every format."""

from collections.abc import Iterator

from bucketload.config import Source
from bucketload.formats.chunk import Chunk, beside_the_rows
from bucketload.formats.nested.columns import flattened, taken_columns, with_taken_columns
from bucketload.formats.nested.fields import Fields
from bucketload.formats.nested.rows import rows_at, unwrapped


def reshaped(chunks: Iterator[Chunk], source: Source) -> Iterator[Chunk]:
    """Apply `json.records`, `json.unwrap`, `json.flatten` and the columns' `from`."""
    settings = source.json_
    paths = [*settings.unwrap, *(path for column in source.columns.values() for path in column.from_)]
    if not (paths or settings.records or settings.flatten):
        yield from chunks
        return
    skipped: dict[str, None] = {}
    for chunk in chunks:
        # JSON's own reader goes to `records` as it reads, so that a document need not fit in memory.
        if settings.records and chunk.headers and chunk.named_by == "schema":
            chunk = rows_at(chunk, settings.records, skipped)
        if chunk.headers or chunk.size:
            outer = inner = Fields.of(chunk, paths)
            rows = list(range(chunk.size))
            if settings.unwrap:
                chunk, rows = unwrapped(chunk, outer, settings.unwrap, skipped)
                inner = Fields.of(chunk, paths)
            taken = taken_columns(outer, inner, source)
            chunk = with_taken_columns(flattened(chunk, source), taken, source)
            chunk = chunk.take(rows) if len(rows) < chunk.size else chunk
        yield chunk
    yield from beside_the_rows(skipped)
