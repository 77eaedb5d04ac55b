"""Reloading files in one commit, when a column's new type needs all of their old rows gone at once."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from bucketload.destinations import destination_of
from bucketload.errors import BadFile, FileGone
from bucketload.ledger import attempts
from bucketload.ledger.connection import Ledger
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.verdicts import Verdict
from bucketload.modes import mode_of
from bucketload.modes.prepared import Prepared
from bucketload.pipeline import batching, commit, schema_changes, tables
from bucketload.pipeline.prepare import fetch_entry, prepare
from bucketload.pipeline.worker import log_verdicts
from bucketload.storage.downloads import Downloads, discard
from bucketload.storage.s3 import S3
from bucketload.storage.scratch import Scratch
from bucketload.validate.rules import Rules


def reload_together(reloads: Sequence[Entry], job: Job, ledger: Ledger, s3: S3) -> bool:
    """False if there is no need, or if anything is in the way. Loading them one by one then says what."""
    if len(reloads) < 2 or mode_of(job.source).one_file_per_commit or any(it.attempts for it in reloads):
        return False
    if not ledger.run(schema_changes.asks_for_risky_retype, job.target, job.source):
        return False
    try:
        with Scratch() as shared, ExitStack() as downloads_in_use:
            files = _prepare_all(reloads, job, ledger, s3, shared, downloads_in_use)
            if not files or any(
                ledger.run(schema_changes.add_columns, job, file.id, file.validated) for file in files
            ):
                return False
            outcome = ledger.run(commit.commit_files, job, files, [])
    except (BadFile, FileGone):
        return False
    if isinstance(outcome, list):
        log_verdicts(outcome, reloads)
    return isinstance(outcome, list)


def _prepare_all(
    reloads: Sequence[Entry], job: Job, ledger: Ledger, s3: S3, shared: Scratch, downloads_in_use: ExitStack
) -> list[Prepared] | None:
    """Their rows wait in the shared file, or are read again if too many. None if one of them would be held."""
    destination = destination_of(job.target, ledger)
    rules = Rules(job.source, ledger.run(tables.for_validation, job.source).columns, destination.capabilities)
    files = []
    with ExitStack() as stack:
        downloads = Downloads(partial(fetch_entry, job.source, s3), list(batching.in_groups(reloads)))
        stack.callback(downloads.stop)
        while group := downloads.next():
            downloads_in_use.callback(discard, group)
            ledger.run(attempts.begin, group, job.digest)
            try:
                for entry, download in group.items():
                    file = prepare(entry, download.result(), rules, destination)
                    if isinstance(file, Verdict):
                        return None
                    file.staged.spool.move_to(shared)
                    file.rejects.move_to(shared)
                    files.append(file)
            finally:  # An attempt that stayed counted would keep the next try from reloading them together.
                ledger.run(attempts.undo, group, job.digest)
            if not any(file.staged.spool.is_made_again for file in files[-len(group) :]):
                discard(group)
    return files
