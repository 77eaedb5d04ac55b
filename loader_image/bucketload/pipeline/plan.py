"""Finding the files that the ledger does not account for, and dividing them into batches."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.errors import ConfigError
from bucketload.errors.wording import plural, printable
from bucketload.formats import unsupported
from bucketload.formats.registry import is_readable
from bucketload.ledger import (
    archives,
    duplicates,
    entries,
    listings,
    manifests,
    moves,
    runs,
    shared_rows,
    sources,
    targets,
    transitions,
)
from bucketload.ledger.connection import Ledger, Transaction, check_stores_any_text
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Batch
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline import batching, contract, maintenance, moving, schema_changes, tables, taking_over
from bucketload.pipeline.changing import lock_if_remote, when_settled
from bucketload.pipeline.discovery import discover, listing
from bucketload.pipeline.screening import own_among, split_loadable, to_load
from bucketload.storage.s3 import S3

log = logging.getLogger(__name__)


def plan_run(
    source: Source, ledger: Ledger, s3: S3, run_key: str, slots: int = 1, max_batches: int = 1024
) -> list[Batch]:
    """The run's batches. Asked again for the same `run_key`, it gives the same ones in the same order."""
    if (planned := ledger.run(runs.planned_batches, source, run_key)) is not None:
        return planned
    ledger.run(check_stores_any_text)
    target = ledger.run(targets.find_or_add, source)
    ledger.run(sources.record, target, source)
    if not target.destination:
        ledger.run(tables.check_before_loading, target, source)
    removed_rows = ledger.run(contract.establish, target, source)
    s3 = s3.for_source(source)
    unreadable = discover(source, target, ledger, s3)

    ledger.run(_reconsider_duplicates, target)
    if source.by_manifest and (released := ledger.run(manifests.no_longer_listed_twice, target)):
        ledger.run(when_settled(target, transitions.reopen), released)
    due = taking_over.without_older(
        ledger.run(entries.due_for_planning, target, source), source, target, ledger
    )
    waiting, verdicts = to_load(due, source, target, ledger, s3)

    if target.destination and waiting:  # A run that finds nothing new leaves a remote table alone.
        ledger.run(tables.check_before_loading, target, source)
    if waiting:
        ledger.run(taking_over.check_first_load, target, source)

    slots = min(slots, source.max_active_batches or slots)
    # A column whose stored values do not convert can change only in one commit of all the reloaded files.
    in_one = any(entry.forced for entry in waiting) and ledger.run(
        schema_changes.asks_for_risky_retype, target, source
    )
    batches = _divide(waiting, source, slots, 1 if in_one else max_batches)
    labelled = {_label(number, len(batches), batch): batch for number, batch in enumerate(batches, start=1)}
    if len(batches) < max_batches and maintenance.is_due(source, target, ledger, is_idle=not waiting):
        labelled["maintenance"] = []
    planned = (
        ledger.run(
            when_settled(target, runs.add_run), target, source, run_key, labelled, verdicts, removed_rows
        )
        if labelled or verdicts or removed_rows
        else []
    )
    if unreadable and not ledger.run(archives.has_cleared_any, target, source):
        what = unsupported.by_name(unreadable, source)
        raise ConfigError(
            f"no file in {source.path} can be read: {printable(unreadable)}, for one, is {what}"
        )
    log.info(
        "%s: %s to load, in %s", source.name, plural(len(waiting), "file"), plural(len(planned), "batch")
    )
    return planned


def plan_only(due: Sequence[Entry], source: Source, ledger: Ledger, s3: S3, run_key: str) -> list[Batch]:
    """As `plan_run`, but for just these entries, in one batch. It lists nothing."""
    if (planned := ledger.run(runs.planned_batches, source, run_key)) is not None or not due:
        return planned or []
    target = ledger.run(targets.find_or_add, source)
    waiting, verdicts = to_load(own_among(due, source), source, target, ledger, s3.for_source(source))
    batches = {_label(1, 1, waiting): waiting} if waiting else {}
    return ledger.run(when_settled(target, runs.add_run), target, source, run_key, batches, verdicts, 0)


