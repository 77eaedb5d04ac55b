"""Counting the attempts to read a file, so that one which keeps killing its loader can be found and held."""

from collections.abc import Collection

from bucketload.ledger import locks
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry


def begin(transaction: Transaction, entries: Collection[Entry], digest: str) -> list[int]:
    """Count one attempt to read each file. Gives those that are still pending, and wait for no earlier version.

    Two loaders that start from the same count add one between them, so a duplicate pod is not taken for a crash.
    """
    statement = """
        update bucketload.entries entry set starts = greatest(starts, starts_seen + 1)
        from unnest(%s::bigint[], %s::int[]) as mine (entry_id, starts_seen)
        where id = entry_id and not exists (
            select from bucketload.entries where object_id = entry.object_id and state = 'pending' and id < entry.id
        )
        returning id
    """
    return [
        row.id for row in transaction.execute(statement, _claim_with_counts(transaction, entries, digest))
    ]


def undo(transaction: Transaction, entries: Collection[Entry], digest: str) -> None:
    """Take those attempts back, because the files have done the loader no harm."""
    statement = """
        update bucketload.entries set starts = least(starts, starts_seen)
        from unnest(%s::bigint[], %s::int[]) as mine (entry_id, starts_seen) where id = entry_id
    """
    transaction.execute(statement, _claim_with_counts(transaction, entries, digest))


def _claim_with_counts(transaction: Transaction, entries: Collection[Entry], digest: str) -> list[list[int]]:
    counts = {entry.id: entry.attempts for entry in entries}
    claimed = list(locks.claim(transaction, counts, digest))
    return [claimed, [counts[entry_id] for entry_id in claimed]]
