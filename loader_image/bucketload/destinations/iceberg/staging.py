"""A file's rows between their validation and their commit: Arrow's own format, on the scratch disk.

They cannot be Parquet yet, since a new column has no id, and a numeric no scale, until the whole file has been seen.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from bucketload.destinations.changes import StagedFile
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import Digits, as_stored, in_one_form
from bucketload.schema.names import LOADED_AT
from bucketload.schema.types import NUMERIC


class ArrowSink:
    def __init__(self, file: StagedFile) -> None:
        self._file, self._is_begun = file, False
        self._digits: dict[str, Digits] = file.memo.setdefault("digits", {})

    def write(self, rows: pa.RecordBatch) -> None:
        types = self._file.columns
        rows = pa.record_batch(list(map(in_one_form, rows.columns, types.values())), names=list(types))
        for name in (name for name, type in types.items() if type == NUMERIC):
            self._digits[name] = Digits.of(rows[name]).with_those_of(self._digits.get(name, Digits()))
        if not self._is_begun:
            self._file.spool.write(memoryview(rows.schema.serialize()))
            self._is_begun = True
        self._file.spool.write(memoryview(rows.serialize()))

    def close(self) -> None:
        """Nothing is buffered."""


def digits_in(files: Sequence[StagedFile]) -> dict[str, Digits]:
    """By column, for each numeric that declares no scale."""
    needed: dict[str, Digits] = {}
    for file in files:
        needed |= {name: it.with_those_of(needed.get(name, it)) for name, it in file.memo["digits"].items()}
    return needed


def staged_rows(files: Sequence[StagedFile], columns: Sequence[Column]) -> Iterator[pa.RecordBatch]:
    """As those columns store them. A column that a file lacks is null."""
    now, schema = datetime.now(UTC), pa.schema([it.arrow for it in columns])
    for file in files:
        for rows in pa.ipc.open_stream(file.spool.opened()):
            arrays = [
                as_stored(rows[it.name], file.columns[it.name], it.arrow.type)
                if it.name in file.columns
                else pa.repeat(pa.scalar(now if it.name == LOADED_AT else None, it.arrow.type), len(rows))
                for it in columns
            ]
            yield pa.record_batch(arrays, schema=schema)
