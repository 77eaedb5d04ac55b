"""Putting back the rows that a new version replaced, or that a person unloaded."""

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.changes import Committed, Restore
from bucketload.errors import Refused
from bucketload.errors.wording import printable
from bucketload.ledger import (
    duplicates,
    entries,
    manifests,
    picks,
    shared_rows,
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
from bucketload.pipeline import changing, dropping, schema_changes, tables


def restore(transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
    """Swap each file's rows for those that it last replaced, which S3 need not have any more."""
    if not mode_of(source).keeps_replaced_rows:
        raise Refused(
            f"`mode: {source.mode}` keeps no replaced rows. Send the earlier rows in a new file instead, or "
            "`reload` a file that was unloaded"
        )
    target = targets.find_or_add(transaction, source)
    changing.lock_table(transaction, target)
    destination = destination_of(target, transaction)
    tables.check_intact(transaction, target)
    dropping.drop_from_history(transaction, target, source)
    candidates = [
        it.id for it in picks.find_and_lock(transaction, source, pick, State.REPLACED, State.UNLOADED)
    ]
    with_rows = destination.replaced_rows.files_among(candidates) | shared_rows.files_among(
        transaction, candidates
    )
    entry_ids = versions.best_to_restore(transaction, with_rows)
    if not (picked := entries.with_ids(transaction, entry_ids)):
        return []

    _check_no_row_doubles(transaction, target, source, picked)
    replaced = versions.to_replace(transaction, source, entry_ids)
    shared = [it for entry_id in entry_ids for it in shared_rows.where_stored(transaction, entry_id)]
    by_hand = schema_changes.retypes_by_hand(transaction, target, source, destination.describe().columns)

    def settlement(committed: Committed) -> Settlement:
        successors = {it.old_id: it.new_id for it in replaced}
        return Settlement(
            successors=successors,
            restored=entry_ids,
            undone=list(successors),
            who=who,
            shared=committed.shared,
            left_empty=False,
        )

    changing.change_as_asked(
        transaction, target, Restore(entry_ids, replaced, shared, by_hand), settlement, "restored"
    )
    return picked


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
