"""What costs money: waking the warehouse, statements, and storage that is left behind."""

import json
from datetime import timedelta

import pytest

from bucketload.destinations.snowflake import upkeep, uploading
from bucketload.reporting.metrics import LedgerCollector


@pytest.fixture
def watch(emulator):
    """Gives the logins and the statements since it was last called."""
    seen = {key: len(it) for key, it in emulator.report().items()}

    def since():
        report = emulator.report()
        new = [report[key][seen[key] :] for key in ("logins", "statements")]
        seen.update({key: len(it) for key, it in report.items()})
        return new

    return since


def run(landing, *arguments):
    result = landing.command(*arguments, landing.source_file)
    assert result.returncode in (0, 65), result.stderr
    return result.stdout


def verbs(statements, *wanted):
    """The connector repeats a PUT with the file's bare name, to ask where to send it."""
    starts = [
        it["sql"].split()[0].lower()
        for it in statements
        if "file:///" in it["sql"] or "file:" not in it["sql"]
    ]
    return [starts.count(verb) for verb in wanted]


@pytest.mark.parametrize("mode", [{}, {"mode": "merge", "merge_key": "id"}, {"mode": "snapshot"}], ids=str)
def test_nothing_that_has_nothing_to_load_logs_in(landing, watch, mode, monkeypatch):
    landing.configure(**mode)
    run(landing, "load")
    assert watch() == [[], []]

    landing.load({"2031-01-01.csv": "id\n1\n"})
    landing.load({"2031-01-02.csv": "id\nx\n"})
    landing.sql("update bucketload.targets set maintained_at = now() - interval '9 days'")
    watch()
    run(landing, "load")
    run(landing, "status")
    monkeypatch.setenv("BUCKETLOAD_WAREHOUSE_URL", landing.url)
    metrics = {it.name: it.samples for it in LedgerCollector(landing.source_file.parent).collect()}
    assert metrics["bucketload_held_files"][0].value == 1
    assert landing.act("skip")
    assert watch() == [[], []]
    landing.put("2031-01-03.csv", "id\n3\n")
    assert landing.plan()[-1].label == "maintenance"


def test_a_batch_of_small_files_is_one_put_and_one_copy(landing, watch):
    landing.load({"first.csv": "id\n0\n"})
    for number in range(1, 251):
        landing.put(f"{number}.csv", f"id\n{number}\n")
    watch()
    run(landing, "load")
    _, statements = watch()
    assert verbs(statements, "put", "copy", "insert") == [1, 1, 1]
    assert sorted(landing.column("id")) == list(range(251))


def test_a_large_file_goes_in_parts_and_is_one_copy(landing, watch, monkeypatch):
    monkeypatch.setattr(uploading, "_PART_BYTES", 1)
    monkeypatch.setattr(uploading, "_ROW_GROUP_BYTES", 1)
    landing.load({"a.csv": "id,note\n" + "".join(f"{it},{'x' * 200}\n" for it in range(60_000))})
    puts, copies = verbs(watch()[1], "put", "copy")
    assert (puts > 1, copies) == (True, 1)
    assert landing.column("id") == list(range(60_000))


def test_every_statement_is_tagged_with_its_source(landing, watch):
    landing.source_file = landing.source_file.with_name("shop_orders.yaml")
    landing.configure()
    landing.put("a.csv", "n\n1\n")
    watch()
    run(landing, "load")
    landing.put("b.csv", "n\n1.5\n")
    run(landing, "load")
    logins, statements = watch()
    assert {it["login"] for it in statements} <= {it["number"] for it in logins}
    (tag,) = {it["parameters"]["QUERY_TAG"] for it in logins}
    assert json.loads(tag) == {
        "application": "bucketload",
        "source": "shop_orders",
        "table": landing.full_table,
    }


def test_no_file_or_scratch_table_is_left(landing):
    landing.load({"a.csv": "n\n1\n", "b.csv": "n\n2\n", "copy.csv": "n\n2\n"})
    landing.load({"a.csv": "n\n1.5\n"})
    landing.act("restore", "a.csv")
    assert {name.partition("$")[0] for name in landing.destination.side_tables(landing.table)} == {
        "MARKER",
        "REPLACED",
    }
    assert not landing.destination.emulator or landing.destination.emulator.report()["staged"] == []


def test_maintenance_drops_only_what_dead_loaders_left(landing, sql, monkeypatch):
    destination = landing.destination
    landing.load({"a.csv": "n\n1\n"})
    landing.load({"a.csv": "n\n2\n"})
    for name in ("SCRATCH$01", "REPLACED$02", "SET_ASIDE$03"):
        sql(f"create table {destination.side_table(landing.table, name)} (n number)")
    before = set(destination.side_tables(landing.table))
    assert landing.maintain() == []
    monkeypatch.setattr(upkeep, "_LEFT_BEHIND_AFTER", timedelta())
    assert landing.maintain() == ["dropped 2 tables that loaders had left behind"]
    assert before - set(destination.side_tables(landing.table)) == {"SCRATCH$01", "REPLACED$02"}
    landing.act("restore", "a.csv")
    assert landing.column("n") == [1]


def test_prune_passes_over_a_destination_without_settings(landing):
    for value in (1, 2):
        landing.load({"a.csv": f"n\n{value}\n"})
    result = landing.command("prune", "--older-than", "0", BUCKETLOAD_DESTINATION_SNOW="")
    assert (result.returncode, len(landing.replaced_rows())) == (0, 1), result.stderr
    assert f"{landing.full_table} keeps its replaced rows" in result.stderr
