"""Parquet files that belong to a table but are not in it: replaced rows, and the keys that merges have deleted.

They lie outside the table's folder, where another tool's clean-up would take them for rubbish. The ledger lists them.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bucketload.config.destinations import IcebergSettings
from bucketload.destinations.iceberg.parquet import NewParquetFile
from bucketload.destinations.iceberg.reading import batches_of, open_parquet
from bucketload.destinations.iceberg.s3_files import S3Files
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.version import Version
from bucketload.errors import BadFile, ConfigError
from bucketload.errors.causes import Kind
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.names import FILE_ID
from bucketload.schema.types import ColumnType

_TYPES = b"bucketload.types"
_DELETED_KEYS = "bucketload.deleted-keys"
_SET_SIDE_PATH = "Set the destination's `side_path` to an S3 folder that loaders may write to, then retry it"


class SideFile(NamedTuple):
    location: str
    file_id: int | None
    """Whose replaced rows it has, perhaps among others'. None if it has deleted keys."""
    rows: int


class SideFiles:
    """Those of one table. `added` and `removed` wait for the commit to land, when `record` takes them."""

    def __init__(
        self, ledger: Ledger | Transaction, target: Target, settings: IcebergSettings, version: Version
    ) -> None:
        self._ledger, self._target, self._settings, self._version = ledger, target, settings, version
        self.s3 = S3Files(settings.catalog) if settings.side_path else version.s3
        self.added: list[SideFile] = []
        self.removed: list[SideFile] = []

    def folder(self) -> str | None:
        """None if the table has a bucket to itself. It is named by its target's birth, which no other ledger shares."""
        parent = self._version.metadata.location.rstrip("/").rpartition("/")[0]
        root = self._settings.side_path or (f"{parent}/_bucketload" if parent.count("/") > 1 else None)
        query = "select to_char(first_run_at, 'YYYYMMDD-HH24MISS-US') from bucketload.targets where id = %s"
        (born,) = self._ledger.run(lambda it: it.execute(query, [self._target.id]).fetchall()[0])
        return root and f"{root.rstrip('/')}/{self._target.name}-{born}"

    def all(self) -> list[SideFile]:
        return self._ledger.run(_select, self._target, "true")

    def of_replaced_rows(self, file_ids: Collection[int]) -> list[SideFile]:
        return self._ledger.run(of_replaced_rows, self._target, file_ids)

    def of_deleted_keys(self) -> list[SideFile]:
        return self._ledger.run(_select, self._target, "file_id is null")

    def deleted_keys_so_far(self) -> list[SideFile]:
        """With this commit's own changes."""
        return [
            it for it in (*self.of_deleted_keys(), *self.added) if not it.file_id and it not in self.removed
        ]

    def note_of_deleted_keys(self) -> dict[str, str]:
        """For the table, since its deleted keys must go with it if it or the ledger is set back."""
        files = self.deleted_keys_so_far()
        is_needed = files or _DELETED_KEYS in self._version.metadata.properties
        return {_DELETED_KEYS: json.dumps({it.location: it.rows for it in files})} if is_needed else {}

    def unlisted(self, subfolder: str) -> Iterator[str]:
        """The locations there that neither the ledger, this commit nor any of the table's snapshots names."""
        metadata = self._version.metadata
        notes = (metadata.properties, *(it.summary or {} for it in metadata.snapshots))
        named = {it.location for it in chain(self.all(), self.added, *map(deleted_keys_in, notes))}
        names = {location.rpartition("/")[2] for location in named}
        if folder := self.folder():
            yield from (
                it for it in self.s3.list(f"{folder}/{subfolder}") if it.rpartition("/")[2] not in names
            )

    def copy(
        self,
        location: str,
        subfolder: str,
        change: Callable[[pa.RecordBatch], pa.RecordBatch] = lambda rows: rows,
    ) -> str:
        parquet = self.open(location)
        file = NewParquetFile(parquet.schema_arrow)
        for rows in batches_of(parquet):
            file.write(change(rows))
        return self._upload(file, subfolder)

    def remove(self, files: Collection[SideFile]) -> None:
        """They may be among those that this commit has added."""
        self.removed += [file for file in files if file not in self.added]
        self.added = [file for file in self.added if file not in files]

    def rewrite(
        self, files: Sequence[SideFile], subfolder: str, change: Callable[[pa.RecordBatch], pa.RecordBatch]
    ) -> None:
        """Put changed copies in their place. `files` must be all that is listed of their locations."""
        for location in dict.fromkeys(file.location for file in files):
            own, parquet = [file for file in files if file.location == location], self.open(location)
            file_ids = pa.array([file.file_id for file in own if file.file_id], pa.int64())
            # Those of other files have been pruned or restored.
            listed = (
                it.filter(pc.is_in(it[FILE_ID], file_ids)) if file_ids else it for it in batches_of(parquet)
            )
            self.remove(own)
            for copy, counts in self._write(map(change, listed), parquet.schema_arrow, subfolder).items():
                by_file = list(counts.items()) if file_ids else [(None, counts.total())]
                self.added += [SideFile(copy, file_id, rows) for file_id, rows in by_file]

    def read(self, location: str) -> Iterator[tuple[pa.RecordBatch, dict[str, ColumnType | None]]]:
        """Its rows as they were stored, with the types that the table had then. Raises BadFile if it is gone."""
        parquet = self.open(location)
        types = {
            name: type and ColumnType.parse(type)
            for name, type in json.loads(parquet.metadata.metadata[_TYPES]).items()
        }
        return ((rows, types) for rows in batches_of(parquet))

    def write(
        self, batches: Iterable[pa.RecordBatch], columns: Sequence[Column], subfolder: str
    ) -> dict[str, Counter[int]]:
        """Gives each new file's location, and how many rows it has by `_file_id`."""
        types = json.dumps({it.name: it.type and str(it.type) for it in columns})
        schema = pa.schema([it.arrow for it in columns], {_TYPES: types})
        return self._write(batches, schema, subfolder)

    def _write(
        self, batches: Iterable[pa.RecordBatch], schema: pa.Schema, subfolder: str
    ) -> dict[str, Counter[int]]:
        written: dict[str, Counter[int]] = {}
        file, counts = None, Counter[int]()
        for rows in filter(len, batches):
            file = file or NewParquetFile(schema)
            file.write(rows)
            counts.update({it["values"]: it["counts"] for it in rows[FILE_ID].value_counts().to_pylist()})
            if file.is_full:
                written[self._upload(file, subfolder)] = counts
                file, counts = None, Counter()
        return written | ({self._upload(file, subfolder): counts} if file else {})

    def open(self, location: str) -> pq.ParquetFile:
        if (size := self.s3.size(location)) is None:
            problem = f"it needs {location}, which bucketload wrote and which is no longer in S3"
            raise BadFile(
                Kind.TABLE, problem, remedy="Put that back, or run `bucketload reconcile SOURCE.yaml`"
            )
        return open_parquet(self.s3, location, size)

    def _upload(self, file: NewParquetFile, subfolder: str) -> str:
        problem = "it replaces or deletes rows, which must be kept outside the table's folder"
        if not (folder := self.folder()):
            raise BadFile(Kind.TABLE, problem, remedy=_SET_SIDE_PATH)
        try:
            return file.upload(self.s3, f"{folder}/{subfolder}/{uuid4()}.parquet").location
        except ConfigError as error:  # Files that replace nothing can still load.
            raise BadFile(Kind.TABLE, f"{problem}, but {error}", remedy=_SET_SIDE_PATH) from error


