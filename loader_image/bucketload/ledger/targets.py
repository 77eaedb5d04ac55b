"""The tables that the ledger keeps account of, and the locks by which their loaders take turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from psycopg.types.json import Jsonb

from bucketload.config import Source
from bucketload.ledger.connection import Transaction

_LOCK_SPACE = 0x626C6F64  # "blod"


@dataclass(frozen=True)
class Target:
    id: int
    name: str
    """As `schema.table`, or as `destination.schema.table` if it is not in the ledger's own database."""
    source_name: str = field(default="", compare=False)
    """The source for which it is being worked on, if any. A warehouse can then tell what each source costs."""

    @property
    def destination(self) -> str | None:
        return self.name.rpartition(".")[0].rpartition(".")[0] or None


def find(transaction: Transaction, source: Source) -> Target | None:
    query = "select id from bucketload.targets where table_name = %s"
    found = transaction.execute(query, [source.full_table]).fetchone()
    return Target(found.id, source.full_table, source.name) if found else None


def find_or_imagine(transaction: Transaction, source: Source) -> Target:
    """For a look at a table that the ledger may not know yet, and need not learn of."""
    return find(transaction, source) or Target(0, source.full_table, source.name)


def find_or_add(transaction: Transaction, source: Source) -> Target:
    while not (target := find(transaction, source)):
        add = "insert into bucketload.targets (table_name) values (%s) on conflict do nothing"
        transaction.execute(add, [source.full_table])
    return target


def every(transaction: Transaction) -> list[Target]:
    return [
        Target(*row)
        for row in transaction.execute("select id, table_name from bucketload.targets order by id")
    ]


def lock_shared(transaction: Transaction, target: Target) -> None:
    """Keep out those who need the table to themselves. A table's lock is taken before any object's."""
    transaction.execute("select pg_advisory_xact_lock_shared(%s::int, %s::int)", [_LOCK_SPACE, target.id])


def lock_exclusively(transaction: Transaction, target: Target) -> None:
    """Wait for the table's other loaders. It is a lock in the ledger, so waiting for it holds up nobody's queries."""
    transaction.execute("select pg_advisory_xact_lock(%s::int, %s::int)", [_LOCK_SPACE, target.id])


def contract(transaction: Transaction, target: Target) -> dict[str, Any]:
    """The mode and keys that the table's rows were chosen by."""
    query = "select shape from bucketload.targets where id = %s"
    return dict(transaction.execute(query, [target.id]).fetchall()[0].shape)


def set_contract(transaction: Transaction, target: Target, contract: dict[str, Any]) -> None:
    transaction.execute(
        "update bucketload.targets set shape = %s where id = %s", [Jsonb(contract), target.id]
    )


def was_left_empty(transaction: Transaction, target: Target) -> bool:
    """Whether merged deletions took the table's last row, which would otherwise look like an accident."""
    query = "select from bucketload.targets where id = %s and left_empty"
    return bool(transaction.execute(query, [target.id]).rowcount)


def set_left_empty(transaction: Transaction, target: Target, is_empty: bool) -> None:
    update = (
        "update bucketload.targets set left_empty = %(empty)s where id = %(id)s and left_empty <> %(empty)s"
    )
    transaction.execute(update, {"empty": is_empty, "id": target.id})


def has_loaded_rows(transaction: Transaction, target: Target) -> bool:
    query = "select from bucketload.entries where target_id = %s and state = 'loaded' and rows > 0 limit 1"
    return bool(transaction.execute(query, [target.id]).rowcount)


def has_adopted_rows(transaction: Transaction, target: Target) -> bool:
    """Whether the table had rows when files were adopted, and has not been given up for lost since."""
    query = "select from bucketload.targets where id = %s and has_adopted_rows"
    return bool(transaction.execute(query, [target.id]).rowcount)


def set_has_adopted_rows(transaction: Transaction, target: Target, has_them: bool) -> None:
    transaction.execute(
        "update bucketload.targets set has_adopted_rows = %s where id = %s", [has_them, target.id]
    )


def has_ever_had_rows(transaction: Transaction, target: Target) -> bool:
    query = "select from bucketload.entries where target_id = %s and rows > 0 limit 1"
    return bool(transaction.execute(query, [target.id]).rowcount)


def sources_with_rows(transaction: Transaction, target: Target) -> set[str]:
    query = "select distinct source from bucketload.entries where target_id = %s and state = 'loaded' and rows > 0"
    return {row.source for row in transaction.execute(query, [target.id])}


def settings_of_other_sources(
    transaction: Transaction, target: Target, source_name: str
) -> list[tuple[str, dict[str, Any]]]:
    """For each file of another source that has rows in the table, that source's name and its settings then."""
    query = """
        select entry.source, config from bucketload.entries entry join bucketload.runs run on run.id = entry.run_id
        where entry.target_id = %s and state = 'loaded' and rows > 0 and entry.source <> %s
    """
    return transaction.execute(query, [target.id, source_name]).fetchall()


def other_loaded_delivery(
    transaction: Transaction, target: Target, path: str, allowed: Sequence[str]
) -> str | None:
    """The value of `delivery` that some rows from that path were loaded with, unless it is among the allowed."""
    query = """
        select delivery from bucketload.entries entry join bucketload.objects object on object.id = object_id,
             lateral (select case when parts is null then 'file' when uri like '%%/' then 'folder' else 'manifest' end)
                 as kind (delivery)
        where entry.target_id = %s and state = 'loaded' and rows > 0 and starts_with(uri, %s) and delivery <> all(%s)
          and (parts is not null or 'file' <> all(%s))
        limit 1
    """
    found = transaction.execute(query, [target.id, path, allowed, allowed]).fetchone()
    return found.delivery if found else None
