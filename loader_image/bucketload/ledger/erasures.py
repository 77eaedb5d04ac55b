"""The values that were erased from a table, and taking them out of the ledger's own rejects and messages."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bucketload.errors.causes import Cause, message_of
from bucketload.ledger import audit, entries, locks, transitions
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict
from bucketload.schema.erasures import Erasure, Erasures

_WITHHELD = "the rest of its message quoted values that may not be kept"


class Message(NamedTuple):
    file_id: int
    text: str
    causes: tuple[Cause, ...]


class KeptReject(NamedTuple):
    file_id: int
    line: int
    reason: str
    raw: str

    @property
    def text(self) -> str:
        return f"{self.raw}\n{self.reason}"


def salt_of(transaction: Transaction, target: Target) -> bytes:
    query = "select salt from bucketload.targets where id = %s"
    return bytes(transaction.execute(query, [target.id]).fetchall()[0].salt.bytes)


def add(transaction: Transaction, target: Target, erasure: Erasure, who: str) -> None:
    statement = """
        insert into bucketload.erasures select id, %s, %s, unnest(%s::bytea[]), salt from bucketload.targets
        where id = %s on conflict do nothing
    """
    for column, *path in erasure.names:
        transaction.execute(statement, [column, path, list(erasure.digests), target.id])
    audit.record(transaction, target, "erase", who, f"by {'.'.join(erasure.names[0])}")


def inherit(
    transaction: Transaction, target: Target, former_ids: Collection[int], names: Sequence[str]
) -> None:
    """A source that gets another table still has the same files, so the same people must stay out.

    That says nothing of other sources of the table. `names` are the source's own, and its former ones.
    """
    statement = """
        insert into bucketload.erasures select %(target)s, column_name, path, digest, salt, %(name)s
        from bucketload.erasures
        where target_id = any(%(former)s::integer[]) and (only_for = '' or only_for = any(%(names)s))
           or target_id = %(target)s and only_for = any(%(names)s)
        on conflict do nothing
    """
    values = {"target": target.id, "name": names[0], "former": list(former_ids), "names": list(names)}
    if transaction.execute(statement, values).rowcount:
        audit.record(transaction, target, "erase", "bucketload", "as from the source's former table")


def of(transaction: Transaction, target: Target) -> Erasures:
    query = """
        select column_name, path, salt, array_agg(digest) as digests,
               (select max(id) from bucketload.table_actions where target_id = %(id)s and action = 'erase') as last_id
        from bucketload.erasures where target_id = %(id)s and only_for in ('', %(name)s)
        group by column_name, path, salt
    """
    rows = transaction.execute(query, {"id": target.id, "name": target.source_name}).fetchall()
    rules = (Erasure(((it.column_name, *it.path),), it.salt.bytes, frozenset(it.digests)) for it in rows)
    return Erasures(tuple(rules), rows[0].last_id if rows else None)


def files_that_may_have_emptied_periods(
    transaction: Transaction, target: Target, reload_id: int
) -> list[Entry]:
    """Those with erased rows. None if a loss or an unload has left the reloaded version periods to fill."""
    condition = """
        entry.target_id = %s and erased_rows > 0 and state <> 'unloaded' and exists (
            select from bucketload.entries own join bucketload.entries before using (object_id, etag)
            where own.id = %s and before.state in ('loaded', 'replaced') and before.rows > 0
              and before.settled_at > all(
                  select replaced_at from bucketload.entries where target_id = own.target_id and state = 'unloaded'
              ) and not exists (
                  select from bucketload.entries
                  where target_id = own.target_id and rows_lost and settled_at >= before.settled_at
              )
        )
    """
    return entries.matching(transaction, condition, target.id, reload_id)


def without_mentions(verdict: Verdict, erasures: Erasures) -> Verdict:
    """A file can be held, or get a note, for a line that was never cut into columns."""
    if not verdict.message or not any(it.is_mentioned_in(verdict.message) for it in erasures.rules):
        return verdict
    message, causes = _without_values(verdict.causes)
    return replace(verdict, message=message, causes=causes)


def messages(transaction: Transaction, target: Target) -> Iterator[Message]:
    """Those that may quote a file. A cause outlasts its hold."""
    query = """
        select id, message, causes from bucketload.entries
        where target_id = %s and (causes is not null or message ~ '[''"]')
    """
    with transaction.cursor("messages") as cursor:
        for file_id, message, data in cursor.execute(query, [target.id]):
            causes = tuple(map(Cause.from_data, data or ()))
            yield Message(file_id, f"{message or ''}\n{message_of(causes)}", causes)


def withhold(transaction: Transaction, found: Collection[Message]) -> None:
    """Leave of each message only the lines, the columns and the kinds of its causes."""
    locks.lock_objects_of(transaction, [it.file_id for it in found])
    statement = """
        update bucketload.entries set message = %s, causes = %s::jsonb
        where id = %s and (message is not null or causes is not null)
    """
    for it in found:
        message, causes = _without_values(it.causes)
        transaction.execute(statement, [message, transitions.causes_as_json(causes), it.file_id])


def files_with_rejects(transaction: Transaction, target: Target) -> list[int]:
    query = """
        select id from bucketload.entries entry
        where target_id = %s and rejected_rows > 0 and exists (select from bucketload.bad_rows where file_id = entry.id)
    """
    return [row.id for row in transaction.execute(query, [target.id])]


def rejects_of(transaction: Transaction, file_id: int) -> list[KeptReject]:
    query = "select file_id, line, reason, coalesce(raw, '') from bucketload.bad_rows where file_id = %s"
    return list(map(KeptReject._make, transaction.execute(query, [file_id])))


def delete_rejects(transaction: Transaction, found: Collection[KeptReject]) -> int:
    """The parts of a folder each count their own lines, so only its text tells one reject from another."""
    statement = """
        delete from bucketload.bad_rows where file_id = %s and line = %s and reason = %s and coalesce(raw, '') = %s
    """
    count = sum(transaction.execute(statement, it).rowcount for it in found)
    # The planner's statistics have samples of each column's values.
    transaction.execute("analyze (skip_locked) bucketload.bad_rows, bucketload.entries")
    return count


def _without_values(causes: tuple[Cause, ...]) -> tuple[str, tuple[Cause, ...]]:
    bare = tuple(Cause(it.kind, it.without_values, line=it.line, column=it.column) for it in causes)
    if not bare:
        return _WITHHELD.removeprefix("the rest of "), ()
    return f"{message_of(bare)}. {_WITHHELD.capitalize()}", bare
