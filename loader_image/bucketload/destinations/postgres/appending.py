"""Committing an `Append`."""

from bucketload.destinations.changes import Append, Committed, NoRowInCommon
from bucketload.destinations.postgres import converting, overlap, page_hints, replaced_rows, tables
from bucketload.destinations.postgres.tables import identifier
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target


def append(transaction: Transaction, target: Target, change: Append) -> Committed | NoRowInCommon:
    is_converted = converting.try_before_deleting(transaction, target, change.retypes)
    removed = replaced_rows.move_aside(transaction, target, change.replaced)
    if not is_converted:
        converting.after_deleting(transaction, target, change.retypes)
    with page_hints.recording(transaction, target, [file.id for file in change.files]):
        tables.copy(transaction, identifier(target), change.files)
    for condition in change.overlaps:
        if unmet := overlap.unmet(transaction, target, condition):
            return unmet
    return Committed(removed)
