"""Loading one batch."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

from bucketload.config import Source
from bucketload.config.settings import LoaderSettings
from bucketload.destinations import capabilities_of
from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import plural
from bucketload.ledger import (
    archives,
    entries,
    runs,
    transitions,
)
from bucketload.ledger.connection import Ledger
from bucketload.ledger.entries import Entry
from bucketload.ledger.reports import Scope
from bucketload.ledger.runs import Job
from bucketload.ledger.verdicts import held
from bucketload.modes import mode_of
from bucketload.pipeline import batching, commit, maintenance
from bucketload.pipeline.joint_reload import reload_together
from bucketload.pipeline.prepare import fetch_entry
from bucketload.pipeline.sampling import Sampler
from bucketload.pipeline.worker import LeftPending, Worker
from bucketload.reporting.summary import Summary, summarise_scope
from bucketload.storage.downloads import Downloads
from bucketload.storage.s3 import S3

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 4  # once among other files, then three times alone
_METERED_GROUP_FILES = 10_000
_REPEATED_CRASH = Cause(
    Kind.CRASH,
    f"the loader died {MAX_ATTEMPTS} times while reading it",
    remedy="The tasks' logs say why. If it ran out of memory, give it more. Then retry the file",
)

Progress = Callable[[int, int], None]  # called with the files done and the files in all


def load_batch(batch_id: int, ledger: Ledger, s3: S3, on_progress: Progress = lambda *_: None) -> Summary:
    """What a pod does: load, and say how the whole batch stands."""
    source = load_pending(batch_id, ledger, s3, on_progress)
    return summarise_scope(source, ledger, Scope(batch_id=batch_id))


def load_pending(batch_id: int, ledger: Ledger, s3: S3, on_progress: Progress = lambda *_: None) -> Source:
    """Load whatever the batch has not loaded yet. It is safe to call again, or twice at once."""
    job = ledger.run(runs.read_job, batch_id)
    if job.is_maintenance:
        maintenance.maintain(
            job.source,
            ledger,
            s3,
            maintenance.BY_A_RUN,
            partial(log.info, "%s, maintenance: %s", job.source.name),
        )
        return job.source
    ledger.run(transitions.reopen_in_batch, job.run_id, batch_id, job.digest)
    pending = ledger.run(entries.pending_in_batch, job.run_id, batch_id)
    log.info("%s, %s: %s to load", job.source.name, job.label, plural(len(pending), "file"))
    s3 = s3.for_source(job.source).with_copies(ledger.run(archives.copies_of, pending))
    _load_files(pending, job, ledger, s3, on_progress)
    maintenance.after_loading(job, ledger, s3, [entry.id for entry in pending])
    return job.source


def _load_files(pending: Sequence[Entry], job: Job, ledger: Ledger, s3: S3, on_progress: Progress) -> None:
    threads, total = LoaderSettings.read().threads, len(pending)
    workers = _Workers(job, ledger, s3, lambda done: on_progress(done, total))
    on_progress(0, total)

    if reload_together([entry for entry in pending if entry.forced], job, ledger, s3):
        pending = [entry for entry in pending if not entry.forced]

    is_metered = capabilities_of(job.source, ledger.find_destination).is_metered
    left_pending: list[LeftPending] = []
    for turn in mode_of(job.source).load_order(pending, job.source):
        fresh = [entry for entry in turn if not entry.attempts]
        most_files = _METERED_GROUP_FILES if is_metered else batching.GROUP_FILES
        left_pending += workers.load(list(batching.in_groups(fresh, most_files)), threads)
        suspects = sorted((entry for entry in turn if entry.attempts), key=lambda entry: entry.attempts)
        if culprits := [held(entry, _REPEATED_CRASH) for entry in suspects if entry.attempts >= MAX_ATTEMPTS]:
            ledger.run(commit.commit_files, job, [], culprits)
        left_pending += workers.load(_groups_of_suspects(suspects, is_metered), threads=1)
        if unreachable := [it.error for it in left_pending if not it.is_denied]:
            raise unreachable[-1]
    if left_pending:
        raise left_pending[-1].error


def _groups_of_suspects(suspects: Sequence[Entry], is_metered: bool) -> list[list[Entry]]:
    """A loader died while it was reading these. Each is now read alone, so that the culprit takes no other along.

    Where every commit is billed, they first get one more try in small groups, as most deaths are not a file's fault.
    """
    alone_from = 2 if is_metered else 1
    together = [entry for entry in suspects if entry.attempts < alone_from]
    alone = [[entry] for entry in suspects if alone_from <= entry.attempts < MAX_ATTEMPTS]
    return [*batching.in_groups(together), *alone]


class _Workers:
    """Shares groups of files among threads, each with a connection of its own."""

    def __init__(self, job: Job, ledger: Ledger, s3: S3, on_progress: Callable[[int], None]) -> None:
        self._job, self._ledger, self._s3, self._on_progress = job, ledger, s3, on_progress
        self._sampler = Sampler(job, s3)
        self._done = 0

    def load(self, groups: list[list[Entry]], threads: int) -> list[LeftPending]:
        if not (threads := min(threads, len(groups))):
            return []
        downloads = Downloads(partial(fetch_entry, self._job.source, self._s3), groups)
        with ExitStack() as stack, ThreadPoolExecutor(threads, "load") as pool:
            others = [
                stack.enter_context(closing(self._ledger.for_another_thread())) for _ in range(threads - 1)
            ]
            results = pool.map(lambda ledger: self._work(ledger, downloads), [self._ledger, *others])
            return [it for left_pending in results for it in left_pending]

    def _work(self, ledger: Ledger, downloads: Downloads[Entry]) -> list[LeftPending]:
        worker, left_pending = Worker(self._job, ledger, self._sampler), []
        try:
            while group := downloads.next():
                left_pending += worker.load(group)
                self._done += len(group)
                self._on_progress(self._done)
        finally:
            downloads.stop()
        return left_pending
