"""Moving or deleting files once they have loaded."""

import os
from unittest import mock

import pytest

from bucketload.errors import ConfigError
from bucketload.storage.s3 import S3
from sandbox.s3_proxy import Refusal, S3Proxy


def archive_to(landing, folder="archive/", more=None, **settings):
    landing.configure(after_load={"move_to": f"s3://{landing.name}/{folder}", **(more or {})}, **settings)


def archived(landing, folder="archive/"):
    return {
        key: landing.client.get_object(Bucket=landing.name, Key=folder + key)["Body"].read().decode()
        for key in landing.in_bucket(folder)
    }


def test_only_files_that_loaded_whole_go(landing):
    files = {
        "good.csv": "n\n1\n",
        "held.csv": "n\n2,3\n4,5\n",
        "rejects.csv": "n\n6\n7,8\n",
        "notes.pdf": "%PDF",
    }
    landing.configure(after_load={"delete": True, "after": "1d"}, max_rejects=1)
    landing.load(files)
    assert (landing.plan(), len(landing.in_bucket())) == ([], 4)
    landing.sql(
        "update bucketload.entries set settled_at = now() - interval '25h' where source = %s", landing.name
    )
    landing.load()
    assert landing.in_bucket() == ["held.csv", "notes.pdf", "rejects.csv"]
    landing.configure(after_load={"delete": True, "with_rejects": True}, max_rejects=1)
    assert landing.maintain() == ["deleted 1 file from S3"]
    assert (landing.in_bucket(), landing.plan(), landing.column("n")) == (
        ["held.csv", "notes.pdf"],
        [],
        [1, 6],
    )
    assert ("delete", "me") in landing.audit()


