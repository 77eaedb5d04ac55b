"""`snapshot.per`: each period is from the newest delivery that holds it."""

import random

import pytest

from tests.files import parquet


def dump(label, **periods):
    rows = (f"{period},{label}{n}\n" for period, count in periods.items() for n in range(count))
    return f"month,v\n{''.join(rows)}"


@pytest.fixture(autouse=True)
def per_month(landing):
    landing.configure(mode="snapshot", snapshot={"per": "month"})


def test_a_delivery_replaces_only_its_own_periods(landing):
    landing.load({"latest.csv": dump("a", jan=1, feb=2)})
    summary = landing.load({"latest.csv": dump("b", feb=1, mar=1)})
    assert (landing.column("v"), summary.rows, summary.removed_rows) == (["a0", "b0", "b0"], 2, 2)
    landing.load({"latest.csv": dump("c", jan=1), "empty.csv": dump("d")})
    assert landing.rows() == [("feb", "b0"), ("mar", "b0"), ("jan", "c0")]
    assert [it.state for it in landing.entries() if "latest" in it.uri] == ["replaced", "loaded", "loaded"]


def test_the_order_of_loading_never_shows(landing):
    landing.configure(mode="snapshot", delivery="file", snapshot={"per": ["month", "shop"], "order": "name"})
    dice, expected, files = random.Random(5), {}, {}
    for n in range(6):
        periods = dice.sample([(month, shop) for month in ("2031-01-01", "2031-02-01") for shop in (1, 2)], 2)
        expected |= dict.fromkeys(periods, n)
        files[f"{n}.csv"] = "month,shop,n\n" + "".join(f"{month},{shop},{n}\n" for month, shop in periods)
    for key in ("4.csv", "2.csv", "5.csv", "0.csv", "3.csv", "1.csv"):
        landing.load({key: files[key]})
    assert sorted((str(month), shop, n) for month, shop, n in landing.rows()) == sorted(
        (*key, n) for key, n in expected.items()
    )
    assert {key for key, state in landing.states().items() if state == "loaded"} == {
        f"{n}.csv" for n in expected.values()
    }
    assert "of periods that a newer delivery has" in landing.entry("1.csv").message


def test_a_stray_row_does_not_erase_its_period(landing):
    landing.load({"2031-01.csv": dump("a", jan=10)})
    landing.load({"2031-02.csv": dump("b", jan=1, feb=30), "2031-03.csv": "month,v\n,c\n"})
    assert "1 row for the period 'jan', under 50% of the 10" in landing.entry("2031-02.csv").message
    assert "it has no value" in landing.held("2031-03.csv")
    assert len(landing.rows()) == 10
    landing.act("accept", "2031-02.csv")
    assert (landing.load().removed_rows, len(landing.rows())) == (10, 31)


def test_parts_of_one_period_do_not_erase_each_other(landing):
    landing.load(
        {"x_part1.csv": dump("a", jan=2), "x_part2.csv": dump("b", jan=2), "x_part3.csv": dump("c", feb=1)}
    )
    assert "only one part of a dump" in landing.held("x_part2.csv")
    landing.load({"x_part4.csv": dump("a", jan=3)})
    assert landing.column("v") == ["c0", "a0", "a1", "a2"]


def test_small_files_that_came_together_stay_in_doubt(landing):
    landing.load({"eu.csv": dump("a", jan=1), "us.csv": dump("b", jan=1)})
    landing.act("retry")
    landing.load()
    assert (landing.column("v"), landing.states()["us.csv"]) == (["a0"], "held")


def test_a_reload_takes_back_the_periods_of_its_earlier_reading(landing):
    def configure(format):
        landing.configure(
            mode="snapshot", snapshot={"per": "month"}, columns={"month": {"type": "date", "format": format}}
        )

    configure("%m/%d/%Y")
    landing.load({"a.csv": "month,v\n01/02/2031,a\n"})
    configure("%d/%m/%Y")
    landing.act("reload")
    landing.load()
    assert (landing.texts("month"), [it.state for it in landing.entries()]) == (
        ["2031-02-01"],
        ["replaced", "loaded"],
    )


def test_the_other_periods_follow_a_change_of_type(landing):
    landing.load({"2031-01.parquet": parquet(month=[1, 2], v=[1, 2])})
    landing.load({"2031-02.csv": "month,v,more\n2,2.0000000000005,x\n"})
    assert landing.text_rows() == [("1", "1", None), ("2", "2.0000000000005", "x")]
