"""Letting old replaced rows, rejects and runs go: as a source's `retain` says, or as a person does with `prune`."""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta

from bucketload.config import Source, duration
from bucketload.destinations import destination_of
from bucketload.errors.wording import plural
from bucketload.ledger import audit, locks, retention, sources, targets
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline import changing
from bucketload.pipeline.screening import own_among

log = logging.getLogger(__name__)

Choose = Callable[[Sequence[Entry]], Sequence[Entry]]


def prune(transaction: Transaction, table: str | None, age: timedelta, who: str) -> tuple[int, int]:
    """Delete one table's old replaced rows and rejects, or every table's, and give their counts. Entries stay."""
    rows = bad_rows = 0
    for target in (it for it in targets.every(transaction) if table in (None, it.name)):
        if target.destination and not transaction.find_destination(target.destination):
            log.warning("%s keeps its replaced rows, as its destination has no settings here", target.name)
        else:
            rows += _prune_replaced_rows(transaction, target, age, list)
        old = retention.with_rejects_before(transaction, target, age)
        bad_rows += retention.delete_rejects(transaction, [it.id for it in old])
        audit.record(transaction, target, "prune", who, f"older than {plural(age.days, 'day')}")
        transaction.commit_and_begin()
    return rows, bad_rows


def is_due(transaction: Transaction, target: Target, source: Source) -> bool:
    """Something is past its age, and a day has gone by, or the shortest of the ages."""
    rows, rejects, runs = _ages(source)
    if not (ages := [it for it in (rows, rejects, runs) if it is not None]):
        return False
    if sources.was_pruned_within(transaction, target, source, min(timedelta(days=1), *ages)):
        return False
    return bool(
        (rows is not None and _with_kept_rows(retention.replaced_before(transaction, target, rows), source))
        or (
            rejects is not None
            and own_among(retention.with_rejects_before(transaction, target, rejects), source)
        )
        or (runs is not None and retention.has_old_runs(transaction, target, source, runs))
    )


def apply_retention(transaction: Transaction, target: Target, source: Source, who: str) -> list[str]:
    """Gives what was done, in words."""
    rows, rejects, runs = _ages(source)
    counts = {}
    if rows is not None:
        counts["replaced row"] = _prune_replaced_rows(
            transaction, target, rows, lambda old: _with_kept_rows(old, source)
        )
    if rejects is not None:
        old = own_among(retention.with_rejects_before(transaction, target, rejects), source)
        counts["reject"] = retention.delete_rejects(transaction, [it.id for it in old])
    if runs is not None:
        counts["run"] = retention.delete_old_runs(transaction, target, source, runs)
    if counts:
        sources.record_pruning(transaction, target, source)
    if not (deleted := ", ".join(plural(count, noun) for noun, count in counts.items() if count)):
        return []
    audit.record(transaction, target, "prune", who, deleted)
    return [f"pruned {deleted}"]


def _ages(source: Source) -> list[timedelta | None]:
    retain = source.retain
    return [duration(it) if it else None for it in (retain.replaced_rows, retain.rejects, retain.runs)]


def _with_kept_rows(files: Sequence[Entry], source: Source) -> list[Entry]:
    keeps_them = mode_of(source).keeps_replaced_rows
    return own_among([it for it in files if keeps_them or it.state == State.UNLOADED], source)


def _prune_replaced_rows(transaction: Transaction, target: Target, age: timedelta, choose: Choose) -> int:
    """A version is replaced before any whose rows it shares, so it goes first or with them."""
    if not choose(retention.replaced_before(transaction, target, age)):
        return 0
    # A restore that has found its rows must still have them when it comes to put them back.
    changing.lock_table(transaction, target)
    old = [it.id for it in choose(retention.replaced_before(transaction, target, age))]
    locks.lock_objects_of(transaction, old)
    retention.record_pruned(transaction, old)
    return destination_of(target, transaction).replaced_rows.delete(old)