def test_version_that_has_not_loaded_stays(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.put("a.csv", "n\n2\n")
    landing.configure(after_load={"delete": True})
    assert (landing.maintain(), landing.in_bucket()) == ([], ["a.csv"])
    landing.load()
    assert (landing.column("n"), landing.in_bucket()) == ([2], [])


def test_archive_below_the_path_is_never_new_data_and_serves_reloads(landing):
    archive_to(landing, "in/done/", mode="merge", merge_key="id")
    landing.load({"x/a b.csv": "id,n\n1,1\n"})
    landing.load({"x/a b.csv": "id,n\n1,2\n"})
    landing.load({"x/a b.csv": "id,n\n1,2\n"})
    copies = archived(landing, "in/done/")
    assert (copies.pop("x/a b.csv"), list(copies.values())) == ("id,n\n1,2\n", ["id,n\n1,1\n"])
    assert len(landing.in_bucket()) == 2

    landing.configure(mode="merge", merge_key="id", columns={"n": "text"})
    assert landing.plan() == []
    landing.act("reload")
    assert (landing.load().exit_code, landing.rows()) == (0, [(1, "2")])


@pytest.mark.parametrize("is_versioned", [False, True])
def test_nothing_in_the_archive_is_overwritten(landing, is_versioned):
    if is_versioned:
        landing.client.put_bucket_versioning(
            Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"}
        )
    landing.client.put_object(Bucket=landing.name, Key="archive/b.csv", Body=b"somebody's")
    archive_to(landing, on_overwrite="keep_both")
    for number in (1, 2):
        landing.load({"a.csv": f"n\n{number}\n", "b.csv": f"n\n{number}0\n"})
    assert sorted(archived(landing).values()) == ["n\n1\n", "n\n10\n", "n\n2\n", "n\n20\n", "somebody's"]
    landing.act("reload")
    summary = landing.load()
    assert (summary.rows, sorted(landing.column("n")), landing.in_bucket()) == (4, [1, 2, 10, 20], [])


@pytest.mark.parametrize(
    ("settings", "last"),
    [({"delivery": "folder"}, "_SUCCESS"), ({"delivery": "manifest", "manifest": {"name": "list"}}, "list")],
)
def test_delivery_of_parts_goes_whole(landing, settings, last):
    archive_to(landing, **settings)
    files = {"d/1.csv": "n\n1\n", "d/2.csv": "n\n2\n", f"d/{last}": "1.csv\n2.csv"}
    landing.load(files)
    assert (archived(landing), landing.in_bucket(), landing.plan()) == (files, [], [])
    landing.act("reload")
    assert (landing.load().rows, landing.column("n")) == (2, [1, 2])


@pytest.mark.parametrize("refused", ["PUT", "DELETE"])
def test_failure_shows_and_is_tried_again(landing, moto, refused):
    archive_to(landing)
    own = landing.s3
    with (
        S3Proxy(
            moto.endpoint, lambda it: Refusal(403, "AccessDenied") if it.method == refused else None
        ) as proxy,
        mock.patch.dict(os.environ, AWS_ENDPOINT_URL=proxy.endpoint),
    ):
        landing.s3 = S3()
        assert "`after_load` failed for" in landing.load({"a.csv": "n\n1\n"}).lines()[-1]
        with pytest.raises(ConfigError, match=r"S3 refused to .*AccessDenied"):
            landing.load()
    assert (landing.in_bucket(), len(landing.health().concerns)) == (["a.csv"], 1)
    landing.s3 = own
    landing.load()
    assert (list(archived(landing)), landing.in_bucket(), landing.column("n")) == (["a.csv"], [], [1])
    assert (landing.health().concerns, landing.plan()) == ([], [])


def test_parts_that_are_added_to_an_emptied_folder_do_not_replace_it(landing):
    archive_to(landing, delivery="folder")
    landing.load({"d/1.csv": "n\n1\n", "d/_SUCCESS": ""})
    landing.load({"d/2.csv": "n\n2\n", "d/_SUCCESS": ""})
    assert (landing.entry("d/").state, landing.column("n")) == ("held", [1])


def test_file_waits_for_another_table_that_takes_it(landing, new_landing):
    with new_landing() as other:
        other.configure(path=landing.uri(""))
        other.load()
        archive_to(landing)
        landing.load({"a.csv": "n\n1\n"})
        assert landing.in_bucket() == ["a.csv"]
        other.load()
        landing.load()
        other.act("reload")
        assert (landing.in_bucket(), other.load().rows) == ([], 1)


def test_files_stay_while_the_table_has_lost_its_rows(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.destination.empty(landing.table)
    landing.configure(after_load={"delete": True})
    with pytest.raises(ConfigError, match="dropped or emptied"):
        landing.maintain()
    assert landing.in_bucket() == ["a.csv"]


def test_parts_that_follow_cleared_ones_are_held_until_the_source_says_that_they_add(landing):
    archive_to(landing)
    for number in (1, 2):
        landing.load({f"d/part-0-{number}.csv": f"n\n{number}\n"})
    (cause,) = landing.causes("d/part-0-2.csv")
    assert (landing.gets_past("d/part-0-2.csv", cause, cause.suggestions[0]), landing.column("n")) == (
        True,
        [1, 2],
    )


def test_stray_file_that_is_left_alone_fails_no_run(landing):
    archive_to(landing)
    landing.load({"a.csv": "n\n1\n", "README.pdf": "%PDF"})
    assert landing.load().is_empty


def test_lost_table_gets_back_every_sources_archived_files_and_not_a_skipped_version(landing, new_landing):
    with new_landing() as other:
        archive_to(landing)
        archive_to(other, table=landing.table)
        landing.load({"a.csv": "n\n1\n"})
        other.load({"b.csv": "n\n2\n"})
        landing.load({"a.csv": "n\n3,4\n"})
        landing.act("skip", "a.csv")
        landing.destination.drop(landing.table)
        landing.act("reload")
        landing.load()
        other.load()
    assert sorted(landing.column("n")) == [1, 2]


def test_deleting_a_version_uncovers_no_older_one(landing):
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    landing.configure(on_overwrite="keep_both", after_load={"delete": True})
    for text in ("n\n1,2\n", "n\n3\n"):
        landing.put("a.csv", text)
    landing.load()
    versions = landing.client.list_object_versions(Bucket=landing.name)["Versions"]
    assert (landing.in_bucket(), len(versions), landing.column("n")) == ([], 1, [3])
