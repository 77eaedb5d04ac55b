"""A look at the start of a run's files, for the types of a table that does not exist yet."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from bucketload.formats.files import read_file
from bucketload.formats.registry import is_read_in_order
from bucketload.ledger import entries
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.schema.table import Table
from bucketload.storage.s3 import S3
from bucketload.storage.scratch import Scratch, has_room_for
from bucketload.validate.sample import Sample

_FILES = 8
_DOWNLOADS = 4
_BYTES = 2 << 20
_BLOCK_BYTES = 256 << 10
_WHOLE_BYTES = 16 << 20  # for the formats that cannot be read from their start alone


class Sampler:
    """Takes the sample once, for whichever thread asks first."""

    def __init__(self, job: Job, s3: S3) -> None:
        self._job, self._s3 = job, s3
        self._sample: Sample | None = None
        self._lock = threading.Lock()

    def sample_for(self, entry: Entry, table: Table, ledger: Ledger | Transaction) -> Sample:
        """Empty if the table exists. Also if a loader has died on the file, as the sample may be what killed it."""
        if (
            table or entry.attempts or self._job.source.by_manifest
        ):  # A part means little without its manifest.
            return Sample()
        with self._lock:
            if self._sample is None:
                files = ledger.run(entries.sample_of_run, self._job.run_id, _FILES)
                self._sample = self._sample_of(files) if len(files) > 1 else Sample()
            return self._sample

    def _sample_of(self, files: Sequence[Entry]) -> Sample:
        """The next files download while one is read. What is wrong with a file is for its own loader to say."""
        sample, source = Sample(), self._job.source
        with ThreadPoolExecutor(_DOWNLOADS, "sample") as pool:
            for download in [pool.submit(self._download_start, entry) for entry in files]:
                with suppress(Exception):
                    uri, file = download.result()
                    with file:
                        sample.add(next(read_file(file, uri, source, _BLOCK_BYTES)), source)
        return sample

    def _download_start(self, entry: Entry) -> tuple[str, Scratch]:
        """The file stays empty if too much of it would be needed."""
        key, etag, size = next(
            (part for part in entry.parts or () if part.size), ("", entry.etag, entry.size)
        )
        uri = entry.uri + key
        streams = is_read_in_order(uri, self._job.source)
        with ExitStack() as unless_whole:
            file = unless_whole.enter_context(Scratch())
            if streams or (size <= _WHOLE_BYTES and has_room_for(size * _FILES)):
                self._s3.download(uri, etag, file, _BYTES if streams else None, entry.version_id)
            unless_whole.pop_all()
        return uri, file
