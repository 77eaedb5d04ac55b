"""The table is the newest delivery."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.files import parquet


def dump(value, rows=4):
    return "v\n" + f"{value}\n" * rows


def test_reader_sees_one_whole_delivery(landing):
    landing.configure(mode="snapshot", delivery="file")
    landing.load({"0.csv": dump(0, 20_000)})
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(landing.load, {f"{value}.csv": dump(value, 20_000) for value in (1, 2, 3)})
        while not loading.done():
            assert list(Counter(landing.column("v")).values()) == [20_000]
        assert loading.result().exit_code == 0
    assert landing.column("v") == [3] * 20_000


@pytest.mark.parametrize(("order", "winner"), [("modified", 1), ("name", 2)])
def test_older_delivery_never_replaces_a_newer(landing, order, winner):
    landing.configure(mode="snapshot", snapshot={"order": order})
    times = {1: 20, 2: 10}
    for value in (winner, 3 - winner):
        landing.put_at(times[value], f"day-{value}.csv", dump(value))
        landing.load()
    assert set(landing.column("v")) == {winner}
    assert "a newer delivery is in the table" in landing.entry(f"day-{3 - winner}.csv").message


@pytest.mark.parametrize("rows", [0, 1])
def test_small_delivery_is_held_until_it_is_accepted(landing, rows):
    landing.configure(mode="snapshot")
    landing.load({"1.csv": dump(1)})
    landing.load({"2.csv": dump(2, rows)})
    assert "accept it" in landing.held("2.csv")
    assert landing.column("v") == [1] * 4
    landing.act("accept", "2.csv")
    assert landing.load().rows_changed
    assert landing.column("v") == [2] * rows
    assert landing.load({"3.csv": dump(3)}).rows == 4


def test_lower_threshold_releases_it_and_a_newer_delivery_outdates_it(landing):
    landing.configure(mode="snapshot", delivery="file")
    landing.load({"1.csv": dump(1, 10), "2.csv": dump(2, 4)})
    landing.configure(mode="snapshot", delivery="file", snapshot={"min_size": "40%"})
    landing.load({"3.csv": dump(3, 1)})
    assert landing.states() == {"1.csv": "replaced", "2.csv": "loaded", "3.csv": "held"}
    landing.load({"4.csv": dump(4)})
    (status,) = json.loads(landing.command("status", landing.name, "--json").stdout)["sources"]
    assert (status["mode"], status["rows"], status["loaded"], status["held"]) == ("snapshot", 4, 1, 0)


def test_part_of_a_folder_never_becomes_the_table(landing):
    landing.configure(mode="snapshot")
    landing.load({"d/part-0.parquet": parquet(v=[1]), "d/part-1.parquet": parquet(v=[2])})
    assert "delivery: folder" in landing.held("d/part-1.parquet")
    assert landing.rows() == []


def test_same_dump_sent_again_is_the_newest(landing):
    landing.configure(mode="snapshot")
    for second, value in enumerate((1, 2, 1)):
        landing.put_at(second, f"{value}.csv", dump(value))
        landing.load()
    assert set(landing.column("v")) == {1}
    assert landing.plan() == []


def test_excluded_stray_no_longer_blocks_deliveries(landing):
    settings = {"mode": "snapshot", "snapshot": {"order": "name"}}
    landing.configure(**settings)
    landing.load({"test.csv": dump(0)})
    landing.configure(**settings, exclude=["test.csv"])
    landing.load({"p-2.csv": dump(2)})
    assert set(landing.column("v")) == {2}


def test_rebuilding_in_another_mode_reads_the_replaced_deliveries_too(landing):
    landing.configure(mode="snapshot", delivery="file")
    landing.load({"1.csv": dump(1, 1), "2.csv": dump(2, 1)})
    landing.configure()
    landing.destination.drop(landing.table)
    landing.act("reload")
    landing.load()
    assert sorted(landing.column("v")) == [1, 2]
