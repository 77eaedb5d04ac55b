"""The numbered commits of tables outside the ledger's database: the one that is intended, and those that landed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from bucketload.ledger.connection import Transaction
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.targets import Target

_MAINTAIN_EVERY = timedelta(days=1)
_MAINTAIN_AFTER_COMMITS = 25
_REMEMBERED_FOR = timedelta(days=7)


class Marker(NamedTuple):
    """Which commit a table last took. A table that has taken none has the default."""

    number: int = 0
    id: UUID | None = None


@dataclass(frozen=True)
class Intent:
    marker: Marker
    proposal: str
    settlement: Settlement
    made_at: datetime
    age: timedelta


def head(transaction: Transaction, target: Target) -> Marker:
    """The last commit that the ledger has recorded."""
    query = "select number, id from bucketload.commits where target_id = %s order by number desc limit 1"
    return Marker(*transaction.execute(query, [target.id]).fetchone() or ())


def add_intent(
    transaction: Transaction, target: Target, marker: Marker, proposal: str, settlement: Settlement
) -> None:
    statement = "insert into bucketload.intents values (%s, %s, %s, %s, %s)"
    transaction.execute(statement, [target.id, *marker, proposal, settlement.as_json()])


def open_intent(transaction: Transaction, target: Target) -> Intent | None:
    query = "select *, clock_timestamp() - made_at as age from bucketload.intents where target_id = %s"
    if not (row := transaction.execute(query, [target.id]).fetchone()):
        return None
    return Intent(
        Marker(row.number, row.id), row.proposal, Settlement.from_json(row.settlement), row.made_at, row.age
    )


def close_intent(transaction: Transaction, target: Target, has_landed: bool) -> None:
    statement = """
        with closed as (delete from bucketload.intents where target_id = %s returning target_id, number, id)
        insert into bucketload.commits select * from closed where %s
    """
    transaction.execute(statement, [target.id, has_landed])


def has_landed(transaction: Transaction, target: Target, marker: Marker) -> bool:
    query = "select from bucketload.commits where (target_id, number, id) = (%s, %s, %s)"
    return bool(transaction.execute(query, [target.id, *marker]).rowcount)


def is_maintenance_due(transaction: Transaction, target: Target) -> bool:
    query = """
        select from bucketload.targets target, coalesce(maintained_at, first_run_at) as since
        where target.id = %s and exists (select from bucketload.commits where target_id = target.id)
          and (since < now() - %s
               or (select count(*) from bucketload.commits where target_id = target.id and settled_at > since) >= %s)
    """
    return bool(transaction.execute(query, [target.id, _MAINTAIN_EVERY, _MAINTAIN_AFTER_COMMITS]).rowcount)


def record_maintenance(transaction: Transaction, target: Target) -> None:
    """It also forgets old commits. Only the newest is needed, once their loaders have heard that they landed."""
    transaction.execute("update bucketload.targets set maintained_at = now() where id = %s", [target.id])
    forget = "delete from bucketload.commits where target_id = %s and number < %s and settled_at < now() - %s"
    transaction.execute(forget, [target.id, head(transaction, target).number, _REMEMBERED_FOR])
