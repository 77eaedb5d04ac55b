"""The rows that a new version replaced: moving them to `bucketload.kept_rows`, and putting them back."""

from collections import Counter
from collections.abc import Collection, Sequence

import psycopg
from psycopg import sql

from bucketload.destinations.changes import Committed, Restore, Unload
from bucketload.destinations.interface import Drops
from bucketload.destinations.postgres import deleted_keys, deleting, overlap, page_hints, sharing, tables
from bucketload.destinations.postgres.tables import identifier
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import printable
from bucketload.ledger.connection import Ledger, Transaction, is_transient
from bucketload.ledger.targets import Target
from bucketload.ledger.versions import Replacement
from bucketload.schema.names import LINEAGE


class PostgresReplacedRows:
    """This destination's `ReplacedRows`."""

    def __init__(self, target: Target, database: Ledger | Transaction) -> None:
        self._target, self._database = target, database

    def files_among(self, file_ids: Collection[int]) -> set[int]:
        query = """
            select id from unnest(%s::bigint[]) id where exists (select from bucketload.kept_rows where file_id = id)
        """
        return self._database.run(lambda it: {row.id for row in it.execute(query, [list(file_ids)])})

    def drop_values(self, file_ids: Collection[int], drops: Drops) -> None:
        self._database.run(_drop_values, list(file_ids), drops)

    def overlap(self, old_id: int, new_id: int, columns: Collection[str]) -> bool:
        return not self._database.run(overlap.unrelated, self._target, new_id, [old_id], columns)

    def delete(self, file_ids: Collection[int]) -> int:
        return self._database.run(delete, file_ids)


def move_aside(transaction: Transaction, target: Target, replaced: Sequence[Replacement]) -> dict[int, int]:
    """Take the old files' rows out of the table. Gives how many went, by the file that replaces them."""
    successors = {it.old_id: it.new_id for it in replaced if it.rows}
    if not successors:
        return {}
    which = sql.SQL("stored._file_id = any({}::bigint[])").format(list(successors))
    move = sql.SQL("""
        with gone as (delete from {} stored where {} and {} returning stored.*),
        keeping as (insert into bucketload.kept_rows select gone._file_id, to_jsonb(gone.*) from gone)
        select gone._file_id as file_id, count(*) as rows from gone group by gone._file_id
    """)
    expected = sum({it.old_id: it.rows for it in replaced}.values())
    moved: Counter[int] = Counter()
    with deleting.checked_delete(transaction, target, which):
        for place in page_hints.places_to_look(transaction, list(successors)):
            for old_id, rows in transaction.execute(move.format(identifier(target), which, place)):
                moved[successors[old_id]] += rows
            if moved.total() >= expected:
                return moved
    deleting.check_gone(transaction, target, which)
    return moved


def copy_whole_table(transaction: Transaction, target: Target, file_id: int) -> None:
    statement = "insert into bucketload.kept_rows select %s, to_jsonb(stored.*) from {} stored"
    transaction.execute(sql.SQL(statement).format(identifier(target)), [file_id])


def restore(transaction: Transaction, target: Target, change: Restore) -> Committed:
    removed = move_aside(transaction, target, change.replaced)
    for shared in change.shared:
        sharing.copy_back(transaction, shared)
    try:
        _put_back(transaction, target, list(change.file_ids))
    except psycopg.Error as error:
        if is_transient(error):
            raise
        raise BadFile(Kind.TABLE, printable(error.diag.message_primary or "")) from error
    delete(transaction, change.file_ids)
    return Committed(removed, shared=list(sharing.share(transaction, target, change.replaced, {})))


def unload(transaction: Transaction, target: Target, change: Unload) -> Committed:
    removed = move_aside(transaction, target, change.files)
    for file_id in change.file_ids if change.rule else ():
        deleted_keys.forget(transaction, target, file_id)
    return Committed(removed, left_empty=not tables.count_rows(transaction, target, at_most=1))


def delete(transaction: Transaction, file_ids: Collection[int]) -> int:
    statement = "delete from bucketload.kept_rows where file_id = any(%s::bigint[])"
    return transaction.execute(statement, [list(file_ids)]).rowcount


def _put_back(transaction: Transaction, target: Target, file_ids: list[int]) -> None:
    rows = sql.SQL('bucketload.kept_rows kept, jsonb_populate_record(null::{}, kept."row") typed').format(
        identifier(target)
    )
    # Without `offset 0`, the whole row would be turned back into JSON once for each of its cells.
    would_change = """
        select cell.key from {}, lateral (select to_jsonb(typed.*) as "row" offset 0) back,
                             jsonb_each_text(kept."row") cell
        where kept.file_id = any({}) and cell.value is distinct from back."row" ->> cell.key limit 1
    """
    if found := transaction.execute(sql.SQL(would_change).format(rows, file_ids)).fetchone():
        raise BadFile.of(Restore.refusal(found.key))
    names = tables.writable_columns(transaction, target)
    columns, values = (
        sql.SQL(", ").join(sql.Identifier(*owner, name) for name in names) for owner in ((), ("typed",))
    )
    insert = "insert into {} ({}) overriding system value select {} from {} where kept.file_id = any({})"
    transaction.execute(sql.SQL(insert).format(identifier(target), columns, values, rows, file_ids))


def _drop_values(transaction: Transaction, file_ids: list[int], drops: Drops) -> None:
    keys = 'select distinct jsonb_object_keys("row") from bucketload.kept_rows where file_id = any(%s)'
    remove = """
        update bucketload.kept_rows set "row" = jsonb_set("row", array[%(name)s], 'null')
        where file_id = any(%(ids)s) and "row" -> %(name)s <> 'null'
    """
    cells = """
        select ctid::text as place, "row" ->> %(name)s as text from bucketload.kept_rows
        where file_id = any(%(ids)s) and "row" ->> %(name)s is not null
    """
    change = """
        update bucketload.kept_rows set "row" = jsonb_set("row", array[%(name)s], coalesce(
            case jsonb_typeof("row" -> %(name)s) when 'string' then to_jsonb(%(text)s::text)
                                                else %(text)s::text::jsonb end,
            'null'
        ))
        where ctid = %(place)s::tid
    """
    for name in [name for (name,) in transaction.execute(keys, [file_ids]) if name not in LINEAGE]:
        values = {"name": name, "ids": file_ids}
        if drops.is_dropped(name):
            transaction.execute(remove, values)
        elif drops.has_dropped_fields(name):
            with transaction.cursor("kept_cells") as cursor:
                cursor.execute(cells, values)
                while some := cursor.fetchmany(2000):
                    edits = ((it, drops.without_fields(name, it.text)) for it in some)
                    changes = [
                        {"name": name, "place": it.place, "text": new} for it, new in edits if new != it.text
                    ]
                    transaction.cursor().executemany(change, changes)
