"""Turning rows into data files of a draft, with bounded memory however many partitions they fall into."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Self

import pyarrow as pa
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from bucketload.destinations.iceberg import names
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.parquet import NewParquetFile
from bucketload.destinations.iceberg.partitions import by_partition
from bucketload.destinations.iceberg.statistics import statistics_of
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.storage.scratch import Scratch, within_share

MOST_PARTITIONS = 10_000
_SORTED_BYTES = 16 << 20  # at a time, in memory
_SPILLED_BYTES = 256 << 20


def add_rows(draft: Draft, batches: Iterable[pa.RecordBatch]) -> None:
    with Writer(draft) as writer:
        for rows in batches:
            writer.write(rows)


class Writer:
    """Takes rows that have all of the draft's columns. They are in the draft once its `with` block has ended."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._schema = draft, draft.schema
        self._arrow = pa.schema([column.arrow for column in draft.columns.values()])
        self._file: NewParquetFile | None = None
        # The rows of a partitioned table wait on the scratch disk, so that only one file is open at a time.
        self._unsorted: list[pa.RecordBatch] = []
        self._unsorted_bytes = 0
        self._spill, self._most_spilled = Scratch(keeps_own_limit=True), within_share(_SPILLED_BYTES)
        self._partitions: dict[Any, Record] = {}
        self._places: dict[Any, list[tuple[int, int]]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._spill:
            if not error:
                self.end_files()

    def write(self, rows: pa.RecordBatch) -> None:
        for name in (it.name for it in self._arrow if not it.nullable and rows[it.name].null_count):
            problem = (
                f"the table refused its rows (the column {name} is required, and a row has no value in it)"
            )
            raise BadFile(Kind.TABLE, problem, remedy="Fix the file or the table", column=name)
        if not len(rows):
            return
        if not self._draft.spec.fields:
            self._write(rows, Record())
            return
        self._unsorted.append(rows)
        self._unsorted_bytes += rows.nbytes
        if self._unsorted_bytes >= min(_SORTED_BYTES, self._most_spilled):
            self._sort_and_spill()
        if self._spill.tell() >= self._most_spilled:
            self.end_files()

    def end_files(self) -> None:
        """The rows that follow go into other files."""
        self._upload(Record())
        self._sort_and_spill()
        for key, places in self._places.items():
            for start, size in places:
                self._spill.seek(start)
                self._write(
                    pa.ipc.read_record_batch(pa.py_buffer(self._spill.read(size)), self._arrow),
                    self._partitions[key],
                )
            self._upload(self._partitions[key])
        self._places.clear()
        self._spill.seek(0)

    def _sort_and_spill(self) -> None:
        if not self._unsorted:
            return
        rows, self._unsorted, self._unsorted_bytes = pa.concat_batches(self._unsorted), [], 0
        for key, partition, own in by_partition(rows, self._draft):
            self._partitions[key] = partition
            if len(self._partitions) > MOST_PARTITIONS:
                problem = f"its commit would write to more than {MOST_PARTITIONS:,} partitions, the limit"
                raise BadFile(Kind.LIMIT, problem, remedy="Make `partition_by` coarser, or split the file")
            self._places[key].append((self._spill.tell(), self._spill.write(memoryview(own.serialize()))))

    def _write(self, rows: pa.RecordBatch, partition: Record) -> None:
        self._file = self._file or NewParquetFile(self._arrow)
        self._file.write(rows)
        if self._file.is_full:
            self._upload(partition)

    def _upload(self, partition: Record) -> None:
        file, self._file, draft = self._file, None, self._draft
        if not file:
            return
        location = draft.table.location_provider().new_data_location(
            f"{names.new_id(draft.metadata)}.parquet"
        )
        uploaded = file.upload(draft.s3, location)
        data = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=location,
            file_format=FileFormat.PARQUET,
            partition=partition,
            file_size_in_bytes=uploaded.size,
            **statistics_of(uploaded.metadata, self._schema, draft.properties),
        )
        draft.add([data])
