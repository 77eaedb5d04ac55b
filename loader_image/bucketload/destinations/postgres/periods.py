"""Committing an `OverwritePeriods`. The file's rows wait in a temporary table while their periods are judged."""

from functools import partial

from psycopg import sql

from bucketload.destinations.changes import Committed, NoRowInCommon, OverwritePeriods, SmallPeriod
from bucketload.destinations.periods import Period, Plan, check_count
from bucketload.destinations.postgres import converting, deleting, tables
from bucketload.destinations.postgres.merge_rule import for_each
from bucketload.destinations.postgres.tables import identifier
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target

_INCOMING, _PERIODS = sql.Identifier("pg_temp", "incoming"), sql.Identifier("pg_temp", "periods")

# No file's column can have a name with a space.
_FIND_PERIODS = """
    create temporary table {periods} as
    select {columns}, row_number() over () as "its number", concat_ws(', ', {columns}) as "its name",
           count(*) as "its rows"
    from {incoming} group by {columns}
"""
_COUNT_STORED = """
    select "its number", _file_id, count(*) from {table} join {periods} using ({columns}) group by 1, 2
"""
_IS_TAKEN = (
    """({columns}) in (select {columns} from {periods} where "its number" = any({numbers}::bigint[]))"""
)
_INSERT = "insert into {table} ({written}) overriding system value select {written} from {incoming} where {is_taken}"


def overwrite_periods(
    transaction: Transaction, target: Target, change: OverwritePeriods
) -> Committed | NoRowInCommon | SmallPeriod:
    is_converted = converting.try_before_deleting(transaction, target, change.retypes)
    read_again = sql.SQL("stored._file_id = any({}::bigint[])").format(list(change.read_again_ids))
    read_again_rows = deleting.delete(transaction, target, read_again) if change.read_again_ids else 0
    if not is_converted:
        converting.after_deleting(transaction, target, change.retypes)

    names = {"table": identifier(target), "incoming": _INCOMING, "periods": _PERIODS}

    def statement(text: str, **more: object) -> sql.Composed:
        return sql.SQL(text).format(**names, columns=for_each("{0}", change.columns), **more)

    transaction.execute(statement("create temporary table {incoming} as select * from {table} with no data"))
    tables.copy(transaction, _INCOMING, change.files)
    check_count(transaction.execute(statement(_FIND_PERIODS)).rowcount)
    transaction.execute(statement("analyze {periods}"))
    found = transaction.execute(statement('select "its number", "its name", "its rows" from {periods}'))
    periods = {number: Period(name, rows) for number, name, rows in found}
    for number, file_id, rows in transaction.execute(statement(_COUNT_STORED)):
        periods[number].stored[file_id] = rows
    plan = Plan(change, periods)
    if unmet := plan.unmet(partial(_has_a_row_in_common, transaction, target, change)):
        return unmet

    is_taken = statement(_IS_TAKEN, numbers=list(plan.taken))
    if any(period.stored for period in plan.taken.values()):
        deleting.delete(transaction, target, is_taken)
    if change.stand_ins:
        leave_out = "delete from {incoming} where _row_number = any({numbers}::bigint[])"
        transaction.execute(statement(leave_out, numbers=list(change.stand_ins)))
    transaction.execute(
        statement(_INSERT, written=for_each("{0}", list(change.file.columns)), is_taken=is_taken)
    )
    transaction.execute(statement("drop table {incoming}, {periods}"))
    left = statement(
        "select distinct _file_id from {table} where _file_id = any({ids}::bigint[])",
        ids=list(plan.losing_ids),
    )
    return plan.committed(
        read_again_rows,
        [file_id for (file_id,) in transaction.execute(left)],
        partial(tables.count_rows, transaction, target, 1),
    )


def _has_a_row_in_common(
    transaction: Transaction, target: Target, change: OverwritePeriods, old_id: int
) -> bool:
    """In the columns that both have values in."""
    old, names = (
        sql.SQL("{} where _file_id = {}").format(identifier(target), old_id),
        list(change.overlap.columns),
    )
    counts = (
        transaction.execute(
            sql.SQL("select array[{}] from {}").format(for_each("count({0})", names), rows)
        ).fetchall()[0][0]
        for rows in (old, _INCOMING)
    )
    compared = for_each("{0}::text", [name for name, *both in zip(names, *counts, strict=True) if all(both)])
    query = sql.SQL("select {0} from {1} intersect select {0} from {2} limit 1").format(
        compared, old, _INCOMING
    )
    return bool(transaction.execute(query).rowcount)
