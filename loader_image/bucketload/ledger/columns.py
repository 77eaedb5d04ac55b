"""What the ledger knows of a table's columns: which ones files have had, and which types were inferred."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.table import Table, TableColumn, type_in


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


def record_changes(
    transaction: Transaction, target: Target, table: Table, changes: Table, file_id: int
) -> None:
    """That a file has added these columns to the table, or given them another type."""
    set_type = """
        insert into bucketload.headers values (%s, %s, %s)
        on conflict (target_id, name) do update set inferred_type = excluded.inferred_type
    """
    add_change = """
        insert into bucketload.schema_changes (file_id, column_name, old_type, new_type) values (%s, %s, %s, %s)
    """
    types = [
        (target.id, name, str(it.type) if it.inferred else None)
        for name, it in changes.items()
        if it.from_files
    ]
    history = [
        (file_id, name, (old := type_in(table, name)) and str(old), str(it.type))
        for name, it in changes.items()
    ]
    with transaction.cursor() as cursor:
        cursor.executemany(set_type, types)
        cursor.executemany(add_change, history)


def record_headers(
    transaction: Transaction, target: Target, changes: Table, signs: Mapping[str, str]
) -> None:
    """That files have these columns, whether or not the table does."""
    statement = """
        insert into bucketload.headers as known (target_id, name, signs)
        select %s, * from unnest(%s::text[], %s::text[])
        on conflict (target_id, name) do update set signs = excluded.signs where known.signs = ''
    """
    if names := sorted({name for name, column in changes.items() if column.from_files} | signs.keys()):
        transaction.execute(statement, [target.id, names, [signs.get(name, "") for name in names]])


def added_for_unloaded_file(transaction: Transaction, file_id: int) -> list[str]:
    """The columns that were added for a file which then did not load."""
    query = """
        select column_name from bucketload.schema_changes join bucketload.entries entry on entry.id = file_id
        where file_id = %s and old_type is null and state not in ('pending', 'loaded')
    """
    return [row.column_name for row in transaction.execute(query, [file_id])]


def forget_added(transaction: Transaction, target: Target, names: Collection[str], file_id: int) -> None:
    headers = "delete from bucketload.headers where target_id = %s and name = any(%s)"
    transaction.execute(headers, [target.id, list(names)])
    changes = "delete from bucketload.schema_changes where file_id = %s and column_name = any(%s)"
    transaction.execute(changes, [file_id, list(names)])


def forget_headers(transaction: Transaction, target: Target) -> None:
    transaction.execute("delete from bucketload.headers where target_id = %s", [target.id])
