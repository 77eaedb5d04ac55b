"""The rows that a new version replaced: moving them to side files, and putting them back."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import Committed, Restore, Unload
from bucketload.destinations.iceberg import converting, removing, sharing
from bucketload.destinations.iceberg.deleted_keys import DeletedKeys
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.side_files import SideFile, SideFiles
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import as_rows
from bucketload.destinations.iceberg.writing import Writer, add_rows
from bucketload.errors import BadFile, ConfigError
from bucketload.ledger.shared_rows import Shared
from bucketload.ledger.versions import Replacement
from bucketload.schema.names import FILE_ID
from bucketload.schema.types import ColumnType

FOLDER = "replaced-rows"


def move_aside(draft: Draft, side: SideFiles, replaced: Sequence[Replacement]) -> dict[int, int]:
    """Take the old files' rows out of the table. Gives how many went, by the file that replaces them."""
    successors = {it.old_id: it.new_id for it in replaced}
    with Writer(draft) as writer:
        taken = removing.take_out(draft, removing.pick_by_file_id(draft, successors), writer)
        kept = keep(side, taken, list(draft.columns.values()))
    moved: Counter[int] = Counter()
    for old_id, rows in kept.items():
        moved[successors[old_id]] += rows
    return moved


def keep(side: SideFiles, batches: Iterable[pa.RecordBatch], columns: Sequence[Column]) -> Counter[int]:
    """Write them where a `Restore` finds them. Gives how many there were, by `_file_id`."""
    written = side.write(batches, columns, FOLDER)
    for location, counts in written.items():
        side.added += [SideFile(location, file_id, rows) for file_id, rows in counts.items()]
    return sum(written.values(), Counter())


def share(
    draft: Draft,
    side: SideFiles,
    replaced: Sequence[Replacement],
    rows_of: Callable[[int], Iterator[pa.RecordBatch]],
) -> list[Shared]:
    """Of the rows that were just moved aside, keep only those that their successors lack."""
    moved = [file for file in side.added if file.file_id]
    found = (
        sharing.shared_between(it.old_id, _rows(side, own), it.new_id, rows_of(it.new_id), draft.columns)
        for it in replaced
        if (own := [file for file in moved if file.file_id == it.old_id])
    )
    if shared := list(filter(None, found)):
        side.rewrite(moved, FOLDER, lambda rows: rows.filter(~sharing.is_shared(rows, shared)))
        with suppress(ConfigError):  # Nothing has ever referred to them, so they need not wait for a sweep.
            side.s3.delete_all(sorted({file.location for file in moved}))
    return shared


def restore(draft: Draft, side: SideFiles, change: Restore) -> Committed:
    files = side.of_replaced_rows(change.file_ids)
    removed = move_aside(draft, side, change.replaced)

    def rows_of(file_id: int) -> Iterator[pa.RecordBatch]:
        for rows, types in read(side, [file for file in files if file.file_id == file_id]):
            yield _as_table_has_them(draft, rows, types)
        for shared in (it for it in change.shared if it.file_id == file_id):
            just_moved = [file for file in side.added if file.file_id == shared.holder_id]
            count = 0
            for rows, types in read(side, just_moved or side.of_replaced_rows([shared.holder_id])):
                count += len(own := sharing.as_own_rows(rows, shared))
                if len(own):
                    yield _as_table_has_them(draft, own, types)
            if count != shared.rows:
                raise BadFile.of(Restore.lacks_rows(shared))

    add_rows(draft, chain.from_iterable(map(rows_of, change.file_ids)))
    side.removed += files
    return Committed(removed, shared=share(draft, side, change.replaced, rows_of))


def unload(draft: Draft, side: SideFiles, change: Unload) -> Committed:
    removed = move_aside(draft, side, change.files)
    if change.rule:
        DeletedKeys(draft, side, change.rule, forgotten=change.file_ids).change({}, [])
    return Committed(removed, left_empty=not draft.count_rows(at_most=1))


def _rows(side: SideFiles, files: Collection[SideFile]) -> Iterator[pa.RecordBatch]:
    return (rows for rows, _ in read(side, files))


def read(
    side: SideFiles, files: Collection[SideFile]
) -> Iterator[tuple[pa.RecordBatch, dict[str, ColumnType | None]]]:
    for location in dict.fromkeys(file.location for file in files):
        file_ids = pa.array([file.file_id for file in files if file.location == location], pa.int64())
        for rows, types in side.read(location):
            yield rows.filter(pc.is_in(rows[FILE_ID], file_ids)), types


def _as_table_has_them(
    draft: Draft, rows: pa.RecordBatch, types: dict[str, ColumnType | None]
) -> pa.RecordBatch:
    arrays = {}
    for name in (name for name in types if rows[name].null_count < len(rows) or name == FILE_ID):
        try:
            arrays[name] = converting.as_column(
                rows[name], types[name], draft.columns[name], draft.properties
            )
        except (KeyError, BadFile, pa.ArrowException) as error:
            raise BadFile.of(Restore.refusal(name)) from error
    return as_rows(pa.record_batch(arrays), list(draft.columns.values()))
