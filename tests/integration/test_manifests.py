"""A delivery is the files that its manifest lists. tests/conformance/test_presets.py has some for each destination."""

import hashlib
import json
from unittest import mock

import pytest

from bucketload.errors import ConfigError, Refused
from bucketload.pipeline.preview import preview
from tests.files import numbered_csv

LISTED = {"delivery": "manifest", "manifest": {"name": "*manifest.json", "files": "entries.url"}}


def manifest(*files, **top):
    return json.dumps({"entries": [it if isinstance(it, dict) else {"url": it} for it in files], **top})


def send(landing, second, **files):
    """Then load. A name's underscores stand for dots."""
    for name, body in files.items():
        landing.put_at(second, name.replace("_", "."), body)
    landing.load()


@pytest.fixture(autouse=True)
def by_manifest(landing):
    landing.configure(**LISTED)


def test_it_waits_for_its_files_and_loads_only_those(landing):
    landing.load({"d/a.csv": numbered_csv(1, 1), "d/stray.csv": numbered_csv(9, 1)})
    assert landing.entry("").message == "waiting for a manifest named *manifest.json"
    assert (
        landing.load({"d/_manifest.json": manifest("a.csv", "../b.csv", landing.uri("_c.csv"))}).exit_code
        == 0
    )
    landing.load({"b.csv": numbered_csv(2, 1)})
    assert [it.message for it in landing.entries()] == ["waiting for files that it lists: _c.csv"]
    landing.sql(
        "update bucketload.entries set seen_at = now() - interval '2h' where id = %s", landing.entries()[0].id
    )
    assert "_c.csv, for over an hour" in landing.health().concerns[0]
    landing.put_at(99, "_c.csv", numbered_csv(3, 1))
    landing.load()
    assert (landing.column("id"), landing.states()) == ([1, 2, 3], {"d/_manifest.json": "loaded"})
    with mock.patch.object(landing.s3, "download", side_effect=AssertionError):  # An idle run reads nothing.
        landing.delete("b.csv")
        assert landing.plan() == []


def test_a_new_manifest_replaces_the_old_ones_rows(landing):
    for second, key in enumerate(("a.csv", "b.csv")):
        landing.put(key, numbered_csv(100 * second, 30))
        landing.put_at(second, "manifest.json", manifest(f"in/{key}"))
        landing.load()
    assert landing.column("id") == list(range(100, 130))
    landing.act("reload")
    assert landing.load().rows == 30
    landing.act("restore", ids=[landing.entries()[0].id])
    assert landing.column("id") == list(range(30))


def test_files_that_are_overwritten_wait_for_their_manifest(landing):
    send(landing, 1, a_csv="id\n1\n", b_csv="id\n2\n", manifest_json=manifest("a.csv", "b.csv"))
    send(landing, 2, a_csv="id\n2\n")
    assert "may be a later delivery's" in landing.held("manifest.json")
    assert landing.column("id") == [1, 2]
    send(landing, 3, b_csv="id\n3\n", manifest_json=manifest("a.csv", "b.csv"))
    assert landing.column("id") == [2, 3]


@pytest.mark.parametrize(
    ("listing", "reason"),
    [
        (
            manifest({"url": "a.csv", "meta": {"content_length": 4}}),
            "a.csv has 5 bytes, and the manifest says 4",
        ),
        (manifest({"url": "a.csv", "recordCount": 2}), "a.csv has 1 row, and the manifest says 2"),
        (manifest({"url": "a.csv", "md5": "0" * 32}), "does not have the MD5"),
        (manifest("a.csv", row_count="3"), "its files have 1 row, and it says 3"),
        (manifest("a.csv", "./a.csv"), "twice"),
        (manifest("manifest.json"), "lists itself"),
        (manifest("a.csv", {"uri": "b.csv"}), "no list of files"),
        (manifest("a.csv", "../secret.csv"), "outside the source's `path`"),
        (manifest("in/a.csv", "secret.csv"), "outside the source's `path`"),
        (manifest("in/../secret.csv"), "outside the source's `path`"),
        (manifest("s3://other/in/a.csv"), "outside the source's `path`"),
        (manifest("a.csv")[:-3], "cannot be read as a manifest"),
        ('{"files": ["a.csv"]}', "no list of files"),
    ],
)
def test_a_manifest_that_is_wrong_loads_nothing_until_it_is_right(landing, listing, reason):
    landing.client.put_object(Bucket=landing.name, Key="secret.csv", Body=b"id\n7\n")
    landing.load({"a.csv": "id\n1\n", "manifest.json": listing})
    assert (reason in landing.held("manifest.json"), landing.rows()) == (True, [])
    right = {"url": "a.csv", "size": 5, "rows": 1, "md5": hashlib.md5(b"id\n1\n").hexdigest()}
    landing.load({"manifest.json": "\ufeff" + manifest(right, rows=1)})
    assert landing.column("id") == [1]


