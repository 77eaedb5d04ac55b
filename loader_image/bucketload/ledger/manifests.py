"""What the ledger knows of manifests, and of the files that they list. Nothing here writes."""

from collections import defaultdict
from collections.abc import Sequence

from bucketload.errors.causes import Kind
from bucketload.ledger import entries
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target
from bucketload.storage.manifest_listing import Delivered
from bucketload.storage.s3 import Part, S3Object


def versions_of(
    transaction: Transaction, target: Target, manifests: Sequence[S3Object]
) -> dict[str, list[Delivered]]:
    """By URI, the entries that were made for these manifests since they were last written."""
    query = """
        select uri, marked_at, parts, rows > 0 or is_resend as has_loaded,
               rows > 0 or is_resend or awaits_marker or modified_at > marked_at as is_watched,
               not is_open and entry.etag is not distinct from object.etag and not exists (
                   select from bucketload.entries where object_id = entry.object_id and id > entry.id
               ) as is_settled
        from unnest(%s::text[], %s::timestamptz[]) as listed (uri, marked_at)
        join bucketload.objects object using (uri)
        join bucketload.entries entry using (marked_at)
        where object.target_id = %s and entry.object_id = object.id and parts is not null
    """
    found = defaultdict(list)
    for row in transaction.execute(
        query, [[it.uri for it in manifests], [it.modified for it in manifests], target.id]
    ):
        parts = [Part(*part) for part in row.parts]
        found[row.uri].append(Delivered(row.marked_at, parts, row.is_settled, row.has_loaded, row.is_watched))
    return found


def loaded_by_another(transaction: Transaction, target: Target, manifest: Entry) -> tuple[str, str] | None:
    """One of its files that another loaded manifest lists in the same version, and that manifest."""
    query = """
        select part ->> 0 as file, uri
        from bucketload.entries entry join bucketload.objects object on object.id = entry.object_id
        cross join jsonb_array_elements(parts) part
        where entry.target_id = %s and state = 'loaded' and rows > 0 and uri <> %s
          and (part ->> 0, part ->> 1) in (select * from unnest(%s::text[], %s::text[]))
        limit 1
    """
    parts = [it for it in manifest.parts or () if it.size]
    values = [target.id, manifest.uri, [it.key for it in parts], [it.etag for it in parts]]
    found: tuple[str, str] | None = transaction.execute(query, values).fetchone()
    return found


def no_longer_listed_twice(transaction: Transaction, target: Target) -> list[int]:
    """The manifests that are held for listing a loaded file, which no loaded manifest lists any more."""
    query = "select id from bucketload.entries where id = any(%s::bigint[]) and sha256 is null"  # A copy has its hash.
    held = entries.held_for(transaction, target, Kind.DUPLICATE)
    free = [it.id for it in held if not loaded_by_another(transaction, target, it)]
    return [row.id for row in transaction.execute(query, [free])]
