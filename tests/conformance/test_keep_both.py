"""Senders that reuse one name for new data."""

import pytest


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
    versioned.shorten_pages(2)
    send(versioned, 1, 2, 3, 4, 5)
    versioned.load({"z.csv": "n\n6\n"})
    assert [n for n in versioned.column("n") if n != 6] == [1, 2, 3, 4, 5]
    assert 6 in versioned.column("n")


def test_reload_replaces_each_versions_own_rows(versioned):
    send(versioned, 1, 2)
    versioned.load()
    for _ in range(2):
        versioned.act("reload")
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
