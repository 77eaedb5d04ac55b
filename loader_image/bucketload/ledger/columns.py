"""What the ledger knows of a table's columns: which ones files have had, and which types were inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.table import Table, TableColumn, type_in


class ColumnChange(NamedTuple):
    file_id: int
    name: str
    old_type: str | None
    new_type: str
    inferred: bool
    from_files: bool


def with_headers(transaction: Transaction, target: Target, stored: Table) -> Table:
    """A destination's columns with what the ledger knows of them, and then the headers that have no column yet."""
    query = "select name, inferred_type, signs from bucketload.headers where target_id = %s order by name"
    table = dict(stored)
    for name, inferred_type, signs in transaction.execute(query, [target.id]):
        if column := stored.get(name):
            table[name] = replace(
                column, inferred=inferred_type == str(column.type), from_files=True, signs=signs
            )
        else:
            table[name] = TableColumn(None, from_files=True)
    return table


def changes_by(file_id: int, table: Table, changes: Table) -> list[ColumnChange]:
    """That a file adds these columns to the table, or gives them another type."""
    return [
        ColumnChange(
            file_id,
            name,
            str(old) if (old := type_in(table, name)) else None,
            str(it.type),
            it.inferred,
            it.from_files,
        )
        for name, it in changes.items()
    ]


def record_changes(transaction: Transaction, target: Target, changes: Sequence[ColumnChange]) -> None:
    add_change = """
        insert into bucketload.schema_changes (file_id, column_name, old_type, new_type) values (%s, %s, %s, %s)
    """
    if not changes:
        return
    record_inferred(
        transaction,
        target,
        {it.name: it.new_type if it.inferred else None for it in changes if it.from_files},
    )
    transaction.cursor().executemany(
        add_change, [(it.file_id, it.name, it.old_type, it.new_type) for it in changes]
    )


def record_inferred(transaction: Transaction, target: Target, types: Mapping[str, str | None]) -> None:
    """That files have these columns, and which types were inferred for them. None is for a declared one."""
    statement = """
        insert into bucketload.headers values (%s, %s, %s)
        on conflict (target_id, name) do update set inferred_type = excluded.inferred_type
    """
    transaction.cursor().executemany(statement, [(target.id, name, type) for name, type in types.items()])


def ever_inferred(transaction: Transaction, target: Target) -> set[str]:
    query = "select name from bucketload.headers where target_id = %s and inferred_type is not null"
    return {row.name for row in transaction.execute(query, [target.id])}


def was_ever_added(transaction: Transaction, target: Target, name: str) -> bool:
    query = """
        select from bucketload.schema_changes join bucketload.entries entry on entry.id = file_id
        where target_id = %s and column_name = %s
    """
    return bool(transaction.execute(query, [target.id, name]).rowcount)


def record_headers(transaction: Transaction, target: Target, signs: Mapping[str, str]) -> None:
    """That files have these columns, whether or not the table does, and the signs that their headers have."""
    statement = """
        insert into bucketload.headers as known (target_id, name, signs)
        select %s, * from unnest(%s::text[], %s::text[])
        on conflict (target_id, name) do update set signs = excluded.signs where known.signs = ''
    """
    if names := sorted(signs):
        transaction.execute(statement, [target.id, names, [signs[name] for name in names]])


def with_added_columns(transaction: Transaction, file_ids: list[int]) -> list[int]:
    """Those of the files that columns were added for."""
    query = (
        "select distinct file_id from bucketload.schema_changes where file_id = any(%s) and old_type is null"
    )
    return [row.file_id for row in transaction.execute(query, [file_ids])]


def added_for_unloaded_file(transaction: Transaction, file_id: int) -> list[str]:
    """The columns that were added for a file which then did not load."""
    query = """
        select column_name from bucketload.schema_changes join bucketload.entries entry on entry.id = file_id
        where file_id = %s and old_type is null and state not in ('pending', 'loaded')
    """
    return [row.column_name for row in transaction.execute(query, [file_id])]


def forget_added(transaction: Transaction, target: Target, file_ids: Mapping[str, int]) -> None:
    """The columns that have been taken back, each with the file that it was added for."""
    headers = "delete from bucketload.headers where target_id = %s and name = %s"
    changes = "delete from bucketload.schema_changes where file_id = %s and column_name = %s"
    for name, file_id in file_ids.items():
        transaction.execute(headers, [target.id, name])
        transaction.execute(changes, [file_id, name])


def forget_headers(transaction: Transaction, target: Target) -> None:
    transaction.execute("delete from bucketload.headers where target_id = %s", [target.id])


def history(transaction: Transaction, target: Target) -> list[Any]:
    """Each time that a file added a column or changed its type, oldest first."""
    query = """
        select file_id, source, column_name, old_type, new_type, changed_at
        from bucketload.schema_changes change join bucketload.entries entry on entry.id = file_id
        where target_id = %s order by change.id
    """
    return transaction.execute(query, [target.id]).fetchall()
