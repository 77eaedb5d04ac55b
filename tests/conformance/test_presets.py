"""Each preset over four days, with a repeat, a new column, and a bad file that is then corrected."""

import re

import pytest

from tests.feeds import FEEDS, Day


@pytest.mark.parametrize("preset", FEEDS)
def test_four_days(landing, preset):
    feed, seconds = FEEDS[preset], iter(range(100))
    landing.configure(preset=preset, **dict(feed.settings))

    def deliver(number, is_bad=False):
        second = next(seconds)
        for key, body in feed.files(
            Day(number, [2 * number - 1, 2 * number], is_bad, landing.uri(""))
        ).items():
            landing.put_at(second, key, body)
        landing.load()
        states = landing.states()
        assert [key for key in states if states[key] not in ("loaded", "replaced", "ignored")] == [
            key
        ] * is_bad, landing.entries()
        return sorted(int(re.search(r"id(\d)", it)[1]) for it in landing.column(feed.id))

    def expected(number):
        other_month = [1, 2] if preset == "cost_and_usage" else []
        return sorted({*other_month, *range(1 if feed.keeps_old_days else 2 * number - 1, 2 * number + 1)})

    assert [deliver(1), deliver(2), deliver(2)] == [expected(1), expected(2), expected(2)]
    assert feed.new_column not in landing.types()
    assert [deliver(3, is_bad=True), deliver(3), deliver(4)] == [expected(2), expected(3), expected(4)]
    assert feed.new_column in landing.types()
    rows = landing.rows(", ".join([feed.id, *feed.first_row]))
    assert next(row[1:] for row in rows if "id7" in row[0]) == tuple(feed.first_row.values())
