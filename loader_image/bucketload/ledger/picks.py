"""The files that a person has picked for an action, and the record of who did what to them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bucketload.config import Source
from bucketload.errors import Outdated
from bucketload.ledger import entries, locks
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.name_patterns import like_pattern, regex_as_shown
from bucketload.ledger.states import State


@dataclass(frozen=True)
class Pick:
    """Some of a source's files. With no ids and no patterns, all of them."""

    ids: Sequence[int] = ()
    patterns: Sequence[str] = ()
    """URIs, or keys below the source's path, in which `*` stands for any text."""
    since: datetime | None = None
    """Only files modified at or after this."""
    before: datetime | None = None


def find_ids(transaction: Transaction, source: Source, pick: Pick, *states: State) -> set[int]:
    """The picked entries that are in one of these states, or with none given, in any."""
    query = """
        select entry.id from bucketload.entries entry join bucketload.objects object on object.id = entry.object_id
        where entry.target_id = (select id from bucketload.targets where table_name = %(table)s)
          and (source = %(source)s or starts_with(uri, %(path)s))
          and (%(all)s or entry.id = any(%(ids)s::bigint[]) or uri like any(%(patterns)s::text[]))
          and modified_at >= coalesce(%(since)s::timestamptz, '-infinity')
          and modified_at < coalesce(%(before)s::timestamptz, 'infinity')
          and state = any(%(states)s::bucketload.state[])
    """
    values = {
        "table": source.full_table,
        "source": source.name,
        "path": source.path,
        "all": not pick.ids and not pick.patterns,
        "ids": list(pick.ids),
        "patterns": [
            like_pattern(it if it.startswith("s3://") else source.path + it) for it in pick.patterns
        ],
        "since": pick.since,
        "before": pick.before,
        "states": list(states or State),
    }
    return {row.id for row in transaction.execute(query, values)}


def ways_to_read(transaction: Transaction, source: Source, line: str) -> Iterator[list[str]]:
    """The patterns that a line may stand for, the likeliest first. A list of files shows keys from the bucket's top."""
    query = """
        select uri from bucketload.objects join bucketload.targets target on target.id = target_id
        where table_name = %s and starts_with(uri, %s) and uri ~ %s
    """
    folders = [""] if line.lstrip().startswith("s3://") else [source.path, f"s3://{source.bucket}/"]
    yield from ([folder + it] for folder in folders for it in dict.fromkeys((line, line.strip())))
    for folder in folders if "*" not in line else ():
        regex = f"^{regex_as_shown(folder)} *{regex_as_shown(line.strip())} *$"
        found = [row.uri for row in transaction.execute(query, [source.full_table, folder, regex])]
        yield found if len(found) == 1 else []


def find_and_lock(transaction: Transaction, source: Source, pick: Pick, *states: State) -> list[Entry]:
    """The picked entries that are still in one of these states once their objects are locked."""
    entry_ids = find_ids(transaction, source, pick, *states)
    locks.lock_objects_of(transaction, entry_ids)
    return [entry for entry in entries.with_ids(transaction, entry_ids) if entry.state in states]


def record_action(
    transaction: Transaction, entry_ids: Iterable[int], action: str, who: str, at: datetime | None = None
) -> None:
    statement = "insert into bucketload.actions select unnest(%s::bigint[]), %s, %s, coalesce(%s, now())"
    transaction.execute(statement, [list(entry_ids), action, who, at])


def stamp_of(transaction: Transaction, entry_id: int) -> str:
    """It changes whenever a version of the entry's object does, or a person acts on one."""
    query = """
        select md5(string_agg(concat_ws(' ', other.id, other.state,
                   (select count(*) from bucketload.actions where file_id = other.id)), ',' order by other.id))
        from bucketload.entries own join bucketload.entries other using (object_id) where own.id = %s
    """
    return str(transaction.execute(query, [entry_id]).fetchall()[0][0])


def check_unchanged(transaction: Transaction, entry_id: int, stamp: str) -> None:
    """A person decides by what a page has shown. This locks the entry's object."""
    locks.lock_objects_of(transaction, [entry_id])
    if stamp_of(transaction, entry_id) != stamp:
        raise Outdated


def begin_action(transaction: Transaction, lock: int) -> datetime:
    """Wait for any earlier attempt with this lock to end. Gives the time that this one's actions will have."""
    began: datetime = transaction.execute("select now(), pg_advisory_xact_lock(%s)", [lock]).fetchall()[0].now
    return began


def acted_on(transaction: Transaction, who: str, times: Sequence[datetime]) -> list[Entry]:
    query = "select file_id from bucketload.actions where actor = %s and acted_at = any(%s)"
    found = transaction.execute(query, [who, times]).fetchall() if times else []
    return entries.with_ids(transaction, [row.file_id for row in found]) if found else []
