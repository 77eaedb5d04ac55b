"""Committing an `Overwrite`."""

from psycopg import sql

from bucketload.destinations.changes import Committed, NoRowInCommon, Overwrite
from bucketload.destinations.postgres import converting, deleting, overlap, replaced_rows, tables
from bucketload.destinations.postgres.tables import identifier
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target


def overwrite(transaction: Transaction, target: Target, change: Overwrite) -> Committed | NoRowInCommon:
    is_converted = converting.try_before_deleting(transaction, target, change.retypes)
    # To be compared with the new rows, the old ones are among the replaced rows for the length of this commit.
    compared = [it.old_id for it in change.overlap.replaced] if change.overlap else []
    for old_id in compared:
        replaced_rows.copy_whole_table(transaction, target, old_id)
    # Unlike TRUNCATE or a swap of tables, deleting leaves readers their old rows, and views and grants alone.
    removed = (
        deleting.delete(transaction, target, sql.SQL("true")) if tables.exists(transaction, target) else 0
    )
    if not is_converted:
        converting.after_deleting(transaction, target, change.retypes)
    tables.copy(transaction, identifier(target), change.files)
    if change.overlap:
        if unmet := overlap.unmet(transaction, target, change.overlap):
            return unmet
        replaced_rows.delete(transaction, compared)
    return Committed({change.file_id: removed})
