"""Every change of an entry's state. docs/architecture.md draws them.

An entry is *open* while it can still load: it is pending, held, or ignored only under the present settings.
Each function needs the entries' objects to be locked, and takes that lock itself unless it says otherwise.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bucketload.config import Source
from bucketload.errors.causes import Cause, Kind, SourceKeys
from bucketload.errors.wording import printable
from bucketload.ledger.connection import Transaction
from bucketload.ledger.locks import lock_objects_of
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict
from bucketload.storage.s3 import S3Object

_UNSTORABLE = re.compile(r"\\u0000|[\ud800-\udfff]")
# SQL for why an entry was held, without the advice, which is of no use once it is closed.
_WAS_HELD = """'. It was held: ' || coalesce(
    (select string_agg(it ->> 'problem', '. Also, ') from jsonb_array_elements(causes) it), message)"""


def add_listed(
    transaction: Transaction, target: Target, source: Source, listed: Sequence[tuple[int, S3Object]]
) -> None:
    """New → pending. Each version comes with the id of its object, which the caller has locked."""
    statement = """
        with new as (
            select * from unnest(%s::bigint[], %s::text[], %s::text[], %s::bigint[], %s::timestamptz[],
                                 %s::timestamptz[], %s::boolean[], %s::jsonb[])
            with ordinality as new (object_id, etag, version_id, size, modified_at, marked_at, awaits_marker, parts,
                                    position)
        ), accounted as (
            update bucketload.objects object set etag = latest.etag, is_moved = false
            from (select distinct on (object_id) * from new order by object_id, position desc) latest
            where object.id = latest.object_id
        )
        insert into bucketload.entries (object_id, etag, version_id, size, modified_at, marked_at, awaits_marker,
                                        parts, target_id, source, config_digest, state, is_open, forced)
        select object_id, etag, version_id, size, modified_at, marked_at, awaits_marker, parts, %s, %s, %s,
               'pending', true,
               -- If a reload of the object never got to read it, this version is reloaded in its place.
               coalesce((select %s and forced and (state = 'missing' or awaits_marker) from bucketload.entries
                         where object_id = new.object_id order by coalesce(reload_of, id) desc, id desc limit 1), false)
        from new order by position
    """
    fields = ("etag", "version_id", "size", "modified", "marked", "awaits_marker")
    columns = [
        [object_id for object_id, _ in listed],
        *([getattr(it, field) for _, it in listed] for field in fields),
        [None if it.parts is None else json.dumps(it.parts) for _, it in listed],
    ]
    transaction.execute(
        statement, [*columns, target.id, source.name, source.digest, not source.keeps_versions]
    )


def add_reloads(transaction: Transaction, source: Source | None, entry_ids: Collection[int]) -> list[int]:
    """New → pending: a second entry for each of these versions, whose objects the caller has locked."""
    statement = """
        insert into bucketload.entries (object_id, target_id, etag, version_id, found_version_id, size, parts,
            marked_at, awaits_marker, accepted_doubts, modified_at, forced, source, config_digest, state, is_open,
            reload_of, cleared_at, own_settings)
        select object_id, target_id, etag, version_id, found_version_id, size, parts, marked_at, awaits_marker,
               accepted_doubts,
               -- A resend keeps the loaded version's time, so that it does not outrank newer files in a merge.
               coalesce((select max(modified_at) from bucketload.entries
                         where object_id = entry.object_id and entry.is_resend and coalesce(reload_of, id) < entry.id
                           and (state = 'loaded' or state = 'replaced' and rows > 0)), modified_at),
               -- A file that has never loaded is not forced, so the doubts about a new file apply to it.
               exists (select from bucketload.entries where object_id = entry.object_id and state = 'loaded'),
               -- A file of another source that shares the table stays that source's.
               case when starts_with((select uri from bucketload.objects where id = object_id), %s) then %s
                    else source end,
               coalesce(%s, config_digest, ''), 'pending', true, coalesce(reload_of, id), cleared_at,
               case when is_resend then (
                   select own_settings from bucketload.entries
                   where object_id = entry.object_id and not is_resend and coalesce(reload_of, id) < entry.id
                   order by state = 'loaded' desc, coalesce(reload_of, id) desc, id desc limit 1
               ) else own_settings end
        from bucketload.entries entry where id = any(%s) order by coalesce(reload_of, id) returning id
    """
    own = [source.path, source.name, source.digest] if source else [None] * 3
    return [row.id for row in transaction.execute(statement, [*own, list(entry_ids)])]


def assign(
    transaction: Transaction, entry_ids: Collection[int], source: Source, run_id: int, batch_id: int | None
) -> set[int]:
    """Open → pending, in a run. Gives those that were still due for planning. The caller has locked them."""
    statement = """
        update bucketload.entries
        set state = 'pending', message = null, causes = null, settled_at = null, source = %(source)s,
            config_digest = %(digest)s, run_id = %(run)s, batch_id = %(batch)s
        where id = any(%(ids)s) and is_open
          and (state = 'pending' or config_digest <> %(digest)s or source <> %(source)s)
        returning id
    """
    values = {"source": source.name, "digest": source.digest, "run": run_id, "batch": batch_id}
    return {row.id for row in transaction.execute(statement, values | {"ids": list(entry_ids)})}


def settle(
    transaction: Transaction, verdicts: Sequence[Verdict], run_id: int | None, batch_id: int | None
) -> None:
    """Pending → the state in each verdict. The caller has claimed or assigned these entries."""
    if not verdicts:
        return
    statement = """
        with settled as (
            update bucketload.entries entry
            set state = new.state::bucketload.state, is_open = new.is_open, is_resend = new.is_resend,
                sha256 = new.sha256, rows = new.rows, rejected_rows = new.rejected_rows,
                removed_rows = new.removed_rows, has_overruled = new.has_overruled, message = new.message,
                causes = new.causes, settled_at = now(), starts = 0, run_id = %s, batch_id = %s
            from unnest(%s::bigint[], %s::text[], %s::boolean[], %s::boolean[], %s::bytea[], %s::bigint[],
                        %s::bigint[], %s::bigint[], %s::boolean[], %s::text[], %s::jsonb[])
                 as new (id, state, is_open, is_resend, sha256, rows, rejected_rows, removed_rows, has_overruled,
                         message, causes)
            where entry.id = new.id
            returning entry.object_id, entry.etag, entry.state
        )
        -- Should a missing version ever be listed again, it is new.
        update bucketload.objects object set etag = null
        from settled where settled.state = 'missing' and object.id = settled.object_id and object.etag = settled.etag
    """
    fields = ("entry_id", "state", "is_open", "is_resend", "sha256", "rows", "rejected_rows", "removed_rows")
    columns = [
        *([getattr(verdict, field) for verdict in verdicts] for field in fields),
        [verdict.has_overruled for verdict in verdicts],
        [verdict.message and printable(verdict.message) for verdict in verdicts],
        [causes_as_json(verdict.causes) for verdict in verdicts],
    ]
    transaction.execute(statement, [run_id, batch_id, *columns])


def reopen(transaction: Transaction, entry_ids: Collection[int]) -> None:
    """Held, or ignored and open → pending, for the next run. It keeps its causes until it is planned."""
    lock_objects_of(transaction, entry_ids)
    statement = """
        update bucketload.entries
        set state = 'pending', message = null, sha256 = null, settled_at = null, run_id = null, batch_id = null
        where id = any(%s) and is_open and state <> 'pending'
    """
    transaction.execute(statement, [list(entry_ids)])


def accept(transaction: Transaction, entry_ids: Collection[int]) -> None:
    """Held → pending, with the doubt that held each overruled. The caller has locked them."""
    statement = """
        update bucketload.entries set accepted_doubts = accepted_doubts || (causes -> 0 ->> 'kind')
        where id = any(%s) and state = 'held'
    """
    transaction.execute(statement, [list(entry_ids)])
    reopen(transaction, entry_ids)


def give_settings(transaction: Transaction, entry_ids: Collection[int], settings: SourceKeys | None) -> None:
    """For entries that no loader has yet. The caller has locked them."""
    statement = "update bucketload.entries set own_settings = %s where id = any(%s)"
    transaction.execute(statement, [settings and json.dumps(settings), list(entry_ids)])


def overrule(transaction: Transaction, entry_ids: Collection[int], doubt: Kind) -> None:
    """Accept a doubt about pending entries before it can hold them. The caller has locked them."""
    statement = (
        "update bucketload.entries set accepted_doubts = accepted_doubts || %s::text where id = any(%s)"
    )
    transaction.execute(statement, [doubt.key, list(entry_ids)])


def reopen_in_batch(transaction: Transaction, run_id: int, batch_id: int, digest: str) -> None:
    """Held → pending, for another try of the same batch. A file that has killed a loader stays held."""
    held = "select id from bucketload.entries where run_id = %s and batch_id = %s and state = 'held'"
    if not (entry_ids := [row.id for row in transaction.execute(held, [run_id, batch_id])]):
        return
    lock_objects_of(transaction, entry_ids)
    statement = """
        update bucketload.entries
        set state = 'pending', message = null, causes = null, sha256 = null, settled_at = null
        where id = any(%s) and run_id = %s and batch_id = %s and state = 'held' and config_digest = %s
          and causes -> 0 ->> 'kind' is distinct from %s
    """
    transaction.execute(statement, [entry_ids, run_id, batch_id, digest, Kind.CRASH.key])


def skip(transaction: Transaction, entry_ids: Collection[int], who: str) -> None:
    """Pending or held → ignored for good. The caller has locked them."""
    statement = f"""
        update bucketload.entries
        set state = 'ignored', is_open = false, settled_at = now(),
            message = concat('skipped by ' || %s, {_WAS_HELD})
        where id = any(%s) and state in ('pending', 'held')
    """
    transaction.execute(statement, [who, list(entry_ids)])


def adopt(transaction: Transaction, entry_ids: Collection[int], who: str) -> list[int]:
    """Open or missing → adopted. Gives those that still were."""
    lock_objects_of(transaction, entry_ids)
    statement = """
        update bucketload.entries
        set state = 'adopted', is_open = false, settled_at = now(), message = %s, causes = null, sha256 = null,
            run_id = null, batch_id = null
        where id = any(%s) and (is_open or state = 'missing') returning id
    """
    return [row.id for row in transaction.execute(statement, [f"adopted by {who}", list(entry_ids)])]


def unload(transaction: Transaction, entry_ids: Collection[int], who: str) -> None:
    """Loaded or replaced → unloaded. Any reload of them that has not happened yet is skipped. They are locked.

    In a merge, the version before goes from replaced → loaded, since the table still has rows of it.
    """
    statement = """
        update bucketload.entries
        set state = 'unloaded', replaced_at = now(), message = %s, is_pruned = false, dropped_digest = null
        where id = any(%s)
    """
    version_before = """
        update bucketload.entries set state = 'loaded', replaced_at = null, message = null where id in (
            select distinct on (object_id) entry.id
            from bucketload.entries entry join bucketload.targets target on target.id = target_id
            where object_id in (select object_id from bucketload.entries where id = any(%s))
              and state = 'replaced' and rows > 0 and shape ->> 'mode' = 'merge'
              and not exists (select from bucketload.entries where object_id = entry.object_id and state = 'loaded')
            order by object_id, coalesce(reload_of, entry.id) desc, entry.id desc
        )
    """
    transaction.execute(statement, [f"unloaded by {who}", list(entry_ids)])
    transaction.execute(version_before, [list(entry_ids)])
    skip_reloads_of(transaction, entry_ids, who)


def skip_reloads_of(transaction: Transaction, entry_ids: Collection[int], who: str) -> None:
    """They would bring back the rows that a person has just taken out. The caller has locked the entries."""
    query = """
        select again.id from bucketload.entries entry join bucketload.entries again using (object_id, etag)
        where entry.id = any(%s::bigint[]) and again.is_open and again.reload_of is not null
          and again.version_id is not distinct from entry.version_id
    """
    skip(transaction, [row.id for row in transaction.execute(query, [list(entry_ids)])], who)


def ignore_for_good(transaction: Transaction, entry_id: int, why: str) -> None:
    """Held, or ignored and open → ignored for good."""
    lock_objects_of(transaction, [entry_id])
    statement = """
        update bucketload.entries set state = 'ignored', is_open = false, settled_at = now(), message = %s
        where id = %s and is_open and state <> 'pending'
    """
    transaction.execute(statement, [why, entry_id])


def supersede(
    transaction: Transaction, object_ids: Sequence[int], why: str, spared_ids: Collection[int] = ()
) -> None:
    """Close the open entries of these locked objects, which get newer ones.

    Held, or about to be retried → replaced. Otherwise pending → missing, and ignored for now → ignored for good.
    """
    was_held = "(state = 'held' or state = 'pending' and causes is not null)"
    statement = f"""
        update bucketload.entries
        set state = case when {was_held} then 'replaced' when state = 'pending' then 'missing' else state end,
            message = case when {was_held} then 'a newer entry took its place' || {_WAS_HELD}
                           when state = 'pending' then %s else message end,
            is_open = false, settled_at = now()
        where object_id = any(%s) and is_open and id <> all(%s::bigint[])
    """
    transaction.execute(statement, [why, object_ids, list(spared_ids)])


def forget_incomplete(transaction: Transaction, object_ids: Sequence[int]) -> None:
    """Delete the entries that only said that these locked folders or manifests were not complete yet."""
    statement = "delete from bucketload.entries where object_id = any(%s) and awaits_marker and not forced"
    transaction.execute(statement, [object_ids])


def forget_unless_loaded(transaction: Transaction, object_ids: Sequence[int]) -> None:
    """Delete the entries of those locked objects that have left nothing in the table, and are only copies."""
    statement = """
        delete from bucketload.entries entry where object_id = any(%s::bigint[]) and not exists (
            select from bucketload.entries other where object_id = entry.object_id and (
                rows > 0 or rejected_rows > 0 or exists (select from bucketload.schema_changes where file_id = other.id)
            )
        )
    """
    transaction.execute(statement, [object_ids])


def forget_proven_copies(transaction: Transaction, entry_ids: Collection[int]) -> None:
    """Of these entries, each that has the bytes from before its move gives its ETag to that version, and goes."""
    statement = """
        with copy as (
            delete from bucketload.entries where id = any(%s::bigint[]) and is_resend and sha256 = hash_before_move
            returning *
        )
        update bucketload.entries entry
        set etag = copy.etag, version_id = copy.version_id, parts = copy.parts, marked_at = copy.marked_at
        from copy where entry.object_id = copy.object_id and entry.id < copy.id and entry.etag = (
            select etag from bucketload.entries
            where object_id = copy.object_id and id < copy.id and state <> 'missing' order by id desc limit 1
        )
    """
    if entry_ids:
        transaction.execute(statement, [list(entry_ids)])


def replace_with(transaction: Transaction, successors: Mapping[int, int]) -> None:
    """Loaded or held → replaced. The caller has locked them, and gives each one's successor by its id."""
    statement = f"""
        update bucketload.entries
        set state = 'replaced', is_open = false, replaced_at = now(), is_pruned = false, dropped_digest = null,
            message = 'replaced by file ' || new_id || case state when 'held' then {_WAS_HELD} else '' end
        from unnest(%s::bigint[], %s::bigint[]) as pairs (old_id, new_id) where id = old_id
    """
    if successors:
        transaction.execute(statement, [list(successors), list(successors.values())])


