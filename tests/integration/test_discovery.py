"""No file is missed, none loads twice, and a corrected one replaces its own rows."""

import gzip
from datetime import UTC, datetime

import pytest

from bucketload.errors import ConfigError
from bucketload.ledger.connection import Ledger
from bucketload.pipeline.plan import plan_run
from tests.files import parquet


def test_files_load_once_with_their_lineage(landing):
    summary = landing.load({"a.csv": "id\n1\n2\n", "deep/b.csv.gz": gzip.compress(b"id\n3\n")})
    assert (summary.loaded_files, summary.rows, summary.exit_code) == (2, 3, 0)
    first, second = landing.entry("a.csv").id, landing.entry("deep/b.csv.gz").id
    assert landing.rows("id, _file_id, _row_number") == [(1, first, 1), (2, first, 2), (3, second, 1)]
    assert all(landing.column("_loaded_at"))
    assert landing.plan() == []
    assert not landing.load().rows_changed


def test_slow_upload_that_finishes_after_a_later_file(landing):
    where = {"Bucket": landing.name, "Key": "in/slow.csv"}
    where["UploadId"] = landing.client.create_multipart_upload(**where)["UploadId"]
    part = landing.client.upload_part(**where, PartNumber=1, Body=b"id\n1\n")
    landing.load({"quick.csv": "id\n2\n"})
    parts = {"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]}
    landing.client.complete_multipart_upload(**where, MultipartUpload=parts)
    landing.load()
    assert sorted(landing.column("id")) == [1, 2]


def test_file_with_the_same_or_an_older_time_than_a_loaded_one(landing):
    landing.load({"b.csv": "id\n1\n"})
    landing.sql("update bucketload.entries set modified_at = now() + '1 day' where source = %s", landing.name)
    landing.load({"a.csv": "id\n2\n"})
    assert landing.column("id") == [1, 2]


def test_corrected_file_replaces_its_own_rows(landing):
    landing.load({"a.csv": "id\n1\n2\n", "b.csv": "id\n9\n"})
    landing.load({"a.csv": "id\n1\n3\n"})
    assert landing.column("id") == [9, 1, 3]
    assert [row["id"] for row in landing.replaced_rows()] == [1, 2]
    assert [entry.state for entry in landing.entries()] == ["replaced", "loaded", "loaded"]


def test_rows_are_replaced_wherever_they_have_moved(landing):
    landing.load({"a.csv": "id\n1\n2\n"})
    landing.sql(
        "update bucketload.page_hints set pages = '[90000,90001]' where file_id = %s",
        landing.entry("a.csv").id,
    )
    landing.load({"a.csv": "id\n3\n"})
    assert landing.column("id") == [3]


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


def test_awkward_keys_are_recorded_as_they_are(landing):
    names = ["lot #7?", "a+b:c", "100%25", "{{ 7*7 }}", "$(HOME)", "<b>x", "it's", "日本語", "a//b", "[x]"]
    landing.load({f"{name}.csv": f"id\n{number}\n" for number, name in enumerate(names)})
    assert landing.states() == {f"{name}.csv": "loaded" for name in names}


def test_only_data_is_listed(landing):
    others = [
        "p/_SUCCESS",
        "p/",
        "p/_temporary/0/part-1.parquet",
        ".x.csv",
        "~$x.xlsx",
        "x.csv.part",
        "x.tmp",
    ]
    landing.load({"p/part-0.parquet": parquet(id=[1]), "notes.pdf": "?", **dict.fromkeys(others, "")})
    assert landing.states() == {"p/part-0.parquet": "loaded", "notes.pdf": "ignored"}


def test_include_and_exclude(landing):
    landing.configure(include=["*.csv"], exclude=["old/**"])
    landing.load({"x/a.csv": "id\n1\n", "old/b.csv": "id\n2\n", "c.json": '{"id": 3}'})
    assert landing.states() == {"x/a.csv": "loaded"}


def test_source_that_can_read_nothing_is_an_error_until_it_has_a_format(landing):
    with pytest.raises(ConfigError, match="Set `format`"):
        landing.load({"dump": "id\n1\n"})
    landing.configure(format="csv")
    assert landing.load().rows == 1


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


def test_excluding_a_held_file_releases_it(landing):
    landing.load({"a.csv": "id\n1\n", "stray.csv": "note\nhello\n"})
    landing.configure(exclude=["stray.csv"])
    landing.load()
    assert landing.states() == {"a.csv": "loaded", "stray.csv": "ignored"}


def test_renaming_a_source_reloads_nothing(landing):
    landing.load({"a.csv": "id\n1\n"})
    landing.source = landing.source.model_copy(update={"name": f"{landing.name}_renamed"})
    assert landing.plan() == []


def test_plan_is_the_same_when_retried(landing):
    landing.configure(batch={"max_files": 2})
    for number in range(5):
        landing.put(f"{number}.csv", f"id\n{number}\n")
    batches = landing.plan("run")
    landing.load_batch(batches[0])
    landing.put("late.csv", "id\n9\n")
    assert len(batches) == 3
    assert landing.plan("run") == batches


def test_files_left_by_a_dead_run_go_to_the_next(landing):
    landing.put("a.csv", "id\n1\n")
    (abandoned,) = landing.plan()
    assert landing.load().rows == 1
    assert landing.load_batch(abandoned).rows == 0
    assert landing.column("id") == [1]


@pytest.mark.parametrize("change", ["deleted", "overwritten"])
def test_file_that_changes_between_listing_and_reading(landing, change):
    landing.put("a.csv", "id\n1\n")
    (batch,) = landing.plan()
    landing.delete("a.csv") if change == "deleted" else landing.put("a.csv", "id\n2\n")
    assert landing.load_batch(batch).exit_code == 0
    assert (landing.entry("a.csv").state, landing.rows()) == ("missing", [])
    assert change in landing.entry("a.csv").message
    landing.load({"a.csv": "id\n1\n"})
    assert landing.column("id") == [1]


def test_folder_that_spark_rewrote_is_held(landing):
    landing.load({"d/part-0-aaa.parquet": parquet(id=[1])})
    landing.load({"d/part-0-bbb.parquet": parquet(id=[2])})
    landing.delete("d/part-0-aaa.parquet")
    landing.delete("d/part-0-bbb.parquet")
    landing.load({"d/part-0-ccc.parquet": parquet(id=[1, 2])})
    assert "delivery: folder" in landing.held("d/part-0-ccc.parquet")
    assert landing.column("id") == [1, 2]


@pytest.mark.parametrize("log", ["t/_delta_log/0.json", "t/metadata/v1.metadata.json"])
def test_table_formats_are_refused(landing, log):
    with pytest.raises(ConfigError, match="Delta, Iceberg"):
        landing.load({"t/0.parquet": parquet(id=[1]), log: "{}"})
    assert landing.rows() == []


@pytest.mark.parametrize("accident", ["drop table {table}", "truncate {table}"])
def test_loading_stops_when_the_table_has_lost_its_rows(landing, accident):
    landing.load({"a.csv": "id\n1\n"})
    landing.put("b.csv", "id\n2\n")
    (batch,) = landing.plan()
    landing.sql(accident)
    for step in (lambda: landing.load_batch(batch), landing.plan):
        with pytest.raises(ConfigError, match="dropped or emptied"):
            step()
    assert landing.rows() == []


@pytest.mark.parametrize("setting", ["hold", "skip"])
def test_duplicate_loads_once_its_original_is_replaced(landing, setting):
    landing.configure(duplicates=setting)
    landing.load({"today.csv": "id\n1\n"})
    landing.load({"yesterday.csv": "id\n1\n"})
    landing.load({"today.csv": "id\n2\n"})
    landing.load()
    assert sorted(landing.column("id")) == [1, 2]


def test_recent_folders_are_listed_often_and_the_rest_in_time(landing):
    today = f"day={datetime.now(UTC):%Y-%m-%d}"
    landing.configure(recent={"prefix": "day=%Y-%m-%d/"})
    assert landing.load({"day=2001-01-01/a.csv": "id\n1\n"}).rows == 1
    landing.load({f"{today}/b.csv": "id\n2\n", "day=2001-01-01/late.csv": "id\n3\n"})
    assert landing.column("id") == [1, 2]
    landing.sql(
        "update bucketload.full_listings set listed_at = '2001-01-01' where source = %s", landing.name
    )
    landing.load()
    assert landing.column("id") == [1, 2, 3]


def test_planning_writes_nothing_when_nothing_has_changed(landing):
    landing.load({"a.csv": "id\n1\n", "held.csv": "id\nx,y\n", "notes.pdf": "?"})
    with Ledger(f"{landing.url}?options=-cdefault_transaction_read_only%3Don") as read_only:
        assert plan_run(landing.source, read_only, landing.s3, "quiet") == []
