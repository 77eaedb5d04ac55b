"""Taking rows out of a draft, by writing their data files again without them."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.parquet import FILE_BYTES
from bucketload.destinations.iceberg.reading import StoredFile
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import as_numbers_or_bytes
from bucketload.destinations.iceberg.version import Version
from bucketload.destinations.iceberg.writing import Writer
from bucketload.schema.arrays import Mask, Numbers, to_mask
from bucketload.schema.names import FILE_ID

Picked = Mapping[StoredFile, Numbers]
"""Some rows, by their positions among those that each file gives."""


def files_that_may_have(version: Version, wanted: Sequence[tuple[Column, pa.Array]]) -> Iterator[StoredFile]:
    """Those whose bounds allow, in each of these columns, one of its values."""
    ordered = [(column, as_numbers_or_bytes(values).unique().sort()) for column, values in wanted]
    for file in version.files():
        if all(_has_one_within(values, file.bounds(column)) for column, values in ordered):
            yield file


def pick(
    version: Version,
    files: Iterable[StoredFile],
    columns: Sequence[Column],
    is_wanted: Callable[[pa.RecordBatch], Mask],
) -> Picked:
    """Only those columns are read."""
    masks = ((file, [is_wanted(rows) for rows in version.rows(file, columns)]) for file in files)
    return {
        file: np.flatnonzero(np.concatenate(own)).astype(np.uint32)
        for file, own in masks
        if any(map(np.any, own))
    }


def pick_by_file_id(version: Version, file_ids: Collection[int]) -> Picked:
    """Where they were written says nothing, since others may have compacted the table."""
    if not file_ids or not (column := version.columns.get(FILE_ID)):
        return {}
    ids = pa.array(file_ids, column.arrow.type)
    files = files_that_may_have(version, [(column, ids)])
    return pick(version, files, [column], lambda rows: to_mask(pc.is_in(rows[0], ids)))


def take_out(draft: Draft, picked: Picked, writer: Writer) -> Iterator[pa.RecordBatch]:
    """Gives the picked rows, and writes the others of their files."""
    for file in sorted(picked, key=lambda file: -file.size):
        draft.remove(file)
        for rows, is_picked in with_masks(draft.rows(file), picked[file]):
            writer.write(rows.filter(~is_picked))
            if is_picked.any():
                yield rows.filter(is_picked)
        if file.size > FILE_BYTES // 4:  # It keeps its narrow bounds. Small ones are joined.
            writer.end_files()


def with_masks(
    batches: Iterable[pa.RecordBatch], positions: Numbers
) -> Iterator[tuple[pa.RecordBatch, Mask]]:
    """Each batch, and which of its rows are at those positions."""
    positions, start = np.sort(positions), 0
    for rows in batches:
        is_picked, end = np.zeros(len(rows), bool), start + len(rows)
        is_picked[positions[np.searchsorted(positions, start) : np.searchsorted(positions, end)] - start] = (
            True
        )
        yield rows, is_picked
        start = end


def _has_one_within(ordered: pa.Array, bounds: tuple[Any, Any] | None) -> bool:
    if not bounds or any(it != it for it in bounds):  # Old writers let NaN be a bound.
        return True
    at = bisect_left(ordered, bounds[0], key=lambda value: value.as_py())
    return at < len(ordered) and bool(ordered[at].as_py() <= bounds[1])
