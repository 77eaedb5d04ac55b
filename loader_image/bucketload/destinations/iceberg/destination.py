"""The members of `RemoteDestination`, each handed to the module that does the work."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from io import BytesIO
from typing import assert_never
from uuid import uuid4

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.table import Table

from bucketload.config import Partition, Source
from bucketload.config.destinations import IcebergSettings, parse_settings
from bucketload.destinations import changes
from bucketload.destinations.changes import Change, Committed, Outcome, Refusal, StagedFile, Upkeep
from bucketload.destinations.iceberg import (
    CAPABILITIES,
    MAX_DIGITS,
    appending,
    catalog,
    columns,
    compacting,
    deleted_keys,
    disowning,
    expiring,
    markers,
    merging,
    names,
    removing,
    replaced_rows,
    sending,
    side_files,
    snapshots,
    sweeping,
)
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.failures import as_own_errors
from bucketload.destinations.iceberg.overlap import have_a_row_in_common
from bucketload.destinations.iceberg.side_files import SideFiles
from bucketload.destinations.iceberg.staging import ArrowSink
from bucketload.destinations.iceberg.types import can_store
from bucketload.destinations.iceberg.version import Version
from bucketload.destinations.interface import Proposal, Sink, TableDescription
from bucketload.errors import BadFile, ConfigError, Refused
from bucketload.ledger import versions
from bucketload.ledger.commits import Marker
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.names import FILE_ID, LINEAGE
from bucketload.schema.render import as_text
from bucketload.schema.table import TableColumn
from bucketload.schema.types import TEXT, ColumnType


class Iceberg:
    """It is its own `replaced_rows`."""

    capabilities = CAPABILITIES

    def __init__(self, target: Target, ledger: Ledger | Transaction) -> None:
        self._target, self._ledger = target, ledger
        self._catalog_name, _, self._table_name = target.name.partition(".")

    @property
    def replaced_rows(self) -> "Iceberg":
        return self

    def check(self, source: Source) -> None:
        for name, column in source.columns.items():
            if column.type and not can_store(ColumnType.parse(column.type)):
                raise ConfigError(
                    f"columns.{name}: Iceberg cannot store {column.type}. Its decimals have up to {MAX_DIGITS} digits"
                )

    def describe(self) -> TableDescription:
        with self._current() as version:
            stored = version.columns if version else {}
        described = {
            name: TableColumn(
                it.type or TEXT,
                not_null=it.field.required,
                unwritable=None
                if it.type
                else f"has the type {it.field.field_type}, which bucketload cannot write",
            )
            for name, it in stored.items()
            if name not in LINEAGE
        }
        return TableDescription(described, frozenset(stored.keys() & LINEAGE))

    def count_rows(self, at_most: int | None = None, loaded_only: bool = False) -> int:
        with self._current() as version:
            if not version or not loaded_only:
                return version.count_rows(at_most) if version else 0
            count = sum(rows for file_id, rows in version.rows_by_file().items() if file_id is not None)
            return min(count, at_most or count)

    def stage(self, file: StagedFile) -> Sink:
        return ArrowSink(file)

    def reset(self, new_merge_key: bool) -> None:
        self._ledger.run(side_files.forget_deleted_keys, self._target)

    def check_access(self) -> str:
        with self._current() as version:
            if not version:
                return f"asked the catalog for {self._table_name}, which the first load will make"
            # A sweep takes these empty files away again.
            probe = version.table.location_provider().new_data_location(
                f"{names.new_id(version.metadata)}.parquet"
            )
            version.s3.upload(probe, BytesIO())
            side = self._side_files(version)
            if not (folder := side.folder()):
                raise ConfigError(
                    f"{self._table_name} has no folder beside it, so its destination needs a `side_path`"
                )
            side.s3.upload(f"{folder}/{replaced_rows.FOLDER}/{uuid4()}.parquet", BytesIO())
            return f"read {self._table_name}, and wrote to its folder and to {folder}/"

    def marker(self) -> Marker:
        with self._current() as version:
            return markers.marker_of(version.metadata) if version else Marker()

    def rolled_back_from(self) -> str | None:
        with self._current() as version:
            undone = version and markers.undone_snapshot(version.metadata)
        return f"snapshot {undone}" if undone else None

    def write_ahead(self, files: Sequence[StagedFile], partitions: Sequence[Partition]) -> None:
        with self._current() as version:
            if version:
                appending.write_ahead(Draft(version.table), files, partitions)

    def propose(self, change: Change | Upkeep, marker: Marker) -> Proposal | Refusal:
        with self._current() as version:
            if isinstance(change, changes.Compact) and not self._settings.maintenance:
                return changes.NothingToDo()
            table = version.table if version else self._create_for(change)
            if not table:
                return changes.TableChanged()
            draft = Draft(table)
            side = self._side_files(draft)
            try:
                outcome = self._apply(draft, side, change)
            except BadFile as error:
                return changes.TableRefused(error.causes)
            if not isinstance(outcome, Committed):
                return outcome
            request = snapshots.request_for(
                draft, marker, changes_rows=not isinstance(change, changes.Compact)
            )
        data = {
            "request": json.loads(request.model_dump_json()),
            "added": side.added,
            "removed": side.removed,
        }
        return Proposal(json.dumps(data), outcome)

    def send(self, proposal: str, marker: Marker, is_fresh: bool) -> bool:
        data = json.loads(proposal)
        with self._working():
            self._forget_table()
            has_landed = sending.send(self._load_table, data["request"], marker, is_fresh)
        if has_landed:
            self._ledger.run(side_files.record, self._target, data["added"], data["removed"])
        return has_landed

    def rows_by_file(self) -> Mapping[int | None, int]:
        with self._current() as version:
            return version.rows_by_file() if version else {}

    def expire(self) -> list[str]:
        with self._current() as version:
            self._forget_table()
            return expiring.expire(version.table) if version and self._settings.maintenance else []

    def sweep(self) -> list[str]:
        with self._current() as version:
            if not version:
                return []
            is_ours = self._settings.maintenance and expiring.allows_deleting(version.table)
            return sweeping.sweep(
                self._ledger, self._target, self._side_files(version), version if is_ours else None
            )

    def files_among(self, file_ids: Collection[int]) -> set[int]:
        return {
            it.file_id
            for it in self._ledger.run(side_files.of_replaced_rows, self._target, file_ids)
            if it.file_id
        }

    def find_cell(self, file_ids: Collection[int], is_wanted: Callable[[str, str], bool]) -> str | None:
        with self._current() as version:
            try:
                for rows in self._kept_rows(version, file_ids):
                    for name in rows.schema.names:
                        if any(
                            is_wanted(name, it) for it in as_text(rows[name]).unique().drop_null().to_pylist()
                        ):
                            return str(name)
            except BadFile as error:
                raise Refused(f"nothing was restored: {error}") from error
        return None

    def overlap(self, old_id: int, new_id: int, columns: Collection[str]) -> bool:
        with self._current() as version:
            if not version:
                return False
            read = [version.columns[name] for name in (FILE_ID, *columns)]

            def new() -> Iterator[pa.RecordBatch]:
                for file, positions in removing.pick_by_file_id(version, [new_id]).items():
                    yield from (
                        rows.filter(mask)
                        for rows, mask in removing.with_masks(version.rows(file, read), positions)
                    )

            try:
                return have_a_row_in_common(partial(self._kept_rows, version, [old_id]), new, columns)
            except BadFile:  # Where that cannot be told, it is safer to keep a copy out.
                return True

    def delete(self, file_ids: Collection[int]) -> int:
        files = self._ledger.run(side_files.of_replaced_rows, self._target, file_ids)
        self._ledger.run(side_files.record, self._target, [], files)
        return sum(file.rows for file in files)

    def _apply(self, draft: Draft, side: SideFiles, change: Change | Upkeep) -> Outcome:
        if isinstance(change, changes.Load) and not columns.have_staged_types(
            draft, change.files, change.retypes
        ):
            return changes.TableChanged()
        match change:
            case changes.Append():
                return appending.append(draft, side, change)
            case changes.Merge():
                return merging.merge(
                    draft, side, change, lambda ids: self._ledger.run(versions.in_merge_order, ids)
                )
            case changes.Overwrite():
                return appending.overwrite(draft, change)
            case changes.Restore():
                return replaced_rows.restore(draft, side, change)
            case changes.ApplyDeletions():
                return deleted_keys.apply_deletions(draft, side, change)
            case changes.ChangeColumns():
                return columns.change_columns(draft, change)
            case changes.Compact():
                return compacting.compact(draft)
            case changes.Disown():
                return disowning.disown(draft, side, change)
        assert_never(change)

    def _create_for(self, change: Change | Upkeep) -> Table | None:
        """A dump without rows has no columns to add first."""
        is_empty_dump = isinstance(change, changes.Overwrite) and not change.files
        if is_empty_dump or (isinstance(change, changes.ChangeColumns) and not change.drop_if_empty):
            catalog.create_table(self._catalog, self._table_name)
        return self._load_table()

    def _kept_rows(self, version: Version | None, file_ids: Collection[int]) -> Iterator[pa.RecordBatch]:
        if version:
            side = self._side_files(version)
            yield from (rows for rows, _ in replaced_rows.read(side, side.of_replaced_rows(file_ids)))

    def _side_files(self, version: Version) -> SideFiles:
        return SideFiles(self._ledger, self._target, self._settings, version)

    @cached_property
    def _settings(self) -> IcebergSettings:
        return parse_settings(self._catalog_name, self._ledger.find_destination(self._catalog_name))

    @cached_property
    def _catalog(self) -> Catalog:
        return catalog.connect(self._catalog_name, self._settings)

    def _load_table(self) -> Table | None:
        return catalog.find_table(self._catalog, self._table_name)

    def _forget_table(self) -> None:
        if isinstance(self._ledger, Transaction):
            self._ledger.remote_tables.pop(self._target.name, None)

    @contextmanager
    def _current(self) -> Iterator[Version | None]:
        """Within one transaction of the ledger's, every question is answered from one version of the table."""
        known = self._ledger.remote_tables if isinstance(self._ledger, Transaction) else {}
        with self._working():
            if self._target.name not in known:
                known[self._target.name] = Version(table) if (table := self._load_table()) else None
            yield known[self._target.name]

    @contextmanager
    def _working(self) -> Iterator[None]:
        alive = self._ledger.kept_alive() if isinstance(self._ledger, Transaction) else nullcontext()
        with as_own_errors(self._catalog.name, self._settings.catalog), alive:
            yield
