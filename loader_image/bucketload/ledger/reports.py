"""What the ledger can tell a person. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from bucketload.config import Source
from bucketload.errors.causes import Cause
from bucketload.ledger.connection import Transaction
from bucketload.ledger.states import State
from bucketload.schema.names import column_name

_LONG_WAIT = timedelta(hours=1)


@dataclass(frozen=True)
class Scope:
    """Some of the ledger's entries: those that match every field that is given."""

    table: str | None = None
    path: str | None = None
    source: str | None = None
    run_key: str | None = None
    batch_id: int | None = None


@dataclass(frozen=True)
class Tally:
    source: str
    table: str
    mode: str
    state: State
    files: int
    rows: int
    rejected_rows: int
    removed_rows: int
    latest: datetime


@dataclass(frozen=True)
class FileStatus:
    id: int
    source: str
    uri: str
    state: State
    rows: int
    message: str | None
    causes: list[dict[str, Any]]

    @property
    def why_without_values(self) -> str:
        """Why it is held, for places that must not have what is in the file."""
        return "; ".join(Cause.from_data(it).without_values for it in self.causes) or "its message says why"


@dataclass(frozen=True)
class Concern:
    """Something that holds no file, and that a person should still look at."""

    table: str
    source: str
    text: str


_IN_SCOPE = """
    from bucketload.entries entry
    join bucketload.targets target on target.id = entry.target_id
    left join bucketload.objects object on object.id = entry.object_id
    where (%(table)s::text is null or table_name = %(table)s)
      and (%(path)s::text is null or starts_with(uri, %(path)s))
      and (%(source)s::text is null or source = %(source)s)
      and (%(run_key)s::text is null
           or run_id = (select id from bucketload.runs where source = %(source)s and run_key = %(run_key)s))
      and (%(batch_id)s::bigint is null
           or batch_id = %(batch_id)s and run_id = (select run_id from bucketload.batches where id = %(batch_id)s))
"""


def tallies(transaction: Transaction, scope: Scope) -> list[Tally]:
    query = f"""
        select source, table_name, shape ->> 'mode', state::text, count(*), sum(rows)::bigint as rows,
               sum(rejected_rows)::bigint as rejected, sum(entry.removed_rows)::bigint as removed,
               max(coalesce(settled_at, seen_at))
        {_IN_SCOPE} group by source, target.id, state order by source, table_name, state
    """
    return [Tally(*row) for row in transaction.execute(query, vars(scope))]


def files(transaction: Transaction, scope: Scope, state: State, limit: int | None) -> list[FileStatus]:
    query = f"""
        select entry.id, source, uri, state::text, rows, message, coalesce(causes, '[]')
        {_IN_SCOPE} and state = %(state)s::bucketload.state order by entry.id desc limit %(limit)s
    """
    return [
        FileStatus(*row)
        for row in transaction.execute(query, {**vars(scope), "state": state, "limit": limit})
    ]


def waiting_folders(transaction: Transaction, scope: Scope, limit: int) -> list[FileStatus]:
    query = f"""
        select entry.id, source, uri, state::text, rows, message, '[]'::jsonb {_IN_SCOPE}
        and is_open and awaits_marker order by entry.id desc limit %(limit)s
    """
    return [FileStatus(*row) for row in transaction.execute(query, {**vars(scope), "limit": limit})]


