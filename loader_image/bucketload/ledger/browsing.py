"""Finding files in a ledger of any size. Nothing here writes, and nothing counts the whole ledger."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from bucketload.ledger.connection import Transaction
from bucketload.ledger.picks import like_pattern
from bucketload.ledger.states import State

# A search reads this many of the newest entries before it resorts to reading every name.
RECENT_ENTRIES = 5000


@dataclass(frozen=True)
class Search:
    """The entries of some sources that match every other field that is given."""

    sources: Sequence[str]
    state: State | None = None
    text: str = ""
    """Part of the URI, in which `*` stands for any text."""
    run_key_prefix: str | None = None
    before_id: int | None = None


@dataclass(frozen=True)
class FileRecord:
    """A row of the view `bucketload.files`."""

    id: int
    source: str
    table_name: str
    uri: str
    etag: str
    size: int
    state: State
    rows: int
    rejected_rows: int
    message: str | None
    modified_at: datetime
    seen_at: datetime
    settled_at: datetime | None
    replaced_at: datetime | None


def find(transaction: Transaction, search: Search, limit: int) -> list[FileRecord]:
    """Newest first."""
    return files(transaction, _find_ids(transaction, search, limit))


def files(transaction: Transaction, ids: Sequence[int]) -> list[FileRecord]:
    columns = ", ".join(FileRecord.__dataclass_fields__)
    query = f"select {columns} from bucketload.files where id = any(%s::bigint[]) order by id desc"
    return [FileRecord(*row) for row in transaction.execute(query, [list(ids)])]


def rows_per_day(transaction: Transaction, sources: Sequence[str], since: date) -> dict[str, dict[date, int]]:
    """By source, then by the day in UTC on which they loaded. Rows that were replaced later count."""
    query = """
        select source, day, rows from unnest(%s::text[]) as wanted (source) cross join lateral (
            select settled_at::date as day, sum(rows)::bigint as rows from bucketload.entries
            where source = wanted.source and settled_at >= %s::timestamptz and rows > 0 group by day
        ) daily
    """
    found: dict[str, dict[date, int]] = defaultdict(dict)
    for source, day, rows in transaction.execute(query, [list(sources), since]):
        found[source][day] = rows
    return found


def _find_ids(transaction: Transaction, search: Search, limit: int) -> list[int]:
    values = {
        **vars(search),
        "sources": list(search.sources),
        "source": search.sources[0] if len(search.sources) == 1 else None,
        "pattern": like_pattern(f"*{search.text}*"),
        "limit": limit,
    }
    # Only `source = ...` lets PostgreSQL read one source's entries in the order of their ids.
    entries = """
        select id, object_id from bucketload.entries
        where (source = %(source)s or %(source)s::text is null and source = any(%(sources)s))
          and (%(state)s::bucketload.state is null or state = %(state)s)
          and (%(before_id)s::bigint is null or id < %(before_id)s)
          and (%(run_key_prefix)s::text is null or run_id = any(array(
              select id from bucketload.runs
              where source = any(%(sources)s) and starts_with(run_key, %(run_key_prefix)s))))
    """
    if not search.text:
        return [row.id for row in transaction.execute(f"{entries} order by id desc limit %(limit)s", values)]

    # PostgreSQL cannot tell a common text from a rare one, and the best plan for one is the worst for the other.
    among_recent = f"""
        select id, (select uri ilike %(pattern)s from bucketload.objects where id = object_id) as matches
        from ({entries} order by id desc limit {RECENT_ENTRIES}) recent order by id desc
    """
    recent = transaction.execute(among_recent, values).fetchall()
    found = [row.id for row in recent if row.matches]
    if len(found) >= limit or len(recent) < RECENT_ENTRIES:
        return found[:limit]
    among_all = f"""
        with matching as materialized (
            {entries} and object_id in (select id from bucketload.objects where uri ilike %(pattern)s)
        )
        select id from matching order by id desc limit %(limit)s
    """
    return [row.id for row in transaction.execute(among_all, values)]
