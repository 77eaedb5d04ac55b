"""Reads Parquet, a few thousand rows at a time.

A "leaf" is a field that holds values: a flat column is one leaf, and a nested column has one or more. A "column
chunk" is one leaf's data in one row group.
"""

import struct
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import printable, quote
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT, Chunk, Place
from bucketload.formats.containers import Member
from bucketload.formats.parquet.batches import BatchReader
from bucketload.formats.parquet.footer import Footer, read_footer
from bucketload.formats.parquet.meanings import meanings_of
from bucketload.formats.parquet.nesting import row_sizes
from bucketload.formats.parquet.pandas import range_indexes
from bucketload.formats.parquet.sizes import BATCH_ROWS
from bucketload.formats.parquet.values import cells_of, notes_on
from bucketload.schema.cells import Cells

_DAMAGE_ERRORS = (pa.ArrowException, OSError, EOFError, ValueError, struct.error, RecursionError)
# Remedies for valid files that Arrow cannot read, by a part of Arrow's message.
_FIXES = {
    "lz4": "If it is not damaged, it has Hadoop's kind of LZ4: write it with Snappy or Zstandard",
    "lzo": "Write it with Snappy or Zstandard",
    "implemented": "Write it with other types or encodings",
    "precision": "Write decimals of more than 76 digits as text",
}
_WIDE_FILE_LEAVES = 500
_ARRAY_BYTES = 128  # what an array counts for besides its values, so that tiny ones cannot pile up


def read_parquet(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    try:
        yield from _chunks(file.stream, 2 * block_bytes)
    except _DAMAGE_ERRORS as error:
        reason = printable(str(error).partition("\n")[0].rstrip(". "))
        fix = next((fix for sign, fix in _FIXES.items() if sign in reason.lower()), None)
        problem = f"it cannot be read as Parquet ({reason})"
        raise BadFile(Kind.FORMAT if fix else Kind.DAMAGED, problem, remedy=fix or "Send it again") from error


def _chunks(stream: IO[bytes], target_bytes: int) -> Iterator[Chunk]:
    footer = read_footer(stream)
    batches = BatchReader(stream, footer)
    headers, meanings = batches.schema.names, meanings_of(footer, batches.schema)
    notes = tuple(notes_on(headers, meanings))
    indexes = _pandas_indexes(footer, headers)

    # Each chunk has a cost for every leaf, so a wide file's are up to three times as large.
    target_bytes = int(target_bytes * np.clip(len(footer.leaves) / _WIDE_FILE_LEAVES, 1, 3))

    done = 0
    for batch in _join_small_batches(batches.read(target_bytes), target_bytes, len(footer.leaves)):
        for rows in split_batch(batch, target_bytes, done):
            columns, faults = zip(*map(cells_of, headers, rows.flatten(), meanings), strict=True)
            cell_faults = {header: it for header, it in zip(headers, faults, strict=True) if it}
            place = partial(_place, done)
            ids = [Cells.typed(pa.array(it[done : done + len(rows)], pa.int64())) for it in indexes.values()]
            yield Chunk(
                [*headers, *indexes],
                [*columns, *ids],
                len(rows),
                place,
                cell_faults=cell_faults,
                unit="row",
                notes=notes,
            )
            done += len(rows)
    if done != footer.metadata.num_rows:
        problem = f"it has {done:,} rows but says that it has {footer.metadata.num_rows:,}"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again")


def _pandas_indexes(footer: Footer, headers: list[str]) -> dict[str, range]:
    """Return the index columns that pandas stored only in the footer, as ranges."""
    indexes = range_indexes(footer.metadata.metadata or {})
    indexes = {name: ids for name, ids in indexes.items() if name not in headers}
    for name, ids in indexes.items():
        if len(ids) != footer.metadata.num_rows:
            problem = f"its pandas index {quote(name)} has {len(ids):,} values for {footer.metadata.num_rows:,} rows"
            raise BadFile(Kind.COLUMNS, problem, remedy="Have it written after `reset_index()`")
    return indexes


def _join_small_batches(batches: Iterable[pa.Array], target_bytes: int, leaves: int) -> Iterator[pa.Array]:
    waiting: list[pa.Array] = []
    size = rows = 0
    for batch in batches:
        waiting.append(batch)
        size += batch.get_total_buffer_size() + leaves * _ARRAY_BYTES
        rows += len(batch)
        if 2 * size > target_bytes or 2 * rows > BATCH_ROWS[-1]:
            batch = pa.concat_arrays(waiting) if len(waiting) > 1 else batch
            waiting, size, rows = [], 0, 0
            yield batch
    if waiting:
        yield pa.concat_arrays(waiting)


def split_batch(batch: pa.Array, target_bytes: int, rows_before: int) -> Iterator[pa.Array]:
    """Split a batch into even pieces of about `target_bytes` as text. Raises BadFile if a row is too long."""
    sizes = row_sizes(batch)
    if len(long := np.flatnonzero(sizes > MAX_RECORD_BYTES)):
        problem = f"row {rows_before + long[0] + 1} is past {RECORD_LIMIT}"
        raise BadFile(Kind.LIMIT, problem, remedy="Write it with smaller rows")
    ends = np.cumsum(sizes)
    pieces = max(round(ends[-1] / target_bytes), 1)
    cuts = np.searchsorted(ends, np.linspace(0, ends[-1], pieces + 1)[1:], side="right")
    for start, end in pairwise(np.unique([0, *cuts]).tolist()):
        yield batch.slice(start, end - start)


def _place(rows_before: int, index: int) -> Place:
    return Place(rows_before + index + 1)
