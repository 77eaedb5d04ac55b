"""What other engines do to a table, and what they see of it. PyIceberg can write no delete file by itself."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest as manifests
from pyiceberg.manifest import DataFile, DataFileContent, ManifestContent, ManifestEntry, ManifestEntryStatus
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record

_PATH_ID, _POSITION_ID = 2147483546, 2147483545


def data_files(table):
    snapshot = table.current_snapshot()
    return {
        entry.data_file.file_path: entry.data_file
        for manifest in (snapshot.manifests(table.io) if snapshot else [])
        for entry in manifest.fetch_manifest_entry(table.io)
        if manifest.content == ManifestContent.DATA
    }


def roll_back(table, snapshot):
    table.manage_snapshots().set_current_snapshot(snapshot.snapshot_id).commit()


def delete_by_position(table, data_file, positions):
    """As Athena's and Trino's DELETE does."""
    schema = pa.schema([_field("file_path", pa.string(), _PATH_ID), _field("pos", pa.int64(), _POSITION_ID)])
    bounds = {_PATH_ID: data_file.encode()}
    rows = pa.table([[data_file] * len(positions), positions], schema=schema)
    _add_deletes(
        table, rows, content=DataFileContent.POSITION_DELETES, lower_bounds=bounds, upper_bounds=bounds
    )


def delete_by_equality(table, column, value):
    """As Flink does."""
    id = table.schema().find_field(column).field_id
    rows = pa.table([[value]], schema=pa.schema([_field(column, pa.int64(), id)]))
    _add_deletes(table, rows, content=DataFileContent.EQUALITY_DELETES, equality_ids=[id])


def _field(name, type, id):
    return pa.field(name, type, nullable=False, metadata={"PARQUET:field_id": str(id)})


class _DeletesWriter(manifests.ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def _add_deletes(table, rows, **details):
    def new_file(folder, extension):
        return table.io.new_output(f"{table.location()}/{folder}/{uuid.uuid4()}.{extension}")

    parquet, listing = new_file("data", "parquet"), new_file("metadata", "avro")
    with parquet.create() as stream:
        pq.write_table(rows, stream)
    deletes = DataFile.from_args(
        file_path=parquet.location,
        file_format="PARQUET",
        partition=Record(),
        record_count=len(rows),
        file_size_in_bytes=len(parquet),
        **details,
    )
    parent, id = table.current_snapshot(), table.metadata.new_snapshot_id()
    number = table.metadata.next_sequence_number()
    with _DeletesWriter(table.spec(), table.schema(), new_file("metadata", "avro"), id, "deflate") as writer:
        writer.add_entry(
            ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, snapshot_id=id, data_file=deletes)
        )
    with manifests.write_manifest_list(2, listing, id, parent.snapshot_id, number, "deflate") as list_writer:
        list_writer.add_manifests([writer.to_manifest_file(), *parent.manifests(table.io)])
    snapshot = Snapshot(
        snapshot_id=id,
        parent_snapshot_id=parent.snapshot_id,
        sequence_number=number,
        manifest_list=listing.location,
        summary=Summary(Operation.DELETE),
        schema_id=table.schema().schema_id,
    )
    main = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=id)
    table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), main))
