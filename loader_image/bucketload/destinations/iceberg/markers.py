"""The table property that says which of our commits a table last took, and in which snapshot."""

from uuid import UUID

from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot, ancestors_of

from bucketload.ledger.commits import Marker

_PROPERTY = "bucketload.commit"


def as_property(marker: Marker, snapshot_id: int, sequence_number: int) -> dict[str, str]:
    return {_PROPERTY: f"{marker.number} {marker.id} {snapshot_id} {sequence_number}"}


def marker_of(metadata: TableMetadata) -> Marker:
    return _parse(metadata)[0]


def is_ours(snapshot: Snapshot | None) -> bool:
    return bool(snapshot and snapshot.summary and snapshot.summary[_PROPERTY])


def undone_snapshot(metadata: TableMetadata) -> int | None:
    """Our last snapshot, if the table's present one does not descend from it. A rollback leaves properties alone."""
    marker, own_id, own_number = _parse(metadata)
    if not marker.id:
        return None
    line = list(ancestors_of(metadata.current_snapshot(), metadata))
    if any(it.snapshot_id == own_id for it in line):
        return None
    # A line that starts after ours may once have led back to it, through snapshots that have expired.
    start = (line[-1].sequence_number or 0) if line else 0
    kept = {it.sequence_number for it in metadata.snapshots}
    return own_id if all(number in kept for number in range(own_number, start)) else None


def _parse(metadata: TableMetadata) -> tuple[Marker, int, int]:
    try:
        number, commit_id, snapshot_id, sequence_number = metadata.properties[_PROPERTY].split()
        return Marker(int(number), UUID(commit_id)), int(snapshot_id), int(sequence_number)
    except (KeyError, ValueError):
        return Marker(), 0, 0
