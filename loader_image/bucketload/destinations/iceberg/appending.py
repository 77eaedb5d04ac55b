"""Making an `Append` or an `Overwrite`, whose rows may have been written ahead of the table's lock."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa

from bucketload.config import Partition
from bucketload.destinations.changes import Append, Committed, NoRowInCommon, Overlap, Overwrite, StagedFile
from bucketload.destinations.iceberg import columns, replaced_rows
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.overlap import Rows, have_a_row_in_common
from bucketload.destinations.iceberg.partitions import set_partitioning
from bucketload.destinations.iceberg.side_files import SideFiles
from bucketload.destinations.iceberg.values import staged_rows
from bucketload.destinations.iceberg.version import Version
from bucketload.destinations.iceberg.writing import add_rows
from bucketload.errors import BadFile

_FRESH_SECONDS = 3600  # A clean-up by another tool may take a file that nothing has referred to for long.


def write_ahead(draft: Draft, files: Sequence[StagedFile], partitions: Sequence[Partition]) -> None:
    """If the table must change first, or would refuse them, that is left for the commit."""
    if columns.have_staged_types(draft, files) and not columns.too_narrow(draft, files):
        with suppress(BadFile):
            set_partitioning(draft, partitions)
            add_files(draft, files)


def append(draft: Draft, side: SideFiles, change: Append) -> Committed | NoRowInCommon:
    removed = replaced_rows.move_aside(draft, side, change.replaced)
    columns.fit_columns(draft, change.files, change.retypes)
    set_partitioning(draft, change.partitions)

    def kept_rows(old_id: int) -> Rows:
        own = [file for file in side.added if file.file_id == old_id]
        return lambda: (rows for rows, _ in replaced_rows.read(side, own))

    for overlap in change.overlaps:
        new = _rows_to_compare(draft, change.files, overlap)
        if unrelated := [
            it
            for it in overlap.replaced
            if not have_a_row_in_common(kept_rows(it.old_id), new, overlap.columns)
        ]:
            return NoRowInCommon(unrelated)
    add_files(draft, change.files)

    def new_rows(file_id: int) -> Iterator[pa.RecordBatch]:
        return staged_rows([it for it in change.files if it.id == file_id], list(draft.columns.values()))

    return Committed(removed, shared=replaced_rows.share(draft, side, change.replaced, new_rows))


def overwrite(draft: Draft, change: Overwrite) -> Committed | NoRowInCommon:
    before = Version(draft.table)
    removed = before.count_rows()
    for file in before.files():
        draft.remove(file)
    if change.files:
        columns.fit_columns(draft, change.files, change.retypes)
        set_partitioning(draft, change.partitions)
    if overlap := change.overlap:
        compared = [before.columns[name] for name in overlap.columns]

        def old() -> Iterator[pa.RecordBatch]:
            return (rows for file in before.files() for rows in before.rows(file, compared))

        if not compared or not have_a_row_in_common(
            old, _rows_to_compare(draft, change.files, overlap), overlap.columns
        ):
            return NoRowInCommon(overlap.replaced)
    add_files(draft, change.files)
    return Committed({change.file_id: removed})


def _rows_to_compare(draft: Draft, files: Sequence[StagedFile], overlap: Overlap) -> Rows:
    own = [file for file in files if file.id == overlap.file_id]
    return partial(staged_rows, own, [draft.columns[name] for name in overlap.columns])


def add_files(draft: Draft, files: Sequence[StagedFile]) -> None:
    """They share data files. Those are written once, unless the table's layout or the choice of files has changed."""
    if not files:
        return
    layout = (
        draft.metadata.table_uuid,
        list(draft.columns.values()),
        draft.spec.fields,
        [file.id for file in files],
    )
    written: dict[str, Any] = files[0].memo.setdefault("written", {})
    if written.get("layout") != layout or time.time() - written["at"] > _FRESH_SECONDS:
        others, began = set(draft.added), time.time()
        add_rows(draft, staged_rows(files, list(draft.columns.values())))
        written |= {"layout": layout, "at": began, "files": [it for it in draft.added if it not in others]}
    draft.add(written["files"])
