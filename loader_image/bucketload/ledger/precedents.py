"""Earlier files that a new one may repeat, although no rows of theirs show it: adopted, unloaded or moved ones."""

from collections.abc import Collection, Mapping

from bucketload.config import Source
from bucketload.ledger import sources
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
        and action in ('adopt', 'reconcile')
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


def overwriting_adopted(transaction: Transaction, source: Source, entry_ids: Collection[int]) -> set[int]:
    query = """
        select new.id from bucketload.entries new join bucketload.entries old using (object_id)
        where new.id = any(%s::bigint[]) and old.state = 'adopted' and (%s or old.id = new.reload_of) and not exists (
            select from bucketload.entries where object_id = old.object_id and id > old.id and rows > 0
        )
    """
    return {row.id for row in transaction.execute(query, [list(entry_ids), not source.keeps_versions])}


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
    transaction: Transaction, target: Target, source: Source, new: Collection[Entry], same_size: bool
) -> dict[int, str]:
    """For each entry that has one, a former path of the source in which a file of the same name had rows."""
    query = """
        select new.id, folder
        from unnest(%s::bigint[], %s::text[], %s::bigint[]) as new (id, name, size), unnest(%s::text[]) folder
        where exists (
            select from bucketload.objects object join bucketload.entries old on old.object_id = object.id
            where object.target_id = %s and uri = folder || name and (rows > 0 or state = 'adopted')
              and (not %s or old.size = new.size)
        )
    """
    if not (folders := sources.former_paths(transaction, target, source)):
        return {}
    first_ids = never_read_before(transaction, [it.id for it in new])
    new = [it for it in new if it.id in first_ids]
    files = [[it.id for it in new], [it.uri.removeprefix(source.path) for it in new], [it.size for it in new]]
    return dict(transaction.execute(query, [*files, folders, target.id, same_size]).fetchall())
