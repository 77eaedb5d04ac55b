"""The rows that a new version replaced: moving them to side files, and putting them back."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import Committed, Restore
from bucketload.destinations.iceberg import converting, removing
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.side_files import SideFile, SideFiles
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import as_rows
from bucketload.destinations.iceberg.writing import Writer, add_rows
from bucketload.errors import BadFile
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


def restore(draft: Draft, side: SideFiles, change: Restore) -> Committed:
    files = side.of_replaced_rows(change.file_ids)
    removed = move_aside(draft, side, change.replaced)
    add_rows(draft, (_as_table_has_them(draft, rows, types) for rows, types in read(side, files)))
    side.removed += files
    return Committed(removed)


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
    for name in (name for name in types if rows[name].null_count < len(rows)):
        try:
            arrays[name] = converting.as_column(
                rows[name], types[name], draft.columns[name], draft.properties
            )
        except (KeyError, BadFile, pa.ArrowException) as error:
            raise BadFile.of(Restore.refusal(name)) from error
    return as_rows(pa.record_batch(arrays), list(draft.columns.values()))
