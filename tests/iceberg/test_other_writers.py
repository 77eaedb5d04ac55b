"""Tables that people made, and that other engines change."""

import uuid
from datetime import date, time

import pyarrow as pa
import pytest
from pyiceberg import types as iceberg
from pyiceberg.transforms import BucketTransform, TruncateTransform

from bucketload.errors import ConfigError
from tests.iceberg.other_tools import data_files, delete_by_equality, delete_by_position


def test_a_correction_and_a_restore_are_right_after_compaction_and_expiry(landing):
    landing.load({"a.csv": "id\n1\n2\n", "b.csv": "id\n3\n"})
    for body, ids in (("id\n1\n4\n", [1, 3, 4]), (None, [1, 2, 3])):
        landing.destination.compact(landing.table)
        landing.destination.expire_history(landing.table)
        landing.load({"a.csv": body}) if body else landing.act("restore", "a.csv")
        assert sorted(landing.column("id")) == ids


@pytest.mark.parametrize(
    ("settings", "files", "rows"),
    [
        ({}, {"a.csv": "id,n\n1,1\n2,5\n"}, [(1, 1), (2, 5), (4, 1)]),
        ({"mode": "merge", "merge_key": ["id"]}, {"c.csv": "id,n\n4,2\n"}, [(1, 1), (2, 1), (4, 2)]),
        ({}, {"c.csv": "id,n\n5,1.5\n"}, [(1, 1), (2, 1), (4, 1), (5, 1.5)]),
    ],
    ids=["correction", "merge", "widening"],
)
def test_a_row_deleted_by_position_stays_deleted_when_its_file_is_rewritten(
    landing, table, settings, files, rows
):
    landing.configure(**settings)
    landing.load({"a.csv": "id,n\n1,1\n2,1\n", "b.csv": "id,n\n3,1\n4,1\n"})
    for path in data_files(table()):
        if 3 in (ids := landing.destination.read_parquet(path)["id"].to_pylist()):
            delete_by_position(table(), path, [ids.index(3)])
    assert sorted(landing.column("id")) == [1, 2, 4]
    landing.load(files)
    assert sorted(landing.rows()) == rows


def test_equality_deletes_hold_only_the_files_that_need_old_rows(landing, table):
    landing.load({"a.csv": "id\n1\n2\n"})
    delete_by_equality(table(), "id", 2)
    landing.load({"a.csv": "id\n1\n3\n", "b.csv": "id\n4\n"})
    assert "has equality deletes" in landing.held("a.csv")
    assert landing.entry("b.csv").state == "loaded"


def test_a_nested_column_survives_the_rewrite_of_its_file(landing, table):
    tags = iceberg.ListType(9, iceberg.StringType(), element_required=False)
    rows = [(1, "old", ["a", "b"]), (2, "old", ["c"])]
    landing.destination.create(landing.table, {"id": "bigint", "name": "text", "tags": tags}, rows)
    landing.configure(mode="merge", merge_key=["id"], modified_after="2000-01-01")
    landing.load({"a.csv": "id,name\n2,new\n3,new\n"})
    assert sorted(landing.rows()) == [(1, "old", ["a", "b"]), (2, "new", ["c"]), (3, "new", [])]
    landing.load({"b.csv": "id,tags\n4,d\n"})
    assert "cannot write" in landing.held("b.csv")


def test_icebergs_own_uuid_and_time_are_filled_and_merged_by(landing, table):
    landing.destination.create(landing.table, {"id": iceberg.UUIDType(), "at": iceberg.TimeType()})
    landing.configure(mode="merge", merge_key=["id"], order_by=["at"])
    id = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")
    for number, at in enumerate(["09:00", "10:30:00.25", "08:00"]):
        landing.load({f"{number}.csv": f"id,at\n{id},{at}\n"})
    rows = table().scan(selected_fields=("id", "at")).to_arrow().to_pylist()
    assert rows == [{"id": id, "at": time(10, 30, 0, 250_000)}]


def test_a_persons_buckets_and_truncation_are_followed(landing, table):
    with landing.destination.create(landing.table, {"id": "bigint", "name": "text"}).update_spec() as spec:
        spec.add_field("id", BucketTransform(16)).add_field("name", TruncateTransform(3))
    landing.load({"a.csv": "id,name\n34,iceberg\n,a\n"})
    # Iceberg's specification gives 2017239379 as the hash of 34.
    assert {tuple(it.partition) for it in data_files(table()).values()} == {
        (2017239379 % 16, "ice"),
        (None, "a"),
    }


def test_a_renamed_column_keeps_its_values_through_a_correction(landing, table):
    landing.load({"a.csv": "id,day\n1,2031-01-01\n", "b.csv": "id,day\n2,2031-01-02\n"})
    with table().update_schema() as schema:
        schema.rename_column("day", "sold_on")
    landing.configure(columns={"sold_on": {"aliases": ["day"]}})
    landing.load({"b.csv": "id,day\n2,2031-01-02\n3,2031-01-03\n"})
    assert landing.rows("id, sold_on") == [(day, date(2031, 1, day)) for day in (1, 2, 3)]


def test_a_tag_keeps_its_rows(landing, table):
    landing.load({"a.csv": "id\n1\n2\n"})
    table().manage_snapshots().create_tag(table().current_snapshot().snapshot_id, "audit").commit()
    landing.load({"a.csv": "id\n1\n3\n"})
    assert table().scan().use_ref("audit").to_arrow()["id"] == pa.chunked_array([[1, 2]])


@pytest.mark.catalog("iceberg")
def test_format_1_is_refused_until_it_is_upgraded(landing, table):
    landing.destination.create(landing.table, {"id": "bigint"}, [(1,)], properties={"format-version": "1"})
    landing.configure(modified_after="2000-01-01")
    with pytest.raises(ConfigError, match="format-version to 2"):
        landing.load({"a.csv": "id\n2\n"})
    table().transaction().upgrade_table_version(2).commit_transaction()
    landing.load()
    assert landing.column("id") == [2, 1]


@pytest.mark.parametrize("metrics", ["truncate(16)", "none"])
@pytest.mark.parametrize("next_step", ["load", "maintain"])
def test_rows_written_across_a_widening_get_their_values_back(landing, table, metrics, next_step):
    landing.load({"a.csv": "id,amount\n1,10\n"})
    table().transaction().set_properties({"write.metadata.metrics.default": metrics}).commit_transaction()
    slow = table()
    landing.load({"b.csv": "id,amount\n2,1.5\n"})
    slow.append(pa.table({"id": [9], "amount": [90]}))
    if next_step == "load":
        landing.load({"b.csv": "id,amount\n2,1.5\n3,\n"})
    else:
        assert landing.maintain() == ["converted 1 data file to the table's types"]
    assert list(filter(None, landing.column("amount"))) == [10, 1.5, 90]


def test_a_late_row_that_does_not_convert_holds_files_until_it_is_deleted(landing, table):
    landing.configure(columns={"amount": "text"})
    landing.load({"a.csv": "id,amount\n1,10\n"})
    slow = table()
    landing.configure(columns={"amount": "bigint"})
    landing.load({"b.csv": "id,amount\n2,20\n"})
    slow.append(pa.table({"id": [9], "amount": ["many"]}))
    landing.load({"c.csv": "id,amount\n3,30\n"})
    assert "Delete them" in landing.held("c.csv")
    table().delete("id = 9")
    landing.act("retry", "c.csv")
    landing.load()
    assert landing.column("amount") == [10, 20, 30]
