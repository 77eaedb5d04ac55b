"""Adding and dropping columns, without keeping the table's readers waiting."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import errors, sql

from bucketload.destinations.changes import ChangeColumns, Committed, TableRefused
from bucketload.destinations.postgres import tables
from bucketload.destinations.postgres.tables import identifier
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.ledger.connection import Transaction, is_transient
from bucketload.ledger.migrate import ensure_schema
from bucketload.ledger.targets import Target


def change_columns(
    transaction: Transaction, target: Target, change: ChangeColumns
) -> Committed | TableRefused:
    transaction.execute("savepoint unchanged")
    table = tables.describe(transaction, target)
    if (
        not table.has_lineage and not change.drop_if_empty
    ):  # If this is refused, no file can load, so it is not put down to one.
        with _waiting_briefly(transaction):
            _add_lineage(transaction, target, table.exists)
    clauses = [
        sql.SQL("add {} {}").format(sql.Identifier(name), sql.SQL(str(type)))
        for name, type in change.add.items()
        if name not in table.columns
    ]
    in_use = sql.SQL("select from {} where {} is not null limit 1")
    empty = [
        name
        for name in change.drop_if_empty
        if name in table.columns
        and not transaction.execute(in_use.format(identifier(target), sql.Identifier(name))).rowcount
    ]
    clauses += [sql.SQL("drop column {}").format(sql.Identifier(name)) for name in empty]
    try:
        alter_table(transaction, target, clauses)
    except BadFile as error:
        transaction.execute("rollback to unchanged")
        return TableRefused(error.causes)
    return Committed(dropped_columns=empty)


def alter_table(transaction: Transaction, target: Target, clauses: list[sql.Composed]) -> None:
    if not clauses:
        return
    try:
        with _waiting_briefly(transaction):
            transaction.execute(
                sql.SQL("alter table {} {}").format(identifier(target), sql.SQL(", ").join(clauses))
            )
    except (errors.FeatureNotSupported, errors.DependentObjectsStillExist) as error:
        raise _blocked((error.diag.message_detail or str(error)).partition("\n")[0]) from error
    except psycopg.Error as error:
        if is_transient(error):
            raise
        problem = f"the table cannot be changed to fit it: {error.diag.message_primary}"
        raise BadFile(Kind.TABLE, problem, remedy="Change it yourself, then retry the file") from error


def lock_out_readers(transaction: Transaction, target: Target) -> None:
    with _waiting_briefly(transaction):
        transaction.execute(sql.SQL("lock table {} in access exclusive mode").format(identifier(target)))


def check_no_view_reads(transaction: Transaction, target: Target, names: list[str]) -> None:
    """Refuse to change the type of a column that a view reads. No other advice would help while the view is there."""
    query = """
        select pg_describe_object(classid, objid, 0), attname
        from pg_depend join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid)
        where classid = 'pg_rewrite'::regclass and refclassid = 'pg_class'::regclass
          and refobjid = %s::regclass and attname = any(%s)
    """
    if found := transaction.execute(query, [identifier(target).as_string(), names]).fetchone():
        raise _blocked(f"{found[0]} depends on column {found[1]}")


def _blocked(blocker: str) -> BadFile:
    problem = f"it needs a column's type changed, but {blocker.replace('rule _RETURN on ', '')}"
    return BadFile(Kind.TABLE, problem, remedy="Drop that, retry the file, then make it again")


@contextmanager
def _waiting_briefly(transaction: Transaction) -> Iterator[None]:
    """Queries queue up behind a change that waits for a lock, so it gives up soon and is tried again later."""
    usual = transaction.execute("show lock_timeout; set local lock_timeout = '500ms'").fetchall()[0][0]
    yield
    transaction.execute("select set_config('lock_timeout', %s, true)", [usual])


def _add_lineage(transaction: Transaction, target: Target, table_exists: bool) -> None:
    if not table_exists:
        ensure_schema(transaction, target.name.partition(".")[0])
        # In a publication, a table without a primary key needs this before rows can be deleted from it.
        create = "create table {0} (); alter table {0} replica identity full"
        transaction.execute(sql.SQL(create).format(identifier(target)))
    # The default is set in a second step, so that rows which were there before do not claim to be loaded now.
    statements = """
        alter table {table} add if not exists _file_id bigint, add if not exists _row_number bigint,
                            add if not exists _loaded_at timestamptz;
        alter table {table} alter _loaded_at set default now()
    """
    transaction.execute(sql.SQL(statements).format(table=identifier(target)))
