"""One thread of a loader. It takes a group of downloads at a time, and commits them together where it can."""

import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bucketload.destinations import destination_of, remote_destination
from bucketload.destinations.changes import TableChanged, TableRefused
from bucketload.errors import BadFile, BucketloadError, Denied, FileGone, TransientError
from bucketload.errors.retrying import retry
from bucketload.errors.wording import plural, printable
from bucketload.ledger import (
    attempts,
    columns,
    erasures,
    versions,
)
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict, held, missing, resend
from bucketload.modes import mode_of
from bucketload.modes.prepared import Prepared
from bucketload.pipeline import commit, one_pass, schema_changes, tables
from bucketload.pipeline.prepare import prepare
from bucketload.pipeline.sampling import Sampler
from bucketload.reporting.summary import where_to_look
from bucketload.storage.downloads import Download, discard
from bucketload.storage.scratch import share
from bucketload.validate.rules import Rules

log = logging.getLogger(__name__)

_SCAN_TIME = timedelta(minutes=15)  # A malware scan has a new object denied to everyone until it is done.
_MOST_REREADS = 50  # of one file, because other loaders keep changing the table first


class LeftPending(NamedTuple):
    """A file that S3 would not serve just now."""

    error: TransientError
    is_denied: bool
    """Otherwise S3 could not be reached."""


class _Ready(NamedTuple):
    """What is ready for one commit."""

    files: list[Prepared]
    held: list[Verdict]


class Worker:
    """Downloads go in, and verdicts are recorded. It is for one thread, as its ledger is."""

    def __init__(self, job: Job, ledger: Ledger, sampler: Sampler) -> None:
        self._job, self._ledger, self._sampler = job, ledger, sampler
        self._destination = destination_of(job.target, ledger)

    def load(self, group: Mapping[Entry, Future[Download]]) -> list[LeftPending]:
        job = self._job
        with ExitStack() as stack:
            stack.callback(discard, group)
            wait(group.values())
            downloads, early_verdicts, left_pending = _split_downloads(group)
            adjacent_hashes = self._ledger.run(_begin_attempts, job, downloads)
            begun = [entry for entry in downloads if entry.id in adjacent_hashes]
            try:
                recorded = self._load_begun(
                    {it: downloads[it] for it in begun}, adjacent_hashes, early_verdicts
                )
            except BucketloadError:
                with suppress(BucketloadError):
                    self._ledger.run(attempts.undo, begun, job.digest)
                raise
        log_verdicts(recorded, group)
        return left_pending

    def _load_begun(
        self,
        downloads: dict[Entry, Download],
        adjacent_hashes: Mapping[int, list[bytes | None]],
        early_verdicts: list[Verdict],
    ) -> list[Verdict]:
        to_read = {}
        recorded: list[Verdict] = []
        if early_verdicts:  # Any columns that were added for those files must not count against the others.
            recorded, early_verdicts = self._load_all({}, early_verdicts), []
        for entry, download in downloads.items():
            has_other_versions = any(adjacent_hashes[entry.id]) or entry.hash_before_move
            if has_other_versions and self._is_resend(entry, download, adjacent_hashes[entry.id]):
                early_verdicts.append(resend(entry, download.sha256()))
            elif not has_other_versions and (
                loaded := one_pass.try_to_load(entry, download, self._job, self._ledger, self._sampler)
            ):
                recorded.append(loaded)
            else:
                to_read[entry] = download
        return recorded + self._load_all(to_read, early_verdicts)

    def _is_resend(self, entry: Entry, download: Download, adjacent_hashes: list[bytes | None]) -> bool:
        try:
            return commit.is_resend(self._job, entry, download.sha256(), adjacent_hashes)
        except (BadFile, FileGone):  # Reading it will meet that too, and give the verdict.
            return False

    def _load_all(self, waiting: dict[Entry, Download], early_verdicts: list[Verdict]) -> list[Verdict]:
        """`early_verdicts` are the verdicts on the group's other files."""
        recorded: list[Verdict] = []
        rereads = 0
        while waiting or early_verdicts:
            count_before = len(recorded)
            tried = self._load_some(waiting, early_verdicts, recorded)
            done = {verdict.entry_id for verdict in recorded[count_before:]}
            if not isinstance(
                tried, TableChanged
            ):  # Those without a verdict have been taken by another loader.
                done |= tried
            waiting = {entry: download for entry, download in waiting.items() if entry.id not in done}
            early_verdicts = [verdict for verdict in early_verdicts if verdict.entry_id not in done]
            if (rereads := 0 if done else rereads + 1) == _MOST_REREADS:
                raise TransientError(f"others keep changing the table {self._job.target.name}")
        return recorded

    def _load_some(
        self, waiting: Mapping[Entry, Download], early_verdicts: list[Verdict], recorded: list[Verdict]
    ) -> set[int] | TableChanged:
        """Gives the entries that it has tried to commit, and adds the verdicts that stand to `recorded`."""
        with ExitStack() as spools:
            if isinstance(ready := self._prepare_some(waiting, spools), TableChanged):
                return ready
            verdicts = early_verdicts + ready.held
            tried = {file.id for file in ready.files} | {verdict.entry_id for verdict in verdicts}
            return self._commit(ready.files, verdicts, recorded) or tried

    def _prepare_some(self, waiting: Mapping[Entry, Download], spools: ExitStack) -> _Ready | TableChanged:
        """Validate and stage the files for one commit, and add any columns that they need.

        It stops after a file that changes the table or a spelling. The next files depend on whether that one loads.
        """
        current = self._ledger.run(tables.for_validation, self._job.source)
        table, erased = current.columns, self._ledger.run(erasures.of, self._job.target)
        files: list[Prepared] = []
        refused: list[Verdict] = []
        room = share() // 4  # Small files may unpack to many rows, which all wait on the scratch disk.
        for entry, download in waiting.items():
            rules = Rules(
                self._job.source,
                table,
                self._destination.capabilities,
                self._sampler.sample_for(entry, table, self._ledger),
                erased,
            )
            file = prepare(entry, download, rules, self._destination)
            if isinstance(file, Verdict):
                refused.append(file)
                continue
            spools.callback(file.close)
            if files and file.validated.retyped_columns(table):
                break  # The earlier files are staged in the old type, so they commit first. This one is read again.
            if file.validated.changes or (file.rows and not current.has_lineage):
                try:
                    changed = self._ledger.run(schema_changes.add_columns, self._job, file.id, file.validated)
                    return changed or _Ready([*files, file], refused)
                except BadFile as error:
                    refused.append(held(entry, *error.causes))
                    continue
            files.append(file)
            room -= file.staged.spool.size + file.rejects.size
            if file.validated.spellings or file.validated.signs or room < 0:
                break
        return _Ready(files, refused)

    def _commit(
        self, files: list[Prepared], early_verdicts: list[Verdict], recorded: list[Verdict]
    ) -> TableChanged | None:
        outcome: list[Verdict] | TableChanged | TableRefused | FileGone
        try:
            with self._written_ahead(files):
                outcome = self._ledger.run(commit.commit_files, self._job, files, early_verdicts)
        except FileGone as error:  # Rows that do not fit on the scratch disk are read from S3 again.
            outcome = error
        if isinstance(outcome, TableChanged):
            return outcome
        if isinstance(outcome, list):
            recorded += outcome
            self._take_back_columns([it.entry_id for it in outcome if it.state != State.LOADED])
            return None
        if half := len(files) // 2:  # One of them is at fault, and nothing says which.
            changed = self._commit(files[:half], early_verdicts, recorded)
            return changed or self._commit(files[half:], [], recorded)
        entry = files[0].entry
        verdict = missing(entry, outcome) if isinstance(outcome, FileGone) else held(entry, *outcome.causes)
        return self._commit([], [*early_verdicts, verdict], recorded)

    def _take_back_columns(self, not_loaded_ids: list[int]) -> None:
        """Also those of an earlier attempt, which ended before its commit."""
        for file_id in self._ledger.run(columns.with_added_columns, not_loaded_ids) if not_loaded_ids else ():
            self._ledger.run(schema_changes.take_back_columns, self._job.target, file_id)

    def _written_ahead(self, files: list[Prepared]) -> AbstractContextManager[object]:
        """So that loaders write their rows side by side, and take turns only for the commit itself."""
        source, staged = self._job.source, [file.staged for file in files if file.rows]
        if not source.destination or not staged:
            return nullcontext()
        destination, mode = remote_destination(self._job.target, self._ledger), mode_of(source)
        return retry(lambda: destination.written_ahead(staged, source.partitions, mode.adds_every_row))


