"""A table that another tool has filled: stopping before its files load again, and adopting them instead."""

from collections.abc import Sequence
from datetime import datetime

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.errors import ConfigError
from bucketload.errors.wording import plural
from bucketload.ledger import audit, entries, picks, precedents, sources, targets, transitions
from bucketload.ledger.connection import Ledger, Transaction, check_stores_any_text
from bucketload.ledger.entries import Entry
from bucketload.ledger.picks import Pick
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.pipeline import changing
from bucketload.pipeline.discovery import discover
from bucketload.pipeline.screening import own_among
from bucketload.storage.s3 import S3


def check_first_load(transaction: Transaction, target: Target, source: Source) -> None:
    """Raise ConfigError if the table has rows from elsewhere, and nobody has said which files those came from."""
    if source.modified_after or precedents.has_begun(transaction, target, source):
        return
    if rows := destination_of(target, transaction).rows_by_file().get(None):
        raise ConfigError(
            f"{target.name} has {plural(rows, 'row')} that bucketload did not load, so it may have these files "
            "already. Say up to when they were loaded: run `bucketload adopt SOURCE.yaml --before DATE`, or set "
            "`modified_after: DATE`. If none was, give a date before the first, such as 2000-01-01. Otherwise empty "
            "the table, or give the source another `table`"
        )


def adopt(source: Source, ledger: Ledger, s3: S3, before: datetime, who: str) -> tuple[int, int]:
    """Gives how many of the source's files are adopted by now, and how many are left to load."""
    ledger.run(check_stores_any_text)
    target = ledger.run(targets.find_or_add, source)
    ledger.run(sources.record, target, source)
    discover(source.model_copy(update={"recent": None}), target, ledger, s3.for_source(source), who)

    def record(transaction: Transaction) -> tuple[int, int]:
        changing.lock_if_remote(transaction, target)
        open_ids = picks.find_ids(transaction, source, Pick(), State.PENDING, State.HELD, State.IGNORED)
        _adopt(transaction, target, own_among(entries.with_ids(transaction, open_ids), source), before, who)
        sources.record_adoption(transaction, target, source, before)
        audit.record(transaction, target, "adopt", who, f"before {before:%Y-%m-%d %H:%M:%S} UTC")
        adopted, left = (
            picks.find_ids(transaction, source, Pick(), it) for it in (State.ADOPTED, State.PENDING)
        )
        return len(adopted), len(left)

    return ledger.run(record)


def without_older(due: Sequence[Entry], source: Source, target: Target, ledger: Ledger) -> list[Entry]:
    """Adopt those from before the source's `modified_after`, and give the others."""
    if not (source.modified_after and due):
        return list(due)
    who = f"`modified_after` in {source.name}"
    ledger.run(
        changing.when_settled(target, _adopt), target, own_among(due, source), source.modified_after, who
    )
    return [it for it in ledger.run(entries.with_ids, [it.id for it in due]) if it.state != State.ADOPTED]


def _adopt(
    transaction: Transaction, target: Target, files: Sequence[Entry], before: datetime, who: str
) -> None:
    """A new version of a file that we have loaded is a correction, whatever its date."""
    older = [it.id for it in files if it.modified_at < before and not it.awaits_marker]
    older += precedents.overwritten_unread(
        transaction, [it.id for it in files if it.modified_at >= before], before
    )
    if not (
        older
        and (adopted := transitions.adopt(transaction, precedents.never_read_before(transaction, older), who))
    ):
        return
    picks.record_action(transaction, adopted, "adopt", who)
    if not targets.has_adopted_rows(transaction, target) and destination_of(target, transaction).count_rows(
        at_most=1
    ):
        targets.set_has_adopted_rows(transaction, target, True)
