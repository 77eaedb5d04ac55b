"""The table property that says which of our commits a table last took, and in which snapshot."""

from uuid import UUID

from pyiceberg.table.metadata import TableMetadata

from bucketload.ledger.commits import Marker

_PROPERTY = "bucketload.commit"


def as_property(marker: Marker, snapshot_id: int, sequence_number: int) -> dict[str, str]:
    return {_PROPERTY: f"{marker.number} {marker.id} {snapshot_id} {sequence_number}"}


def marker_of(metadata: TableMetadata) -> Marker:
    return _parse(metadata)[0]


def undone_snapshot(metadata: TableMetadata) -> int | None:
    """Our last snapshot, if the table's present one does not descend from it. A rollback leaves properties alone."""
    marker, own_id, own_number = _parse(metadata)
    if not marker.id:
        return None
    snapshots = {it.snapshot_id: it for it in metadata.snapshots}
    ancestor_id = metadata.current_snapshot_id
    while ancestor_id != own_id:
        if not (ancestor := snapshots.get(ancestor_id or 0)):
            # The line has no more ancestors, or they have expired. Some tools say the first when they mean the second.
            has_new_start = ancestor_id is None and (own_id in snapshots or not metadata.current_snapshot())
            return own_id if has_new_start else None
        if (ancestor.sequence_number or 0) < own_number:
            return own_id
        ancestor_id = ancestor.parent_snapshot_id
    return None


def _parse(metadata: TableMetadata) -> tuple[Marker, int, int]:
    try:
        number, commit_id, snapshot_id, sequence_number = metadata.properties[_PROPERTY].split()
        return Marker(int(number), UUID(commit_id)), int(snapshot_id), int(sequence_number)
    except (KeyError, ValueError):
        return Marker(), 0, 0
