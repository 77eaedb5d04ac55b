"""How an entry stands to the other versions of its object, and to the folders around it. Nothing here writes."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from bucketload.config import Source
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target


class Replacement(NamedTuple):
    """A loaded entry, with its rows and its hash, and the entry that would take its place."""

    new_id: int
    old_id: int
    rows: int
    sha256: bytes | None = None
    is_cleared: bool = False
    """`after_load` has taken its objects away."""


class Newest(NamedTuple):
    """An object's newest entry, which is the version that a reload would find in S3."""

    id: int
    etag: str
    state: str
    modified_at: datetime
    is_resend: bool
    has_loaded: bool
    """Some version of the object is loaded."""
    was_skipped: bool
    """A person gave up on this version. To skip a reload is to give up only on that attempt."""
    is_passed_over: bool
    """A reload leaves this version out, because it was undone by `restore` or was empty."""


def to_replace(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> list[Replacement]:
    """What these entries would replace. A folder also takes the place of whatever was loaded from inside it."""
    query = """
        select new.id as new_id, old.id, old.rows, old.sha256, old.cleared_at is not null as is_cleared
        from bucketload.entries new join bucketload.objects own on own.id = new.object_id
        join bucketload.entries old on old.object_id = any(array(
            select id from bucketload.objects
            where target_id = own.target_id and uri between own.uri and own.uri || %(last_character)s
        ))
        where new.id = any(%(ids)s) and old.state = 'loaded'
          and (%(any_version)s or coalesce(old.reload_of, old.id) = coalesce(new.reload_of, new.id))
    """
    values = {
        "ids": list(entry_ids),
        "last_character": "\U0010ffff" if source.by_folder else "",
        "any_version": not source.keeps_versions,
    }
    return [Replacement(*row) for row in transaction.execute(query, values)] if entry_ids else []


def that_would_replace_rows(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> set[int]:
    return {it.new_id for it in to_replace(transaction, source, entry_ids) if it.rows}


def to_correct(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> dict[int, list[int]]:
    """For each entry, all the earlier ones that it corrects, whatever their state is now."""
    query = """
        select new.id as new_id, old.id as old_id
        from bucketload.entries new join bucketload.entries old on old.object_id = new.object_id and old.id < new.id
        where new.id = any(%s) and coalesce(old.reload_of, old.id) <= coalesce(new.reload_of, new.id)
          and (%s or coalesce(old.reload_of, old.id) = new.reload_of)
    """
    earlier = defaultdict(list)
    for new_id, old_id in transaction.execute(query, [list(entry_ids), not source.keeps_versions]):
        earlier[new_id].append(old_id)
    return earlier


def adjacent_hashes(transaction: Transaction, entry_ids: Collection[int]) -> dict[int, list[bytes | None]]:
    """For each entry, the hashes of the versions before and after it, by which a resend is known.

    There is a version after it if it was held, was sent again, and has then been retried.
    """
    query = """
        select id, array[
            (select sha256 from bucketload.entries
             where object_id = entry.object_id and state in ('loaded', 'held') and coalesce(reload_of, id) < entry.id
             order by coalesce(reload_of, id) desc limit 1),
            (select sha256 from bucketload.entries
             where object_id = entry.object_id and coalesce(reload_of, id) > entry.id
               and (state = 'loaded' or state in ('held', 'pending') and etag <> entry.etag)
             order by coalesce(reload_of, id) limit 1)
        ]
        from bucketload.entries entry where id = any(%s)
    """
    return dict(transaction.execute(query, [list(entry_ids)]).fetchall())


def newest(transaction: Transaction, entry_ids: Collection[int]) -> list[Newest]:
    """One for each of these entries' objects."""
    query = """
        select id, etag, state::text, modified_at, is_resend,
               exists (select from bucketload.entries where object_id = entry.object_id and state = 'loaded')
                   as has_loaded,
               exists (select from bucketload.actions where file_id = entry.id and action = 'skip') and not exists (
                   select from bucketload.entries
                   where (object_id, etag, state) = (entry.object_id, entry.etag, 'loaded')
               ) as was_skipped,
               state in ('replaced', 'ignored', 'unloaded') and not is_open and not is_resend and exists (
                   select from bucketload.entries loaded
                   where loaded.object_id = entry.object_id and loaded.state = 'loaded' and loaded.etag <> entry.etag
                     and (loaded.rows > 0 or loaded.rows_lost)
                     and (loaded.sha256, loaded.rows_lost) is distinct from (entry.sha256, entry.rows_lost)
               ) as is_passed_over
        from bucketload.entries entry
        where id in (
            select distinct on (object_id) id from bucketload.entries
            where object_id in (select object_id from bucketload.entries where id = any(%s::bigint[]))
            order by object_id, coalesce(reload_of, id) desc, id desc
        )
    """
    return [Newest(*row) for row in transaction.execute(query, [list(entry_ids)])]


def to_read_again(transaction: Transaction, loaded_ids: Collection[int]) -> list[int]:
    """For each loaded entry, the last that S3 has had with its bytes. None for one that already awaits a reload."""
    query = """
        select coalesce((
            select max(id) from bucketload.entries resend
            where object_id = loaded.object_id and id > loaded.id and is_resend and loaded.version_id is null
              and not exists (
                  select from bucketload.entries where object_id = loaded.object_id and rows > 0
                    and coalesce(reload_of, id) between coalesce(loaded.reload_of, loaded.id) + 1 and resend.id - 1
              )
        ), id) as id
        from bucketload.entries loaded
        where id = any(%s::bigint[]) and not exists (
            select from bucketload.entries where object_id = loaded.object_id and state = 'pending' and forced
              and (version_id = loaded.version_id
                   or loaded.version_id is null and (etag = loaded.etag or loaded.cleared_at is null))
        )
    """
    return [row.id for row in transaction.execute(query, [list(loaded_ids)])]


def best_to_restore(transaction: Transaction, entry_ids: Collection[int]) -> list[int]:
    """Of these replaced entries, the last that each object lost.

    A reload replaces a version's rows with the same ones. Those are not the rows that are wanted back, so they
    are the last choice.
    """
    query = """
        select distinct on (object_id) id from bucketload.entries old where id = any(%s::bigint[])
        order by object_id,
                 exists (select from bucketload.entries
                         where (object_id, sha256, state) = (old.object_id, old.sha256, 'loaded')),
                 replaced_at desc, id desc
    """
    return [row.id for row in transaction.execute(query, [list(entry_ids)])]


def ever_reloaded(transaction: Transaction, entry_ids: Collection[int]) -> set[int]:
    """Those whose version has a later entry that has loaded, or still may."""
    query = """
        select entry.id from bucketload.entries entry join bucketload.entries later using (object_id)
        where entry.id = any(%s::bigint[]) and later.id > entry.id and (later.is_open or later.rows > 0)
          and later.reload_of = coalesce(entry.reload_of, entry.id)
    """
    return {row.id for row in transaction.execute(query, [list(entry_ids)])}


def read_before(transaction: Transaction, entry_ids: Collection[int]) -> set[int]:
    """Those reloads whose bytes have loaded before."""
    query = """
        select own.id from bucketload.entries own join bucketload.entries other using (object_id)
        where own.id = any(%s::bigint[]) and own.reload_of is not null
          and (other.etag = own.etag and (other.rows > 0 or other.rows_lost)
               or other.id = own.reload_of and other.is_resend)
    """
    return {row.id for row in transaction.execute(query, [list(entry_ids)])} if entry_ids else set()


def loaded_as(transaction: Transaction, target: Target, uri: str) -> list[int]:
    query = """
        select entry.id from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = %s and uri = %s and state = 'loaded'
    """
    return [row.id for row in transaction.execute(query, [target.id, uri])]


def loaded_folder_above(transaction: Transaction, target: Target, uri: str) -> str | None:
    """A folder whose rows are in the table, and so may include the rows of this URI."""
    query = """
        select uri from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = %s and uri = any(%s) and state = 'loaded' and rows > 0 limit 1
    """
    above = [uri[: at + 1] for at in range(len(uri) - 1) if uri[at] == "/"]
    found = transaction.execute(query, [target.id, above]).fetchone()
    return found.uri if found else None


def loaded_parts(
    transaction: Transaction, target: Target, folder: str, is_cleared: bool
) -> dict[str, datetime]:
    """The `part-*` files directly in a folder that have rows in the table, and when each was written."""
    query = """
        select uri, modified_at
        from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = %s and uri >= %s and uri < %s and (cleared_at is not null) = %s
          and (state = 'loaded' and rows > 0 or state = 'adopted')
    """
    found = transaction.execute(query, [target.id, f"{folder}part-", f"{folder}part.", is_cleared])
    return {row.uri: row.modified_at for row in found if "/" not in row.uri.removeprefix(folder)}


def newest_to_read(transaction: Transaction, source: Source) -> tuple[str, str | None] | None:
    """The URI and version of the last object that a loader was given, for a check that loaders may read S3."""
    # A folder is no object in S3, so one of its parts stands for it. An empty object has no first byte to read.
    query = """
        select object.uri || case when object.uri like '%%/' then part ->> 0 else '' end as uri, entry.version_id
        from bucketload.entries entry
        join bucketload.objects object on object.id = entry.object_id
        join bucketload.targets target on target.id = entry.target_id
        left join jsonb_array_elements(entry.parts) part on true
        where target.table_name = %s and starts_with(object.uri, %s) and entry.state in ('loaded', 'held')
          and case when object.uri like '%%/' then (part ->> 2)::bigint else entry.size end > 0
        order by entry.id desc limit 1
    """
    return transaction.execute(query, [source.full_table, source.path]).fetchone()


def in_merge_order(transaction: Transaction, entry_ids: Collection[int]) -> list[int]:
    """Where `order_by` does not decide, a later entry's rows beat an earlier one's."""
    query = """
        select entry.id from bucketload.entries entry join bucketload.objects object on object.id = entry.object_id
        where entry.id = any(%s::bigint[]) order by modified_at, uri, coalesce(reload_of, entry.id), entry.id
    """
    return [row.id for row in transaction.execute(query, [list(entry_ids)])]