def test_a_corrected_part_or_setting_releases_it(landing):
    landing.configure(**LISTED | {"manifest": {"name": "manifest.json", "files": "wrong"}})
    landing.load({"a.csv": "id\n1\n", "b.csv": "id\n2,3\n", "manifest.json": manifest("a.csv", "b.csv")})
    landing.configure(**LISTED)
    landing.load()
    assert "in b.csv" in landing.held("manifest.json")
    landing.put_at(9, "b.csv", "id\n2\n")
    assert landing.load().rows == 2


def test_no_file_loads_twice(landing):
    files = {"a.csv": "id\n1\n", "b.csv": "id\n2\n"}
    landing.load(
        files | {"1/manifest.json": manifest("in/a.csv"), "2/manifest.json": manifest("in/a.csv", "in/b.csv")}
    )
    landing.load({"3/manifest.json": manifest("in/b.csv", "in/a.csv")})
    assert all("a.csv, whose rows" in landing.held(f"{n}/manifest.json") for n in (2, 3))
    assert landing.column("id") == [1]
    landing.configure()
    with pytest.raises(ConfigError, match="`delivery: manifest`, which cannot change"):
        landing.plan()


def test_an_old_manifest_never_takes_the_files_of_a_new_one(landing):
    send(landing, 1, a_csv="id\n1\n", b_csv="id\n2\n", mon_manifest_json=manifest("a.csv", "b.csv"))
    send(landing, 2, a_csv="id\n3\n")
    send(landing, 3, b_csv="id\n4\n", tue_manifest_json=manifest("a.csv", "b.csv"))
    assert "held" not in landing.states().values()
    landing.act("reload")
    landing.load()
    send(landing, 4, a_csv="id\n5\n", wed_manifest_json=manifest("a.csv"))
    assert sorted(landing.column("id")) == [1, 2, 3, 4, 5]


def test_nor_does_one_that_never_loaded(landing):
    send(landing, 1, a_csv="id\n1\n", mon_manifest_json=manifest("a.csv", "b.csv"))
    send(
        landing,
        2,
        a_csv="id\n2\n",
        b_csv="id\n3\n",
        c_csv="id\n4\n",
        tue_manifest_json=manifest("a.csv", "b.csv", "c.csv"),
    )
    assert (landing.column("id"), landing.states()["mon.manifest.json"]) == ([2, 3, 4], "held")


def test_a_file_that_changes_while_its_manifest_waits_is_in_doubt(landing):
    send(landing, 1, a_csv="id\n1\n", manifest_json=manifest("a.csv", "b.csv", "c.csv"))
    send(landing, 2, a_csv="id\n2\n", b_csv="id\n3\n")
    send(landing, 3, c_csv="id\n4\n")
    assert "may be a later delivery's" in landing.held("manifest.json")
    landing.act("accept", "manifest.json")
    assert (landing.load().rows, landing.plan()) == (3, [])


def test_a_file_may_move_to_another_manifest_but_not_be_in_both(landing):
    send(landing, 1, a_csv="id\n1\n", b_csv="id\n2\n", x_manifest_json=manifest("a.csv", "b.csv"))
    send(landing, 2, w_manifest_json=manifest("b.csv"), x_manifest_json=manifest("a.csv"))
    landing.load()
    assert sorted(landing.column("id")) == [1, 2]
    with pytest.raises(Refused, match="in the table already"):
        landing.act("restore", "x.manifest.json")
    send(landing, 3, c_csv="id\n1\n", y_manifest_json=manifest("c.csv"))
    assert "same bytes" in landing.held("y.manifest.json")


def test_a_file_that_is_listed_again_does_not_undo_a_merge(landing):
    landing.configure(**LISTED, mode="merge", merge_key="id")
    send(landing, 1, a_csv="id,v\n1,old\n", x_manifest_json=manifest("a.csv"))
    send(landing, 2, b_csv="id,v\n1,new\n", y_manifest_json=manifest("b.csv"))
    send(landing, 3, z_manifest_json=manifest("a.csv"))
    assert landing.column("v") == ["new"]


def test_a_name_means_one_file_whichever_comes_first(landing):
    landing.load({"a.csv": "id\n9\n", "d/manifest.json": manifest("a.csv")})
    landing.load({"d/a.csv": "id\n1\n"})
    assert landing.column("id") == [1]


def test_only_a_sure_header_may_count_as_a_row(landing):
    landing.load(
        {"a.csv": "Al,Rome\nBo,Oslo\n", "manifest.json": manifest({"url": "a.csv", "rows": 2, "size": 16})}
    )
    assert "has 1 row, and the manifest says 2" in landing.held("manifest.json")


def test_preview_reads_a_manifests_files(landing):
    landing.put("manifest.json", manifest("a.csv", "b.csv"))
    landing.put("a.csv", "id\n1\n")
    assert "would wait for" in str(preview(landing.uri("manifest.json"), landing.source, {}, 5).causes[0])
    landing.put("b.csv", "id\n2\n")
    assert preview(landing.uri("manifest.json"), landing.source, {}, 5).rows.first == [("1",), ("2",)]
