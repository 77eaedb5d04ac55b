"""The members of `RemoteDestination`, each handed to the module that does the work."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from typing import assert_never

from bucketload.config import Partition, Source
from bucketload.config.destinations import SnowflakeSettings
from bucketload.destinations import changes
from bucketload.destinations.changes import Change, Committed, Outcome, Refusal, StagedFile, Upkeep
from bucketload.destinations.columnar import MAX_DIGITS
from bucketload.destinations.columnar.comparing import check_can_compare
from bucketload.destinations.columnar.staging import have_staged_types
from bucketload.destinations.interface import Proposal, Purged, Sink, TableDescription
from bucketload.destinations.snowflake import (
    CAPABILITIES,
    appending,
    columns,
    deleted_keys,
    disowning,
    erasing,
    merging,
    periods,
    replaced_rows,
    sending,
    upkeep,
    uploading,
)
from bucketload.destinations.snowflake.access import TableAccess
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.history import History
from bucketload.destinations.snowflake.rows import FILE_ID
from bucketload.destinations.snowflake.sql import is_among
from bucketload.destinations.snowflake.staging import VariantSink
from bucketload.destinations.snowflake.types import MAX_SCALE, Column, can_store
from bucketload.errors import BadFile, BucketloadError, ConfigError
from bucketload.ledger import commits, entries, targets, versions
from bucketload.ledger.commits import Marker
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.targets import Target
from bucketload.schema import names
from bucketload.schema.erasures import Erasure
from bucketload.schema.table import TableColumn
from bucketload.schema.types import TEXT, ColumnType

log = logging.getLogger(__name__)


class Snowflake:
    capabilities = CAPABILITIES

    def __init__(self, target: Target, ledger: Ledger | Transaction, settings: SnowflakeSettings) -> None:
        self._target, self._ledger, self._settings = target, ledger, settings
        self._table = TableAccess(target, ledger, settings)
        self.replaced_rows = History(self._table)

    def check(self, source: Source) -> None:
        if source.partition_by:
            raise ConfigError("`partition_by` is for Iceberg. To cluster a Snowflake table, use ALTER TABLE")
        if source.table.partition(".")[0] == self._settings.side_schema.lower():
            raise ConfigError(f"the schema of {source.table} is the destination's `side_schema`")
        for name, column in source.columns.items():
            if column.type and not can_store(ColumnType.parse(column.type)):
                raise ConfigError(
                    f"columns.{name}: Snowflake cannot store {column.type}. Its numbers have up to {MAX_DIGITS} "
                    f"digits, and {MAX_SCALE} of them after the point"
                )

    def describe(self) -> TableDescription:
        with self._table.current() as version:
            own = {name: _described(it) for name, it in version.columns.items() if name not in names.LINEAGE}
            lineage = frozenset(version.columns.keys() & names.LINEAGE)
            return TableDescription(own, lineage, frozenset(own.keys() & version.notes.types.keys()))

    def count_rows(self, at_most: int | None = None, loaded_only: bool = False) -> int:
        with self._table.current() as version:
            count = version.counts[1] if loaded_only else version.counts[0]
            return min(count, at_most or count)

    def count_erasable(self, erasure: Erasure) -> int:
        with self._table.current() as version:
            return erasing.count(version, erasure)

    def purge(self, erasure: Erasure) -> Purged:
        with self._table.current() as version:
            return erasing.purge(version, erasure)

    def grant_select(self, role: str) -> None:
        with self._table.current() as version:
            upkeep.grant_select(version, role)

    def stage(self, file: StagedFile) -> Sink:
        return VariantSink(file)

    def reset(self, new_merge_key: bool) -> None:
        """The next commit sees to it, since doing it now would wake the warehouse for a source without files."""

    def check_access(self) -> str:
        with self._table.current() as version:
            return upkeep.try_every_right(version)

    def rehearse(self, trial: changes.Trial) -> None:
        with self._table.current() as version:
            draft = Draft(version, Marker())
            draft.is_trial = True
            columns.change_columns(draft, trial.new_columns)
            leaving = is_among(FILE_ID, trial.displaced_ids if names.FILE_ID in version.stored else ())
            columns.fit_columns(
                draft, [trial.file], trial.retypes, leaving, trial.rule.keys if trial.rule else ()
            )
            if trial.rule:
                check_can_compare(draft.types, trial.rule, "Snowflake")
                if trial.retypes:
                    deleted_keys.check_convert(draft, trial.rule)

    def marker(self) -> Marker:
        with self._table.current() as version:
            return Marker() if version.is_replaced else version.last_commit

    def rolled_back_from(self) -> str | None:
        """Time Travel puts another table in its place, which `marker` notices."""
        return None

    def written_ahead(
        self, files: Sequence[StagedFile], partitions: Sequence[Partition], adds_every_row: bool
    ) -> AbstractContextManager[object]:
        cleanup = ExitStack()
        with suppress(BadFile):  # The commit will meet it again, and can put it down to one file.
            upload = uploading.upload(self._table.any_session(), files)
            cleanup.callback(self._drop_upload, upload.table, files)
            for file in files:
                file.memo["upload"] = upload
        return cleanup

    def propose(self, change: Change | Upkeep, marker: Marker) -> Proposal | Refusal:
        if isinstance(change, changes.Compact):
            return changes.NothingToDo()
        with self._table.current() as version, ExitStack() as cleanup:
            draft = cleanup.enter_context(closing(Draft(version, marker)))
            cleanup.callback(self._table.forget)
            version.tables.marker.end_abandoned_commit()
            try:
                if not isinstance(outcome := self._apply(draft, change), Committed):
                    return outcome
            except BadFile as error:
                return changes.TableRefused(error.causes)
            draft.finish()
            cleanup.pop_all()
            return sending.OpenCommit.of(draft, outcome, self._table)

    def send(self, proposal: str, marker: Marker, is_fresh: bool) -> bool:
        with self._table.working():
            self._table.forget()
            return sending.has_landed(self._table, proposal, marker)

    def rows_by_file(self) -> Mapping[int | None, int]:
        with self._table.current() as version:
            if names.FILE_ID not in version.stored:
                return {None: rows} if (rows := version.counts[0]) else {}
            return version.rows.count_by_file(version.tables.session)

    def expire(self) -> list[str]:
        with self._table.current() as version:
            return upkeep.drop_what_was_left(version)

    def sweep(self) -> list[str]:
        return []

    def _apply(self, draft: Draft, change: Change | changes.Disown) -> Outcome:
        if isinstance(change, changes.Load) and not have_staged_types(
            draft.types, change.files, change.retypes
        ):
            return changes.TableChanged()
        if not isinstance(change, changes.Disown):
            self._forget_the_past(draft)
        if isinstance(change, changes.Merge | changes.Restore):
            draft.by_hand = {it.column: it for it in change.by_hand}
        match change:
            case changes.Append():
                return appending.append(draft, change)
            case changes.Merge():
                return merging.merge(
                    draft, change, lambda ids: self._ledger.run(versions.in_merge_order, ids)
                )
            case changes.Overwrite():
                return appending.overwrite(draft, change)
            case changes.OverwritePeriods():
                return periods.overwrite_periods(draft, change)
            case changes.Restore():
                return replaced_rows.restore(draft, change)
            case changes.Unload():
                return replaced_rows.unload(draft, change)
            case changes.Erase():
                return erasing.erase(draft, change)
            case changes.ApplyDeletions():
                return deleted_keys.apply_deletions(draft, change)
            case changes.ChangeColumns():
                return columns.change_columns(draft, change)
            case changes.Disown():
                return disowning.disown(draft, change)
        assert_never(change)

    def _forget_the_past(self, draft: Draft) -> None:
        """Side tables outlast a table that is emptied, and a ledger that is replaced."""
        if draft.version.last_commit != self._ledger.run(commits.head, self._target):
            known_ids = self._ledger.run(entries.ids_that_had_rows, self._target)
            for line in disowning.settle_side_tables(draft, known_ids):
                log.warning("%s: %s", self._target.name, line)
        is_empty = draft.notes.deleted_keys and not self._ledger.run(targets.has_loaded_rows, self._target)
        if is_empty and not draft.version.counts[1]:
            draft.notes.deleted_keys = None

    def _drop_upload(self, table: str, files: Sequence[StagedFile]) -> None:
        for file in files:
            del file.memo["upload"]
        with suppress(BucketloadError):
            self._table.any_session().drop(table)


def _described(column: Column) -> TableColumn:
    unwritable = None if column.type else f"has the type {column.stored_as}, which bucketload cannot write"
    return TableColumn(
        column.type or TEXT,
        not_null=column.not_null,
        has_default=bool(column.default),
        unwritable="is generated" if column.is_virtual else unwritable,
    )
