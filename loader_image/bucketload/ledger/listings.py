"""Comparing what S3 lists with the ledger, and entering what is new."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from bucketload.config import Source
from bucketload.ledger import earlier_versions, locks, transitions
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.storage.keys import Selection
from bucketload.storage.s3 import S3Object


def new_versions(
    transaction: Transaction, target: Target, source: Source, listed: Sequence[S3Object], resend_is_new: bool
) -> list[S3Object]:
    """The listed versions that the ledger does not have. With `resend_is_new`, a later time alone makes a new one."""
    query = "select uri, etag from bucketload.objects where target_id = %s and uri = any(%b)"
    latest = [it.uri for it in listed if not it.version_id]
    etags = dict(transaction.execute(query, [target.id, latest]).fetchall())
    known = _known_versions(transaction, target, [it.uri for it in listed if it.version_id])
    times = _last_modified(transaction, target, latest) if resend_is_new else {}

    def is_known(it: S3Object) -> bool:
        if it.version_id:
            return known[it.uri].has(it)
        if etags.get(it.uri) == it.etag:
            return it.modified <= times.get(it.uri, it.modified)
        return (
            source.by_folder
            and it.parts is not None
            and _has_only_lost_parts(transaction, target, source, it)
        )

    return [it for it in listed if not is_known(it)]


def _last_modified(transaction: Transaction, target: Target, uris: list[str]) -> dict[str, datetime]:
    query = """
        select uri, max(greatest(modified_at, copied_at))
        from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = %s and uri = any(%b) group by uri
    """
    return dict(transaction.execute(query, [target.id, uris]).fetchall())


def _has_only_lost_parts(transaction: Transaction, target: Target, source: Source, folder: S3Object) -> bool:
    """Deleting an object never deletes rows, so under the same marker, fewer parts are no new delivery."""
    query = """
        select parts from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = %s and uri = %s and %s in (modified_at, copied_at) and parts is not null
        order by entry.id desc
    """
    if not (earlier := transaction.execute(query, [target.id, folder.uri, folder.modified]).fetchone()):
        return False
    selection, name = Selection(source), folder.uri.removeprefix(source.path)
    return set(folder.parts or ()) < {tuple(part) for part in earlier.parts if name + part[0] in selection}


def _known_versions(transaction: Transaction, target: Target, uris: list[str]) -> dict[str, "_KnownVersions"]:
    query = """
        select uri, version_id, entry.etag, modified_at, state in ('loaded', 'adopted') or rows > 0 as was_loaded,
               state = 'replaced' and rows = 0 as was_passed_over
        from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = %s and uri = any(%b) and state <> 'missing'
    """
    known: dict[str, _KnownVersions] = defaultdict(_KnownVersions)
    for row in transaction.execute(query, [target.id, uris]) if uris else ():
        known[row.uri].add(row)
    return known


class _KnownVersions:
    """An object's entries. Those without a version id date from when only its latest version was listed."""

    def __init__(self) -> None:
        self._version_ids: set[str] = set()
        self._unversioned: list[Any] = []

    def add(self, entry: Any) -> None:
        if entry.version_id:
            self._version_ids.add(entry.version_id)
        else:
            self._unversioned.append(entry)

    def has(self, listed: S3Object) -> bool:
        return listed.version_id in self._version_ids or any(
            (entry.was_loaded and listed.modified < entry.modified_at)
            or (
                not entry.was_passed_over
                and (listed.modified, listed.etag) == (entry.modified_at, entry.etag)
            )
            for entry in self._unversioned
        )


def find_version_ids(transaction: Transaction, target: Target, listed: Sequence[S3Object]) -> None:
    """Give version ids to entries from before `keep_both` was set, so that they can be read after an overwrite."""
    lacking = """
        select entry.id, uri, entry.etag, modified_at
        from bucketload.objects object join bucketload.entries entry on entry.object_id = object.id
        where object.target_id = %s and uri = any(%b) and version_id is null and found_version_id is null
    """
    ids = {(it.uri, it.etag, it.modified): it.version_id for it in listed if it.version_id}
    rows = transaction.execute(lacking, [target.id, [uri for uri, _, _ in ids]])
    if found := {
        row.id: version for row in rows if (version := ids.get((row.uri, row.etag, row.modified_at)))
    }:
        locks.lock_objects_of(transaction, found)
        statement = """
            update bucketload.entries set found_version_id = found.version_id
            from unnest(%s::bigint[], %s::text[]) as found (entry_id, version_id) where id = entry_id
        """
        transaction.execute(statement, [list(found), list(found.values())])


