"""`after_load`: which files are due to leave their folder, and where each version has gone."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from bucketload.config import Source
from bucketload.errors.wording import printable
from bucketload.ledger import entries, locks
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target
from bucketload.storage.s3 import Copies


class Copy(NamedTuple):
    uri: str
    etag: str
    location: str
    copy_etag: str | None
    """None while the place is only reserved."""


def due(
    transaction: Transaction, target: Target, source: Source, among: Collection[int] | None = None
) -> list[Entry]:
    """The versions that S3 still has as far as the ledger knows, and whose rows went into the table long enough ago."""
    assert source.after_load
    condition = """
        object.target_id = %s and starts_with(uri, %s) and (%s::bigint[] is null or entry.id = any(%s))
        and cleared_at is null and not is_moved and settled_at <= now() - %s
        and (state = 'loaded' and not rows_lost or is_resend or %s and state = 'replaced' and rows > 0)
        and not exists (
            select from bucketload.entries other where object_id = entry.object_id
            and (entry.version_id is null or version_id = entry.version_id)
            and (coalesce(reload_of, id), id) > (coalesce(entry.reload_of, entry.id), entry.id)
        )
        and (%s or not exists (
            select from bucketload.entries where object_id = entry.object_id and rejected_rows > 0
            and (id = entry.id or entry.is_resend and state = 'loaded')
        ))
        and (not is_resend or exists (
            select from bucketload.entries where object_id = entry.object_id and state = 'loaded' and not rows_lost
        ))
    """
    ids, after_load = None if among is None else list(among), source.after_load
    values = (
        target.id,
        source.path,
        ids,
        ids,
        after_load.delay,
        source.mode == "snapshot",
        after_load.with_rejects,
    )
    return entries.matching(transaction, condition, *values)


def settled_in(transaction: Transaction, target_id: int, files: Collection[Entry]) -> set[int]:
    """Those of the files that another table is done with too."""
    query = """
        select wanted.id from unnest(%s::bigint[], %s::text[], %s::text[]) as wanted (id, uri, etag)
        join bucketload.objects object on object.target_id = %s and object.uri = wanted.uri
        join bucketload.entries entry on entry.object_id = object.id and entry.etag = wanted.etag
        group by wanted.id having not bool_or(is_open)
    """
    columns = [[it.id for it in files], [it.uri for it in files], [it.etag for it in files]]
    return {row.id for row in transaction.execute(query, [*columns, target_id])}


def parts_in_use(transaction: Transaction, target: Target, leaving_ids: Collection[int]) -> set[str]:
    """The files that other manifests list, which are staying."""
    query = """
        select part ->> 0 as uri from bucketload.entries, jsonb_array_elements(parts) part
        where target_id = %s and (is_open or state = 'loaded' and cleared_at is null) and id <> all(%s::bigint[])
    """
    return {row.uri for row in transaction.execute(query, [target.id, list(leaving_ids)])}


def last_written(transaction: Transaction, entry: Entry) -> datetime:
    """An object with a later time than this was uploaded again, if with the same bytes."""
    query = """
        select greatest(modified_at, marked_at, copied_at) from bucketload.entries entry
        join bucketload.objects object on object.id = object_id where entry.id = %s
    """
    written: datetime = transaction.execute(query, [entry.id]).fetchall()[0][0]
    return written


def record_cleared(transaction: Transaction, entry: Entry, looks_again: bool) -> bool:
    """With `looks_again`, the same bytes under that name will be a new entry, and be cleared in their turn."""
    (object_id,) = locks.lock_objects_of(transaction, [entry.id])
    if looks_again:
        forget = "update bucketload.objects set etag = null where id = %s and etag = %s"
        transaction.execute(forget, [object_id, entry.etag])
    statement = "update bucketload.entries set cleared_at = now() where id = %s and cleared_at is null"
    return bool(transaction.execute(statement, [entry.id]).rowcount)


def has_problems(transaction: Transaction, target: Target, source: Source) -> bool:
    query = (
        "select from bucketload.entries where target_id = %s and source = %s and clearing_problem is not null"
    )
    return bool(transaction.execute(query, [target.id, source.name]).rowcount)


def record_problems(
    transaction: Transaction, target: Target, source: Source, problems: dict[int, str], is_complete: bool
) -> None:
    """If every due file was tried, they take the place of the source's earlier ones."""
    query = "select id from bucketload.entries where target_id = %s and source = %s and clearing_problem is not null"
    earlier = transaction.execute(query, [target.id, source.name]) if is_complete else ()
    entry_ids = list({*problems, *(row.id for row in earlier)})
    locks.lock_objects_of(transaction, entry_ids)
    statement = "update bucketload.entries set clearing_problem = %s where id = %s"
    texts = [(printable(problems[it]) if it in problems else None, it) for it in entry_ids]
    if texts:
        transaction.cursor().executemany(statement, texts)


