"""A source's upkeep, which its runs do when it is due: dropped columns, retention, `after_load` and grants.

A remote table is also kept quick and small, by joining data files, expiring old versions and deleting unneeded files.
"""

import logging
from collections.abc import Callable, Collection
from functools import partial

from bucketload.config import Source
from bucketload.destinations import capabilities_of, destination_of, remote_destination
from bucketload.destinations.changes import Committed, Compact, Outcome, TableRefused
from bucketload.errors import BucketloadError, ConfigError
from bucketload.errors.causes import message_of
from bucketload.errors.retrying import retry
from bucketload.errors.wording import plural
from bucketload.ledger import archives, audit, commits, sources, targets
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.runs import Job
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.targets import Target
from bucketload.pipeline import archiving, changing, dropping, pruning, tables
from bucketload.storage.s3 import S3

log = logging.getLogger(__name__)

BY_A_RUN = "a run of the source"

Step = Callable[[], list[str]]
"""Gives what it has done, in words."""


def is_due(source: Source, target: Target, ledger: Ledger, is_idle: bool) -> bool:
    """It asks only the ledger. Whatever a run's own loads make due, those see to."""

    def for_the_source(transaction: Transaction) -> bool:
        return bool(
            dropping.due(transaction, target, source)
            or pruning.is_due(transaction, target, source)
            or archiving.due(transaction, target, source)
            or archives.has_problems(transaction, target, source)
            or (is_idle and _lacks_grants(transaction, target, source))
        )

    if ledger.run(for_the_source):
        return True
    is_unpaid_for = is_idle and capabilities_of(source, ledger.find_destination).is_metered
    return bool(target.destination) and not is_unpaid_for and ledger.run(commits.is_maintenance_due, target)


def maintain(source: Source, ledger: Ledger, s3: S3, who: str, tell: Callable[[str], None]) -> None:
    """Loaders commit between its steps, and it is safe to run twice at once. `tell` gets what was done."""
    if not (target := ledger.run(targets.find, source)):
        return
    if who != BY_A_RUN:
        ledger.run(audit.record, target, "maintain", who)
    steps: list[Step] = [
        partial(ledger.run, dropping.drop_from_history, target, source),
        partial(ledger.run, pruning.apply_retention, target, source, who),
        partial(_clear_files, source, target, ledger, s3, who, tell),
        partial(_grant, source, target, ledger),
    ]
    if target.destination and (who != BY_A_RUN or ledger.run(commits.is_maintenance_due, target)):
        steps.append(partial(_tend_table, source, target, ledger))
    _do_all(steps, tell)


def after_loading(job: Job, ledger: Ledger, s3: S3, file_ids: Collection[int]) -> None:
    """What should not wait for the next run. If `after_load` fails, that run tries it again and turns red."""
    source, target = job.source, job.target

    def clear_own_files() -> list[str]:
        cleared = archiving.clear(source, target, ledger, s3, BY_A_RUN, file_ids)
        return archiving.in_words(source, cleared.files)

    steps: list[Step] = [
        partial(_grant, source, target, ledger),
        partial(ledger.run, dropping.drop_from_history, target, source),
    ]
    _do_all([*steps, clear_own_files] if source.after_load else steps, partial(log.info, "%s"))


def _do_all(steps: list[Step], tell: Callable[[str], None]) -> None:
    """One that fails stops no other."""
    errors = []
    for step in steps:
        try:
            for line in step():
                tell(line)
        except BucketloadError as error:
            errors.append(error)
    if errors:
        raise errors[0]


def _clear_files(
    source: Source, target: Target, ledger: Ledger, s3: S3, who: str, tell: Callable[[str], None]
) -> list[str]:
    if ledger.run(
        archiving.due, target, source
    ):  # If the table has lost its rows, the files are all that is left.
        ledger.run(tables.check_before_loading, target, source)
    cleared = archiving.clear(source, target, ledger, s3.for_source(source), who)
    for line in archiving.in_words(source, cleared.files):
        tell(line)
    if error := cleared.error():
        raise error
    waiting = ledger.run(archiving.count_waiting, target, source)
    return (
        [f"left {plural(waiting, 'file')} for another table that has not loaded them yet"] if waiting else []
    )


def _lacks_grants(transaction: Transaction, target: Target, source: Source) -> bool:
    is_wanted = source.grant_select and not sources.has_granted(transaction, target, source)
    return bool(is_wanted) and (
        targets.has_ever_had_rows(transaction, target) or targets.has_adopted_rows(transaction, target)
    )


def _grant(source: Source, target: Target, ledger: Ledger) -> list[str]:
    """After every load, since a table that was dropped and made again has lost its grants."""

    def grant(transaction: Transaction, role: str) -> list[str]:
        changing.lock_table(transaction, target)
        if (destination := destination_of(target, transaction)).describe().exists:
            destination.grant_select(role)
        return []

    if source.grant_select:
        _do_all([partial(ledger.run, grant, role) for role in source.grant_select], log.info)
        ledger.run(sources.record_grants, target, source)
    return []


def _tend_table(source: Source, target: Target, ledger: Ledger) -> list[str]:
    if not ledger.run(commits.head, target).number:
        return []
    ledger.run(commits.record_maintenance, target)  # If this fails, it is not due again with every run.
    ledger.run(tables.check_before_loading, target, source)
    done = []
    while isinstance(outcome := ledger.run(_compact_some, target), Committed):
        done.append(outcome.report)
    done += ledger.run(_expire, target)
    done += retry(remote_destination(target, ledger).sweep)
    ledger.run(commits.record_maintenance, target)  # Its own commits do not count towards the next.
    if isinstance(outcome, TableRefused):
        raise ConfigError(f"{target.name} cannot be compacted: {message_of(outcome.causes)}")
    return done


def _compact_some(transaction: Transaction, target: Target) -> Outcome:
    changing.lock_table(transaction, target)
    return changing.change_table(transaction, target, Compact(), lambda _: Settlement())


def _expire(transaction: Transaction, target: Target) -> list[str]:
    changing.lock_table(transaction, target)
    changing.check_in_step(transaction, target)  # Expiry would take away the way back from a rollback.
    return remote_destination(target, transaction).expire()