def deleted_keys_in(notes: Mapping[str, Any]) -> list[SideFile]:
    """`notes` are the table's properties, or a snapshot's summary."""
    return [
        SideFile(location, None, rows)
        for location, rows in json.loads(notes.get(_DELETED_KEYS) or "{}").items()
    ]


def of_replaced_rows(transaction: Transaction, target: Target, file_ids: Collection[int]) -> list[SideFile]:
    return _select(transaction, target, "file_id = any(%s::bigint[])", list(file_ids))


def forget_deleted_keys(transaction: Transaction, target: Target) -> None:
    record(transaction, target, [], _select(transaction, target, "file_id is null"))


def record(transaction: Transaction, target: Target, added: Sequence[Any], removed: Sequence[Any]) -> None:
    """A file that the ledger no longer lists is deleted by a later sweep."""
    remove = """
        delete from bucketload.side_files
        where target_id = %s and location = %s and (file_id = %s or file_id is null) and rows = %s
    """
    add = "insert into bucketload.side_files (target_id, location, file_id, rows) values (%s, %s, %s, %s)"
    for statement, files in ((remove, removed), (add, added)):
        if files:
            transaction.cursor().executemany(statement, [(target.id, *file) for file in files])


def _select(transaction: Transaction, target: Target, condition: str, *values: object) -> list[SideFile]:
    query = f"""
        select location, file_id, rows from bucketload.side_files where target_id = %s and {condition} order by id
    """
    return list(map(SideFile._make, transaction.execute(query, [target.id, *values])))
