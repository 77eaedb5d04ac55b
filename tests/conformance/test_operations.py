"""Putting things right from the command line."""

import pytest

from bucketload.errors import ConfigError, Refused
from tests.files import parquet


def test_retry_once_a_person_has_added_the_missing_column(landing):
    landing.configure(new_columns="hold")
    landing.load({"a.csv": "n\n1\n"})
    landing.load({"b.csv": "n,more\n2,x\n", "c.csv": "n,more\n3,y\n"})
    landing.destination.add_column(landing.table, "more", "text")
    assert landing.run("retry", landing.entry("b.csv").id).returncode == 0
    assert landing.states() == {"a.csv": "loaded", "b.csv": "loaded", "c.csv": "held"}
    assert landing.run("retry", "--later").returncode == 0
    assert landing.load().rows == 1
    assert landing.rows() == [(1, None), (2, "x"), (3, "y")]


def test_skipped_version_stays_skipped_and_the_next_loads(landing):
    landing.load({"100%_a.csv": "n\n1,2\n", "100xxa.csv": "n\n1,3\n"})
    assert landing.run("skip", "nothing*").returncode == 1
    assert "1 file skipped" in landing.run("skip", "100%_*").stdout
    landing.configure(max_rejects=1)
    landing.load()
    assert landing.states() == {"100%_a.csv": "ignored", "100xxa.csv": "loaded"}
    assert landing.entry("100%_a.csv").message.startswith("skipped by ")
    assert landing.load({"100%_a.csv": "n\n1\n"}).rows == 1


def test_reload_reads_files_again_under_the_present_settings(landing):
    landing.configure(columns={"n": "bigint"}, max_rejects=1)
    landing.load({"x/a.csv": "n\n1\nX\n", "x/gone.csv": "n\n2\n", "y/b.csv": "n\n3\nY\n"})
    landing.delete("x/gone.csv")
    landing.configure(columns={"n": "text"})
    assert "2 files would reload" in landing.run("reload", "x/*", "--dry-run").stdout
    assert "0 files to reload" in landing.run("reload", "--since", "2999-01-01", "--later").stdout
    assert landing.plan() == []
    assert landing.run("reload", "x/*").returncode == 0
    assert sorted(landing.column("n")) == ["1", "2", "3", "X"]
    assert landing.entry("x/gone.csv").state == "missing"


def test_reload_of_everything_leaves_skipped_and_duplicate_files_alone(landing):
    landing.load({"a.csv": "n\n1\n", "a (1).csv": "n\n1\n", "bad.csv": "n\n2\n3,4\n"})
    landing.act("skip", "bad.csv")
    landing.configure(max_rejects=1)
    for _ in range(2):
        landing.act("reload")
    landing.load()
    assert landing.column("n") == [1]


def test_restore_swaps_versions_exactly(landing):
    good = {
        "id": [1, 2],
        "f": [0.1 + 0.2, None],
        "b": [b"\0", b""],
        "doc": [{"k": [1]}, None],
        "row": ["x", ""],
    }
    landing.load({"a.parquet": parquet(**good)})
    before = landing.rows("*")
    landing.load({"a.parquet": parquet(id=[9])})
    assert "1 file restored" in landing.run("restore", "a.parquet").stdout
    assert landing.rows("*") == before
    assert [row["id"] for row in landing.replaced_rows()] == [9]
    assert landing.plan() == []
    landing.load({"a.parquet": parquet(id=[10])})
    assert landing.column("id") == [10]


def test_prune_deletes_only_what_is_old_and_reloads_nothing(landing):
    landing.configure(max_rejects=1)
    landing.load({"a.csv": "n\n1\n2,3\n"})
    landing.load({"a.csv": "n\n4\n"})
    assert "0 replaced rows and 0 rejects" in landing.run("prune", "--older-than", 1).stdout
    assert "1 replaced row and 1 reject" in landing.run("prune", "--older-than", 0).stdout
    assert (landing.replaced_rows(), landing.rejects(), landing.column("n"), landing.plan()) == (
        [],
        [],
        [4],
        [],
    )


def test_restore_brings_back_what_was_replaced_last(landing):
    landing.load({"a.csv": "n\n1\n"})
    for mistake in (2, 3):
        landing.load({"a.csv": f"n\n{mistake}\n"})
        landing.act("restore", "a.csv")
        assert landing.column("n") == [1]


@pytest.mark.parametrize("other", ["skipped", "undone", "held"])
def test_reload_never_brings_in_another_version(landing, other):
    landing.load({"a.csv": "n\n1\n", "b.csv": "n\n5\n"})
    good = landing.entry("a.csv").id
    landing.load({"a.csv": "n\n2\n" if other == "undone" else "n\n2\n3,4\n"})
    if other != "held":
        landing.act("restore" if other == "undone" else "skip", "a.csv")
        landing.configure(max_rejects=1)
    for pick in ({"ids": [good]}, {"patterns": ["a.csv"]})[: 1 if other == "held" else 2]:
        with pytest.raises(ConfigError, match=f"another version.*file {landing.entry('a.csv').id}"):
            landing.act("reload", **pick)
    everything = landing.command("reload", landing.source_file, "--all")
    assert other == "held" or f"left {landing.uri('a.csv')} as it is" in everything.stdout
    assert sorted(landing.column("n")) == [1, 5]


def test_restore_after_a_reload_brings_back_other_bytes(landing):
    for value in (1, 2):
        landing.load({"a.csv": f"n\n{value}\n"})
    landing.act("reload", "a.csv")
    landing.load()
    landing.act("restore", "a.csv")
    assert landing.column("n") == [1]


@pytest.mark.parametrize("settings", [{}, {"duplicates": "skip"}], ids=["held", "skipped"])
@pytest.mark.parametrize(("original", "ids"), [("gone", [1, 2]), ("there", [1, 2]), ("corrected", [1, 3])])
def test_a_copy_loads_once_the_table_and_s3_have_both_lost_its_original(landing, settings, original, ids):
    landing.configure(**settings)
    for key in ("a.csv", "copy.csv"):
        landing.load({key: "id\n1\n2\n"})
    landing.destination.drop(landing.table)
    landing.act("reload")
    if original == "gone":
        landing.delete("a.csv")
    elif original == "corrected":
        landing.put("a.csv", "id\n1\n3\n")
    for _ in range(2):
        landing.load()
    assert landing.column("id") == ids
    assert (landing.entry("copy.csv").state == "loaded") == (original == "gone")


def test_restore_into_a_table_without_the_column_says_what_to_do(landing):
    for amount in (5, 6):
        landing.load({"a.csv": f"id,amount\n1,{amount}\n"})
    landing.destination.drop_column(landing.table, "amount")
    with pytest.raises(Refused, match=r"amount is gone.*Give it its old name and type"):
        landing.act("restore", "a.csv")
    landing.destination.add_column(landing.table, "amount", "bigint")
    landing.act("restore", "a.csv")
    assert landing.rows() == [(1, 5)]
