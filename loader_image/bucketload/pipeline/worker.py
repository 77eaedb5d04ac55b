"""One thread of a loader. It takes a group of downloads at a time, and commits them together where it can."""

import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bucketload.destinations import destination_of
from bucketload.destinations.changes import Refusal, TableChanged
from bucketload.errors import BadFile, BucketloadError, Denied, FileGone, TransientError
from bucketload.errors.wording import plural, printable
from bucketload.ledger import (
    attempts,
    versions,
)
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict, held, resend
from bucketload.modes.prepared import Prepared
from bucketload.pipeline import commit, schema_changes, tables
from bucketload.pipeline.prepare import prepare
from bucketload.pipeline.sampling import Sampler
from bucketload.reporting.summary import where_to_look
from bucketload.storage.downloads import Download, discard
from bucketload.validate.rules import Rules

log = logging.getLogger(__name__)

_SCAN_TIME = timedelta(minutes=15)  # A malware scan has a new object denied to everyone until it is done.
_MOST_REREADS = 50  # of one file, because other loaders keep changing the table first


class LeftPending(NamedTuple):
    """A file that S3 would not serve just now."""

    error: TransientError
    is_denied: bool
    """Otherwise S3 could not be reached."""


class _Attempt(NamedTuple):
    """How an attempt to commit some files ended."""

    recorded: list[Verdict]
    table_changed: bool = False
    """So the files without a verdict must be read again."""


class Worker:
    def __init__(self, job: Job, ledger: Ledger, sampler: Sampler) -> None:
        self._job, self._ledger, self._sampler = job, ledger, sampler
        self._destination = destination_of(job.target, ledger)

    def load(self, group: Mapping[Entry, Future[Download]]) -> list[LeftPending]:
        job = self._job
        with ExitStack() as stack:
            stack.callback(discard, group)
            wait(group.values())
            downloads, known, left = _sort_downloads(group)
            neighbours = self._ledger.run(_begin_attempts, job, downloads)
            begun = [entry for entry in downloads if entry.id in neighbours]
            to_read = {}
            for entry in begun:
                if commit.is_resend(job, entry, downloads[entry].sha256, neighbours[entry.id]):
                    known.append(resend(entry))
                else:
                    to_read[entry] = downloads[entry]
            try:
                recorded = self._load_all(to_read, known)
            except BucketloadError:
                with suppress(BucketloadError):
                    self._ledger.run(attempts.undo, begun, job.digest)
                raise
        log_verdicts(recorded, group)
        return left

    def _load_all(self, waiting: dict[Entry, Download], known: list[Verdict]) -> list[Verdict]:
        """`known` are the verdicts on the group's other files."""
        recorded: list[Verdict] = []
        rereads = 0
        while waiting or known:
            with ExitStack() as spools:
                files, refused, fits = self._prepare_some(waiting, spools)
                attempt = self._commit(files, known + refused) if fits else _Attempt([], table_changed=True)
            recorded += attempt.recorded
            done = {verdict.entry_id for verdict in attempt.recorded}
            if not attempt.table_changed:  # The others that were tried have been taken by another loader.
                done |= {file.id for file in files} | {verdict.entry_id for verdict in known + refused}
            waiting = {entry: download for entry, download in waiting.items() if entry.id not in done}
            known = [verdict for verdict in known if verdict.entry_id not in done]
            if (rereads := 0 if done else rereads + 1) == _MOST_REREADS:
                raise TransientError(f"the columns of {self._job.target.name} keep changing")
        return recorded

    def _prepare_some(
        self, waiting: Mapping[Entry, Download], spools: ExitStack
    ) -> tuple[list[Prepared], list[Verdict], bool]:
        """The files for one commit, the verdicts on those that are held, and whether the table still fits them.

        It stops after a file that changes the table or a spelling. The next files depend on whether that one loads.
        """
        table = self._ledger.run(tables.for_validation, self._job.source)
        has_lineage = self._destination.describe().has_lineage
        files: list[Prepared] = []
        refused: list[Verdict] = []
        for entry, download in waiting.items():
            rules = Rules(
                self._job.source,
                table,
                self._destination.capabilities,
                self._sampler.sample_for(entry, table, self._ledger),
            )
            file = prepare(entry, download, rules, self._destination)
            if isinstance(file, Verdict):
                refused.append(file)
                continue
            spools.callback(file.close)
            if file.validated.changes or (file.rows and not has_lineage):
                try:
                    return (
                        [*files, file],
                        refused,
                        self._ledger.run(schema_changes.add_columns, self._job, file),
                    )
                except BadFile as error:
                    refused.append(held(entry, *error.causes))
                    continue
            files.append(file)
            if file.validated.spellings or file.validated.signs:
                break
        return files, refused, True

    def _commit(self, files: list[Prepared], known: list[Verdict]) -> _Attempt:
        outcome = self._ledger.run(commit.commit, self._job, files, known)
        if isinstance(outcome, TableChanged):
            return _Attempt([], table_changed=True)
        if not isinstance(outcome, Refusal):
            attempt = _Attempt(outcome)
        elif len(files) > 1:
            return self._commit_in_halves(files, known)
        else:
            attempt = self._commit([], [*known, held(files[0].entry, *outcome.causes)])
        loaded = {verdict.entry_id for verdict in attempt.recorded if verdict.state == State.LOADED}
        for file in (file for file in files if file.validated.changes and file.id not in loaded):
            with suppress(BadFile):  # A view has come to use the column.
                self._ledger.run(schema_changes.take_back_columns, self._job.target, file.id)
        return attempt

    def _commit_in_halves(self, files: list[Prepared], known: list[Verdict]) -> _Attempt:
        """The table has refused one of them, and does not say which."""
        half = len(files) // 2
        first = self._commit(files[:half], known)
        if first.table_changed:
            return first
        second = self._commit(files[half:], [])
        return _Attempt(first.recorded + second.recorded, second.table_changed)


