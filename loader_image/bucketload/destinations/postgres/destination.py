"""The members of `LocalDestination`, each handed to the module that has its SQL."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import assert_never

from bucketload.config import Source
from bucketload.destinations.changes import (
    Append,
    ApplyDeletions,
    Change,
    ChangeColumns,
    Committed,
    Erase,
    Load,
    Merge,
    Outcome,
    Overwrite,
    OverwritePeriods,
    Restore,
    StagedFile,
    TableChanged,
    TableRefused,
    Unload,
)
from bucketload.destinations.interface import Purged, Sink, TableDescription
from bucketload.destinations.postgres import (
    CAPABILITIES,
    altering,
    appending,
    deleted_keys,
    erasing,
    granting,
    merging,
    overwriting,
    periods,
    replaced_rows,
    tables,
)
from bucketload.destinations.postgres.refusals import as_bad_file
from bucketload.errors import BadFile
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.migrate import ensure_schema
from bucketload.ledger.targets import Target
from bucketload.schema.erasures import Erasure


class Postgres:
    capabilities = CAPABILITIES

    def __init__(self, target: Target, ledger: Ledger | Transaction) -> None:
        self._target, self._database = target, ledger
        self.replaced_rows = replaced_rows.PostgresReplacedRows(target, ledger)

    def check(self, source: Source) -> None:
        if source.key_columns:
            self._database.run(merging.check_may_stage)

    def describe(self) -> TableDescription:
        return self._database.run(tables.describe, self._target)

    def count_rows(self, at_most: int | None = None, loaded_only: bool = False) -> int:
        return self._database.run(tables.count_rows, self._target, at_most, loaded_only)

    def rows_by_file(self) -> Mapping[int | None, int]:
        return self._database.run(tables.rows_by_file, self._target)

    def count_erasable(self, erasure: Erasure) -> int:
        return self._database.run(erasing.count, self._target, erasure)

    def purge(self, erasure: Erasure) -> Purged:
        return self._database.run(erasing.purge, self._target)

    def grant_select(self, role: str) -> None:
        self._database.run(granting.grant_select, self._target, role)

    def stage(self, file: StagedFile) -> Sink:
        from bucketload.destinations.postgres.binary import CopySink  # Planning has no need of Arrow.

        return CopySink(file.columns.values(), file.spool.write)

    def make_schema(self) -> None:
        self._database.run(ensure_schema, self._target.name.partition(".")[0])

    @contextmanager
    def stage_in_table(self, file: StagedFile) -> Iterator[Sink]:
        from bucketload.destinations.postgres.binary import CopySink

        assert isinstance(self._database, Transaction)
        with appending.copying_ahead(self._database, self._target, file) as send:
            yield CopySink(file.columns.values(), send)

    def commit(self, change: Change) -> Outcome:
        return self._database.run(_all_or_nothing, self._target, change)

    def reset(self, new_merge_key: bool) -> None:
        self._database.run(deleted_keys.forget, self._target)
        if new_merge_key:
            self._database.run(merging.drop_key_index, self._target)


def _all_or_nothing(transaction: Transaction, target: Target, change: Change) -> Outcome:
    if isinstance(change, ChangeColumns):
        return altering.change_columns(transaction, target, change)
    if isinstance(change, Load) and not tables.lock_and_check_types(transaction, target, change):
        return TableChanged()
    transaction.execute("savepoint unchanged")
    try:
        with as_bad_file(target):
            outcome = _apply(transaction, target, change)
            if isinstance(outcome, Committed):
                # A deferred constraint would otherwise fail the COMMIT, where no file could be held for it.
                transaction.execute("set constraints all immediate")
                return outcome
    except BadFile as error:
        outcome = TableRefused(error.causes)
    transaction.execute("rollback to unchanged")
    return outcome


def _apply(
    transaction: Transaction, target: Target, change: Load | Restore | Unload | Erase | ApplyDeletions
) -> Outcome:
    match change:
        case Append():
            return appending.append(transaction, target, change)
        case Merge():
            return merging.merge(transaction, target, change)
        case Overwrite():
            return overwriting.overwrite(transaction, target, change)
        case OverwritePeriods():
            return periods.overwrite_periods(transaction, target, change)
        case Restore():
            return replaced_rows.restore(transaction, target, change)
        case Unload():
            return replaced_rows.unload(transaction, target, change)
        case Erase():
            return erasing.erase(transaction, target, change)
        case ApplyDeletions():
            return deleted_keys.apply_deletions(transaction, target, change)
    assert_never(change)
