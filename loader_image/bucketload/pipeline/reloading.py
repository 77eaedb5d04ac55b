"""Loading files again. Their rows stay until the commit that brings the new ones."""

from collections.abc import Sequence
from dataclasses import replace

from bucketload.config import Source
from bucketload.errors import ConfigError, Refused
from bucketload.errors.causes import Kind
from bucketload.errors.wording import listed, plural, printable, quote
from bucketload.ledger import (
    archives,
    earlier_versions,
    entries,
    locks,
    picks,
    runs,
    targets,
    transitions,
    versions,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.picks import Pick
from bucketload.ledger.states import State
from bucketload.modes.snapshot import newness
from bucketload.pipeline import changing, lost_tables, tables


def reload(
    transaction: Transaction, source: Source, pick: Pick, who: str, keeps_own_settings: bool = True
) -> list[Entry]:
    """Leave the picked files for the next run to load, in place of their present rows."""
    target = targets.find_or_add(transaction, source)
    if pick == Pick() and not tables.is_intact(transaction, target):
        lost_tables.start_over(transaction, target, source)
    locks.lock_objects_of(transaction, picks.find_ids(transaction, source, pick))
    picked = reloadable(transaction, source, pick)
    entry_ids = [entry.id for entry in picked]
    if not source.keeps_versions:
        object_ids = locks.lock_objects_of(transaction, entry_ids)
        spared_ids = earlier_versions.awaited(transaction, source, object_ids, entry_ids)
        transitions.supersede(transaction, object_ids, "a reload took its place", spared_ids)
    new_ids = transitions.add_reloads(transaction, source, entry_ids)
    if not keeps_own_settings:
        transitions.give_settings(transaction, new_ids, None)
    picks.record_action(transaction, [entry.id for entry in picked], "reload", who)
    return picked


def adopted(transaction: Transaction, source: Source, pick: Pick) -> list[Entry]:
    """The picked files that are still as they were adopted."""
    found = picks.find_ids(transaction, source, pick, State.ADOPTED)
    if source.keeps_versions:
        return entries.with_ids(transaction, found - versions.ever_reloaded(transaction, found))
    return entries.with_ids(transaction, found & {it.id for it in versions.newest(transaction, found)})


def load_adopted(transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
    """Leave adopted files for the next run to load, as a person knows that the table lacks their rows."""
    locks.lock_objects_of(transaction, picks.find_ids(transaction, source, pick, State.ADOPTED))
    picked = adopted(transaction, source, pick)
    entry_ids = [entry.id for entry in picked]
    if picked and source.mode != "append" and not source.order_by:
        oldest = min(newness(it, source) for it in picked)
        if newer := [
            it
            for it in adopted(transaction, source, Pick())
            if it not in picked and newness(it, source) > oldest
        ]:
            raise Refused(
                f"nothing was reloaded: their rows could replace those of the newer {printable(newer[0].uri)}. "
                "Load the later adopted files with them, as `--since` does"
            )
    transitions.overrule(transaction, transitions.add_reloads(transaction, source, entry_ids), Kind.ADOPTED)
    picks.record_action(transaction, entry_ids, "reload", who)
    return picked


def reload_for_run(
    transaction: Transaction, source: Source, pick: Pick, who: str, run_key: str
) -> list[Entry] | None:
    """Reload, unless an earlier try of the run has: then None."""
    changing.lock_if_remote(transaction, targets.find_or_add(transaction, source))
    if not runs.claim_reload(transaction, source, run_key):
        return None
    if picked := reload(transaction, source, as_meant(transaction, source, pick), who):
        return picked
    raise ConfigError(f"no loaded file of {source.name} matches, so there is nothing to reload")


def as_meant(transaction: Transaction, source: Source, typed: Pick) -> Pick:
    """For names that a person has copied from a page. Raises ConfigError for one that would reload nothing."""

    def meant(line: str) -> list[str]:
        for patterns in picks.ways_to_read(transaction, source, line):
            if patterns and reloadable(transaction, source, replace(typed, patterns=patterns)):
                return patterns
        in_span = " in that span of time" if typed.since or typed.before else ""
        raise ConfigError(
            f"no loaded file of {source.name}{in_span} matches {quote(line, 200)}, so there is nothing to reload"
        )

    return replace(typed, patterns=tuple(it for line in typed.patterns for it in meant(line)))


def reloadable(transaction: Transaction, source: Source, pick: Pick) -> list[Entry]:
    """The versions that a reload would read. One that was skipped or never loaded must be named exactly."""
    exact = replace(pick, patterns=[pattern for pattern in pick.patterns if "*" not in pattern])
    named_ids = picks.find_ids(transaction, source, exact) if exact.ids or exact.patterns else set()
    named = entries.with_ids(transaction, named_ids)
    if source.keeps_versions:
        loaded = entries.with_ids(transaction, picks.find_ids(transaction, source, pick, State.LOADED))
        return (
            [entry for entry in named if entry.state == State.HELD]
            + _still_unloaded(transaction, named)
            + loaded
        )
    by_id = [it.id for it in named if it.id in pick.ids]
    earlier = earlier_versions.that_had_rows(transaction, source, by_id)
    earlier = earlier_versions.in_archive(transaction, earlier)
    entry_ids = {_newest_if_meant(transaction, entry, pick) for entry in named if entry not in earlier}
    for it in _picked_newest(transaction, source, pick):
        if not it.has_loaded or it.id in by_id:
            continue
        if not (it.was_skipped or it.is_passed_over):
            entry_ids.add(it.id)
        elif it.id not in entry_ids and (archived := archives.loaded_version_in_archive(transaction, it.id)):
            entry_ids.add(archived)
    if source.key_columns:
        others = [
            *earlier_versions.standing(transaction, source, picks.find_ids(transaction, source, pick)),
            *earlier_versions.unloaded_as_one(transaction, source, named_ids.difference(by_id)),
        ]
        earlier += earlier_versions.in_archive(transaction, others)
    once = {(it.uri, it.etag): it.id for it in (*earlier, *entries.with_ids(transaction, entry_ids))}
    return entries.with_ids(transaction, once.values())


def left_out(transaction: Transaction, source: Source, pick: Pick) -> list[Entry]:
    """The versions in S3 that a reload leaves out, because they were undone by `restore` or were empty."""
    newest = [] if source.keeps_versions else _picked_newest(transaction, source, pick)
    return entries.with_ids(
        transaction,
        [
            it.id
            for it in newest
            if it.is_passed_over and not archives.loaded_version_in_archive(transaction, it.id)
        ],
    )


def _still_unloaded(transaction: Transaction, named: list[Entry]) -> list[Entry]:
    unloaded = [it for it in named if it.state == State.UNLOADED]
    reloaded = versions.ever_reloaded(transaction, [it.id for it in unloaded])
    return [it for it in unloaded if it.id not in reloaded]


def _picked_newest(transaction: Transaction, source: Source, pick: Pick) -> list[versions.Newest]:
    picked = picks.find_ids(transaction, source, pick)
    return [newest for newest in versions.newest(transaction, picked) if newest.id in picked]


def _newest_if_meant(transaction: Transaction, named: Entry, pick: Pick) -> int:
    """A reload reads the object's newest version. Refuse if that is not the one that the person has named."""
    (newest,) = versions.newest(transaction, [named.id])
    archived = archives.loaded_version_in_archive(transaction, named.id)
    if (
        archived
        and (newest.was_skipped or newest.is_passed_over)
        and (named.id == archived or named.id not in pick.ids)
    ):
        return archived
    if named.id in pick.ids:
        is_another = newest.etag != named.etag and not newest.is_resend
    else:
        is_another = named.state == State.LOADED and newest.is_passed_over
    if is_another:
        raise Refused(
            f"nothing was reloaded: S3 has another version of {printable(named.uri)}, file {newest.id} of "
            f"{newest.modified_at:%Y-%m-%d %H:%M} UTC, which is {newest.state}. Send the right version again, or "
            f"to load that other one, reload file {newest.id}"
        )
    return newest.id


def overwritten_and_lost(transaction: Transaction, source: Source) -> list[Entry]:
    """If the table was lost, the versions that may have had rows in it, and that S3 is known to have no more."""
    if not source.key_columns or tables.is_intact(transaction, targets.find_or_add(transaction, source)):
        return []
    reloads = reloadable(transaction, source, Pick())
    resent_ids = {it.id for it in versions.newest(transaction, [it.id for it in reloads]) if it.is_resend}
    read, resent = {(it.uri, it.etag) for it in reloads}, {it.uri for it in reloads if it.id in resent_ids}
    return [
        it
        for it in earlier_versions.standing(transaction, source, picks.find_ids(transaction, source, Pick()))
        if (it.uri, it.etag) not in read and not (it.state == State.LOADED and it.uri in resent)
    ]


def warning_about(overwritten: Sequence[Entry]) -> str:
    names = listed((f"{printable(it.uri)} of {it.modified_at:%Y-%m-%d %H:%M} UTC" for it in overwritten), 3)
    return (
        f"left out {plural(len(overwritten), 'overwritten version')}: {names}. So rows may be missing or out of date, "
        "and deleted ones may be back. To mend that, send each again, and then every later one, under new names"
    )
