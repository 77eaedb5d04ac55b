"""Senders that reuse one name for new data."""

import pytest

from bucketload.warehouse import reloading
from bucketload.warehouse.operations import Pick


@pytest.fixture
def versioned(landing):
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    landing.configure(on_overwrite="keep_both", batch={"max_files": 1})
    return landing


def send(landing, *numbers):
    for number in numbers:
        landing.put("latest.csv", f"n\n{number}\n")


def test_every_version_loads_unless_it_repeats_the_one_before(versioned):
    send(versioned, 1, 1, 2, 1, 3)
    versioned.delete("latest.csv")
    versioned.load()
    assert versioned.column("n") == [1, 2, 1, 3]
    assert versioned.plan() == []
    send(versioned, 3, 4)
    versioned.load()
    assert versioned.column("n") == [1, 2, 1, 3, 4]


def test_versions_that_span_pages_stay_in_order(versioned):
    def small_pages(params, **_):
        params["MaxKeys"] = 2

    events, event = versioned.s3._client.meta.events, "provide-client-params.s3.ListObjectVersions"
    events.register(event, small_pages)
    send(versioned, 1, 2, 3, 4, 5)
    try:
        versioned.load({"z.csv": "n\n6\n"})
    finally:
        events.unregister(event, small_pages)
    assert [n for n in versioned.column("n") if n != 6] == [1, 2, 3, 4, 5]
    assert 6 in versioned.column("n")


def test_reload_replaces_each_versions_own_rows(versioned):
    send(versioned, 1, 2)
    versioned.load()
    for _ in range(2):
        versioned.warehouse.run(reloading.reload, versioned.source, Pick(), "me")
    send(versioned, 1)
    versioned.load()
    assert sorted(versioned.column("n")) == [1, 1, 2]


def test_switching_to_keep_both_loads_nothing_twice(versioned):
    versioned.configure()
    send(versioned, 1)
    versioned.load()
    versioned.configure(on_overwrite="keep_both")
    send(versioned, 2)
    versioned.load()
    assert versioned.column("n") == [1, 2]


def test_without_versioning_a_missed_version_is_reported(landing):
    landing.configure(on_overwrite="keep_both")
    landing.load({"latest.csv": "n\n1\n"})
    send(landing, 2)
    landing.plan()
    summary = landing.load({"latest.csv": "n\n3\n"})
    assert landing.column("n") == [1, 3]
    assert f"missing {landing.uri('latest.csv')}: it was overwritten before it was read" in summary.lines()
    assert "keeps no versions" in landing.entry("latest.csv").message
