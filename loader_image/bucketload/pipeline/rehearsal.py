"""For a preview: what the table would say to a file whose rows are valid."""

import os
from pathlib import Path

import pyarrow as pa

from bucketload.config import Source
from bucketload.destinations import remote_destination
from bucketload.destinations.changes import ChangeColumns, StagedFile, Trial
from bucketload.destinations.interface import Sink
from bucketload.ledger import erasures, targets
from bucketload.ledger.connection import Ledger
from bucketload.modes import mode_of
from bucketload.modes.merge import merge_rule
from bucketload.pipeline import schema_changes
from bucketload.schema.names import ROW_NUMBER
from bucketload.schema.types import BIGINT, ColumnType
from bucketload.storage.spools import Spool
from bucketload.validate.result import Validated


class Rehearsal:
    def __init__(self, location: str, source: Source, ledger: Ledger) -> None:
        self._location, self._ledger = location, ledger
        self._target = ledger.run(targets.find_or_imagine, source)
        self.erasures = ledger.run(erasures.of, self._target)
        self._remote = remote_destination(self._target, ledger) if source.destination else None
        if self._remote:
            self._remote.check(source)
        self._file = StagedFile(0, {}, Spool())
        self._sink: Sink | None = None

    def begin(self, columns: dict[str, ColumnType]) -> None:
        """The rows are not kept. A trial needs only what the sink learns of them."""
        self.close()
        self._file = StagedFile(0, {ROW_NUMBER: BIGINT, **columns}, Spool(Path(os.devnull).open("wb")))  # noqa: SIM115
        self._sink = self._remote.stage(self._file) if self._remote else None

    def write(self, rows: pa.RecordBatch) -> None:
        if self._sink:
            self._sink.write(rows)

    def check(self, source: Source, validated: Validated) -> None:
        """Raises BadFile. A merge's keys are not looked up."""
        table = validated.table
        new = validated.new_columns(table)
        self._ledger.run(schema_changes.check_keeps_its_keys, self._target, source, table, new)
        if not self._remote or not validated.rows:
            return
        added = ChangeColumns({name: it.type for name, it in new.items() if it.type})
        retypes = self._ledger.run(
            schema_changes.retypes, self._target, source, table, validated.retyped_columns(table)
        )
        rule = merge_rule(source, {**table, **validated.changes}) if source.merge_key else None
        displaced = self._ledger.run(
            mode_of(source).displaced_by_upload, self._target, source, self._location
        )
        self._remote.rehearse(Trial(added, self._file, displaced, retypes, source.partitions, rule))

    def close(self) -> None:
        if self._sink:
            self._sink.close()
        self._file.spool.close()
