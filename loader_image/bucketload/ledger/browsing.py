"""Finding files in a ledger of any size. Nothing here writes, and nothing counts the whole ledger."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from bucketload.ledger.connection import Transaction
from bucketload.ledger.name_patterns import regex_as_shown, rough_like_pattern
from bucketload.ledger.states import State

# A search reads this many of the newest entries before it resorts to reading every name.
RECENT_ENTRIES = 5000
MOST_COUNTED = 1000  # on either side of a page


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


@dataclass(frozen=True)
class Page:
    files: Sequence[FileRecord] = ()
    """Newest first."""
    newer_ids: Sequence[int] = ()
    """The nearest first."""
    older: int = 0

    @property
    def is_fully_counted(self) -> bool:
        return max(len(self.newer_ids), self.older) < MOST_COUNTED


def page(transaction: Transaction, search: Search, size: int) -> Page:
    ids = _find_ids(transaction, search, size + MOST_COUNTED)
    newer_ids = _find_ids(transaction, search, MOST_COUNTED, looks_back=True) if search.before_id else []
    return Page(files(transaction, ids[:size]), newer_ids, len(ids[size:]))


def find(transaction: Transaction, search: Search, limit: int) -> list[FileRecord]:
    """Newest first."""
    return files(transaction, _find_ids(transaction, search, limit))


def files(transaction: Transaction, ids: Sequence[int]) -> list[FileRecord]:
    columns = ", ".join(FileRecord.__dataclass_fields__)
    query = f"select {columns} from bucketload.files where id = any(%s::bigint[]) order by id desc"
    return [FileRecord(*row) for row in transaction.execute(query, [list(ids)])]


def named_in(transaction: Transaction, sources: Sequence[str], uris: Sequence[str]) -> list[FileRecord]:
    """For each URI, the loaded version, or else the newest."""
    query = """
        select distinct on (object.id) entry.id
        from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = any(array(select target_id from bucketload.sources where name = any(%(sources)s)))
          and uri = any(%(uris)s) and source = any(%(sources)s)
        order by object.id, state = 'loaded' desc, entry.id desc
    """
    found = transaction.execute(query, {"sources": list(sources), "uris": list(uris)}).fetchall()
    return files(transaction, [row.id for row in found])


def rows_per_day(transaction: Transaction, sources: Sequence[str], since: date) -> dict[str, dict[date, int]]:
    """By source, then by the day in UTC on which each version first loaded.

    A version counts once, however often it is reloaded. It does not count if it was unloaded, or undone by a
    restore, or replaced within its day. In a merge it does, since its rows outlast it.
    """
    # Most entries have loaded once and stand, and an index alone can sum those. So the others are corrections to it.
    query = """
        with unusual as materialized (
            select entry.*, coalesce(first.settled_at, entry.settled_at)::date as day
            from bucketload.entries entry left join bucketload.entries first on first.id = entry.reload_of
            where entry.source = any(%(sources)s) and entry.settled_at >= %(since)s::timestamptz and entry.rows > 0
              and (entry.state <> 'loaded' or entry.reload_of is not null or entry.restated_that_day > 0)
        )
        select source, day, sum(rows)::bigint from (
            select source, day, rows from unnest(%(sources)s::text[]) as wanted (source) cross join lateral (
                select settled_at::date as day, sum(rows) as rows from bucketload.entries
                where source = wanted.source and settled_at >= %(since)s::timestamptz and rows > 0 group by day
            ) daily
            union all
            select source, settled_at::date, -rows from unusual
            union all
            select source, day, greatest(rows - restated_that_day, 0) from unusual entry
            where state = 'loaded' or state = 'replaced' and not exists (
                select from bucketload.entries
                where object_id = entry.object_id and id <> entry.id and rows > 0 and (
                    reload_of = coalesce(entry.reload_of, entry.id) and id > entry.id
                    or state = 'loaded' and coalesce(reload_of, id) <= coalesce(entry.reload_of, entry.id)
                )
            ) and (replaced_at::date > day
                   or (select shape ->> 'mode' from bucketload.targets where id = entry.target_id) = 'merge')
        ) parts group by source, day
    """
    found: dict[str, dict[date, int]] = defaultdict(dict)
    for source, day, rows in transaction.execute(query, {"sources": list(sources), "since": since}):
        found[source][day] = rows
    return found


def _find_ids(transaction: Transaction, search: Search, limit: int, looks_back: bool = False) -> list[int]:
    """Those before `before_id`, newest first. If it `looks_back`, the others, oldest first."""
    side, order = (">=", "id") if looks_back else ("<", "id desc")
    values = {
        **vars(search),
        "sources": list(search.sources),
        "source": search.sources[0] if len(search.sources) == 1 else None,
        "pattern": rough_like_pattern(f"*{search.text}*"),
        "regex": regex_as_shown(search.text, any_case=True),
        "limit": limit,
    }
    # Only `source = ...` lets PostgreSQL read one source's entries in the order of their ids.
    entries = f"""
        select id, object_id from bucketload.entries
        where (source = %(source)s or %(source)s::text is null and source = any(%(sources)s))
          and (%(state)s::bucketload.state is null or state = %(state)s)
          and (%(before_id)s::bigint is null or id {side} %(before_id)s)
          and (%(run_key_prefix)s::text is null or run_id = any(array(
              select id from bucketload.runs
              where source = any(%(sources)s) and starts_with(run_key, %(run_key_prefix)s))))
    """
    if not search.text:
        return [row.id for row in transaction.execute(f"{entries} order by {order} limit %(limit)s", values)]

    matches = "case when uri ilike %(pattern)s then uri ~* %(regex)s end"
    # PostgreSQL cannot tell a common text from a rare one, and the best plan for one is the worst for the other.
    among_recent = f"""
        select id, (select {matches} from bucketload.objects where id = object_id) as matches
        from ({entries} order by {order} limit {RECENT_ENTRIES}) recent order by {order}
    """
    recent = transaction.execute(among_recent, values).fetchall()
    found = [row.id for row in recent if row.matches]
    if len(found) >= limit or len(recent) < RECENT_ENTRIES:
        return found[:limit]
    among_all = f"""
        with matching as materialized (
            {entries} and object_id in (select id from bucketload.objects where {matches})
        )
        select id from matching order by {order} limit %(limit)s
    """
    return [row.id for row in transaction.execute(among_all, values)]
