"""The tables that people query: reading their columns, and copying rows into them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from psycopg import sql

from bucketload.destinations.changes import Load, StagedFile
from bucketload.destinations.interface import TableDescription
from bucketload.ledger.connection import Transaction
from bucketload.ledger.copying import Send, copy_from, send_spools
from bucketload.ledger.targets import Target
from bucketload.schema.names import FILE_ID, LINEAGE
from bucketload.schema.table import TableColumn, type_in
from bucketload.schema.types import TEXT, ColumnType

_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"
_COLUMNS = """
    select attname as name, attnotnull or typnotnull as not_null, atthasdef or attidentity <> '' as has_default,
           attgenerated <> '' as generated,
           case when typtype = 'e' or typname = 'citext' then 'text'
                when typtype = 'd' then format_type(typbasetype, typtypmod)
                else format_type(atttypid, atttypmod) end as type
    from pg_attribute join pg_type on pg_type.oid = atttypid
    join pg_class on pg_class.oid = attrelid join pg_namespace on pg_namespace.oid = relnamespace
    where nspname = %s and relname = %s and attnum > 0 and not attisdropped order by attnum
"""


def identifier(target: Target) -> sql.Identifier:
    return sql.Identifier(*target.name.split("."))


def describe(transaction: Transaction, target: Target) -> TableDescription:
    stored = _stored_columns(transaction, target)
    return TableDescription(
        {row.name: _column(row) for row in stored if row.name not in LINEAGE},
        frozenset(row.name for row in stored if row.name in LINEAGE),
    )


def _column(row: Any) -> TableColumn:
    """The logical types have PostgreSQL's names, so there is nothing to map."""
    try:
        type, unwritable = ColumnType.parse(row.type), "is generated" if row.generated else None
    except ValueError:
        type, unwritable = TEXT, f"has the type {row.type}, which bucketload cannot write"
    return TableColumn(type, not_null=row.not_null, has_default=row.has_default, unwritable=unwritable)


def writable_columns(transaction: Transaction, target: Target) -> list[str]:
    return [row.name for row in _stored_columns(transaction, target) if not row.generated]


def exists(transaction: Transaction, target: Target) -> bool:
    query = """
        select from pg_class join pg_namespace on pg_namespace.oid = relnamespace where nspname = %s and relname = %s
    """
    return bool(transaction.execute(query, target.name.split(".")).rowcount)


def count_rows(
    transaction: Transaction, target: Target, at_most: int | None, loaded_only: bool = False
) -> int:
    if not exists(transaction, target):
        return 0
    query = sql.SQL("select count(*) from (select from {} where {} limit {}) counted").format(
        identifier(target), sql.SQL("_file_id is not null" if loaded_only else "true"), at_most
    )
    return int(transaction.execute(query).fetchall()[0][0])


def rows_by_file(transaction: Transaction, target: Target) -> dict[int | None, int]:
    if FILE_ID not in describe(transaction, target).lineage:
        return {None: rows} if (rows := count_rows(transaction, target, None)) else {}
    query = sql.SQL("select _file_id as file_id, count(*) from {} group by _file_id")
    return dict(transaction.execute(query.format(identifier(target))).fetchall())


def lock_and_check_types(transaction: Transaction, target: Target, change: Load) -> bool:
    """Whether the table has the types that the files were staged in. Binary COPY itself checks none."""
    if not change.files:
        return True
    transaction.execute(sql.SQL("lock table {} in row exclusive mode").format(identifier(target)))
    table = describe(transaction, target).columns
    types = {name: column.type for name, column in table.items()} | {
        it.column: it.new for it in change.retypes
    }
    return all(type_in(table, it.column) == it.old for it in change.retypes) and all(
        name in LINEAGE or types.get(name) == type
        for file in change.files
        for name, type in file.columns.items()
    )


def copy(transaction: Transaction, table: sql.Identifier, files: Sequence[StagedFile]) -> None:
    """Files that follow each other with the same columns share one COPY."""
    for names, alike in groupby(files, lambda file: list(file.columns)):
        with copying(transaction, table, names) as send:
            send_spools(send, (file.spool for file in alike))


@contextmanager
def copying(transaction: Transaction, table: sql.Identifier, names: Sequence[str]) -> Iterator[Send]:
    columns = sql.SQL(", ").join(map(sql.Identifier, names))
    with copy_from(
        transaction, sql.SQL("copy {} ({}) from stdin (format binary)").format(table, columns)
    ) as send:
        send(_COPY_HEADER)
        yield send
        send(_COPY_TRAILER)


def _stored_columns(transaction: Transaction, target: Target) -> list[Any]:
    return transaction.execute(_COLUMNS, target.name.split(".")).fetchall()
