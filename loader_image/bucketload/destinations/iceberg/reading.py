"""Reading one data file a few megabytes at a time, whoever wrote it. PyIceberg's scans hold whole files in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.conversions import from_bytes
from pyiceberg.io.pyarrow import _get_column_projection_values, _to_requested_schema, pyarrow_to_schema
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.schema import Schema, prune_columns
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.types import PrimitiveType, UUIDType

from bucketload.destinations.iceberg import converting
from bucketload.destinations.iceberg.s3_files import S3Files
from bucketload.destinations.iceberg.types import Column, column_of
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.schema.arrays import Numbers

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class StoredFile:
    """A data file of the table."""

    data: DataFile
    manifest: str | None = field(default=None, compare=False)
    """The one that lists it. None for a file that is yet to be committed."""
    deletes: frozenset[DataFile] = field(default=frozenset(), compare=False)
    """The files in which another writer has deleted some of its rows by position."""
    may_have_equality_deletes: bool = field(default=False, compare=False)

    @property
    def size(self) -> int:
        return self.data.file_size_in_bytes

    @property
    def is_readable(self) -> bool:
        formats = {it.file_format for it in (self.data, *self.deletes)}
        return formats == {FileFormat.PARQUET} and not self.may_have_equality_deletes

    def may_have_former_field(self, column: Column) -> bool:
        """Whether it may have values for the column under a former id, where other engines do not look."""
        if not (known := self.data.value_counts or self.data.column_sizes):
            return True
        nulls = self.data.null_value_counts or {}
        return any(it in known and nulls.get(it) != self.data.record_count for it in column.former_ids)

    def nulls(self, column: Column) -> int | None:
        """None if its statistics do not say."""
        return (self.data.null_value_counts or {}).get(column.id)

    def bounds(self, column: Column) -> tuple[Any, Any] | None:
        """None if its statistics do not say. Writers disagree on the order of uuids, so theirs are not trusted."""
        lower, upper = ((it or {}).get(column.id) for it in (self.data.lower_bounds, self.data.upper_bounds))
        type = column.field.field_type
        if (
            lower is None
            or upper is None
            or not isinstance(type, PrimitiveType)
            or isinstance(type, UUIDType)
        ):
            return None
        return from_bytes(type, lower), from_bytes(type, upper)


class Reader:
    def __init__(self, files: S3Files, metadata: TableMetadata) -> None:
        self._files, self._metadata = files, metadata

    def rows(self, file: StoredFile, columns: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        """Those that have not been deleted, always in the same order."""
        is_live = np.ones(file.data.record_count, bool)
        is_live[self.deleted_positions(file)] = False
        if not file.is_readable:
            raise _unreadable(file)
        parquet = open_parquet(self._files, file.data.file_path, file.size)
        own = self._schema_of(parquet)
        stored = [self._as_in_schema(column, own) for column in columns]
        wanted, arrow = Schema(*(it.field for it in stored)), pa.schema([it.arrow for it in columns])
        spec = self._metadata.specs().get(getattr(file.data, "spec_id", -1))
        from_partition = _get_column_projection_values(
            file.data, wanted, self._metadata.schema(), spec, own.field_ids
        )
        own = prune_columns(own, {it.id for it in stored})
        start = 0
        for rows in batches_of(parquet, [it.name for it in own.fields]):
            live, start = is_live[start : start + len(rows)], start + len(rows)
            rows = _to_requested_schema(
                wanted,
                own,
                rows,
                True,
                projected_missing_fields=from_partition,
                allow_timestamp_tz_mismatch=True,
            )
            arrays = [
                values.cast(new.arrow.type)
                if old is new
                else converting.as_column(
                    values.cast(old.arrow.type), old.type, new, self._metadata.properties
                )
                for values, old, new in zip(
                    (rows if live.all() else rows.filter(live)).columns, stored, columns, strict=True
                )
            ]
            yield pa.record_batch(arrays, schema=arrow)

    def as_in_file(self, file: StoredFile, column: Column) -> Column:
        if file.data.file_format != FileFormat.PARQUET:
            raise _unreadable(file)
        return self._as_in_schema(
            column, self._schema_of(open_parquet(self._files, file.data.file_path, file.size))
        )

    def _schema_of(self, parquet: pq.ParquetFile) -> Schema:
        mapping = self._metadata.name_mapping()
        return pyarrow_to_schema(parquet.schema_arrow, mapping, downcast_ns_timestamp_to_us=True)

    def _as_in_schema(self, column: Column, own: Schema) -> Column:
        """A file has it under a former id if it was written before the column got its type."""
        field_id = next((it for it in (column.id, *column.former_ids) if it in own.field_ids), column.id)
        return (
            column
            if field_id == column.id
            else column_of(own.find_field(field_id), self._metadata.properties)
        )

    def deleted_positions(self, file: StoredFile) -> Numbers:
        found = [np.zeros(0, np.int64)]
        for deletes in file.deletes:
            if deletes.file_format != FileFormat.PARQUET:
                raise _unreadable(file)
            parquet = open_parquet(self._files, deletes.file_path, deletes.file_size_in_bytes)
            for rows in batches_of(parquet, ["file_path", "pos"]):
                found.append(rows["pos"].filter(pc.equal(rows["file_path"], file.data.file_path)).to_numpy())
        return np.unique(np.concatenate(found))


def open_parquet(files: S3Files, location: str, size: int) -> pq.ParquetFile:
    return pq.ParquetFile(files.open(location, size), pre_buffer=False, coerce_int96_timestamp_unit="us")


def batches_of(parquet: pq.ParquetFile, names: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        rows = min(group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1) + 1, _BATCH_ROWS)
        yield from parquet.iter_batches(rows, [number], names, use_threads=False)


def _unreadable(file: StoredFile) -> BadFile:
    what = "has equality deletes" if file.may_have_equality_deletes else "is not all Parquet"
    return BadFile(
        Kind.TABLE,
        f"it needs rows from a part of the table that {what}, which bucketload cannot read",
        remedy="Have Spark, Trino or Athena rewrite the table's data files as Parquet, then retry it",
    )
