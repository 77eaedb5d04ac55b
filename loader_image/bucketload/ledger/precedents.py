"""Earlier files that a new one may repeat, although no rows of theirs show it: adopted, unloaded or moved ones."""

from collections.abc import Collection, Mapping
from datetime import datetime

from bucketload.config import Source
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target


def has_begun(transaction: Transaction, target: Target, source: Source) -> bool:
    """Whether the source has loaded into the table, or a person has said where it is to start."""
    query = """
        select from bucketload.entries where source = %(name)s and target_id = %(target)s
        and (state = 'loaded' or rows > 0)
        union all
        select from bucketload.table_actions where target_id = %(target)s and source = %(name)s
        and action = 'reconcile'
        union all
        select from bucketload.sources where (target_id, name, path) = (%(target)s, %(name)s, %(path)s)
        and adopted_before is not null
        union all
        select from bucketload.objects object join bucketload.entries entry on object_id = object.id
        where object.target_id = %(target)s and starts_with(uri, %(path)s)
        and (state in ('loaded', 'adopted') or rows > 0)
        limit 1
    """
    return bool(
        transaction.execute(query, {"target": target.id, "name": source.name, "path": source.path}).rowcount
    )


def has_any_set_aside(transaction: Transaction, target: Target) -> bool:
    """Most tables have no adopted or unloaded file, which spares their commits the other queries."""
    query = "select from bucketload.entries where target_id = %s and state in ('adopted', 'unloaded') limit 1"
    return bool(transaction.execute(query, [target.id]).rowcount)


def never_read_before(transaction: Transaction, entry_ids: Collection[int]) -> set[int]:
    """Those that are no reload, and of whose objects no version has loaded."""
    query = """
        select id from bucketload.entries entry where id = any(%s::bigint[]) and reload_of is null and not exists (
            select from bucketload.entries where object_id = entry.object_id and (state = 'loaded' or rows > 0)
        )
    """
    return {row.id for row in transaction.execute(query, [list(entry_ids)])}


def overwritten_unread(transaction: Transaction, entry_ids: Collection[int], before: datetime) -> list[int]:
    """Earlier versions of those entries' objects, from before that time, which were listed and never read."""
    query = """
        select max(old.id) as id from bucketload.entries new join bucketload.entries old using (object_id)
        where new.id = any(%s::bigint[]) and old.id < new.id and old.state = 'missing' and old.modified_at < %s
        group by object_id
    """
    return [row.id for row in transaction.execute(query, [list(entry_ids), before])]


def overwriting_adopted(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> set[int]:
    """A folder also takes the place of the files inside it."""
    query = """
        select new.id from bucketload.entries new join bucketload.objects own on own.id = new.object_id
        join bucketload.entries old on old.object_id = any(array(
            select id from bucketload.objects where target_id = own.target_id and uri between own.uri and own.uri || %s
        ))
        where new.id = any(%s::bigint[]) and old.state = 'adopted' and (%s or old.id = new.reload_of) and not exists (
            select from bucketload.entries where object_id in (old.object_id, own.id) and id > old.id and rows > 0
        )
    """
    values = ["\U0010ffff" if source.by_folder else "", list(entry_ids), not source.keeps_versions]
    return {row.id for row in transaction.execute(query, values)}


def adopted_with_same_etag(transaction: Transaction, entry_ids: Collection[int]) -> dict[int, str]:
    """For each entry that has one, an adopted file's URI. That was never read, so its ETag stands for its bytes."""
    query = """
        select new.id, uri from bucketload.entries new
        join bucketload.entries old on (old.target_id, old.etag, old.size) = (new.target_id, new.etag, new.size)
        join bucketload.objects object on object.id = old.object_id
        where new.id = any(%s::bigint[]) and new.reload_of is null
          and old.state = 'adopted' and old.sha256 is null and not old.is_open
    """
    return dict(transaction.execute(query, [list(entry_ids)]).fetchall())


def unloaded_with_same_bytes(
    transaction: Transaction, target: Target, hashes: Collection[bytes]
) -> Mapping[bytes, list[str]]:
    """The URIs by their hashes, unless those bytes have loaded again since."""
    query = """
        select sha256, array_agg(uri) from bucketload.entries old
        join bucketload.objects object on object.id = old.object_id
        where old.target_id = %s and state = 'unloaded' and sha256 = any(%s) and not exists (
            select from bucketload.entries where object_id = old.object_id and id > old.id and sha256 = old.sha256
            and state in ('loaded', 'replaced') and rows > 0
        )
        group by sha256
    """
    return dict(transaction.execute(query, [target.id, list(hashes)]).fetchall())


def in_former_paths(
    transaction: Transaction, target: Target, source: Source, hashes: Mapping[Entry, bytes]
) -> dict[int, str]:
    """For each entry that has one, another path of the table's from which a file of the same name had rows.

    In a path that the source itself has had, the name is enough, or for a snapshot the name and the size. In another
    source's, which may be this one's under its old name, it must have the same bytes. An archived file counts by
    its bytes alone, as its archive may have been copied too.
    """
    query = """
        select new.id, other.path
        from unnest(%(ids)s::bigint[], %(names)s::text[], %(sizes)s::bigint[], %(hashes)s::bytea[])
                 as new (id, name, size, sha256),
             bucketload.sources other
        where other.target_id = %(target)s and other.path <> %(path)s and (exists (
            select from bucketload.objects object join bucketload.entries old on old.object_id = object.id
            where object.target_id = %(target)s and uri = other.path || new.name and (rows > 0 or state = 'adopted')
              and (old.sha256 = new.sha256 or other.name = %(source)s and (%(any_size)s or old.size = new.size))
        ) or other.name = %(source)s and exists (
            select from bucketload.entries old join bucketload.objects object on object.id = old.object_id
            where old.target_id = %(target)s and old.sha256 = new.sha256 and cleared_at is not null and rows > 0
              and starts_with(uri, other.path) and not starts_with(uri, %(path)s)
        ))
        order by other.seen_at
    """
    values = {
        "ids": [it.id for it in hashes],
        "names": [it.uri.removeprefix(source.path) for it in hashes],
        "sizes": [it.size for it in hashes],
        "hashes": list(hashes.values()),
        "target": target.id,
        "path": source.path,
        "source": source.name,
        "any_size": source.mode != "snapshot",
    }
    found = dict(transaction.execute(query, values).fetchall()) if hashes else {}
    return {entry_id: found[entry_id] for entry_id in never_read_before(transaction, found)} if found else {}
