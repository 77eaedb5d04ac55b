"""A table as it was at one moment: its columns, its data files and their rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import pyarrow as pa
from pyiceberg.manifest import DataFileContent, ManifestContent, ManifestFile
from pyiceberg.table import Table
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.types import NestedField

from bucketload.destinations.iceberg.reading import Reader, StoredFile
from bucketload.destinations.iceberg.s3_files import S3Files
from bucketload.destinations.iceberg.types import Column, column_of
from bucketload.schema.names import FILE_ID


class Version:
    def __init__(self, table: Table, snapshot: Snapshot | None = None) -> None:
        """Another snapshot than the present one is still read in today's columns."""
        self.table, self.metadata = table, table.metadata
        self._snapshot = snapshot or table.metadata.current_snapshot()
        # The properties include any credentials that the catalog has handed out.
        self.s3 = S3Files(table.io.properties)
        self._reader = Reader(self.s3, self.metadata)

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {it.name: column_of(it, self.metadata.properties) for it in self.metadata.schema().fields}

    @cached_property
    def manifests(self) -> list[ManifestFile]:
        """Those that list some live file."""
        listed = self._snapshot.manifests(self.s3) if self._snapshot else []
        return [it for it in listed if it.has_added_files() or it.has_existing_files()]

    def files(self) -> Iterator[StoredFile]:
        """One manifest's at a time, since a large table's would not fit in memory."""
        by_position, last_equality_delete = self._deletes
        for manifest in (it for it in self.manifests if it.content == ManifestContent.DATA):
            for entry in manifest.fetch_manifest_entry(self.s3):
                number, data = entry.sequence_number or 0, entry.data_file
                deletes = frozenset(by_position.for_data_file(number, data, data.partition))
                yield StoredFile(data, manifest.manifest_path, deletes, number < last_equality_delete)

    def rows(self, file: StoredFile, columns: Sequence[Column] | None = None) -> Iterator[pa.RecordBatch]:
        return self._reader.rows(file, columns or list(self.columns.values()))

    def count_rows(self, at_most: int | None = None) -> int:
        """Rows that equality deletes have removed are still counted."""
        if at_most == 1 and self._has_only_what_manifests_count():
            return int(any(it.added_rows_count or it.existing_rows_count for it in self.manifests))
        count = 0
        for file in self.files():
            count += file.data.record_count - len(self._reader.deleted_positions(file))
            if at_most and count >= at_most:
                return at_most
        return count

    def rows_by_file(self) -> Counter[int | None]:
        if not (column := self.columns.get(FILE_ID)):
            return Counter({None: self.count_rows()})
        counts: Counter[int | None] = Counter()
        for file in self.files():
            lower, upper = file.bounds(column) or (0, 1)
            if lower == upper and file.nulls(column) == 0 and not file.deletes:
                counts[lower] += file.data.record_count
                continue
            for rows in self.rows(file, [column]):
                counts.update({it["values"]: it["counts"] for it in rows[0].value_counts().to_pylist()})
        return counts

    def has_values(self, file: StoredFile, column: Column) -> bool:
        if file.nulls(column) == file.data.record_count:
            return False
        if file.bounds(column) and not file.deletes:
            return True
        return any(rows[0].null_count < len(rows) for rows in self.rows(file, [column]))

    def former_field(self, file: StoredFile, column: Column) -> NestedField | None:
        stored = self._reader.as_in_file(file, column)
        return None if stored is column else stored.field

    def _has_only_what_manifests_count(self) -> bool:
        return all(it.content == ManifestContent.DATA for it in self.manifests)

    @cached_property
    def _deletes(self) -> tuple[DeleteFileIndex, int]:
        """Those by position, and the sequence number of the last by equality."""
        by_position, last_by_equality = DeleteFileIndex(), 0
        for manifest in (it for it in self.manifests if it.content == ManifestContent.DELETES):
            for entry in manifest.fetch_manifest_entry(self.s3):
                if entry.data_file.content == DataFileContent.POSITION_DELETES:
                    by_position.add_delete_file(entry, entry.data_file.partition)
                else:
                    last_by_equality = max(last_by_equality, entry.sequence_number or 0)
        return by_position, last_by_equality
