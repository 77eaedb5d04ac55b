"""Committing an `Erase`. PostgreSQL finds the values that may match, and `Erasure` says which do."""

from psycopg import sql
from psycopg.rows import tuple_row

from bucketload.destinations.changes import Committed, Erase, Erased
from bucketload.destinations.interface import Purged
from bucketload.destinations.postgres import deleted_keys, deleting, merge_rule, tables
from bucketload.destinations.postgres.tables import identifier
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.erasures import Erasure

_NOTHING = sql.SQL("false")


def count(transaction: Transaction, target: Target, erasure: Erasure) -> int:
    if (which := _in_table(transaction, target, erasure)) is _NOTHING:
        return 0
    query = sql.SQL("select count(*) from {} stored where {}").format(identifier(target), which)
    return int(transaction.execute(query).fetchall()[0][0])


def erase(transaction: Transaction, target: Target, change: Erase) -> Committed:
    erasure, erased = change.erasure, Erased()
    own_files = sql.SQL("file_id in (select id from bucketload.entries where target_id = {})").format(
        target.id
    )
    erased.replaced_rows = _delete_json(
        transaction, erasure, "kept_rows", "row", own_files, """("row" ->> '_row_number')::bigint"""
    )
    own_keys = sql.SQL("target_id = {}").format(target.id)
    erased.deleted_keys = _delete_json(
        transaction, erasure, "deleted_keys", "compared", own_keys, "row_number"
    )
    if (which := _in_table(transaction, target, erasure)) is not _NOTHING:
        erased.rows = _delete_rows(transaction, target, change, which)
    return Committed(left_empty=not tables.count_rows(transaction, target, at_most=1), erased=erased)


def purge(transaction: Transaction, target: Target) -> Purged:
    """The planner's statistics have samples of each column's values."""
    transaction.execute("analyze bucketload.kept_rows, bucketload.deleted_keys")
    if tables.exists(transaction, target):
        transaction.execute(sql.SQL("analyze {}").format(identifier(target)))
    return Purged([], [])


def _delete_rows(
    transaction: Transaction, target: Target, change: Erase, which: sql.Composable
) -> list[tuple[int | None, int | None]]:
    table = identifier(target)
    if rule := change.buries_keys:
        bury = sql.SQL("""
            insert into bucketload.deleted_keys select {}, {}, {}, it._file_id, it._row_number
            from (select * from {} stored where {}) it where it._file_id is not null on conflict do nothing
        """)
        keys = merge_rule.key_as_json(rule), merge_rule.compared_as_json(rule)
        transaction.execute(bury.format(target.id, *keys, table, which))
        deleted_keys.note_types(transaction, target, rule)
    lineage = "_file_id, _row_number" if tables.describe(transaction, target).has_lineage else "null, null"
    delete = sql.SQL("delete from {} stored where {} returning {}").format(table, which, sql.SQL(lineage))
    with deleting.checked_delete(transaction, target, which):
        gone = _as_pairs(transaction, delete)
    deleting.check_gone(transaction, target, which)
    return gone


def _delete_json(
    transaction: Transaction, erasure: Erasure, table: str, column: str, own: sql.Composable, number: str
) -> list[tuple[int | None, int | None]]:
    """From one of our tables that has rows as JSON."""
    rows, json = sql.Identifier("bucketload", table), sql.Identifier(column)
    keys = sql.SQL("select distinct jsonb_object_keys({}) from {} where {}").format(json, rows, own)
    gone = []
    for name in [name for (name,) in transaction.execute(keys) if erasure.may_be_in(name)]:
        which = _matching(transaction, erasure, name, rows, sql.SQL("({} -> {})").format(json, name), own)
        delete = sql.SQL("delete from {} where {} and {} returning file_id, {}")
        gone += _as_pairs(transaction, delete.format(rows, own, which, sql.SQL(number)))
    return gone


def _as_pairs(transaction: Transaction, statement: sql.Composed) -> list[tuple[int | None, int | None]]:
    return transaction.cursor(row_factory=tuple_row).execute(statement).fetchall()


def _in_table(transaction: Transaction, target: Target, erasure: Erasure) -> sql.Composable:
    names = filter(erasure.may_be_in, tables.describe(transaction, target).columns)
    values = {name: sql.SQL("to_jsonb({})").format(sql.Identifier(name)) for name in names}
    tests = [
        _matching(transaction, erasure, name, identifier(target), it, sql.SQL("true"))
        for name, it in values.items()
    ]
    return sql.SQL("({})").format(sql.SQL(" or ").join(tests)) if tests else _NOTHING


def _matching(
    transaction: Transaction,
    erasure: Erasure,
    column: str,
    table: sql.Identifier,
    value: sql.Composable,
    own: sql.Composable,
) -> sql.Composable:
    """A condition on the JSON `value`. It has only hashes, since PostgreSQL may log a statement."""
    text = sql.SQL("""
        (case jsonb_typeof({0}) when 'number' then trim_scale({0}::numeric)::text else {0} #>> array[]::text[] end)
    """).format(value)
    digest = sql.SQL("sha256(convert_to({}, current_setting('server_encoding')))").format(text)
    query = sql.SQL(
        """select distinct {0}, {1} from {2} where {3} and lower({0} collate "C") like any({4})"""
    )
    hints, paths = [f"%{hint}%" for hint in erasure.hints], erasure.paths_in(column)
    with transaction.cursor("erasable", row_factory=tuple_row) as cursor:
        cursor.itersize = 2000
        candidates = cursor.execute(query.format(text, digest, table, own, hints))
        found = [sha256 for cell, sha256 in candidates if erasure.matches(cell, paths)]
    return sql.SQL("{} = any({}::bytea[])").format(digest, found) if found else sql.SQL("false")
