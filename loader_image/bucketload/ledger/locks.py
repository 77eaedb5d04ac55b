"""Whoever changes an entry first locks its object, so two versions of one file never commit at once.

Objects are always locked in the order of their ids, so that no two transactions wait for each other.
"""

from collections.abc import Collection

from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target


def lock_objects_of(transaction: Transaction, entry_ids: Collection[int]) -> list[int]:
    """Gives the objects' ids."""
    query = """
        select id from bucketload.objects
        where id = any(array(select object_id from bucketload.entries where id = any(%s)))
        order by id for no key update
    """
    return [row.id for row in transaction.execute(query, [list(entry_ids)])]


def lock_all_objects(transaction: Transaction, target: Target) -> None:
    transaction.execute(
        "select from bucketload.objects where target_id = %s order by id for no key update", [target.id]
    )


def claim(transaction: Transaction, entry_ids: Collection[int], digest: str) -> set[int]:
    """Lock the entries, and give those that are still pending under these settings.

    This is the guard that makes a load happen once: a second loader waits here, and then finds nothing to do.
    """
    lock_objects_of(transaction, entry_ids)
    query = (
        "select id from bucketload.entries where id = any(%s) and state = 'pending' and config_digest = %s"
    )
    return {row.id for row in transaction.execute(query, [list(entry_ids), digest])}
