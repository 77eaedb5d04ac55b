"""From a downloaded file to rows that are validated and staged. No transaction is open meanwhile."""

import logging
import traceback
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from bucketload.destinations.changes import StagedFile
from bucketload.destinations.interface import Destination, Sink
from bucketload.errors import BadFile, BucketloadError
from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import printable
from bucketload.formats.files import read_download
from bucketload.ledger import rejects
from bucketload.ledger.entries import Entry
from bucketload.ledger.rejects import StoredReject
from bucketload.ledger.verdicts import Verdict, held
from bucketload.modes.prepared import Prepared
from bucketload.schema.names import FILE_ID, ROW_NUMBER
from bucketload.schema.types import BIGINT, ColumnType
from bucketload.storage.downloads import Download
from bucketload.storage.scratch import Spool
from bucketload.validate.rejects import Reject
from bucketload.validate.result import Validated
from bucketload.validate.rows import validate
from bucketload.validate.rules import Rules
from bucketload.validate.trials import with_tried_advice

log = logging.getLogger(__name__)

_UNVERSIONED = "the bucket keeps no versions, so one that is overwritten between two runs is never seen"


def prepare(entry: Entry, download: Download, rules: Rules, destination: Destination) -> Prepared | Verdict:
    """The caller closes a prepared file. A file that cannot be loaded gets the verdict that holds it instead."""
    staging = _Staging(entry.id, destination)
    try:
        validated = _validate(download, rules, staging)
    except Exception as error:
        staging.discard()
        if isinstance(error, BadFile):
            return held(entry, *error.causes)
        if isinstance(error, BucketloadError):
            raise
        return held(entry, _unexpected(error, entry))
    if rules.source.keeps_versions and not entry.version_id:
        validated = replace(validated, notes=(*validated.notes, _UNVERSIONED))
    return Prepared(entry, download.sha256, validated, staging.file, staging.rejects)


def _validate(download: Download, rules: Rules, staging: "_Staging") -> Validated:
    read = partial(read_download, download)
    try:
        validated = validate(partial(read, rules.source), rules, staging)
        staging.finish()
    except BadFile as error:
        raise with_tried_advice(error, read, rules) from error
    return validated


def _unexpected(error: Exception, entry: Entry) -> Cause:
    """A fault of ours in reading one file must not stop the rest. The log lacks its words, which may quote the file."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    log.error("could not read %s: %s\n%s", printable(entry.uri), type(error).__name__, stack)
    problem = f"reading it failed unexpectedly ({type(error).__name__}: {str(error)[:200]})"
    return Cause(Kind.CRASH, problem, remedy="The task's log says where")


class _Staging:
    """An Output for `validate` that gives the good rows to the destination, and spools the bad ones for the ledger."""

    def __init__(self, file_id: int, destination: Destination) -> None:
        self._destination = destination
        self._sink: Sink | None = None
        self.file, self.rejects = StagedFile(file_id, {}, Spool()), Spool()

    def begin(self, columns: dict[str, ColumnType]) -> None:
        self.discard()
        self.file = StagedFile(self.file.id, {FILE_ID: BIGINT, ROW_NUMBER: BIGINT, **columns}, Spool())
        self.rejects = Spool()

    def write(self, rows: pa.RecordBatch) -> None:
        self._sink = self._sink or self._destination.stage(self.file)
        self._sink.write(rows.add_column(0, FILE_ID, pa.array(np.full(len(rows), self.file.id, np.int64))))

    def reject(self, reject: Reject) -> None:
        stored = StoredReject(reject.line, reject.column, reject.reason, reject.raw)
        self.rejects.write(rejects.encode(self.file.id, stored))

    def finish(self) -> None:
        sink, self._sink = self._sink, None
        if sink:
            sink.close()

    def discard(self) -> None:
        self.finish()
        self.file.spool.close()
        self.rejects.close()