def _begin_attempts(
    transaction: Transaction, job: Job, files: Collection[Entry]
) -> dict[int, list[bytes | None]]:
    """Gives the files that are to be read now, each with the hashes by which a resend is known unread."""
    return versions.hashes_of_neighbours(transaction, attempts.begin(transaction, files, job.digest))


def _sort_downloads(
    group: Mapping[Entry, Future[Download]],
) -> tuple[dict[Entry, Download], list[Verdict], list[LeftPending]]:
    downloads, verdicts, left = {}, [], []
    for entry, future in group.items():
        try:
            downloads[entry] = future.result()
        except FileGone as error:
            verdicts.append(Verdict(entry.id, State.MISSING, str(error)))
        except BadFile as error:
            if isinstance(error, Denied) and abs(datetime.now(UTC) - entry.modified_at) < _SCAN_TIME:
                message = f"{printable(entry.uri)} is new, so it stays pending, but {error}"
                left.append(LeftPending(TransientError(message), is_denied=True))
            else:
                verdicts.append(held(entry, *error.causes))
        except TransientError as error:
            left.append(LeftPending(error, is_denied=False))
    unreachable = [it.error for it in left if not it.is_denied]
    if unreachable and len(left) == len(group) > 1:
        raise unreachable[-1]  # It is S3 that is down, not one file.
    return downloads, verdicts, left


def log_verdicts(verdicts: Sequence[Verdict], files: Collection[Entry]) -> None:
    """Logs leave the warehouse, so they never have a file's message, which may quote its values."""
    uris = {entry.id: printable(entry.uri) for entry in files}
    for verdict in verdicts:
        details = [plural(verdict.rows, "row")] if verdict.state == State.LOADED else []
        details += [cause.without_values for cause in verdict.causes]
        details += [where_to_look(verdict.entry_id)] if verdict.message else []
        log.info("%s %s: %s", verdict.state, uris[verdict.entry_id], ". ".join(details))