def folders_below(transaction: Transaction, path: str) -> list[str]:
    query = "select folder from bucketload.archives where starts_with(folder, %s) and folder <> %s"
    return [row.folder for row in transaction.execute(query, [path, path])]


def add_folder(transaction: Transaction, folder: str) -> None:
    transaction.execute("insert into bucketload.archives values (%s) on conflict do nothing", [folder])


def copies_of(transaction: Transaction, files: Iterable[Entry]) -> Copies:
    uris = {uri for file in files for uri, _ in file.objects}
    query = "select * from bucketload.copies where uri = any(%b) and copy_etag is not null"
    return {(it.uri, it.etag): (it.location, it.copy_etag) for it in transaction.execute(query, [list(uris)])}


def loaded_version_in_archive(transaction: Transaction, entry_id: int) -> int | None:
    """The loaded entry of that entry's object, if it can be read from an archive."""
    condition = "state = 'loaded' and object_id = (select object_id from bucketload.entries where id = %s)"
    for loaded in reversed(entries.matching(transaction, condition, entry_id)):
        if copies_of(transaction, [loaded]).keys() >= set(loaded.objects):
            return loaded.id
    return None


def has_cleared_any(transaction: Transaction, target: Target, source: Source) -> bool:
    query = """
        select from bucketload.objects object join bucketload.entries on object_id = object.id
        where object.target_id = %s and starts_with(uri, %s) and cleared_at is not null limit 1
    """
    return bool(transaction.execute(query, [target.id, source.path]).rowcount)


def follow_move(transaction: Transaction, source: Source, old: str) -> list[str]:
    """An archive inside the old folder was copied with it. Gives the new places. One that `move_to` names is in use."""
    places = []
    for folder in (
        it
        for it in folders_below(transaction, old)
        if not it.startswith(source.path) or old.startswith(source.path)
    ):
        add_folder(transaction, new := source.path + folder.removeprefix(old))
        places.append(new)
        statement = """
            update bucketload.copies own set location = %(new)s || substr(location, length(%(old)s) + 1)
            where starts_with(location, %(old)s) and not exists (
                select from bucketload.copies where location = %(new)s || substr(own.location, length(%(old)s) + 1)
            )
        """
        if new == source.archive_folder:
            transaction.execute(statement, {"old": folder, "new": new})
    return places


def copy_of(transaction: Transaction, uri: str, etag: str) -> Copy | None:
    found = transaction.execute(
        "select * from bucketload.copies where (uri, etag) = (%s, %s)", [uri, etag]
    ).fetchone()
    return Copy(*found) if found else None


def copy_at(transaction: Transaction, location: str) -> Copy | None:
    found = transaction.execute("select * from bucketload.copies where location = %s", [location]).fetchone()
    return Copy(*found) if found else None


def reserve(transaction: Transaction, new: Copy, making_room: Copy | None = None) -> Copy | None:
    """Gives the version's place, which a twin may have chosen. None if another version has just taken that one.

    `making_room` is the copy that was there, where it is now.
    """
    if making_room:
        record_copy(transaction, making_room)
    transaction.execute("insert into bucketload.copies values (%s, %s, %s, %s) on conflict do nothing", new)
    return copy_of(transaction, new.uri, new.etag)


def record_copy(transaction: Transaction, copy: Copy) -> None:
    statement = """
        insert into bucketload.copies values (%s, %s, %s, %s)
        on conflict (uri, etag) do update set location = excluded.location, copy_etag = excluded.copy_etag
    """
    transaction.execute(statement, copy)


def forget_copy(transaction: Transaction, copy: Copy) -> None:
    transaction.execute("delete from bucketload.copies where (uri, etag, location) = (%s, %s, %s)", copy[:3])
