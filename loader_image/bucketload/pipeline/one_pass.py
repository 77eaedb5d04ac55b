"""Loading a large new file in one pass: its rows go into the table while the rest of it is still being read.

It all happens in the commit's own transaction, so nobody sees a row before the whole file has passed. This is only a
short cut. If anything is in the way, it is rolled back, and the file is read again and staged like any other.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice

from bucketload.destinations import local_destination
from bucketload.destinations.changes import StagedFile
from bucketload.destinations.interface import Sink
from bucketload.errors import BucketloadError
from bucketload.errors.wording import printable
from bucketload.formats.chunk import Chunk
from bucketload.formats.files import read_download
from bucketload.ledger import erasures, locks
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict
from bucketload.modes import mode_of
from bucketload.pipeline import batching, changing, commit, schema_changes, tables
from bucketload.pipeline.prepare import as_prepared
from bucketload.pipeline.sampling import Sampler
from bucketload.pipeline.staging import Staging
from bucketload.schema.names import LINEAGE
from bucketload.schema.table import type_in
from bucketload.storage.downloads import Download
from bucketload.validate.rows import validate
from bucketload.validate.rules import Rules
from bucketload.validate.trials import Discard

log = logging.getLogger(__name__)


class _InTheWay(BucketloadError):
    """The file has to be staged."""


def try_to_load(
    entry: Entry, download: Download, job: Job, ledger: Ledger, sampler: Sampler
) -> Verdict | None:
    """Gives the verdict if the file has loaded. Otherwise no row of it is in the table."""
    is_plain_append = (
        mode_of(job.source).commits_concurrently and not job.source.has_parts and not entry.forced
    )
    if (
        job.target.destination
        or not is_plain_append
        or entry.attempts
        or entry.own_settings
        or not batching.is_large(entry)
    ):
        return None
    try:
        return ledger.run(_load, job, entry, download, sampler)
    except _InTheWay as error:
        log.info("staging %s first, as %s", printable(entry.uri), error)
        return None


def _load(transaction: Transaction, job: Job, entry: Entry, download: Download, sampler: Sampler) -> Verdict:
    try:
        _lock_table(transaction, job, entry)
        return _copy_and_commit(transaction, job, entry, download, sampler)
    except _InTheWay:
        raise
    except Exception as error:
        # Staging will meet it too, and knows what to do about it. Its words may quote the file.
        raise _InTheWay(f"one pass met {type(error).__name__}") from error


def _lock_table(transaction: Transaction, job: Job, entry: Entry) -> None:
    """Only the loader that makes the table has it to itself. What others could wait for is committed first."""
    destination = local_destination(job.target, transaction)
    if not locks.claim(transaction, [entry.id], job.digest):
        raise _InTheWay("it is no longer pending")
    if not destination.describe().exists:
        destination.make_schema()
        transaction.commit_and_begin()
        changing.lock_table(transaction, job.target)
        if not destination.describe().exists:
            return
    transaction.commit_and_begin()
    changing.lock_table(transaction, job.target, shared=True)


def _copy_and_commit(
    transaction: Transaction, job: Job, entry: Entry, download: Download, sampler: Sampler
) -> Verdict:
    destination = local_destination(job.target, transaction)
    tables.check_intact(transaction, job.target)  # Afterwards, our own rows would hide that it was emptied.
    before = tables.for_validation(transaction, job.source)
    sample = sampler.sample_for(entry, before.columns, transaction)
    rules = Rules(
        job.source, before.columns, destination.capabilities, sample, erasures.of(transaction, job.target)
    )
    chunks = read_download(download, job.source)
    if not before.exists:
        first = list(islice(chunks, 1))
        start = validate(_only_once(iter(first)), rules, Discard())
        if schema_changes.add_columns(transaction, job, entry.id, start):
            raise _InTheWay("the table has changed")
        chunks = chain(first, chunks)
    table = tables.current(transaction, job.target)

    with ExitStack() as cleanup:
        with ExitStack() as copying:

            def stage(file: StagedFile) -> Sink:
                has_types = all(
                    name in LINEAGE or type_in(table.columns, name) == it for name, it in file.columns.items()
                )
                if not (has_types and table.has_lineage):
                    raise _InTheWay("it changes the table's columns")
                return copying.enter_context(destination.stage_in_table(file))

            staging = Staging(entry.id, stage)
            cleanup.callback(staging.discard)
            validated = validate(_only_once(chunks), rules, staging)
            file = as_prepared(entry, download, validated, staging, job.source)
        if validated.new_columns(table.columns) or validated.retyped_columns(table.columns):
            raise _InTheWay("it changes the table's columns")
        match commit.commit_files(transaction, job, [file], []):
            case [Verdict(state=State.LOADED) as verdict] if verdict.rows:
                return verdict
    raise _InTheWay("it is not simply to be added")


def _only_once(chunks: Iterator[Chunk]) -> Callable[[], Iterator[Chunk]]:
    unread = [chunks]

    def read() -> Iterator[Chunk]:
        if not unread:
            raise _InTheWay("its columns take more than one reading")
        return unread.pop()

    return read
