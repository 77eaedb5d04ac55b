"""Every file's rows are in the table once, and a corrected file replaces its own."""

import gzip

import pytest

from tests.files import parquet


def test_files_load_once_with_their_lineage(landing):
    summary = landing.load({"a.csv": "id\n1\n2\n", "deep/b.csv.gz": gzip.compress(b"id\n3\n")})
    assert (summary.loaded_files, summary.rows, summary.exit_code) == (2, 3, 0)
    first, second = landing.entry("a.csv").id, landing.entry("deep/b.csv.gz").id
    assert landing.rows("id, _file_id, _row_number") == [(1, first, 1), (2, first, 2), (3, second, 1)]
    assert all(landing.column("_loaded_at"))
    assert landing.plan() == []
    assert not landing.load().rows_changed


def test_corrected_file_replaces_its_own_rows(landing):
    landing.load({"a.csv": "id\n1\n2\n", "b.csv": "id\n9\n"})
    landing.load({"a.csv": "id\n1\n3\n"})
    assert landing.column("id") == [9, 1, 3]
    assert [row["id"] for row in landing.replaced_rows()] == [2]
    assert [entry.state for entry in landing.entries()] == ["replaced", "loaded", "loaded"]


def test_content_that_goes_back_loads_each_time(landing):
    for value in (1, 2, 1):
        assert landing.load({"a.csv": f"id\n{value}\n"}).rows == 1
        assert landing.column("id") == [value]


def test_new_etag_on_the_same_bytes_changes_nothing(landing):
    landing.load({"a.csv": "id\n1\n"})
    before = landing.rows("*")
    where = {"Bucket": landing.name, "Key": "in/a.csv"}
    where["UploadId"] = landing.client.create_multipart_upload(**where)["UploadId"]
    part = landing.client.upload_part(**where, PartNumber=1, Body=b"id\n1\n")
    parts = {"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]}
    landing.client.complete_multipart_upload(**where, MultipartUpload=parts)
    assert not landing.load().rows_changed
    assert landing.rows("*") == before
    assert "same bytes" in landing.entry("a.csv").message
    assert landing.plan() == []


@pytest.mark.parametrize(("body", "state"), [("id\noops\n", "held"), ("id\n", "ignored"), ("", "ignored")])
def test_old_rows_stay_when_the_new_version_brings_none(landing, body, state):
    landing.load({"a.csv": "id\n1\n"})
    landing.load({"a.csv": body})
    assert landing.column("id") == [1]
    assert landing.entry("a.csv").state == state
    assert "earlier version's rows stay" in landing.entry("a.csv").message


def test_deleting_an_object_deletes_no_rows(landing):
    landing.load({"a.csv": "id\n1\n"})
    landing.delete("a.csv")
    landing.load()
    assert landing.column("id") == [1]


@pytest.mark.parametrize(
    ("setting", "state", "rows"),
    [("hold", "held", [1]), ("skip", "ignored", [1]), ("load", "loaded", [1, 1])],
)
def test_same_bytes_under_another_name(landing, setting, state, rows):
    landing.configure(duplicates=setting)
    landing.load({"pay.csv": "id\n1\n", "pay (1).csv": "id\n1\n"})
    assert landing.column("id") == rows
    assert landing.states() == {"pay.csv": "loaded", "pay (1).csv": state}
    assert setting == "load" or landing.uri("pay.csv") in landing.entry("pay (1).csv").message


@pytest.mark.parametrize("setting", ["hold", "skip"])
def test_duplicate_loads_once_its_original_is_replaced(landing, setting):
    landing.configure(duplicates=setting)
    landing.load({"today.csv": "id\n1\n"})
    landing.load({"yesterday.csv": "id\n1\n"})
    landing.load({"today.csv": "id\n2\n"})
    landing.load()
    assert sorted(landing.column("id")) == [1, 2]


def test_held_file_is_tried_again_only_when_something_changes(landing):
    landing.load({"a.csv": "id\n1\n"})
    summary = landing.load({"b.csv": "id\nX\n", "c.csv": "id\n3\n"})
    assert (summary.loaded_files, summary.held_files, summary.exit_code) == (1, 1, 65)
    landing.configure(schedule="@daily")
    assert landing.plan() == []
    assert "1 file still held" in landing.load().lines()[-1]
    landing.configure(columns={"id": "text"})
    landing.load()
    assert landing.column("id") == ["1", "X", "3"]


def test_files_left_by_a_dead_run_go_to_the_next(landing):
    landing.put("a.csv", "id\n1\n")
    (abandoned,) = landing.plan()
    assert landing.load().rows == 1
    assert landing.load_batch(abandoned).rows == 0
    assert landing.column("id") == [1]


def test_folder_that_spark_rewrote_is_held(landing):
    landing.load({"d/part-0-aaa.parquet": parquet(id=[1])})
    landing.load({"d/part-0-bbb.parquet": parquet(id=[2])})
    landing.delete("d/part-0-aaa.parquet")
    landing.delete("d/part-0-bbb.parquet")
    landing.load({"d/part-0-ccc.parquet": parquet(id=[1, 2])})
    assert "delivery: folder" in landing.held("d/part-0-ccc.parquet")
    assert landing.column("id") == [1, 2]