def concerns(transaction: Transaction, tables: Sequence[str]) -> list[Concern]:
    rules = """
        select table_name, source, array(select jsonb_object_keys(shape -> 'delete_when')) as marks,
               array(select name from bucketload.headers where target_id = target.id) as headers
        from bucketload.targets target cross join lateral (
            select source from bucketload.entries where target_id = target.id and state = 'loaded' and rows > 0 limit 1
        ) loaded
        where table_name = any(%s) and shape -> 'delete_when' <> '{}'
    """
    found = [
        Concern(
            row.table_name,
            row.source,
            f"no file has had the `delete_when` column {name}, so nothing is deleted",
        )
        for row in transaction.execute(rules, [list(tables)])
        for name in sorted(set(row.marks) - set(map(column_name, row.headers)))
    ]
    waiting = """
        select table_name, source, count(*) as folders, min(uri) as uri,
               (array_agg(message order by uri))[1] as message
        from bucketload.entries entry join bucketload.targets target on target.id = entry.target_id
        join bucketload.objects object on object.id = object_id
        where table_name = any(%s) and is_open and awaits_marker
          and exists (select from bucketload.runs  -- When it was last planned, its source still took such folders.
                      where id = run_id and starts_with(uri, config ->> 'path')
                        and config ->> 'delivery' in ('folder', 'manifest'))
          and message like 'waiting %%'
          and least(seen_at, modified_at) < now() - %s
        group by table_name, source
    """
    for row in transaction.execute(waiting, [list(tables), _LONG_WAIT]):
        text = f"{row.uri}{f' and {row.folders - 1:,} more' * (row.folders > 1)}: {row.message}, for over an hour"
        found.append(Concern(row.table_name, row.source, text))
    copied_in_part = """
        select table_name, uri,
               (select source from bucketload.entries where object_id = object.id order by id desc limit 1)
        from bucketload.objects object join bucketload.targets target on target.id = target_id
        where table_name = any(%s) and is_moved and copied_at is not null order by uri limit 10
    """
    for row in transaction.execute(copied_in_part, [list(tables)]):
        text = f"{row.uri} has fewer parts than before it moved. Copy the others, or write its marker again"
        found.append(Concern(row.table_name, row.source, text))
    stuck = """
        select table_name, source, count(*) as files, min(uri) as uri,
               (array_agg(clearing_problem order by uri))[1] as problem
        from bucketload.entries entry join bucketload.targets target on target.id = entry.target_id
        join bucketload.objects object on object.id = object_id
        where table_name = any(%s) and clearing_problem is not null and cleared_at is null
        group by table_name, source
    """
    for row in transaction.execute(stuck, [list(tables)]):
        text = f"`after_load` failed for {row.uri}{f' and {row.files - 1:,} more' * (row.files > 1)}: {row.problem}"
        found.append(Concern(row.table_name, row.source, text))
    return found


def removed_by_planning(transaction: Transaction, source: str | None, run_key: str | None) -> int:
    query = "select coalesce(sum(removed_rows), 0)::bigint from bucketload.runs where source = %s and run_key = %s"
    return int(transaction.execute(query, [source, run_key]).fetchall()[0][0])


def count_held(transaction: Transaction, table: str, path: str) -> int:
    query = f"select count(*) {_IN_SCOPE} and state = 'held' and is_open"
    return int(transaction.execute(query, vars(Scope(table, path))).fetchall()[0][0])


def backlogs(
    transaction: Transaction, sources: Sequence[Source], names: Sequence[Sequence[str]]
) -> list[Any]:
    """A row for each source, over all its `names`. It reads only open entries and the newest loaded one."""
    query = """
        select now(), min(target.first_run_at) as first_run, sum(files)::bigint as pending_files,
               sum(bytes)::bigint as pending_bytes, min(oldest) as oldest_pending, sum(held)::bigint as held_files,
               max((select max(settled_at) from bucketload.entries
                    where source = wanted.source and (state = 'loaded' or rows > 0) and reload_of is null)) as last_load
        from unnest(%s::text[], %s::text[], %s::integer[]) as wanted (source, table_name, position)
        left join bucketload.targets target using (table_name)
        cross join lateral (
            select count(*) filter (where state = 'pending') as files,
                   coalesce(sum(size) filter (where state = 'pending'), 0) as bytes,
                   min(seen_at) filter (where state = 'pending') as oldest,
                   count(*) filter (where state = 'held') as held
            from bucketload.entries
            where target_id = target.id and source = wanted.source and is_open
              and state in ('pending', 'held')
        ) open
        group by position order by position
    """
    wanted = [(name, it.full_table, place) for place, it in enumerate(sources) for name in names[place]]
    return transaction.execute(query, list(map(list, zip(*wanted, strict=True)))).fetchall() if wanted else []


def rows_ever_loaded(transaction: Transaction) -> dict[str, int]:
    """Erased rows count, since Prometheus would take a counter that falls for one that has started again."""
    query = """
        select source, sum(rows)::bigint from (
            select source, rows from bucketload.entries where state = 'loaded' or rows > 0
            union all
            select source, erased_rows from bucketload.entries where erased_rows > 0
        ) loaded group by source
    """
    return dict(transaction.execute(query).fetchall())
