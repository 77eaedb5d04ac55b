"""Making an `Erase`, and then deleting the older snapshots and the files that still have its values."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile, DataFileContent

from bucketload.destinations.changes import Committed, Erase, Erased
from bucketload.destinations.iceberg import deleted_keys, expiring, names, removing, replaced_rows, sweeping
from bucketload.destinations.iceberg.access import TableAccess
from bucketload.destinations.iceberg.deleted_keys import DeletedKeys
from bucketload.destinations.iceberg.disowning import SET_ASIDE_FOLDER
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.reading import batches_of, open_parquet
from bucketload.destinations.iceberg.s3_files import S3Files
from bucketload.destinations.iceberg.side_files import SideFiles
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.version import Version
from bucketload.destinations.iceberg.writing import Writer
from bucketload.destinations.interface import Purged
from bucketload.errors.wording import listed, plural
from bucketload.schema.arrays import Mask
from bucketload.schema.erased_values import is_erased
from bucketload.schema.erasures import Erasure
from bucketload.schema.names import FILE_ID, ROW_NUMBER

Place = tuple[int | None, int | None]


def count(version: Version, erasure: Erasure) -> int:
    return sum(map(len, _pick(version, erasure).values()))


def erase(draft: Draft, side: SideFiles, change: Erase) -> Committed:
    erasure, erased = change.erasure, Erased()
    draft.lists_removed_files = False
    for folder, places in (
        (replaced_rows.FOLDER, erased.replaced_rows),
        (deleted_keys.FOLDER, erased.deleted_keys),
    ):
        _erase_side_files(side, folder, erasure, places)

    def noted(rows: pa.RecordBatch) -> pa.RecordBatch:
        erased.rows += _places(rows)
        return rows.filter(rows[FILE_ID].is_valid()) if change.buries_keys else rows

    with Writer(draft) as writer:
        taken = map(noted, removing.take_out(draft, _pick(draft, erasure), writer))
        if change.buries_keys:
            DeletedKeys(draft, side, change.buries_keys).change({}, taken)
        deque(taken, maxlen=0)
    return Committed(left_empty=not draft.count_rows(at_most=1), erased=erased)


def purge(table: TableAccess, version: Version, erasure: Erasure) -> Purged:
    purged = Purged([], [])
    deleted = _purge_side_files(table.side_files(version), erasure)
    if table.settings.maintenance and expiring.allows_deleting(version.table):
        deleted += _purge_table_files(table, version, erasure, purged)
    else:
        purged.left.append(
            "the table's older snapshots and their files, until its own maintenance expires them"
        )
    purged.done.extend([f"{plural(deleted, 'file')} from the lake"] if deleted else [])
    purged.left.append("old versions of the lake's files, if its bucket keeps versions")
    return purged


def _pick(version: Version, erasure: Erasure) -> removing.Picked:
    """A file in which another writer has marked the rows as deleted still has them, so it is picked with no row."""
    if not (columns := _columns(version, erasure)):
        return {}
    picked = dict(removing.pick(version, version.files(), columns, lambda rows: _matching(rows, erasure)))
    for file in (it for it in version.files() if it.deletes and it not in picked):
        if any(
            _matching(rows, erasure).any()
            for rows in version.rows(replace(file, deletes=frozenset()), columns)
        ):
            picked[file] = np.zeros(0, np.uint32)
    return picked


def _columns(version: Version, erasure: Erasure) -> list[Column]:
    return [it for it in version.columns.values() if erasure.may_be_in(it.name)]


def _matching(rows: pa.RecordBatch, erasure: Erasure) -> Mask:
    found = np.zeros(len(rows), bool)
    for name in filter(erasure.may_be_in, rows.schema.names):
        found |= is_erased(rows[name], erasure.paths_in(name), erasure)
    return found


def _places(rows: pa.RecordBatch) -> list[Place]:
    if FILE_ID not in rows.schema.names:
        return [(None, None)] * len(rows)
    return list(zip(rows[FILE_ID].to_pylist(), rows[ROW_NUMBER].to_pylist(), strict=True))


def _has_any(parquet: pq.ParquetFile, erasure: Erasure, names_by_id: Mapping[int, str]) -> bool:
    """A column that has been renamed is known by its id."""
    present = {
        it.name: names_by_id.get(int((it.metadata or {}).get(b"PARQUET:field_id", -1)), it.name)
        for it in parquet.schema_arrow
    }
    own = [name for name, now in present.items() if erasure.may_be_in(now)]
    return bool(own) and any(
        is_erased(rows[name], erasure.paths_in(present[name]), erasure).any()
        for rows in batches_of(parquet, own)
        for name in own
    )


def _erase_side_files(side: SideFiles, folder: str, erasure: Erasure, places: list[Place]) -> None:
    def without(rows: pa.RecordBatch) -> pa.RecordBatch:
        places.extend(_places(rows.filter(is_hit := _matching(rows, erasure))))
        return rows.filter(~is_hit)

    files = [it for it in side.all() if bool(it.file_id) == (folder == replaced_rows.FOLDER)]
    locations = {it for it in {file.location for file in files} if _has_any(side.open(it), erasure, {})}
    side.rewrite([file for file in files if file.location in locations], folder, without)


def _purge_side_files(side: SideFiles, erasure: Erasure) -> int:
    """Those that the ledger no longer lists go. Rows that `reconcile` has set aside stay, in a new file."""
    if not (folder := side.folder()):
        return 0
    in_use = {file.location.rpartition("/")[2] for file in side.all()}
    unlisted = [it for it in side.s3.list(folder) if it.rpartition("/")[2] not in in_use]
    found = [it for it in unlisted if _file_has_any(side.s3, it, erasure, {})]
    for location in (it for it in found if it.split("/")[-2] == SET_ASIDE_FOLDER):
        side.copy(location, SET_ASIDE_FOLDER, lambda rows: rows.filter(~_matching(rows, erasure)))
    side.s3.delete_all(found)
    return len(found)


def _purge_table_files(table: TableAccess, version: Version, erasure: Erasure, purged: Purged) -> int:
    """A loader may be about to commit an unreferenced file. But not one with these values, as it must read again."""
    names_by_id = {id: it.name for it in _columns(version, erasure) for id in (it.id, *it.former_ids)}
    in_snapshots = {it.file_path for it in _files_of_snapshots(version)}
    live = {file.data.file_path for file in version.files()}
    orphans = sweeping.unreferenced_table_files(version, of_any_writer=True)
    suspects = {*in_snapshots - live, *(it for it in orphans if it.endswith(".parquet"))}
    tainted = {it for it in suspects if _file_has_any(version.s3, it, erasure, names_by_id)}
    if tainted & in_snapshots:
        purged.done.append(plural(expiring.expire_all(version.table), "older snapshot"))
        table.forget()
    with table.current() as now:
        assert now
        referenced, own = set(sweeping.referenced(now)), names.pattern_of_own(now.metadata)
        unused = tainted - referenced
        foreign = {it for it in unused if it not in in_snapshots and not own.fullmatch(it.rpartition("/")[2])}
        # A manifest has the least and the greatest value of each of its files.
        manifests = {*sweeping.referenced(version), *sweeping.unreferenced_table_files(now)} - referenced
        gone = [*unused - foreign, *(it for it in manifests if it.endswith(".avro") and tainted)]
        for bucket in {it.split("/")[2] for it in gone}:
            now.s3.delete_all([it for it in gone if it.split("/")[2] == bucket])
    if tainted & referenced:
        kept_by = listed(name for name in now.metadata.refs if name != "main")
        purged.left.append(f"the table's tags or branches ({kept_by}). Drop them, and erase again")
    purged.left.extend(
        f"{it} and its manifests, which a dropped table or another tool has left" for it in sorted(foreign)
    )
    return len(unused - foreign)


def _files_of_snapshots(version: Version) -> Iterator[DataFile]:
    manifests = {
        it.manifest_path: it for own in version.metadata.snapshots for it in own.manifests(version.s3)
    }
    for manifest in manifests.values():
        entries = manifest.fetch_manifest_entry(version.s3, discard_deleted=False)
        yield from (
            it.data_file for it in entries if it.data_file.content != DataFileContent.POSITION_DELETES
        )


def _file_has_any(s3: S3Files, location: str, erasure: Erasure, names_by_id: Mapping[int, str]) -> bool:
    """One in another format cannot be searched, so it counts."""
    if not (size := s3.size(location)):
        return False
    return not location.endswith(".parquet") or _has_any(
        open_parquet(s3, location, size), erasure, names_by_id
    )
