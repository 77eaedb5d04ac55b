"""The ledger's side of tests/conformance/test_reused_names.py, which is the same for every destination."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conformance.test_reused_names import DAYS, MODES, TABLE, configure, put, send_each


@pytest.mark.parametrize("mode", ["merge", "periods"])
def test_reload_by_name_reads_earlier_versions_under_the_new_settings(landing, mode):
    configure(landing, mode)
    send_each(landing, [{1: 1, 2: 9}, *DAYS[1:]])
    configure(landing, mode, null_values=["9"])
    landing.act("reload", "export.csv")
    landing.load()
    assert dict(landing.rows()) == dict(TABLE) | {2: None}
    assert len(landing.act("reload", ids=[landing.entries()[-1].id])) == 1


def test_held_version_can_load_after_later_ones(landing):
    configure(landing, "ordered")
    send_each(landing, [{1: 1, 2: 1000000}, *DAYS[1:]])
    landing.destination.drop(landing.table)
    configure(landing, "ordered", columns={"at": "smallint"})
    landing.act("reload")
    assert landing.load().held_files == 1
    put(landing, 9, {1: 4})
    landing.load()
    assert landing.in_bucket() == []
    configure(landing, "ordered", columns={"at": "bigint"})
    landing.load()
    assert sorted(landing.rows()) == [(1, 4), (2, 1000000), *TABLE[2:]]
    assert [it.rows for it in landing.entries() if it.state == "loaded"] == [1]


@settings(max_examples=settings.default.max_examples // 8)
@given(
    st.sampled_from(list(MODES)),
    st.lists(
        st.tuples(st.sampled_from("aab"), st.sets(st.integers(1, 4), min_size=1, max_size=3)),
        min_size=2,
        max_size=5,
    ),
    st.data(),
)
def test_unload_and_rebuild_agree_with_a_model(new_landing, mode, days, data):
    def table_without(left_out):
        return {id: day for day, (_, ids) in enumerate(days) if day != left_out for id in ids}

    with new_landing() as landing:
        configure(landing, mode)
        for day, (name, ids) in enumerate(days):
            put(landing, day, dict.fromkeys(ids, day), f"{name}.csv")
            landing.load()
        assert dict(landing.rows()) == table_without(None)
        wrong = data.draw(st.integers(0, len(days) - 1))
        assert "will be missing" not in landing.run("unload", landing.entries()[wrong].id, "--yes").stdout
        assert dict(landing.rows()) == table_without(wrong)
        landing.destination.drop(landing.table)
        landing.act("reload")
        landing.load()
        assert dict(landing.rows()) == table_without(wrong)
