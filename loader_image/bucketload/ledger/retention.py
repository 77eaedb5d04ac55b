"""What the ledger keeps of a file beside its entry, and letting that go: replaced rows, rejects and runs."""

from collections.abc import Callable, Collection
from datetime import timedelta

from bucketload.config import Source
from bucketload.ledger import entries, locks, shared_rows
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target

_HAS_REPLACED_ROWS = "state in ('replaced', 'unloaded') and rows > 0 and not is_pruned"
# An open entry needs its batch. A snapshot's run says whose the table is.
_OLD_RUNS = """
    select id from bucketload.runs run where target_id = %s and source = %s and planned_at < now() - %s
    and not exists (
        select from bucketload.entries where run_id = run.id
        and (is_open or state = 'loaded' and run.config ->> 'mode' = 'snapshot')
    )
"""


def replaced_before(transaction: Transaction, target: Target, age: timedelta) -> list[Entry]:
    condition = f"entry.target_id = %s and {_HAS_REPLACED_ROWS} and replaced_at < now() - %s"
    return entries.matching(transaction, condition, target.id, age)


def record_pruned(transaction: Transaction, entry_ids: Collection[int]) -> None:
    """The caller has locked them."""
    transaction.execute(
        "update bucketload.entries set is_pruned = true where id = any(%s::bigint[])", [list(entry_ids)]
    )
    shared_rows.forget(transaction, entry_ids)


def with_rejects_before(transaction: Transaction, target: Target, age: timedelta) -> list[Entry]:
    condition = """
        entry.target_id = %s and rejected_rows > 0 and settled_at < now() - %s
        and exists (select from bucketload.bad_rows where file_id = entry.id)
    """
    return entries.matching(transaction, condition, target.id, age)


def delete_rejects(transaction: Transaction, entry_ids: Collection[int]) -> int:
    statement = "delete from bucketload.bad_rows where file_id = any(%s::bigint[])"
    return transaction.execute(statement, [list(entry_ids)]).rowcount


def has_old_runs(transaction: Transaction, target: Target, source: Source, age: timedelta) -> bool:
    """Those that only did maintenance do not count, or each would be the reason for another."""
    query = f"""
        {_OLD_RUNS}
        and not exists (select from bucketload.batches where run_id = run.id and is_maintenance and position = 0)
    """
    return bool(transaction.execute(f"{query} limit 1", [target.id, source.name, age]).rowcount)


def delete_old_runs(transaction: Transaction, target: Target, source: Source, age: timedelta) -> int:
    statement = f"""
        with old as ({_OLD_RUNS}),
        batches as (delete from bucketload.batches where run_id in (table old)),
        runs as (delete from bucketload.runs where id in (table old) returning source, run_key),
        reloads as (delete from bucketload.reloading_runs where (source, run_key) in (table runs))
        select count(*) from runs
    """
    return int(transaction.execute(statement, [target.id, source.name, age]).fetchall()[0][0])


def not_checked_for(transaction: Transaction, target: Target, digest: str, replaced_too: bool) -> list[Entry]:
    """Those that may have left values behind, and have not been checked for the dropped columns with this digest."""
    condition = f"""
        entry.target_id = %s and dropped_digest is distinct from %s and not is_open and (
            rejected_rows > 0
            or state <> 'loaded' and (causes is not null or {_HAS_REPLACED_ROWS} and (%s or state = 'unloaded'))
        )
    """
    return entries.matching(transaction, condition, target.id, digest, replaced_too)


def record_checked(transaction: Transaction, entry_ids: Collection[int], digest: str) -> None:
    locks.lock_objects_of(transaction, entry_ids)
    statement = "update bucketload.entries set dropped_digest = %s where id = any(%s::bigint[])"
    transaction.execute(statement, [digest, list(entry_ids)])


def edit_rejects(
    transaction: Transaction,
    entry_ids: Collection[int],
    edit: Callable[[str | None, str, str | None], tuple[str, str | None]],
) -> None:
    """`edit` takes a reject's column, reason and row, and gives its new reason and row."""
    query = "select ctid::text as place, * from bucketload.bad_rows where file_id = any(%s::bigint[])"
    statement = "update bucketload.bad_rows set reason = %s, raw = %s where ctid = %s::tid"
    with transaction.cursor("rejects") as cursor:
        cursor.execute(query, [list(entry_ids)])
        while some := cursor.fetchmany(2000):
            edits = ((it, edit(it.column_name, it.reason, it.raw)) for it in some)
            transaction.cursor().executemany(
                statement, [(*new, it.place) for it, new in edits if new != (it.reason, it.raw)]
            )
