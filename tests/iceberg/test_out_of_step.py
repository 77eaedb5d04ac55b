"""A table and a ledger that disagree stop the source, and each way forward that the message names works."""

from contextlib import ExitStack
from decimal import Decimal

import psycopg
import pyarrow as pa
import pytest

from bucketload.destinations import remote_destination
from bucketload.errors import ConfigError
from bucketload.ledger import targets
from tests.iceberg.other_tools import roll_back
from tests.iceberg.upkeep import keep_no_history, maintain_twice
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
WITH_DELETIONS = MODES["merge"][0] | {"delete_when": {"op": "D"}}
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
        landing.maintain()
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


def test_an_earlier_copy_widens_again(landing, table):
    landing.load({"1.csv": "id,amount\n1,1\n"})
    copy = table().scan().to_arrow()
    landing.load({"2.csv": "id,amount\n2,2.5\n"})
    landing.destination.drop(landing.table)
    landing.destination.catalog.create_table(landing.table, copy.schema).append(copy)
    reconcile(landing)
    assert landing.column("amount") == [1, 2.5]


@pytest.fixture
def ledgers(postgres, landing, tmp_path):
    """Each step gives the source on a ledger of its own: the first, the same after a backup, and the backup."""
    with ExitStack() as stack:

        def on(database, settings):
            own = Landing(landing.name, postgres.url(database), landing.server, tmp_path, landing.destination)
            own._times = landing._times
            own.configure(**settings)
            return stack.enter_context(own)

        class Ledgers:
            def first(self, **settings):
                self.settings = settings
                postgres.create_database(landing.name)
                return on(landing.name, settings)

            def back_up(self):
                stack.close()
                with psycopg.connect(postgres.url(), autocommit=True) as server:
                    server.execute(f"create database {landing.name}_backup template {landing.name}")
                return on(landing.name, self.settings)

            def restore(self):
                return on(f"{landing.name}_backup", self.settings)

        yield Ledgers()


@each_mode
def test_a_ledger_that_was_restored(ledgers, settings, rows):
    deliver(ledgers.first(**settings), 0)
    deliver(ledgers.back_up(), 1, 2)
    restored = ledgers.restore()
    stops(restored, "has commits that the ledger does not know")
    reconcile(restored)
    assert sorted(restored.rows()) == rows


@pytest.mark.parametrize(
    "settings", [{"mode": "merge", "merge_key": ["id"]}, MODES["snapshot"][0]], ids=["merge", "snapshot"]
)
def test_reconciling_again_brings_no_old_rows_back(ledgers, landing, settings):
    ledgers.first(**settings).load({"1.csv": "id,day\n1,1\n2,1\n"})
    ledgers.back_up().load({"2.csv": "id,day\n1,1\n2,2\n"})
    landing.delete("2.csv")
    restored = ledgers.restore()
    for _ in range(2):
        reconcile(restored)
        assert sorted(restored.rows()) == [(1, 1), (2, 2)]


def test_a_restored_ledger_learns_of_later_deletions_and_columns(ledgers, landing, table):
    ledgers.first(**WITH_DELETIONS).load({"1.csv": "id,day,op\n1,5,D\n2,1,U\n3,1,U\n"})
    later = ledgers.back_up()
    later.load({"2.csv": "id,day,op,amount\n2,5,D,1\n3,2,U,1\n"})
    keep_no_history(table)
    maintain_twice(later)
    landing.delete("2.csv")
    restored = ledgers.restore()
    reconcile(restored)
    restored.load({"late.csv": "id,day,op\n1,2,U\n2,2,U\n3,3,U\n"})
    restored.load({"wider.csv": "id,day,op,amount\n4,1,U,1.5\n"})
    assert restored.rows("id, amount") == [(3, None), (4, 1.5)]


def test_replaced_rows_that_a_restored_ledger_does_not_list_are_kept(ledgers, landing):
    ledgers.first().load({"1.csv": "id\n1\n2\n"})
    ledgers.back_up().load({"1.csv": "id\n1\n3\n"})
    restored = ledgers.restore()
    location = reconcile(restored).split("does not list in ")[1].strip()
    maintain_twice(restored)
    assert (landing.destination.read_parquet(location)["id"].to_pylist(), restored.column("id")) == (
        [2],
        [1, 3],
    )


def test_deleted_keys_are_rolled_back_with_their_table(landing, table):
    landing.configure(**WITH_DELETIONS)
    landing.load({"1.csv": "id,day,op\n1,1,U\n2,1,U\n3,1,U\n"})
    landing.load({"2.csv": "id,day,op\n2,2,D\n"})
    good = table().current_snapshot()
    landing.load({"wrong.csv": "id,day,op\n1,9,D\n2,9,U\n"})
    maintain_twice(landing)
    roll_back(table(), good)
    for key in ("2.csv", "wrong.csv"):
        landing.delete(key)
    reconcile(landing)
    assert sorted(landing.column("id")) == [1, 3]


