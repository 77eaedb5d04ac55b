"""Making a `Disown`, which brings a table and a ledger back into step."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.table.snapshots import ancestors_of

from bucketload.destinations.changes import Committed, Disown
from bucketload.destinations.iceberg import deleted_keys, markers, removing, replaced_rows
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.side_files import SideFile, SideFiles, deleted_keys_in
from bucketload.destinations.iceberg.version import Version
from bucketload.destinations.iceberg.writing import Writer
from bucketload.errors import BadFile
from bucketload.errors.wording import plural
from bucketload.schema.arrays import null_unless
from bucketload.schema.names import FILE_ID

SET_ASIDE_FOLDER = "set-aside"  # No sweep looks there.


def disown(draft: Draft, side: SideFiles, change: Disown) -> Committed:
    _keep_undone_rows(draft, side, change)
    lines = [
        *_settle_strays(draft, side, change),
        *_settle_replaced_rows(side, change),
        *_settle_deleted_keys(draft, side, change),
    ]
    return Committed(report="; ".join(lines))


def _keep_undone_rows(draft: Draft, side: SideFiles, change: Disown) -> None:
    """They are in the snapshot that was rolled back, until that expires."""
    snapshot_id = markers.undone_snapshot(draft.metadata)
    if not snapshot_id or not (snapshot := draft.metadata.snapshot_by_id(snapshot_id)):
        return
    before = Version(draft.table, snapshot)
    with suppress(BadFile):  # Rows that can no longer be read must not stand in the way.
        undone = (
            rows.filter(is_picked)
            for file, positions in removing.pick_by_file_id(before, change.undone_ids).items()
            for rows, is_picked in removing.with_masks(before.rows(file), positions)
        )
        replaced_rows.keep(side, undone, list(before.columns.values()))


def _settle_strays(draft: Draft, side: SideFiles, change: Disown) -> Iterator[str]:
    with Writer(draft) as writer:
        strays = removing.take_out(draft, removing.pick_by_file_id(draft, change.file_ids), writer)
        if change.set_aside:
            for location, counts in side.write(
                strays, list(draft.columns.values()), SET_ASIDE_FOLDER
            ).items():
                yield f"set {plural(counts.total(), 'row')} aside in {location}"
        else:
            for rows in strays:
                writer.write(_with_only_these_ids(rows, ()))


def _settle_replaced_rows(side: SideFiles, change: Disown) -> Iterator[str]:
    """A ledger from a backup lists some that have since been swept, and lacks others, which a sweep would take."""
    listed = [file for file in side.all() if file.file_id]
    gone = {location for location in {file.location for file in listed} if side.s3.size(location) is None}
    side.removed += [file for file in listed if file.location in gone or file.file_id in change.restored_ids]
    for location in list(side.unlisted(replaced_rows.FOLDER)) if change.is_out_of_step else ():
        yield f"kept replaced rows that the ledger does not list in {side.copy(location, SET_ASIDE_FOLDER)}"


def _settle_deleted_keys(draft: Draft, side: SideFiles, change: Disown) -> Iterator[str]:
    side.removed += side.of_deleted_keys()
    for file in _deleted_keys_of_the_table(draft, side) if change.is_out_of_step else side.of_deleted_keys():
        if side.s3.size(file.location) is None:
            keys = plural(file.rows, "deleted key")
            yield f"forgot {keys}, as {file.location} is gone. `reload --all` finds them again"
        else:
            copy = side.copy(
                file.location, deleted_keys.FOLDER, lambda rows: _with_only_these_ids(rows, change.known_ids)
            )
            side.added.append(file._replace(location=copy))


def _deleted_keys_of_the_table(draft: Draft, side: SideFiles) -> list[SideFile]:
    """As of its present snapshot. A copy of a table says nothing of them, so then the ledger's stay."""
    metadata = draft.metadata
    if ours := next(filter(markers.is_ours, ancestors_of(metadata.current_snapshot(), metadata)), None):
        return deleted_keys_in(ours.summary or {})
    if not markers.marker_of(metadata).id:
        return side.of_deleted_keys()
    return [] if markers.undone_snapshot(metadata) else deleted_keys_in(metadata.properties)


def _with_only_these_ids(rows: pa.RecordBatch, file_ids: Collection[int]) -> pa.RecordBatch:
    ids = rows[FILE_ID]
    known = null_unless(ids, pc.is_in(ids, pa.array(file_ids, ids.type)))
    return rows.set_column(rows.schema.get_field_index(FILE_ID), rows.schema.field(FILE_ID), known)
