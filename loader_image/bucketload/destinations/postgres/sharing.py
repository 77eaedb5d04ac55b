"""Keeping no copy of the rows that a version shares with its successor, and finding them again for a restore."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from psycopg import sql

from bucketload.destinations.changes import Restore
from bucketload.destinations.postgres import page_hints
from bucketload.destinations.postgres.tables import identifier
from bucketload.errors import BadFile
from bucketload.ledger.connection import Transaction
from bucketload.ledger.shared_rows import MOST_SPANS, Shared, Span
from bucketload.ledger.targets import Target
from bucketload.ledger.versions import Replacement
from bucketload.schema.names import LINEAGE

_NUMBER = """("row" ->> '_row_number')::bigint"""
# Rows are paired by sorting, as in `overlap`, and as text, in which 1.5 is not 1.50.
_SPANS = f"""
    with both_sides as (
        select true as is_old, "row" from bucketload.kept_rows where file_id = {{old_id}}
        union all
        select false, to_jsonb(stored.*) from {{table}} stored where _file_id = {{new_id}} and {{place}}
    ), hashed as materialized (
        select is_old, {_NUMBER} as number, "row" ->> '_loaded_at' as loaded_at,
               sha256(convert_to(("row" - {{lineage}}::text[])::text, current_setting('server_encoding'))) as content
        from both_sides
    ), pairs as (
        select min(number) filter (where is_old) as old, min(number) filter (where not is_old) as new,
               min(loaded_at) filter (where is_old) as loaded_at
        from (select *, row_number() over (partition by content, is_old order by number) as nth from hashed) counted
        group by content, nth having count(number) = 2
    )
    select min(old) as start, min(new) as holder_start, count(*) as length, min(loaded_at) as loaded_at
    from (select *, old - row_number() over (partition by new - old order by old) as span from pairs) placed
    group by new - old, span order by length desc limit {MOST_SPANS}
"""


def share(
    transaction: Transaction, target: Target, replaced: Sequence[Replacement], row_counts: Mapping[int, int]
) -> Iterator[Shared]:
    """The old files' rows are among the replaced rows, and their successors' are in the table."""
    for it in (it for it in replaced if it.rows):
        query = sql.SQL(_SPANS).format(
            old_id=it.old_id,
            new_id=it.new_id,
            table=identifier(target),
            place=_place_of(transaction, target, it.new_id, row_counts.get(it.new_id)),
            lineage=list(LINEAGE),
        )
        if found := transaction.execute(query).fetchall():
            spans = sorted(Span(*row[:3]) for row in found)
            delete = sql.SQL("delete from bucketload.kept_rows where file_id = {} and {}")
            transaction.execute(
                delete.format(it.old_id, _is_within([(own.start, own.length) for own in spans]))
            )
            yield Shared(it.old_id, it.new_id, found[0].loaded_at, spans)


def copy_back(transaction: Transaction, shared: Shared) -> None:
    """From the holder's replaced rows to the file's own."""
    spans = sorted(shared.spans, key=lambda span: span.holder_start)
    statement = sql.SQL(f"""
        insert into bucketload.kept_rows select {{file_id}}, "row" || jsonb_build_object(
            '_file_id', {{file_id}}, '_loaded_at', {{loaded_at}}::timestamptz,
            '_row_number', {_NUMBER} + ({{shifts}}::bigint[])[width_bucket({_NUMBER}, {{starts}}::bigint[])]
        )
        from bucketload.kept_rows where file_id = {{holder_id}} and {{is_shared}}
    """).format(
        file_id=shared.file_id,
        holder_id=shared.holder_id,
        loaded_at=shared.loaded_at,
        starts=[span.holder_start for span in spans],
        shifts=[span.start - span.holder_start for span in spans],
        is_shared=_is_within([(span.holder_start, span.length) for span in spans]),
    )
    if transaction.execute(statement).rowcount != shared.rows:
        raise BadFile.of(Restore.lacks_rows(shared))


def _is_within(spans: Sequence[tuple[int, int]]) -> sql.Composable:
    """A number is within one if an odd count of their starts and ends, which are in order, lie at or below it."""
    edges = list(chain.from_iterable((start, start + length) for start, length in spans))
    return sql.SQL(f"mod(width_bucket({_NUMBER}, {{}}::bigint[]), 2) = 1").format(edges)


def _place_of(transaction: Transaction, target: Target, file_id: int, rows: int | None) -> sql.Composable:
    count = sql.SQL("select count(*) from {} where _file_id = {} and {}")
    for place in page_hints.places_to_look(transaction, [file_id])[:-1] if rows else ():
        if transaction.execute(count.format(identifier(target), file_id, place)).fetchall()[0][0] == rows:
            return place
    return page_hints.ANYWHERE