def restore(transaction: Transaction, entry_ids: Collection[int], who: str) -> None:
    """Replaced or unloaded → loaded. The caller has locked them."""
    statement = (
        "update bucketload.entries set state = 'loaded', replaced_at = null, message = %s where id = any(%s)"
    )
    transaction.execute(statement, [f"restored by {who}", list(entry_ids)])


def mark_rows_lost(transaction: Transaction, entry_ids: Collection[int], why: str) -> None:
    """They stay loaded, with no rows. Without a hash, the same bytes can load again. The caller has locked them."""
    statement = """
        update bucketload.entries set rows_lost = true, rows = 0, sha256 = null, message = %s where id = any(%s)
    """
    transaction.execute(statement, [why, list(entry_ids)])


def subtract_rows(transaction: Transaction, counts: Mapping[int, int]) -> None:
    """These entries, which the caller has locked, have had so many of their rows erased."""
    statement = """
        update bucketload.entries set rows = greatest(rows - erased, 0), erased_rows = erased_rows + least(rows, erased)
        from unnest(%s::bigint[], %s::bigint[]) as counts (entry_id, erased) where id = entry_id
    """
    transaction.execute(statement, [list(counts), list(counts.values())])


def count_restated(transaction: Transaction, counts: Mapping[int, int]) -> None:
    """Newer deliveries have replaced so many more rows of these entries, which the caller has locked."""
    statement = """
        update bucketload.entries set restated_rows = restated_rows + lost,
            restated_that_day = restated_that_day + case when settled_at::date = now()::date then lost else 0 end
        from unnest(%s::bigint[], %s::bigint[]) as counts (entry_id, lost) where id = entry_id
    """
    transaction.execute(statement, [list(counts), list(counts.values())])


def causes_as_json(causes: Sequence[Cause]) -> str | None:
    """PostgreSQL can store neither NUL nor half a surrogate pair, so advice that quotes one is left out."""

    def storable(cause: Cause) -> Cause:
        advice = (
            it
            for it in cause.suggestions
            if not _UNSTORABLE.search(json.dumps(it.settings, ensure_ascii=False))
        )
        return replace(cause, problem=printable(cause.problem), suggestions=tuple(advice))

    return json.dumps([storable(cause).as_data() for cause in causes]) if causes else None
