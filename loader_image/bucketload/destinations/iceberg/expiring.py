"""Letting old snapshots go. Every commit rewrites the list of them, so a long one makes each commit slower."""

import time

from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table import Table
from pyiceberg.table.refs import MAIN_BRANCH, SnapshotRefType
from pyiceberg.table.snapshots import ancestors_of
from pyiceberg.table.update import (
    AssertRefSnapshotId,
    AssertTableUUID,
    RemoveSnapshotsUpdate,
    TableRequirement,
)

from bucketload.errors import ConfigError
from bucketload.errors.wording import plural

_MAX_AGE, _MIN_COUNT = "history.expire.max-snapshot-age-ms", "history.expire.min-snapshots-to-keep"
_USUAL_MAX_AGE = 5 * 86_400_000
MOST_SNAPSHOTS = 100


def allows_deleting(table: Table) -> bool:
    """A table that shares its files with another says so in this property."""
    return str(table.properties.get("gc.enabled")).lower() != "false"


def expire(table: Table) -> list[str]:
    """If the table has either of Iceberg's own properties for this, they alone decide. It deletes no file."""
    metadata, properties = table.metadata, table.properties
    history = [it.snapshot_id for it in ancestors_of(metadata.current_snapshot(), metadata)]
    oldest = time.time() * 1000 - _number(table, _MAX_AGE, _USUAL_MAX_AGE)
    expired = {it.snapshot_id for it in metadata.snapshots if it.timestamp_ms < oldest}
    if not properties.keys() & {_MAX_AGE, _MIN_COUNT}:
        expired.update(history[MOST_SNAPSHOTS:])
    expired.difference_update(history[: _number(table, _MIN_COUNT, 1)])
    return [f"expired {plural(count, 'snapshot')}"] if (count := _remove(table, expired)) else []


def expire_all(table: Table) -> int:
    return _remove(table, {it.snapshot_id for it in table.metadata.snapshots})


def _remove(table: Table, expired: set[int]) -> int:
    """The present snapshot stays, and so do those of tags and other branches. Gives how many went."""
    metadata = table.metadata
    for name, ref in metadata.refs.items():
        expired.discard(ref.snapshot_id)
        if name != MAIN_BRANCH and ref.snapshot_ref_type == SnapshotRefType.BRANCH:
            expired.difference_update(
                it.snapshot_id for it in ancestors_of(metadata.snapshot_by_id(ref.snapshot_id), metadata)
            )
    if not expired or not allows_deleting(table):
        return 0
    unmoved = (
        AssertRefSnapshotId(ref=name, snapshot_id=ref.snapshot_id) for name, ref in metadata.refs.items()
    )
    requirements: tuple[TableRequirement, ...] = (AssertTableUUID(uuid=metadata.table_uuid), *unmoved)
    try:
        table.catalog.commit_table(
            table, requirements, (RemoveSnapshotsUpdate(snapshot_ids=sorted(expired)),)
        )
    except ValueError as error:  # That is how PyIceberg says that one of them is gone.
        raise CommitFailedException("somebody else has expired a snapshot meanwhile") from error
    return len(expired)


def _number(table: Table, key: str, default: int) -> int:
    if not (text := str(table.properties.get(key, default)).strip()).isdecimal():
        raise ConfigError(f"the property {key} of {'.'.join(table.name())} must be a whole number")
    return int(text)
