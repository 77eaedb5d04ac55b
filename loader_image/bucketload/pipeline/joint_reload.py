"""Reloading files in one commit, when a column's new type needs all of their old rows gone at once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.errors import BadFile, FileGone
from bucketload.formats.chunk import Chunk
from bucketload.formats.files import read_download
from bucketload.ledger import attempts, erasures
from bucketload.ledger.connection import Ledger
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.verdicts import Verdict
from bucketload.modes import mode_of
from bucketload.modes.prepared import Prepared
from bucketload.pipeline import batching, commit, schema_changes, tables
from bucketload.pipeline.prepare import fetch_entry, prepare
from bucketload.pipeline.worker import log_verdicts
from bucketload.storage.downloads import Download, Downloads, discard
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
        with Scratch() as rows, Scratch() as rejects:
            files = _prepare_all(reloads, job, ledger, s3, rows, rejects)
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
    reloads: Sequence[Entry], job: Job, ledger: Ledger, s3: S3, rows: Scratch, rejects: Scratch
) -> list[Prepared] | None:
    """Their rows wait in one file, and those that do not fit are fetched again. None if one would be held."""
    destination = destination_of(job.target, ledger)
    table, erased = ledger.run(tables.for_validation, job.source).columns, ledger.run(erasures.of, job.target)
    rules = Rules(job.source, table, destination.capabilities, erasures=erased)
    files: list[Prepared] = []
    discarded_ids: set[int] = set()

    def read(entry: Entry, download: Download, source: Source) -> Iterator[Chunk]:
        with (
            closing(fetch_entry(job.source, s3, entry))
            if entry.id in discarded_ids
            else nullcontext(download) as own
        ):
            yield from read_download(own, source)

    with ExitStack() as stack:
        downloads = Downloads(partial(fetch_entry, job.source, s3), list(batching.in_groups(reloads)))
        stack.callback(downloads.stop)
        while group := downloads.next():
            stack.callback(discard, group)
            ledger.run(attempts.begin, group, job.digest)
            try:
                for entry, future in group.items():
                    download = future.result()
                    file = prepare(entry, download, rules, destination, partial(read, entry, download))
                    if isinstance(file, Verdict):
                        return None
                    file.staged.spool.move_to(rows)
                    file.rejects.move_to(rejects)
                    files.append(file)
            finally:  # An attempt that stayed counted would keep the next try from reloading them together.
                ledger.run(attempts.undo, group, job.digest)
            discard(group)
            discarded_ids |= {entry.id for entry in group}
    return files
