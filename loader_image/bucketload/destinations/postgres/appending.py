"""Committing an `Append`."""

from collections.abc import Iterator
from contextlib import contextmanager

from bucketload.destinations.changes import Append, Committed, NoRowInCommon, StagedFile
from bucketload.destinations.postgres import converting, overlap, page_hints, replaced_rows, sharing, tables
from bucketload.destinations.postgres.tables import identifier
from bucketload.ledger.connection import Transaction
from bucketload.ledger.copying import Send
from bucketload.ledger.targets import Target

_IS_IN_TABLE = "is in table"


@contextmanager
def copying_ahead(transaction: Transaction, target: Target, file: StagedFile) -> Iterator[Send]:
    """Give what sends a file's rows into the table, before the `Append` that is to commit them."""
    file.memo[_IS_IN_TABLE] = True
    with (
        page_hints.recording(transaction, target, [file.id]),
        tables.copying(transaction, identifier(target), list(file.columns)) as send,
    ):
        yield send


def append(transaction: Transaction, target: Target, change: Append) -> Committed | NoRowInCommon:
    is_converted = converting.try_before_deleting(transaction, target, change.retypes)
    removed = replaced_rows.move_aside(transaction, target, change.replaced)
    if not is_converted:
        converting.after_deleting(transaction, target, change.retypes)
    if waiting := [file for file in change.files if _IS_IN_TABLE not in file.memo]:
        with page_hints.recording(transaction, target, [file.id for file in waiting]):
            tables.copy(transaction, identifier(target), waiting)
    for condition in change.overlaps:
        if unmet := overlap.unmet(transaction, target, condition):
            return unmet
    return Committed(
        removed, shared=list(sharing.share(transaction, target, change.replaced, change.row_counts))
    )
