"""A table and a ledger that disagree stop the source, and each way forward that the message names works."""

from contextlib import ExitStack

import psycopg
import pytest

from bucketload.errors import ConfigError
from bucketload.pipeline.maintenance import maintain
from tests.iceberg.other_tools import roll_back
from tests.landing import Landing

DAYS = [
    {"1.csv": "id,day\n1,1\n2,1\n"},
    {"2.csv": "id,day\n2,2\n3,2\n"},
    {"1.csv": "id,day\n1,1\n2,1\n5,1\n"},
    {"4.csv": "id,day\n3,4\n4,4\n"},
]
MODES = {
    "append": ({}, [(1, 1), (2, 1), (2, 2), (3, 2), (3, 4), (4, 4), (5, 1)]),
    "merge": (
        {"mode": "merge", "merge_key": ["id"], "order_by": ["day"]},
        [(1, 1), (2, 2), (3, 4), (4, 4), (5, 1)],
    ),
    "snapshot": ({"mode": "snapshot", "delivery": "file"}, [(3, 4), (4, 4)]),
}
each_mode = pytest.mark.parametrize(("settings", "rows"), MODES.values(), ids=MODES)


def deliver(landing, *days):
    for day in days:
        for key, body in DAYS[day].items():
            landing.put_at(day, key, body)
        landing.load()


def stops(landing, why):
    before = landing.rows("*")
    with pytest.raises(ConfigError, match=f"{why}.*bucketload reconcile") as stop:
        deliver(landing, 3)
    assert landing.rows("*") == before
    return str(stop.value)


def reconcile(landing):
    done = landing.command("reconcile", landing.source_file, "--yes", "--later")
    assert done.returncode == 0, done
    landing.load()
    assert not {"held", "pending"} & set(landing.states().values())
    return done.stdout


@each_mode
@pytest.mark.parametrize("way", ["undo", "reconcile"])
def test_a_table_that_was_rolled_back(landing, table, settings, rows, way):
    landing.configure(**settings)
    deliver(landing, 0)
    old = table().current_snapshot()
    deliver(landing, 1, 2)
    newest = table().current_snapshot()
    roll_back(table(), old)
    assert f"snapshot {newest.snapshot_id}" in stops(landing, "was rolled back")
    with pytest.raises(ConfigError, match="was rolled back"):
        maintain(landing.source, landing.ledger)
    if way == "undo":
        roll_back(table(), newest)
        landing.load()
    else:
        reconcile(landing)
    assert sorted(landing.rows()) == rows


@each_mode
def test_a_table_that_was_replaced_by_an_earlier_copy(landing, table, settings, rows):
    landing.configure(**settings)
    deliver(landing, 0)
    copy = table().scan().to_arrow()
    deliver(landing, 1, 2)
    landing.destination.drop(landing.table)
    landing.destination.catalog.create_table(landing.table, copy.schema).append(copy)
    stops(landing, "was replaced")
    reconcile(landing)
    assert sorted(landing.rows()) == rows


@each_mode
def test_a_ledger_that_was_restored(postgres, landing, tmp_path, settings, rows):
    with ExitStack() as stack:

        def with_ledger(name):
            own = Landing(landing.name, postgres.url(name), landing.server, tmp_path, landing.destination)
            own._times = landing._times
            own.configure(**settings)
            return stack.enter_context(own)

        postgres.create_database(landing.name)
        deliver(with_ledger(landing.name), 0)
        stack.close()
        with psycopg.connect(postgres.url(), autocommit=True) as server:
            server.execute(f"create database {landing.name}_backup template {landing.name}")
        deliver(with_ledger(landing.name), 1, 2)

        restored = with_ledger(f"{landing.name}_backup")
        stops(restored, "has commits that the ledger does not know")
        reconcile(restored)
        assert sorted(restored.rows()) == rows


def test_a_rollback_is_noticed_after_others_have_written(landing, table):
    deliver(landing, 0)
    old = table().current_snapshot()
    deliver(landing, 1)
    roll_back(table(), old)
    landing.destination.compact(landing.table)
    stops(landing, "was rolled back")


def test_rows_whose_file_has_left_s3_are_set_aside_and_not_lost(landing, table):
    deliver(landing, 0)
    old = table().current_snapshot()
    deliver(landing, 2)
    roll_back(table(), old)
    landing.delete("1.csv")
    location = reconcile(landing).split("aside in ")[1].strip()
    assert landing.destination.read_parquet(location)["id"].to_pylist() == [1, 2]


def test_reconcile_asks_first_and_changes_no_table_that_is_in_step(landing):
    deliver(landing, 0, 1, 2)
    before = landing.rows("*")
    unconfirmed = landing.command("reconcile", landing.source_file)
    assert unconfirmed.returncode
    assert "--yes" in unconfirmed.stderr
    reconcile(landing)
    assert landing.rows("*") == before
