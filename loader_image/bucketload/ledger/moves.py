"""`moved_from`: giving objects their new URIs, and knowing their copies again when a listing shows them.

A copy has a new time, and in another bucket or with other encryption a new ETag too.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from bucketload.config import Source
from bucketload.ledger import transitions
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.storage.s3 import S3Object


def objects_below(transaction: Transaction, target: Target, folder: str) -> list[Any]:
    """The `id`, `uri` and last `source` of each."""
    query = """
        select id, uri, (select source from bucketload.entries where object_id = object.id order by id desc limit 1)
        from bucketload.objects object where target_id = %s and starts_with(uri, %s)
    """
    return transaction.execute(query, [target.id, folder]).fetchall()


def rename(
    transaction: Transaction, target: Target, object_ids: Sequence[int], old: str, new: str
) -> list[int]:
    """The caller has locked all objects. Gives the newest entry of each that had loaded under both its URIs."""
    values = {"target": target.id, "ids": object_ids, "old": old, "new": new}

    def moved(uri: str) -> str:
        return f"%(new)s || substr({uri}, length(%(old)s) + 1)"

    twins = f"""
        select twin.id as twin_id, own.id from bucketload.objects own
        join bucketload.objects twin on twin.target_id = %(target)s and twin.uri = {moved("own.uri")}
        where own.id = any(%(ids)s::bigint[])
    """
    doubled = _absorb(transaction, dict(transaction.execute(twins, values).fetchall()))
    statements = (
        # No loader that has the old path may take an open entry, so it gets the digest of no settings.
        f"""
        update bucketload.entries
        set config_digest = case when is_open then '' else config_digest end, parts = coalesce((
            select jsonb_agg(case when starts_with(part ->> 0, %(old)s)
                                  then jsonb_set(part, '{{0}}', to_jsonb({moved("part ->> 0")})) else part end
                             order by position)
            from jsonb_array_elements(parts) with ordinality as listed (part, position)
        ), parts)
        where object_id = any(%(ids)s::bigint[]) and (is_open or parts is not null)
        """,
        f"""
        update bucketload.objects object set uri = {moved("uri")}, copied_at = null, is_moved = coalesce(
            (select cleared_at is null from bucketload.entries where object_id = object.id order by id desc limit 1),
            false
        )
        where id = any(%(ids)s::bigint[])
        """,
        f"""
        update bucketload.copies own set uri = {moved("uri")} where starts_with(uri, %(old)s)
        and not (starts_with(%(new)s, %(old)s) and starts_with(uri, %(new)s))
        and not exists (select from bucketload.copies where (uri, etag) = ({moved("own.uri")}, own.etag))
        """,
    )
    for statement in statements:
        transaction.execute(statement, values)
    return doubled


def _absorb(transaction: Transaction, own_ids: Mapping[int, int]) -> list[int]:
    """Runs without `moved_from` have made objects of the copies. Their entries go, or if one loaded, join ours."""
    values = {"twins": list(own_ids), "own": list(own_ids.values())}
    join = """
        with joined as (
            update bucketload.entries set object_id = own
            from unnest(%(twins)s::bigint[], %(own)s::bigint[]) as pairs (twin, own) where object_id = twin
            returning id, object_id, state
        )
        select max(id) as id from joined group by object_id having bool_or(state = 'loaded')
    """
    transitions.forget_unless_loaded(transaction, list(own_ids))
    doubled = [row.id for row in transaction.execute(join, values)]
    transaction.execute("delete from bucketload.objects where id = any(%(twins)s::bigint[])", values)
    return doubled


def has_any_moved(transaction: Transaction, target: Target, listed: Sequence[S3Object] | None = None) -> bool:
    query = """
        select from bucketload.objects where target_id = %s and is_moved and (%s or uri = any(%b::text[])) limit 1
    """
    return bool(
        transaction.execute(query, [target.id, listed is None, [it.uri for it in listed or ()]]).rowcount
    )


def recognise(
    transaction: Transaction, target: Target, source: Source, listed: Sequence[S3Object]
) -> list[S3Object]:
    """Account for those that are copies of known versions, and give the others."""
    lock = """
        select id from bucketload.objects where target_id = %s and uri = any(%b) and is_moved
        order by id for no key update
    """
    query = """
        select distinct on (object_id, coalesce(version_id, '')) entry.*, uri, copied_at, coalesce(
            sha256, (select sha256 from bucketload.entries where object_id = entry.object_id and entry.is_resend
                     and id < entry.id and sha256 is not null and state in ('loaded', 'unloaded')
                     order by id desc limit 1)
        ) as known_hash
        from bucketload.entries entry join bucketload.objects object on object.id = object_id
        where object_id = any(%s::bigint[]) and state <> 'missing' and not awaits_marker
        order by object_id, coalesce(version_id, ''), entry.id desc
    """
    object_ids = [row.id for row in transaction.execute(lock, [target.id, [it.uri for it in listed]])]
    known = defaultdict(list)
    for row in sorted(transaction.execute(query, [object_ids]), key=lambda row: -row.id):
        known[row.uri].append(row)

    others, seen, incomplete = [], set(), set()
    for it in listed:
        candidates = known[it.uri] if source.keeps_versions else known[it.uri][:1]
        if candidates and _is_incomplete(it, candidates[0]):
            incomplete.add(it.uri)
            note = "update bucketload.objects set copied_at = %s where id = %s"
            transaction.execute(note, [it.marked, candidates[0].object_id])
            continue
        same = next((old for old in candidates if _has_same_etags(it, old)), None)
        alike = next((old for old in candidates[:1] if it.uri not in seen and _has_same_sizes(it, old)), None)
        seen.add(it.uri)
        if not (old := same or alike):
            others.append(it)
            continue
        known[it.uri].remove(old)
        _set_copy_time(transaction, old.object_id, it)
        if same or old.is_open or not old.known_hash:
            _take_for_the_same(transaction, old, it)
        else:
            _have_compared(transaction, target, source, old, it)
    settle = "update bucketload.objects set is_moved = false where id = any(%s::bigint[]) and uri <> all(%s::text[])"
    transaction.execute(settle, [object_ids, list(incomplete)])
    return others


def _is_incomplete(listed: S3Object, old: Any) -> bool:
    """Whether a folder or a manifest was copied only in part. A marker that is written again says it is whole."""
    sizes = {(part.key, part.size) for part in listed.parts or ()}
    lacks_parts = sizes < {(name, size) for name, _, size in old.parts or ()}
    return listed.awaits_marker or (lacks_parts and old.copied_at in (None, listed.marked))


def _has_same_etags(listed: S3Object, old: Any) -> bool:
    """That of a folder or a manifest is made from its time too, so its parts' count instead."""
    return bool(
        listed.etag == old.etag if listed.parts is None else list(map(list, listed.parts)) == old.parts
    )


