"""Writing one Parquet file on the scratch disk, and uploading it."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from bucketload.destinations.iceberg.s3_files import S3Files
from bucketload.storage.scratch import Scratch, within_share

# Larger files would be quicker to query, and slower to correct or merge into, since those rewrite whole files.
FILE_BYTES = 64 << 20
_ROW_GROUP_BYTES = 32 << 20  # in memory


class Uploaded(NamedTuple):
    location: str
    size: int
    metadata: pq.FileMetaData


class NewParquetFile:
    def __init__(self, schema: pa.Schema) -> None:
        self._file, self._schema = Scratch(keeps_own_limit=True), schema
        self._full_bytes, self._row_group_bytes = within_share(FILE_BYTES), within_share(_ROW_GROUP_BYTES)
        self._metadata: list[pq.FileMetaData] = []
        self._writer = pq.ParquetWriter(
            self._file,
            schema,
            compression="zstd",
            store_decimal_as_integer=True,  # as Iceberg's specification asks
            store_schema=bool(schema.metadata),
            dictionary_pagesize_limit=64 << 10,  # A column of ids gives up on its dictionary sooner.
            metadata_collector=self._metadata,
        )
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    @property
    def is_full(self) -> bool:
        return self._file.tell() >= self._full_bytes

    def write(self, rows: pa.RecordBatch) -> None:
        self._waiting.append(rows)
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes >= self._row_group_bytes:
            self._write_row_group()

    def upload(self, s3: S3Files, location: str) -> Uploaded:
        with self._file:
            self._write_row_group()
            self._writer.close()
            size = self._file.tell()
            s3.upload(location, self._file)
        return Uploaded(location, size, self._metadata[0])

    def _write_row_group(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.Table.from_batches(self._waiting, self._schema))
        self._waiting, self._waiting_bytes = [], 0
