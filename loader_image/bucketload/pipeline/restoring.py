"""The rows that new versions have replaced: putting them back, and letting them go."""

import logging
from datetime import timedelta

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.changes import Restore, TableChanged, TableRefused
from bucketload.destinations.interface import ReplacedRows
from bucketload.errors import Refused, TransientError
from bucketload.errors.causes import message_of
from bucketload.errors.wording import printable
from bucketload.formats.json.dropped_fields import has_any_field
from bucketload.formats.json.values import paths_under
from bucketload.ledger import (
    duplicates,
    entries,
    locks,
    manifests,
    picks,
    rejects,
    targets,
    versions,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.picks import Pick
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline import changing, schema_changes, tables

log = logging.getLogger(__name__)


def restore(transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
    """Swap each file's rows for those that it last replaced, which S3 need not have any more."""
    if not mode_of(source).keeps_replaced_rows:
        raise Refused(
            f"`mode: {source.mode}` keeps no replaced rows. Send the earlier rows in a new file instead"
        )
    target = targets.find_or_add(transaction, source)
    changing.lock_table(transaction, target)
    destination = destination_of(target, transaction)
    tables.check_intact(transaction, target)
    candidates = [entry.id for entry in picks.find_and_lock(transaction, source, pick, State.REPLACED)]
    entry_ids = versions.best_to_restore(transaction, destination.replaced_rows.files_among(candidates))
    if not (picked := entries.with_ids(transaction, entry_ids)):
        return []

    _check_no_row_doubles(transaction, target, source, picked)
    _check_nothing_dropped_returns(destination.replaced_rows, source, entry_ids)
    replaced = versions.to_replace(transaction, source, entry_ids)
    settlement = Settlement(successors={it.old_id: it.new_id for it in replaced}, restored=entry_ids, who=who)
    by_hand = schema_changes.retypes_by_hand(transaction, target, source, destination.describe().columns)
    outcome = changing.change_table(
        transaction, target, Restore(entry_ids, replaced, by_hand), lambda _: settlement
    )
    if isinstance(outcome, TableRefused):
        raise Refused(f"nothing was restored: {message_of(outcome.causes)}")
    if isinstance(outcome, TableChanged):
        raise TransientError(f"another writer changed {target.name} meanwhile")
    return picked


def prune(transaction: Transaction, table: str | None, age: timedelta) -> tuple[int, int]:
    """Delete one table's old replaced rows and rejects, or every table's, and give their counts. Entries stay."""
    rows = bad_rows = 0
    for target in (it for it in targets.every(transaction) if table in (None, it.name)):
        if target.destination and not transaction.find_destination(target.destination):
            log.warning("%s keeps its replaced rows, as its destination has no settings here", target.name)
        else:
            rows += _prune_replaced_rows(transaction, target, age)
        bad_rows += rejects.prune(transaction, target, age)
    return rows, bad_rows


def _prune_replaced_rows(transaction: Transaction, target: Target, age: timedelta) -> int:
    replaced_rows = destination_of(target, transaction).replaced_rows
    if not (old := replaced_rows.files_among(versions.replaced_before(transaction, target, age))):
        return 0
    # A restore that has found its rows must still have them when it comes to put them back.
    locks.lock_objects_of(transaction, old)
    return replaced_rows.delete(old.intersection(versions.replaced_before(transaction, target, age)))


def _check_no_row_doubles(
    transaction: Transaction, target: Target, source: Source, picked: list[Entry]
) -> None:
    for entry in picked:
        if folder := versions.loaded_folder_above(transaction, target, entry.uri):
            raise Refused(
                f"nothing was restored: it is inside {printable(folder)}, which is loaded as a whole"
            )
    shared = (manifests.loaded_by_another(transaction, target, it) for it in picked if source.by_manifest)
    copy = duplicates.loaded_copy(transaction, [it.id for it in picked]) or next(
        (it[1] for it in shared if it), None
    )
    if copy and source.duplicates != "load":
        raise Refused(f"nothing was restored: those rows are in the table already, from {printable(copy)}")


def _check_nothing_dropped_returns(replaced_rows: ReplacedRows, source: Source, entry_ids: list[int]) -> None:
    """Refuse to bring back values that the source has since been told to drop."""

    def is_dropped(column: str, text: str) -> bool:
        return source.declared(column).drop or has_any_field(text, paths_under(column, source.dropped_fields))

    if any(it.drop for it in source.columns.values()) and (
        name := replaced_rows.find_cell(entry_ids, is_dropped)
    ):
        raise Refused(
            f"nothing was restored: in {name}, those rows have values that the source now drops. "
            "Send that version again instead"
        )
