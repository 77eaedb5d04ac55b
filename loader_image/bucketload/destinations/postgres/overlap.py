"""Whether a file's rows in the table have any in common with the replaced rows of other files."""

from collections.abc import Collection

from psycopg import sql

from bucketload.destinations.changes import NoRowInCommon, Overlap
from bucketload.destinations.postgres import page_hints
from bucketload.destinations.postgres.tables import identifier
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target

_FIRST_ROWS = 1000
_WITH_A_ROW_IN_COMMON = """
    with old as materialized (
        select file_id, "row" from bucketload.kept_rows where file_id = any({old_ids}) limit {limit}
    ), new as materialized (
        select to_jsonb(stored.*) as "row" from {table} stored where _file_id = {new_id} and {place} limit {limit}
    ), compared as (
        select name from unnest({columns}::text[]) name
        where exists (select from old where "row" -> name <> 'null')
          and exists (select from new where "row" -> name <> 'null')
    ), other as (
        select array(
            select jsonb_object_keys("row")
            from ((select distinct on (file_id) "row" from old) union all (select "row" from new limit 1)) firsts
            except table compared
        ) as names
    ), both_sides as (
        select file_id, "row" - (table other) as "row" from old
        union all
        select null, "row" - (table other) from new
    )
    -- Equal rows are found by sorting. PostgreSQL cannot tell how many rows there are, and for a join it may choose to
    -- compare each with every other.
    select distinct file_id from (
        select file_id, bool_or(file_id is null) over (partition by jsonb_hash("row"), "row") as is_in_new
        from both_sides where exists (table compared)
    ) sorted
    where is_in_new and file_id is not null
"""


def unmet(transaction: Transaction, target: Target, overlap: Overlap) -> NoRowInCommon | None:
    old_ids = [it.old_id for it in overlap.replaced]
    without = unrelated(transaction, target, overlap.file_id, old_ids, overlap.columns)
    return NoRowInCommon([it for it in overlap.replaced if it.old_id in without]) if without else None


def unrelated(
    transaction: Transaction, target: Target, new_id: int, old_ids: Collection[int], columns: Collection[str]
) -> set[int]:
    """The old files that have no row in common with the new one."""
    parts = {"new_id": new_id, "table": identifier(target), "columns": list(columns)}
    left = set(old_ids)
    # Most corrections keep their first rows, which spares comparing them all.
    first_rows = _FIRST_ROWS, page_hints.from_first_page(transaction, new_id)
    for limit, place in (first_rows, (None, page_hints.ANYWHERE)):
        if left:
            query = sql.SQL(_WITH_A_ROW_IN_COMMON).format(
                **parts, old_ids=list(left), limit=limit, place=place
            )
            left -= {row.file_id for row in transaction.execute(query)}
    return left
