"""Going on after a table was dropped or emptied."""

from itertools import chain

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.ledger import (
    earlier_versions,
    entries,
    listings,
    locks,
    picks,
    targets,
    transitions,
    versions,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.picks import Pick
from bucketload.ledger.targets import Target
from bucketload.pipeline import changing, tables


def accept_empty_table(transaction: Transaction, source: Source, _: Pick, who: str) -> list[Entry]:
    """Go on with a table that was emptied or dropped on purpose. Its files stay loaded, with no rows."""
    target = targets.find_or_add(transaction, source)
    lost = _record_loss(transaction, target, f"its rows were removed from the table, as {who} has accepted")
    picks.record_action(transaction, [entry.id for entry in lost], "accept", who)
    return lost


def start_over(transaction: Transaction, target: Target, source: Source) -> None:
    """For a reload of all the source's files. It sees to it that the table's other files load again too."""
    if not (lost := _record_loss(transaction, target, "its rows were lost with the table")):
        return
    others = [entry for entry in lost if not entry.uri.startswith(source.path)]
    listings.list_again(transaction, target, [it.uri for it in others if not it.is_cleared])
    listings.list_replaced_again(transaction, target)
    # No listing will find those that `after_load` has taken away, nor their earlier versions.
    unlisted_ids = versions.to_read_again(transaction, [it.id for it in others if it.is_cleared])
    earlier_ids = [*chain(*versions.to_correct(transaction, source, [it.id for it in others]).values())]
    earlier = earlier_versions.standing(transaction, source, earlier_ids)
    archived_ids = [it.id for it in earlier_versions.in_archive(transaction, earlier)]
    transitions.add_reloads(transaction, None, {*unlisted_ids, *archived_ids})


def _record_loss(transaction: Transaction, target: Target, why: str) -> list[Entry]:
    """Make the ledger agree with a table that was dropped or emptied. Gives the entries that had rows."""
    changing.lock_table(transaction, target)
    if tables.is_intact(transaction, target):
        return []
    locks.lock_all_objects(transaction, target)
    lost = entries.with_rows(transaction, target)
    transitions.mark_rows_lost(transaction, [entry.id for entry in lost], why)
    targets.set_has_adopted_rows(transaction, target, False)
    destination_of(target, transaction).reset(new_merge_key=False)
    return lost
