"""A sender writes each day's changes under one name, and `after_load` archives every version."""

import pytest

MODES = {
    "merge": {"mode": "merge", "merge_key": "id"},
    "ordered": {"mode": "merge", "merge_key": "id", "order_by": "at"},
    "periods": {"mode": "snapshot", "snapshot": {"per": "id"}, "delivery": "file"},
}
DAYS = [{1: 1, 2: 1}, {1: 2, 3: 2}, {1: 3, 4: 3}]
TABLE = [(1, 3), (2, 1), (3, 2), (4, 3)]


def configure(landing, mode, **more):
    landing.configure(**MODES[mode], after_load={"move_to": f"s3://{landing.name}/archive/"}, **more)


def put(landing, second, rows, key="export.csv"):
    landing.put_at(second, key, "id,at\n" + "".join(f"{id},{at}\n" for id, at in rows.items()))


def send_each(landing, days):
    for second, rows in enumerate(days):
        put(landing, second, rows)
        landing.load()


@pytest.mark.parametrize("mode", ["ordered", "periods"])
def test_rebuild_reads_every_version_though_a_new_one_has_come(landing, mode):
    configure(landing, mode)
    send_each(landing, DAYS)
    landing.destination.drop(landing.table)
    put(landing, 9, {4: 4, 5: 4})
    assert "left out" not in landing.run("reload", "--all", "--later").stdout
    landing.act("reload")
    landing.load()
    assert (sorted(landing.rows()), landing.in_bucket()) == ([*TABLE[:3], (4, 4), (5, 4)], [])


def test_version_that_was_corrected_against_order_by_stays_out(landing):
    configure(landing, "ordered", on_overwrite="replace")
    send_each(landing, [{1: 2099}, {1: 5, 2: 5}, {3: 6}])
    put(landing, 9, {1: 7}, "other.csv")
    landing.load()
    landing.destination.drop(landing.table)
    assert "left out 1 overwritten version" in landing.run("reload", "--all").stdout
    assert sorted(landing.rows()) == [(1, 7), (2, 5), (3, 6)]