def add(
    transaction: Transaction, target: Target, source: Source, listed: Sequence[S3Object], resend_is_new: bool
) -> None:
    """Make a pending entry of each. One object's versions must be given oldest first."""
    uris = sorted({it.uri for it in listed})
    transaction.execute(
        "insert into bucketload.objects (target_id, uri) select %s, unnest(%s::text[]) on conflict do nothing",
        [target.id, uris],
    )
    lock = "select uri, id from bucketload.objects where target_id = %s and uri = any(%s) order by id for no key update"
    object_of = dict(transaction.execute(lock, [target.id, uris]).fetchall())
    new = new_versions(
        transaction, target, source, listed, resend_is_new
    )  # Another planner may have been first.
    for folder in (it.uri for it in new if it.parts is not None and source.by_folder):
        _close_entries_inside(transaction, target, folder)
    if (
        source.by_manifest and new
    ):  # They wait no more for what they did, and nor does the source for a manifest.
        transitions.forget_incomplete(transaction, [object_of[it.uri] for it in new])
        _forget_waiting_for_a_manifest(transaction, target, source)
        _close_overtaken_manifests(transaction, target, new)
    if not source.keeps_versions:
        object_ids = [object_of[it.uri] for it in new]
        spared_ids = earlier_versions.awaited(transaction, source, object_ids)
        transitions.supersede(transaction, object_ids, "it was overwritten before it was read", spared_ids)
    transitions.add_listed(transaction, target, source, [(object_of[it.uri], it) for it in new])


def _close_entries_inside(transaction: Transaction, target: Target, folder: str) -> None:
    """A complete folder waits no more, and what is inside it is now only its parts."""
    within = """
        select id, uri from bucketload.objects where target_id = %(target)s
        and uri >= %(folder)s and uri < %(folder)s || chr(1114111) order by id for no key update
    """
    objects = transaction.execute(within, {"target": target.id, "folder": folder}).fetchall()
    transitions.forget_incomplete(transaction, [it.id for it in objects])
    inside = [it.id for it in objects if it.uri != folder]
    transitions.supersede(transaction, inside, "its folder was delivered whole before it was read")
    transaction.execute("update bucketload.objects set etag = null where id = any(%s)", [inside])


def _forget_waiting_for_a_manifest(transaction: Transaction, target: Target, source: Source) -> None:
    query = "select id from bucketload.objects where target_id = %s and uri = %s for no key update"
    transitions.forget_incomplete(
        transaction, [it.id for it in transaction.execute(query, [target.id, source.path])]
    )


def _close_overtaken_manifests(transaction: Transaction, target: Target, new: Sequence[S3Object]) -> None:
    """An old manifest whose files began to change needs no attention once a newer one lists those files."""
    query = """
        select id from bucketload.objects where id in (
            select object_id from bucketload.entries cross join jsonb_array_elements(parts) part
            join unnest(%s::text[], %s::timestamptz[]) as listed (uri, written) on uri = part ->> 0
            where target_id = %s and is_open and modified_at > marked_at and written > marked_at
        ) order by id for no key update
    """
    files = [(part.key, it.modified) for it in new if not it.awaits_marker for part in (it.parts or ())[1:]]
    found = transaction.execute(query, [[uri for uri, _ in files], [at for _, at in files], target.id])
    transitions.supersede(transaction, [row.id for row in found], "a newer manifest lists its files")


def list_again(transaction: Transaction, target: Target, uris: list[str]) -> None:
    """Have the next listing find these objects new."""
    statement = "update bucketload.objects set etag = null where target_id = %s and uri = any(%s)"
    transaction.execute(statement, [target.id, uris])


def list_replaced_again(transaction: Transaction, target: Target) -> None:
    """The same for the objects that another object has replaced, as a newer snapshot does an older one."""
    statement = """
        update bucketload.objects set etag = null where id in (
            select object_id from bucketload.entries entry
            where target_id = %s and state = 'replaced' and not exists (
                select from bucketload.entries where object_id = entry.object_id and (id > entry.id or state = 'loaded')
            )
        )
    """
    transaction.execute(statement, [target.id])


def was_listed_within(transaction: Transaction, target: Target, source: Source, interval: timedelta) -> bool:
    """Whether the source's whole path has been listed that lately, under its present settings."""
    query = """
        select from bucketload.full_listings
        where target_id = %s and source = %s and config_digest = %s and listed_at > now() - %s
    """
    return bool(transaction.execute(query, [target.id, source.name, source.digest, interval]).rowcount)


def record_full_listing(transaction: Transaction, target: Target, source: Source) -> None:
    statement = """
        insert into bucketload.full_listings values (%s, %s, %s, now())
        on conflict (target_id, source) do update set config_digest = excluded.config_digest, listed_at = now()
    """
    transaction.execute(statement, [target.id, source.name, source.digest])