def _begin_attempts(
    transaction: Transaction, job: Job, files: Collection[Entry]
) -> dict[int, list[bytes | None]]:
    """Gives the files that are to be read now, each with the hashes by which a resend is known unread."""
    return versions.adjacent_hashes(transaction, attempts.begin(transaction, files, job.digest))


def _split_downloads(
    group: Mapping[Entry, Future[Download]],
) -> tuple[dict[Entry, Download], list[Verdict], list[LeftPending]]:
    downloads, verdicts, left_pending = {}, [], []
    for entry, future in group.items():
        try:
            downloads[entry] = future.result()
        except FileGone as error:
            verdicts.append(missing(entry, error))
        except BadFile as error:
            if isinstance(error, Denied) and abs(datetime.now(UTC) - entry.modified_at) < _SCAN_TIME:
                message = f"{printable(entry.uri)} is new, so it stays pending, but {error}"
                left_pending.append(LeftPending(TransientError(message), is_denied=True))
            else:
                verdicts.append(held(entry, *error.causes))
        except TransientError as error:
            left_pending.append(LeftPending(error, is_denied=False))
    unreachable = [it.error for it in left_pending if not it.is_denied]
    if unreachable and len(left_pending) == len(group) > 1:
        raise unreachable[-1]  # It is S3 that is down, not one file.
    return downloads, verdicts, left_pending


def log_verdicts(verdicts: Sequence[Verdict], files: Collection[Entry]) -> None:
    """Logs leave the warehouse, so they never have a file's message, which may quote its values."""
    uris = {entry.id: printable(entry.uri) for entry in files}
    for verdict in verdicts:
        details = [plural(verdict.rows, "row")] if verdict.state == State.LOADED else []
        details += [cause.without_values for cause in verdict.causes]
        details += [where_to_look(verdict.entry_id)] if verdict.message else []
        log.info("%s %s: %s", verdict.state, uris[verdict.entry_id], ". ".join(details))
