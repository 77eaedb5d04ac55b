"""Where `validate` sends a file's rows: the good ones to the destination's sink, and the bad ones to a spool."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bucketload.destinations.changes import StagedFile
from bucketload.destinations.interface import Sink
from bucketload.errors import BadFile, TransientError
from bucketload.ledger import rejects
from bucketload.ledger.rejects import StoredReject
from bucketload.schema.names import FILE_ID, ROW_NUMBER
from bucketload.schema.types import BIGINT, ColumnType
from bucketload.storage.spools import RepeatableSpool, Spool
from bucketload.validate.rejects import Reject
from bucketload.validate.result import Validated


class Staging:
    """An Output for `validate`. Rows that outgrow the scratch disk are read from the file again for their commit."""

    def __init__(self, file_id: int, stage: Callable[[StagedFile], Sink]) -> None:
        self._stage = stage
        self._sink: Sink | None = None
        self.file, self.rejects = StagedFile(file_id, {}, Spool()), Spool()

    def begin(self, columns: dict[str, ColumnType]) -> None:
        self.discard()
        columns = {FILE_ID: BIGINT, ROW_NUMBER: BIGINT, **columns}
        self.file, self.rejects = (
            StagedFile(self.file.id, columns, RepeatableSpool(self._staged_again)),
            Spool(),
        )

    def write(self, rows: pa.RecordBatch) -> None:
        self._sink = self._sink or self._stage(self.file)
        self._sink.write(self._with_file_id(rows))

    def reject(self, reject: Reject) -> None:
        stored = StoredReject(reject.line, reject.column, reject.reason, reject.raw)
        self.rejects.write(rejects.encode(self.file.id, stored))

    def finish(self, validated: Validated) -> None:
        self._rows_again = validated.rows_again
        self._close_sink()

    def discard(self) -> None:
        self._close_sink()
        self.file.spool.close()
        self.rejects.close()

    def _close_sink(self) -> None:
        sink, self._sink = self._sink, None
        if sink:
            sink.close()

    def _with_file_id(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        return rows.add_column(0, FILE_ID, pa.array(np.full(len(rows), self.file.id, np.int64)))

    def _staged_again(self) -> Iterator[bytes]:
        buffer = io.BytesIO()
        sink = self._stage(replace(self.file, spool=Spool(buffer), memo={}))
        try:
            for rows in self._rows_again():
                sink.write(self._with_file_id(rows))
                yield buffer.getvalue()
                buffer.truncate(buffer.seek(0))
        except BadFile as error:  # The file was sound a moment ago, and its commit is no place to judge it.
            raise TransientError(
                f"file {self.file.id} could not be read again: {error.causes[0].without_values}"
            ) from error
        sink.close()
        yield buffer.getvalue()
