"""Putting things right from the command line."""

import pytest

from bucketload.warehouse import kept, operations, reloading
from bucketload.warehouse.operations import Pick
from tests.files import parquet


def run(landing, command, *arguments):
    return landing.command(command, landing.source_file, *arguments)


def test_retry_after_the_obstacle_is_gone(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.sql("create view {table}_report as select n from {table}")
    landing.load({"b.csv": "n\n1.5\n", "c.csv": "n\n2.5\n"})
    landing.sql("drop view {table}_report")
    assert run(landing, "retry", landing.entry("b.csv").id).returncode == 0
    assert landing.states() == {"a.csv": "loaded", "b.csv": "loaded", "c.csv": "held"}
    assert run(landing, "retry", "--later").returncode == 0
    assert landing.load().rows == 1


def test_skipped_version_stays_skipped_and_the_next_loads(landing):
    landing.load({"100%_a.csv": "n\n1,2\n", "100xxa.csv": "n\n1,3\n"})
    assert run(landing, "skip", "nothing*").returncode == 1
    assert "1 file skipped" in run(landing, "skip", "100%_*").stdout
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
    assert "2 files would reload" in run(landing, "reload", "x/*", "--dry-run").stdout
    assert "0 files to reload" in run(landing, "reload", "--since", "2999-01-01", "--later").stdout
    assert landing.plan() == []
    assert run(landing, "reload", "x/*").returncode == 0
    assert sorted(landing.column("n")) == ["1", "2", "3", "X"]
    assert landing.entry("x/gone.csv").state == "missing"


def test_reload_of_everything_leaves_skipped_and_duplicate_files_alone(landing):
    landing.load({"a.csv": "n\n1\n", "a (1).csv": "n\n1\n", "bad.csv": "n\n2\n3,4\n"})
    landing.warehouse.run(operations.skip, landing.source, Pick(patterns=["bad.csv"]), "me")
    landing.configure(max_rejects=1)
    for _ in range(2):
        landing.warehouse.run(reloading.reload, landing.source, Pick(), "me")
    landing.load()
    assert landing.column("n") == [1]


def test_reload_is_not_lost_when_a_new_etag_overtakes_it(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.warehouse.run(reloading.reload, landing.source, Pick(), "me")
    landing.sql("update bucketload.objects set etag = 'other' where uri = %s", landing.uri("a.csv"))
    assert landing.load().rows == 1
    assert landing.column("n") == [1]


@pytest.mark.parametrize("accident", ["drop table {table}", "truncate {table}"])
def test_reload_refills_a_lost_table(landing, accident):
    landing.load({"a.csv": "n\n1\n", "b.csv": "n\n2\n"})
    landing.delete("b.csv")
    landing.sql(accident)
    assert run(landing, "reload", "--all").returncode == 0
    assert landing.column("n") == [1]
    assert "lost with the table" in landing.entries()[1].message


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
    assert "1 file restored" in run(landing, "restore", "a.parquet").stdout
    assert landing.rows("*") == before
    assert [row["id"] for row in landing.replaced_rows()] == [9]
    assert landing.plan() == []
    landing.load({"a.parquet": parquet(id=[10])})
    assert landing.column("id") == [10]


def test_restore_refuses_to_change_a_value(landing):
    landing.load({"a.csv": "n\n1.25\n"})
    landing.load({"a.csv": "n\n2\n"})
    landing.sql("alter table {table} alter n type numeric(5,1)")
    refused = run(landing, "restore", "a.csv")
    assert (refused.returncode, landing.column("n")) == (78, [2])
    assert "column n" in refused.stderr


def test_prune_deletes_only_what_is_old_and_reloads_nothing(landing):
    landing.configure(max_rejects=1)
    landing.load({"a.csv": "n\n1\n2,3\n"})
    landing.load({"a.csv": "n\n4\n"})
    assert "0 replaced rows and 0 rejects" in run(landing, "prune", "--older-than", 1).stdout
    assert "1 replaced row and 1 reject" in run(landing, "prune", "--older-than", 0).stdout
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
        landing.warehouse.run(kept.restore, landing.source, Pick(patterns=["a.csv"]), "me")
        assert landing.column("n") == [1]


def test_accepted_duplicate_loads_and_does_not_displace_its_original(landing):
    landing.load({"a.csv": "n\n1\n", "copy.csv": "n\n1\n"})
    assert run(landing, "accept", "copy.csv").returncode == 0
    for _ in range(2):
        landing.warehouse.run(reloading.reload, landing.source, Pick(patterns=["a.csv"]), "me")
        assert landing.load().exit_code == 0
    assert landing.column("n") == [1, 1]