def test_a_rollback_past_a_widening_keeps_the_old_values(landing, table):
    landing.load({"1.csv": "id,amount\n1,10\n"})
    old = table().current_snapshot()
    landing.load({"2.csv": "id,amount\n2,1.5\n"})
    landing.load({"3.csv": "id,amount\n3,0.0000000000009765625\n"})
    roll_back(table(), old)
    landing.delete("1.csv")
    reconcile(landing)
    assert landing.column("amount") == [10, 1.5, Decimal("0.0000000000009765625")]


def test_expiry_after_a_tagged_snapshot_is_no_rollback(landing, table):
    deliver(landing, 0)
    table().manage_snapshots().create_tag(table().current_snapshot().snapshot_id, "audit").commit()
    for id in (8, 9):
        table().append(pa.table({"id": [id]}))
    keep_no_history(table)
    landing.maintain()
    deliver(landing, 3)
    assert sorted(landing.column("id")) == [1, 2, 3, 4, 8, 9]


def test_a_rollback_is_noticed_after_others_have_written(landing, table):
    deliver(landing, 0)
    old = table().current_snapshot()
    deliver(landing, 1)
    roll_back(table(), old)
    landing.destination.compact(landing.table)
    stops(landing, "was rolled back")


@pytest.mark.parametrize("change", ["correction", "reload", "restore"])
def test_a_version_that_a_rollback_brings_back_stays_if_s3_has_no_better(landing, table, change):
    deliver(landing, 0, *[2] * (change == "restore"))
    old, rows = table().current_snapshot(), landing.rows()
    if change == "correction":
        deliver(landing, 2)
    else:
        landing.act(change, "1.csv")
    landing.load()
    roll_back(table(), old)
    if change != "restore":
        landing.delete("1.csv")
    reconcile(landing)
    assert landing.rows() == rows
    assert sum(entry.rows for entry in landing.entries() if entry.state == "loaded") == len(rows)


def test_a_correction_that_was_rolled_back_can_be_restored_from_once_it_has_loaded_again(landing, table):
    deliver(landing, 0)
    old = table().current_snapshot()
    deliver(landing, 2)
    roll_back(table(), old)
    reconcile(landing)
    assert landing.column("id") == [1, 2, 5]
    landing.act("restore", "1.csv")
    assert landing.column("id") == [1, 2]


def test_rows_that_a_restored_ledger_does_not_know_are_set_aside(ledgers, landing):
    deliver(ledgers.first(), 0)
    deliver(ledgers.back_up(), 1)
    landing.delete("2.csv")
    location = reconcile(ledgers.restore()).split("aside in ")[1].strip()
    assert landing.destination.read_parquet(location)["id"].to_pylist() == [2, 3]


@pytest.mark.parametrize("settings", [{}, {"mode": "merge", "merge_key": ["id"]}], ids=["append", "merge"])
def test_a_rollback_past_a_type_that_the_old_values_cannot_take(landing, table, settings):
    landing.configure(**settings)
    landing.load({"1.csv": "id,price\n1,1.50\n"})
    old = table().current_snapshot()
    landing.configure(**settings, columns={"price": "text"})
    landing.act("reload")
    landing.load()
    roll_back(table(), old)
    reconcile(landing)
    assert landing.rows() == [(1, "1.50")]


def test_reconcile_asks_first_and_changes_no_table_that_is_in_step(landing):
    deliver(landing, 0, 1, 2)
    before = landing.rows("*")
    unconfirmed = landing.command("reconcile", landing.source_file)
    assert unconfirmed.returncode
    assert "--yes" in unconfirmed.stderr
    reconcile(landing)
    assert landing.rows("*") == before


def test_the_empty_files_of_an_access_check_do_not_stop_a_reconcile(landing, table):
    deliver(landing, 0)
    old = table().current_snapshot()
    deliver(landing, 1)
    remote_destination(landing.ledger.run(targets.find, landing.source), landing.ledger).check_access()
    roll_back(table(), old)
    reconcile(landing)
    assert landing.column("id") == [1, 2, 2, 3]


@pytest.mark.parametrize("had_a_dump", [True, False])
def test_a_stray_dump_that_was_rolled_back_keeps_no_later_one_out(landing, table, had_a_dump):
    landing.configure(mode="snapshot", delivery="file", snapshot={"order": "name"})
    landing.load({"2031-01-01.csv": "id\n1\n"} if had_a_dump else {})
    landing.load({"2031-12-31.csv": "id\n9\n"})
    roll_back(table(), table().snapshots()[-2])
    landing.delete("2031-12-31.csv")
    reconcile(landing)
    in_table = [it.uri for it in landing.entries() if it.state == "loaded" and it.rows]
    assert in_table == [landing.uri("2031-01-01.csv")] * had_a_dump
    landing.load({"2031-01-02.csv": "id\n2\n"})
    assert landing.column("id") == [2]


def test_a_restore_that_was_rolled_back_can_be_done_again(landing, table):
    deliver(landing, 0, 2)
    wrong = table().current_snapshot()
    landing.act("restore", "1.csv")
    roll_back(table(), wrong)
    reconcile(landing)
    maintain_twice(landing)
    assert landing.column("id") == [1, 2, 5]
    landing.act("restore", "1.csv")
    assert landing.column("id") == [1, 2]