def update_batch(batch_id: int, source: Source, ledger: Ledger, s3: S3) -> None:
    """Before a batch's task is tried again: give it the source as it is now, in case a person has fixed it."""
    if due := ledger.run(entries.planned_under_other_settings, batch_id, source):
        target = ledger.run(targets.find_or_add, source)
        ledger.run(tables.check_before_loading, target, source)
        ledger.run(contract.establish, target, source)
        due = taking_over.without_older(due, source, target, ledger)
        _, verdicts = to_load(due, source, target, ledger, s3.for_source(source))
        ledger.run(
            when_settled(target, runs.change_settings),
            batch_id,
            source,
            {entry.id for entry in due},
            verdicts,
        )


def would_load(source: Source, ledger: Ledger, s3: S3) -> set[str]:
    """The URIs that a run would now try to load. It writes nothing."""
    target = ledger.run(targets.find, source)
    waiting = (
        split_loadable(ledger.run(entries.due_for_planning, target, source), source)[0] if target else []
    )
    uris, resend_is_new = {entry.uri for entry in waiting}, mode_of(source).resend_is_new
    for page in listing(source, s3.for_source(source), [source.path], target, ledger):
        new = ledger.run(listings.new_versions, target, source, page, resend_is_new) if target else page
        new = [it for it in new if not (source.modified_after and it.modified < source.modified_after)]
        uris |= {it.uri for it in new if is_readable(it.uri, source) and not it.awaits_marker}
    if target and source.moved_from and not ledger.run(moving.is_done, target, source):
        known = ledger.run(moves.objects_below, target, source.moved_from)
        uris -= {source.path + it.uri.removeprefix(source.moved_from) for it in known}
    return uris


def _reconsider_duplicates(transaction: Transaction, target: Target) -> None:
    """Once other data has taken its original's name, a copy is the only file with those rows, and may load.

    The same goes if the table and S3 have both lost the original. But if the original was only corrected, the copy
    would bring the mistake back.
    """
    finders = (duplicates.copies_of_replaced_files, duplicates.copies_of_vanished_files)
    if not any(find(transaction, target) for find in finders):
        return
    lock_if_remote(transaction, target)
    for copy in duplicates.copies_of_replaced_files(transaction, target):
        replaced_rows = destination_of(target, transaction).replaced_rows
        table = tables.current(transaction, target).columns
        compared = [name for name, it in table.items() if it.from_files and it.type]
        shares_rows = shared_rows.files_among(transaction, [copy.original_id])
        if shares_rows or replaced_rows.overlap(copy.original_id, copy.successor_id, compared):
            why = f"it is a copy of file {copy.original_id}, which has since been corrected"
            transitions.ignore_for_good(transaction, copy.id, f"{why}. To load it anyway, reload it")
        else:
            transitions.reopen(transaction, [copy.id])
    transitions.reopen(transaction, duplicates.copies_of_vanished_files(transaction, target))


def _divide(waiting: Sequence[Entry], source: Source, slots: int, max_batches: int) -> list[list[Entry]]:
    """One file's versions stay together, as they load in order. So do all files that are judged one against another."""
    by_uri = defaultdict(list)
    for entry in waiting:
        by_uri[source.path if mode_of(source).one_file_per_commit else entry.uri].append(entry)
    files = list(by_uri.values())
    costs = [sum(map(batching.entry_cost, file)) for file in files]
    shares = batching.divide(costs, source.batch, slots, max_batches)
    return [[entry for position in share for entry in files[position]] for share in shares]


def _label(number: int, count: int, batch: Sequence[Entry]) -> str:
    size = sum(entry.size for entry in batch)
    shown = f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size / 1e3:,.1f} kB"
    return f"batch {number} of {count}: {plural(len(batch), 'file')}, {shown}"
