"""Deleting just the rows that are meant, from a table that may have triggers, policies and foreign keys."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import sql

from bucketload.destinations.postgres.tables import identifier
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target

_CASCADING_KEYS = """
    select conname as name, nspname as schema, relname as child,
           array(select attname::text from unnest(conkey) with ordinality as part (number, place)
                 join pg_attribute on (attrelid, attnum) = (conrelid, number) order by place) as own,
           array(select attname::text from unnest(confkey) with ordinality as part (number, place)
                 join pg_attribute on (attrelid, attnum) = (confrelid, number) order by place) as parents,
           has_table_privilege(conrelid, 'select') and has_schema_privilege(relnamespace, 'usage')
               and not row_security_active(conrelid) as is_readable
    from pg_constraint join pg_class on pg_class.oid = conrelid join pg_namespace on pg_namespace.oid = relnamespace
    where contype = 'f' and confdeltype in ('c', 'n', 'd')
      and (confrelid = %(table)s::regclass or confrelid in (select relid from pg_partition_tree(%(table)s::regclass)))
"""


@contextmanager
def checked_delete(transaction: Transaction, target: Target, which: sql.Composable) -> Iterator[None]:
    """Around the deletion of rows that others will replace. `which` picks them from the table, as `stored`."""
    _check_nothing_cascades(transaction, target, which)
    try:
        yield
    except psycopg.errors.InsufficientPrivilege as error:  # Files that replace nothing can still load.
        problem = f"it replaces rows, which may not be deleted ({error.diag.message_primary})"
        raise BadFile(Kind.TABLE, problem, remedy="Grant DELETE on the table, then retry it") from error


def delete(transaction: Transaction, target: Target, which: sql.Composable) -> int:
    """Delete rows that others will replace, and give how many."""
    with checked_delete(transaction, target, which):
        count = transaction.execute(
            sql.SQL("delete from {} stored where {}").format(identifier(target), which)
        ).rowcount
    check_gone(transaction, target, which)
    return count


def check_gone(transaction: Transaction, target: Target, which: sql.Composable) -> None:
    """After a deletion, which a trigger or a policy may have cancelled without an error."""
    if transaction.execute(
        sql.SQL("select from {} stored where {} limit 1").format(identifier(target), which)
    ).rowcount:
        raise rows_were_not_deleted(target)


def rows_were_not_deleted(target: Target) -> BadFile:
    problem = f"a trigger or policy on {target.name} kept rows that it replaces or deletes"
    return BadFile(Kind.TABLE, problem, remedy="Let the loader delete them, then retry it")


def _check_nothing_cascades(transaction: Transaction, target: Target, which: sql.Composable) -> None:
    """Refuse if a foreign key would delete or change other rows, when ours are only being replaced."""
    for key in transaction.execute(_CASCADING_KEYS, {"table": identifier(target).as_string()}).fetchall():
        child: sql.Composable = sql.Identifier(key.schema, key.child)
        if child == identifier(target):  # Rows that go too are no loss.
            child = sql.SQL("(select * from {} stored where ({}) is not true)").format(child, which)
        own, parents = (
            sql.SQL(", ").join(sql.Identifier(owner, name) for name in names)
            for owner, names in (("child", key.own), ("stored", key.parents))
        )
        follows = sql.SQL("select from {} child join {} stored on ({}) = ({}) where {} limit 1")
        if (
            not key.is_readable
            or transaction.execute(follows.format(child, identifier(target), own, parents, which)).rowcount
        ):
            raise BadFile(
                Kind.TABLE,
                f"replacing its rows would delete or change rows of {key.schema}.{key.child}, through the foreign key "
                f"{key.name}",
                remedy="Make that key ON DELETE NO ACTION DEFERRABLE INITIALLY DEFERRED, then retry it",
            )
