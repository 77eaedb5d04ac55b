"""Where each file's rows went, so that a correction finds them without an index that would slow every load."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import sql

from bucketload.destinations.postgres.tables import identifier
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target

_MARGINS = (100, 1000, 30_000)  # in pages. A COPY starts in whichever recent page has room.
ANYWHERE = sql.SQL("true")


@contextmanager
def recording(transaction: Transaction, target: Target, file_ids: list[int]) -> Iterator[None]:
    """Around the COPY of those files' rows."""
    first = _size(transaction, target)
    yield
    statement = """
        insert into bucketload.page_hints select unnest(%s::bigint[]), int8range(%s, %s, '[]')
        on conflict (file_id) do update set pages = excluded.pages
    """
    transaction.execute(statement, [file_ids, first, _size(transaction, target)])


def places_to_look(transaction: Transaction, file_ids: list[int]) -> list[sql.Composable]:
    """Conditions on `ctid`, from near the files' pages to the whole table. Rows move, so each is only a guess."""
    query = "select min(lower(pages)), max(upper(pages)) from bucketload.page_hints where file_id = any(%s)"
    first, last = transaction.execute(query, [file_ids]).fetchall()[0]
    between = sql.SQL("ctid >= {}::tid and ctid < {}::tid")
    margins = _MARGINS if first is not None else ()
    return [*(between.format(_tid(first - margin), _tid(last + margin)) for margin in margins), ANYWHERE]


def from_first_page(transaction: Transaction, file_id: int) -> sql.Composable:
    found = transaction.execute(
        "select pages from bucketload.page_hints where file_id = %s", [file_id]
    ).fetchone()
    return sql.SQL("ctid >= {}::tid").format(_tid(found.pages.lower - 1 if found else 0))


def _size(transaction: Transaction, target: Target) -> int:
    query = "select pg_relation_size(%s::regclass) / current_setting('block_size')::int"
    return int(transaction.execute(query, [identifier(target).as_string()]).fetchall()[0][0])


def _tid(page: int) -> str:
    return f"({max(page, 0)},0)"
