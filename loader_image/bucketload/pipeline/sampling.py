"""A look at the start of a run's files, for the types of a table that does not exist yet."""

import threading
from contextlib import suppress

from bucketload.formats.files import read_file
from bucketload.formats.registry import format_of
from bucketload.ledger import entries
from bucketload.ledger.connection import Ledger
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.schema.table import Table
from bucketload.storage import keys
from bucketload.storage.s3 import S3
from bucketload.storage.scratch import Scratch
from bucketload.validate.sample import Sample

_FILES = 8
_BYTES = 2 << 20
_BLOCK_BYTES = 256 << 10
_WHOLE_BYTES = 16 << 20  # for the formats that cannot be read from their start alone


class Sampler:
    """Takes the sample once, for whichever thread asks first."""

    def __init__(self, job: Job, s3: S3) -> None:
        self._job, self._s3 = job, s3
        self._sample: Sample | None = None
        self._lock = threading.Lock()

    def sample_for(self, entry: Entry, table: Table, ledger: Ledger) -> Sample:
        """Empty if the table exists. Also if a loader has died on the file, as the sample may be what killed it."""
        if (
            table or entry.attempts or self._job.source.by_manifest
        ):  # A part means little without its manifest.
            return Sample()
        with self._lock:
            if self._sample is None:
                files = ledger.run(entries.sample_of_run, self._job.run_id, _FILES)
                sample = Sample()
                for sampled in files if len(files) > 1 else ():
                    # What is wrong with a file is for its own loader to say.
                    with suppress(Exception), Scratch() as file:
                        self._add(sample, sampled, file)
                self._sample = sample
            return self._sample

    def _add(self, sample: Sample, entry: Entry, file: Scratch) -> None:
        source = self._job.source
        key, etag, size = next(
            (part for part in entry.parts or () if part.size), ("", entry.etag, entry.size)
        )
        uri = entry.uri + key
        format = format_of(uri, source)
        streams = format and format.is_text and not keys.is_archive(uri) and not source.decrypt
        if streams or size <= _WHOLE_BYTES:
            self._s3.download(uri, etag, file, _BYTES if streams else None, entry.version_id)
            sample.add(next(read_file(file, uri, source, _BLOCK_BYTES)), source)
