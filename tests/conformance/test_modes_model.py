"""Each mode against a model that shares no code with it, over random deliveries, batchings and orders."""

from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


class Delivery(NamedTuple):
    second: int
    name: str
    rows: list


class Row(NamedTuple):
    id: int
    seq: int | None
    op: str
    origin: str


changes = st.tuples(st.integers(1, 3), st.none() | st.integers(1, 3), st.sampled_from("UUD")).filter(
    lambda change: change[1:] != (None, "D")  # That is a bad row.
)
few_examples = settings(max_examples=settings.default.max_examples // 8)


@st.composite
def deliveries(draw):
    names = draw(st.permutations("abcde"))[: draw(st.integers(2, 5))]
    return [
        Delivery(
            draw(st.integers(1, 3)),
            name,
            [
                Row(*it, f"{name}{place}")
                for place, it in enumerate(draw(st.lists(changes, min_size=1, max_size=5)))
            ],
        )
        for name in names
    ]


def as_csv(rows):
    return "id,seq,op,origin\n" + "".join(f"{row.id},{row.seq or ''},{row.op},{row.origin}\n" for row in rows)


@pytest.fixture(params=["file", "folder"])
def load_at_random(request, new_landing):
    """Gives the table, after the deliveries have come in that order, in random runs and shuffled batches."""

    def load(arrivals, draw, **source):
        with new_landing() as landing:
            landing.configure(
                delivery=request.param,
                columns={"seq": "bigint"},
                batch={"max_files": draw(st.integers(1, 3))},
                **source,
            )
            for it in arrivals:
                if request.param == "file":
                    landing.put_at(it.second, f"{it.name}.csv", as_csv(it.rows))
                else:
                    for key, body in (
                        ("0.csv", as_csv(it.rows[:2])),
                        ("1.csv", as_csv(it.rows[2:])),
                        ("_SUCCESS", ""),
                    ):
                        landing.put_at(it.second, f"{it.name}/{key}", body)
                if it is arrivals[-1] or draw(st.booleans()):
                    for batch in draw(st.permutations(landing.plan())):
                        landing.load_batch(batch)
            return set(landing.rows("id, seq, op, origin"))

    return load


@few_examples
@given(deliveries(), st.booleans(), st.data())
def test_merge(load_at_random, deliveries, by_seq, data):
    ranked = sorted(
        ((row.seq or 0) if by_seq else 0, it.second, it.name, place, row)
        for it in deliveries
        for place, row in enumerate(it.rows)
    )
    winners = {row.id: row for *_, row in ranked}.values()
    source = {"mode": "merge", "merge_key": "id", "order_by": ["seq"] * by_seq, "delete_when": {"op": "D"}}
    assert load_at_random(deliveries, data.draw, **source) == {row for row in winners if row.op != "D"}


@few_examples
@given(deliveries(), st.sampled_from(["modified", "name"]), st.data())
def test_snapshot_in_any_order(load_at_random, deliveries, order, data):
    newest = max(deliveries, key=lambda it: (it.second if order == "modified" else 0, it.name))
    source = {"mode": "snapshot", "snapshot": {"order": order, "min_size": "0%"}}
    assert load_at_random(deliveries, data.draw, **source) == set(newest.rows)


@few_examples
@given(deliveries(), st.data())
def test_snapshot_holds_the_same_deliveries_however_they_share_runs(load_at_random, deliveries, data):
    table = []
    for it in sorted(deliveries):
        table = it.rows if 2 * len(it.rows) >= len(table) else table
    assert load_at_random(sorted(deliveries), data.draw, mode="snapshot") == set(table)


@few_examples
@given(deliveries(), st.data())
def test_append(load_at_random, deliveries, data):
    assert load_at_random(deliveries, data.draw) == {row for it in deliveries for row in it.rows}
