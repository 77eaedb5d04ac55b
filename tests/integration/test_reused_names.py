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


def rebuild(landing):
    landing.destination.drop(landing.table)
    landing.act("reload")
    landing.load()


@pytest.mark.parametrize("mode", MODES)
def test_unloaded_version_stays_out_and_the_one_before_stays_in(landing, mode):
    configure(landing, mode)
    send_each(landing, [{1: 1}, {1: 9}, {9: 9}])
    rebuild(landing)
    for version in (2, 1):
        (reading, *_) = [it for it in landing.entries()[::-1] if it.etag == landing.entries()[version].etag]
        assert landing.run("unload", reading.id, "--yes").returncode == 0
    assert landing.rows() == [(1, 1)]
    rebuild(landing)
    assert landing.rows() == [(1, 1)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("which", ["export.csv", 1, 2])
def test_reload_undoes_an_unload(landing, mode, which):
    configure(landing, mode)
    send_each(landing, DAYS)
    file = which if isinstance(which, str) else landing.entries()[which].id
    assert landing.run("unload", file, "--yes").returncode == 0
    assert sorted(landing.rows()) != TABLE
    assert (landing.run("reload", file).returncode, sorted(landing.rows())) == (0, TABLE)


def test_reload_by_time_takes_earlier_versions_alone(landing):
    configure(landing, "merge")
    send_each(landing, DAYS)
    assert len(landing.act("reload", before=landing.entries()[-1].modified_at)) == 2
    landing.load()
    assert sorted(landing.rows()) == TABLE


def test_reload_accepts_no_doubt(landing):
    configure(landing, "ordered")
    send_each(landing, [{1: 7}, {1: 6}])
    landing.act("reload")
    assert (landing.load().held_files, landing.rows()) == (1, [(1, 7)])


@pytest.mark.parametrize("unloads", [[["3.csv"], ["2.csv"]], [["2.csv", "3.csv"]]])
def test_period_that_came_too_late_fills_a_gap_until_it_is_unloaded_too(landing, unloads):
    landing.configure(**MODES["periods"])
    for day in (1, 3, 2):
        put(landing, day, {1: day}, f"{day}.csv")
        landing.load()
    for files in unloads:
        assert landing.run("unload", *files, "--yes").returncode == 0
        assert landing.rows() == [(1, 1 if "2.csv" in files else 2)]
