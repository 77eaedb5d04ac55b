"""In a merge or a snapshot by period, a version's rows outlast it when its sender reuses the name. Nothing here writes.

If an archive has such a version, it can be read again, before or after the later ones.
"""

from collections.abc import Collection

from bucketload.config import Source
from bucketload.ledger import archives, entries
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry

_HAD_ROWS = "(rows > 0 or rows_lost or erased_rows > 0)"


def standing(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> list[Entry]:
    """Those that are the last reading of a version which may have rows in the table, or had when it was lost."""
    condition = f"""
        entry.id = any(%s::bigint[]) and {_HAD_ROWS}
        and (state = 'loaded' or state = 'replaced' and (%s or rows_lost))
        and not exists (
            select from bucketload.entries where object_id = entry.object_id and id > entry.id and {_HAD_ROWS}
              and (etag = entry.etag or sha256 = entry.sha256)
        )
    """
    return _matching(transaction, source, condition, list(entry_ids), bool(source.merge_key))


def that_had_rows(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> list[Entry]:
    condition = f"entry.id = any(%s::bigint[]) and {_HAD_ROWS}"
    return _matching(transaction, source, condition, list(entry_ids))


def unloaded_as_one(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> list[Entry]:
    """Of names that have no version left in the table, the versions that the last unload took."""
    condition = f"""
        entry.id in (
            select distinct on (object_id, etag) id from bucketload.entries own
            where id = any(%s::bigint[]) and state = 'unloaded' and {_HAD_ROWS} and not exists (
                select from bucketload.entries where object_id = own.object_id
                  and (state = 'loaded' or state = 'unloaded' and replaced_at > own.replaced_at)
            ) order by object_id, etag, id desc
        )
    """
    return _matching(transaction, source, condition, list(entry_ids))


def in_archive(transaction: Transaction, files: Collection[Entry]) -> list[Entry]:
    """Those that can load again from there."""
    if not (files := [it for it in files if it.is_cleared]):
        return []
    copies = archives.copies_of(transaction, files)
    mistaken_ids = corrected(transaction, [it.id for it in files])
    return [it for it in files if it.id not in mistaken_ids and not copies.keys().isdisjoint(it.objects)]


def corrected(
    transaction: Transaction, entry_ids: Collection[int], leaving_ids: Collection[int] = ()
) -> set[int]:
    """Those after which a version has overruled `order_by`. Their wrong rows would beat other files' right ones."""
    query = """
        select old.id from bucketload.entries old join bucketload.entries new using (object_id)
        where old.id = any(%s::bigint[]) and new.id <> all(%s::bigint[]) and new.state <> 'unloaded'
          and coalesce(new.reload_of, new.id) > coalesce(old.reload_of, old.id) and new.has_overruled
          -- A reload may have overruled only its own earlier reading.
          and not exists (
              select from bucketload.entries where object_id = new.object_id and id < new.id
                and coalesce(reload_of, id) = new.reload_of and (rows > 0 or rows_lost) and state <> 'unloaded'
          )
    """
    return {row.id for row in transaction.execute(query, [list(entry_ids), list(leaving_ids)])}


def awaited(
    transaction: Transaction, source: Source, object_ids: Collection[int], replaced_ids: Collection[int] = ()
) -> list[int]:
    """These objects' open reloads from an archive, less those of the versions that have the `replaced_ids`."""
    query = """
        select id from bucketload.entries entry
        where object_id = any(%s::bigint[]) and is_open and reload_of is not null and cleared_at is not null
          and (object_id, etag) not in (select object_id, etag from bucketload.entries where id = any(%s::bigint[]))
    """
    found = transaction.execute(query, [list(object_ids), list(replaced_ids)]) if source.key_columns else ()
    return [row.id for row in found]


def overtaken(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> dict[int, int]:
    """Those of the reloads whose objects have a later version in the table, each with that one's id."""
    query = """
        select own.id, later.id as later_id from bucketload.entries own join bucketload.entries later using (object_id)
        where own.id = any(%s::bigint[]) and coalesce(later.reload_of, later.id) > own.reload_of
          and later.state = 'loaded' and not later.rows_lost
    """
    is_possible = entry_ids and not source.keeps_versions
    return dict(transaction.execute(query, [list(entry_ids)]).fetchall()) if is_possible else {}


def _matching(transaction: Transaction, source: Source, condition: str, *values: object) -> list[Entry]:
    """With `keep_both`, each version is a file of its own."""
    rows_outlast_versions = source.key_columns and not source.keeps_versions
    return entries.matching(transaction, condition, *values) if rows_outlast_versions else []
