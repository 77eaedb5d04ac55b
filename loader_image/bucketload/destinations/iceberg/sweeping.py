"""Deleting our own files once nothing has referred to them for days.

The wait counts from the sweep that first finds a file unreferenced, not from when it was written. So a query that is
still reading an expired snapshot, or a commit that is still on its way, keeps its files.
"""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby

from pyiceberg.manifest import ManifestFile
from pyiceberg.serializers import FromInputFile

from bucketload.destinations.iceberg import deleted_keys, names, replaced_rows
from bucketload.destinations.iceberg.s3_files import MissingFile
from bucketload.destinations.iceberg.side_files import SideFiles
from bucketload.destinations.iceberg.version import Version
from bucketload.errors.wording import plural
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.targets import Target

DELAY = timedelta(days=3)
_METADATA = ".metadata.json"


def sweep(
    ledger: Ledger | Transaction, target: Target, side: SideFiles, version: Version | None
) -> list[str]:
    """Without a `version`, only side files are swept."""
    of_side = {*side.unlisted(replaced_rows.FOLDER), *side.unlisted(deleted_keys.FOLDER)}
    of_table = set(unreferenced_table_files(version)) if version else set()
    due = sorted(ledger.run(_note_unreferenced, target, list(of_side | of_table)))
    count = 0
    for (is_side, _), locations in groupby(due, lambda it: (it in of_side, it.split("/")[2])):
        if is_side or not version:
            files, own = side.s3, list(locations)
        else:
            files, own = version.s3, [it for it in locations if _is_the_tables(it, version)]
        files.delete_all(own)
        count += len(own)
    return [f"deleted {plural(count, 'unreferenced file')}"] if count else []


def unreferenced_table_files(version: Version, of_any_writer: bool = False) -> Iterator[str]:
    in_use, own = set(map(_name, referenced(version))), names.pattern_of_own(version.metadata)
    places = version.table.location_provider()
    for folder in {places.data_path, places.metadata_path}:
        for location in version.s3.list(folder):
            if (name := _name(location)) not in in_use and (
                of_any_writer or own.fullmatch(name) or name.endswith(_METADATA)
            ):
                yield location


def referenced(version: Version) -> Iterator[str]:
    yield version.table.metadata_location
    yield from (it.metadata_file for it in version.metadata.metadata_log)
    manifests: dict[str, ManifestFile] = {}
    for snapshot in version.metadata.snapshots:
        yield snapshot.manifest_list
        manifests |= {it.manifest_path: it for it in snapshot.manifests(version.s3)}
    for path, manifest in manifests.items():
        yield path
        yield from (entry.data_file.file_path for entry in manifest.fetch_manifest_entry(version.s3))


def _is_the_tables(location: str, version: Version) -> bool:
    """The catalog names metadata files, so only their content says whose they are."""
    if not location.endswith(_METADATA):
        return True
    try:
        return (
            FromInputFile.table_metadata(version.s3.new_input(location)).table_uuid
            == version.metadata.table_uuid
        )
    except MissingFile:
        return False


def _note_unreferenced(transaction: Transaction, target: Target, locations: list[str]) -> list[str]:
    """Gives those that every sweep has found so for long enough."""
    statement = """
        with found as (select unnest(%(locations)s::text[]) as location),
        forgetting as (
            delete from bucketload.unreferenced_files noted
            where target_id = %(target)s and not exists (select from found where location = noted.location)
        ), noting as (
            insert into bucketload.unreferenced_files select %(target)s, location from found on conflict do nothing
        )
        select location from bucketload.unreferenced_files join found using (location)
        where target_id = %(target)s and seen_at < now() - %(delay)s
    """
    values = {"target": target.id, "locations": locations, "delay": DELAY}
    return [row.location for row in transaction.execute(statement, values)]


def _name(location: str) -> str:
    return location.rpartition("/")[2]
