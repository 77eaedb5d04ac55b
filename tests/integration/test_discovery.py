"""No file is missed, and none loads twice."""

from datetime import UTC, datetime

import pytest

from bucketload.errors import ConfigError
from bucketload.ledger.connection import Ledger
from bucketload.pipeline.plan import plan_run
from tests.files import parquet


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


@pytest.mark.parametrize("log", ["t/_delta_log/0.json", "t/metadata/v1.metadata.json"])
def test_table_formats_are_refused(landing, log):
    with pytest.raises(ConfigError, match="Delta, Iceberg"):
        landing.load({"t/0.parquet": parquet(id=[1]), log: "{}"})
    assert landing.rows() == []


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


def test_reload_is_not_lost_when_a_new_etag_overtakes_it(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.act("reload")
    landing.sql("update bucketload.objects set etag = 'other' where uri = %s", landing.uri("a.csv"))
    assert landing.load().rows == 1
    assert landing.column("n") == [1]