def _has_same_sizes(listed: S3Object, old: Any) -> bool:
    sizes = [(name, size) for name, _, size in old.parts or ()]
    return bool(listed.size == old.size and [(it.key, it.size) for it in listed.parts or ()] == sizes)


def _set_copy_time(transaction: Transaction, object_id: int, listed: S3Object) -> None:
    statement = "update bucketload.objects set etag = %s, copied_at = %s where id = %s"
    transaction.execute(statement, [listed.etag, listed.modified, object_id])


def _take_for_the_same(transaction: Transaction, old: Any, listed: S3Object) -> None:
    statement = """
        update bucketload.entries
        set etag = %s, version_id = %s, found_version_id = null, parts = %s::jsonb, marked_at = %s
        where object_id = %s and etag = %s and version_id is not distinct from %s
    """
    parts = None if listed.parts is None else json.dumps(listed.parts)
    new = [listed.etag, listed.version_id, parts, listed.marked]
    transaction.execute(statement, [*new, old.object_id, old.etag, old.version_id])


def _have_compared(
    transaction: Transaction, target: Target, source: Source, old: Any, listed: S3Object
) -> None:
    """Only a loader can tell a copy from a correction of the same size."""
    transitions.add_listed(transaction, target, source, [(old.object_id, listed)])
    statement = """
        update bucketload.entries set hash_before_move = %s
        where id = (select max(id) from bucketload.entries where object_id = %s)
    """
    transaction.execute(statement, [old.known_hash, old.object_id])
