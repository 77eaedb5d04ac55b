"""The members of `RemoteDestination`, each handed to the module that does the work."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from io import BytesIO
from typing import assert_never
from uuid import uuid4

from pyiceberg.table import Table

from bucketload.config import Partition, Source
from bucketload.config.destinations import IcebergSettings
from bucketload.destinations import changes
from bucketload.destinations.changes import Change, Committed, Outcome, Refusal, StagedFile, Upkeep
from bucketload.destinations.columnar import MAX_DIGITS
from bucketload.destinations.columnar.staging import ArrowSink
from bucketload.destinations.iceberg import (
    CAPABILITIES,
    appending,
    catalog,
    columns,
    compacting,
    deleted_keys,
    disowning,
    erasing,
    expiring,
    markers,
    merging,
    names,
    periods,
    rehearsing,
    replaced_rows,
    sending,
    side_files,
    snapshots,
    stragglers,
    sweeping,
)
from bucketload.destinations.iceberg.access import TableAccess
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.history import History
from bucketload.destinations.iceberg.side_files import SideFiles
from bucketload.destinations.iceberg.types import ADDED_COLUMNS, can_store, ids_in
from bucketload.destinations.interface import Proposal, Purged, Sink, TableDescription
from bucketload.errors import BadFile, ConfigError
from bucketload.ledger import versions
from bucketload.ledger.commits import Marker
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.erasures import Erasure
from bucketload.schema.names import LINEAGE
from bucketload.schema.table import TableColumn
from bucketload.schema.types import TEXT, ColumnType


class Iceberg:
    capabilities = CAPABILITIES

    def __init__(self, target: Target, ledger: Ledger | Transaction, settings: IcebergSettings) -> None:
        self._target, self._ledger = target, ledger
        self._table = TableAccess(target, ledger, settings)
        self.replaced_rows = History(self._table, target, ledger)

    def check(self, source: Source) -> None:
        if source.grant_select:
            raise ConfigError(
                "`grant_select` is for PostgreSQL and Snowflake. Grant Iceberg tables in their catalog"
            )
        for name, column in source.columns.items():
            if column.type and not can_store(ColumnType.parse(column.type)):
                raise ConfigError(
                    f"columns.{name}: Iceberg cannot store {column.type}. Its decimals have up to {MAX_DIGITS} digits"
                )

    def describe(self) -> TableDescription:
        with self._table.current() as version:
            stored = version.columns if version else {}
            added_ids = ids_in(version.metadata.properties, ADDED_COLUMNS) if version else ()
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
        added = frozenset(name for name in described if stored[name].id in added_ids)
        return TableDescription(described, frozenset(stored.keys() & LINEAGE), added)

    def count_rows(self, at_most: int | None = None, loaded_only: bool = False) -> int:
        with self._table.current() as version:
            if not version or not loaded_only:
                return version.count_rows(at_most) if version else 0
            count = sum(rows for file_id, rows in version.rows_by_file().items() if file_id is not None)
            return min(count, at_most or count)

    def count_erasable(self, erasure: Erasure) -> int:
        with self._table.current() as version:
            return erasing.count(version, erasure) if version else 0

    def purge(self, erasure: Erasure) -> Purged:
        with self._table.current() as version:
            return erasing.purge(self._table, version, erasure) if version else Purged([], [])

    def grant_select(self, role: str) -> None:
        """`check` refuses a source that asks for it."""

    def stage(self, file: StagedFile) -> Sink:
        return ArrowSink(file)

    def reset(self, new_merge_key: bool) -> None:
        self._ledger.run(side_files.forget_deleted_keys, self._target)

    def check_access(self) -> str:
        with self._table.current() as version:
            if not version:
                return f"asked the catalog for {self._table.name}, which the first load will make"
            # A sweep takes these empty files away again.
            probe = version.table.location_provider().new_data_location(
                f"{names.new_id(version.metadata)}.parquet"
            )
            version.s3.upload(probe, BytesIO())
            side = self._table.side_files(version)
            if not (folder := side.folder()):
                raise ConfigError(
                    f"{self._table.name} has no folder beside it, so its destination needs a `side_path`"
                )
            # Not among the replaced rows, where `reconcile` reads every file that the ledger does not list.
            side.s3.upload(f"{folder}/{deleted_keys.FOLDER}/{uuid4()}.parquet", BytesIO())
            return f"read {self._table.name}, and wrote to its folder and to {folder}/"

    def rehearse(self, trial: changes.Trial) -> None:
        with self._table.current() as version:
            table = (
                version.table if version else catalog.imagined_table(self._table.catalog, self._table.name)
            )
            rehearsing.rehearse(table, trial)

    def marker(self) -> Marker:
        with self._table.current() as version:
            return markers.marker_of(version.metadata) if version else Marker()

    def rolled_back_from(self) -> str | None:
        with self._table.current() as version:
            undone = version and markers.undone_snapshot(version.metadata)
        return f"snapshot {undone}" if undone else None

    def written_ahead(
        self, files: Sequence[StagedFile], partitions: Sequence[Partition], adds_every_row: bool
    ) -> AbstractContextManager[object]:
        if adds_every_row:
            with self._table.current() as version:
                if version:
                    appending.write_ahead(Draft(version.table), files, partitions)
        return nullcontext()

    def propose(self, change: Change | Upkeep, marker: Marker) -> Proposal | Refusal:
        with self._table.current() as version:
            table = version.table if version else self._create_for(change)
            if not table:
                return changes.TableChanged()
            draft = Draft(table)
            side = self._table.side_files(draft)
            try:
                outcome = self._apply(draft, side, change)
            except BadFile as error:
                return changes.TableRefused(error.causes)
            if not isinstance(outcome, Committed):
                return outcome
            draft.notes |= side.note_of_deleted_keys()
            request = snapshots.request_for(draft, marker)
        data = {
            "request": json.loads(request.model_dump_json()),
            "added": side.added,
            "removed": side.removed,
        }
        return Proposal(json.dumps(data), outcome)

    def send(self, proposal: str, marker: Marker, is_fresh: bool) -> bool:
        data = json.loads(proposal)
        with self._table.working():
            self._table.forget()
            has_landed = sending.send(self._table.load, data["request"], marker, is_fresh)
        if has_landed:
            self._ledger.run(side_files.record, self._target, data["added"], data["removed"])
        return has_landed

    def rows_by_file(self) -> Mapping[int | None, int]:
        with self._table.current() as version:
            return version.rows_by_file() if version else {}

    def expire(self) -> list[str]:
        with self._table.current() as version:
            self._table.forget()
            return expiring.expire(version.table) if version and self._table.settings.maintenance else []

    def sweep(self) -> list[str]:
        with self._table.current() as version:
            if not version:
                return []
            is_ours = self._table.settings.maintenance and expiring.allows_deleting(version.table)
            return sweeping.sweep(
                self._ledger, self._target, self._table.side_files(version), version if is_ours else None
            )

    def _apply(self, draft: Draft, side: SideFiles, change: Change | Upkeep) -> Outcome:
        if isinstance(change, changes.Compact):
            return compacting.compact(draft, may_join=self._table.settings.maintenance)
        if not isinstance(change, changes.Overwrite):  # That keeps no data file.
            stragglers.convert(draft, may_undo=isinstance(change, changes.Disown))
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
            case changes.OverwritePeriods():
                return periods.overwrite_periods(draft, change)
            case changes.Restore():
                return replaced_rows.restore(draft, side, change)
            case changes.Unload():
                return replaced_rows.unload(draft, side, change)
            case changes.Erase():
                return erasing.erase(draft, side, change)
            case changes.ApplyDeletions():
                return deleted_keys.apply_deletions(draft, side, change)
            case changes.ChangeColumns():
                return columns.change_columns(draft, change)
            case changes.Disown():
                return disowning.disown(draft, side, change)
        assert_never(change)

    def _create_for(self, change: Change | Upkeep) -> Table | None:
        """A dump without rows has no columns to add first."""
        is_empty_dump = isinstance(change, changes.Overwrite) and not change.files
        if is_empty_dump or (isinstance(change, changes.ChangeColumns) and not change.drop_if_empty):
            catalog.create_table(self._table.catalog, self._table.name)
        return self._table.load()
