"""One part of a dump never becomes the whole table."""

import pytest

from bucketload.errors import ConfigError
from tests.files import numbered_csv


@pytest.mark.parametrize(
    "name",
    [
        "data_0_{}_0.csv",
        "export_2031-01-05_00{}.csv",
        "dump_20310105_000{}.csv",
        "region={}/all.csv",
        "e_20310105_10150{}.csv",
        "users_200{}.csv",
    ],
)
def test_parts_of_a_dump_that_come_together_are_held(landing, name):
    landing.configure(mode="snapshot")
    for parts in ((0, 1), (2,)):
        landing.load({name.format(part): numbered_csv(part * 100, 100) for part in parts})
    for part in range(3):
        assert "`delivery: folder`" in landing.held(name.format(part))
    assert landing.rows() == []


@pytest.mark.parametrize(("name", "count"), [("data_0_{}_0.csv", 2), ("export-{}.csv", 30)])
def test_part_that_comes_just_after_another_has_loaded_is_held(landing, name, count):
    landing.configure(mode="snapshot")
    for part in range(2):
        landing.load({name.format(part): numbered_csv(part * 100, count)})
    assert "no row in common" in landing.held(name.format(1))
    assert (landing.column("id"), landing.replaced_rows()) == (list(range(count)), [])


def test_dump_that_comes_just_after_another_loads_if_they_have_a_row_in_common(landing):
    landing.configure(mode="snapshot")
    for start in range(2):
        landing.load({f"export-{start}.csv": numbered_csv(start, 30)})
    assert (landing.column("id")[0], landing.replaced_rows()) == (1, [])


@pytest.mark.parametrize(
    "name",
    [
        *(
            "p-2031-01-0{}.csv",
            "p_2031010{}.csv",
            "p_0{}.01.2031.csv",
            "p_20310101T0{}00.csv",
            "p_193000000{}.csv",
        ),
        *("2031/01/0{}/data_0_0_0.csv", "y=2031/m=01/d=01/h=0{}/p.csv", "p_0{}Jan2031.csv", "p-2031-0{}.csv"),
    ],
)
def test_backlog_of_dated_dumps_loads_and_says_what_left(landing, name):
    landing.configure(mode="snapshot")
    summary = landing.load({name.format(day): numbered_csv(day * 100, 30) for day in (1, 2, 3)})
    assert landing.column("id")[0] == 300
    assert "90 rows loaded" in summary.lines()[0]
    assert "60 rows removed" in summary.lines()[0]


def test_numbered_parts_are_held_however_slowly_they_come(landing):
    landing.configure(mode="snapshot")
    for part in (1, 2):
        landing.put_at(part * 3600, f"customers_{part}_of_2.csv", numbered_csv(part * 100, 30))
    assert landing.load().held_files == 2
    landing.act("reload", "customers_2_of_2.csv")
    assert (landing.load().held_files, landing.rows()) == (1, [])


def test_daily_dumps_in_a_months_folder_load(landing):
    landing.configure(mode="snapshot")
    for day in (1, 2):
        landing.put_at(day * 86_400, f"2031/01/stock_run{day}.csv", numbered_csv(day * 100, 30))
        assert landing.load().rows == 30


def test_undated_dumps_load_if_time_or_a_setting_sets_them_apart(landing):
    landing.configure(mode="snapshot")
    for hour in (1, 2):
        landing.put_at(hour * 3600, f"dump{hour}.csv", numbered_csv(hour * 100, 30))
    assert landing.load().exit_code == 0
    landing.configure(mode="snapshot", delivery="file")
    for number in (3, 4):
        landing.put_at(3 * 3600, f"dump{number}.csv", numbered_csv(number * 100, 30))
    landing.load()
    assert landing.column("id")[0] == 400


def test_second_snapshot_source_of_a_table_is_refused(landing):
    landing.configure(mode="snapshot", path=landing.uri("eu/"))
    landing.load({"eu/a.csv": numbered_csv(0, 3), "us/a.csv": numbered_csv(10, 3)})
    first = landing.source
    landing.source = first.model_copy(update={"name": f"{landing.name}_us", "path": landing.uri("us/")})
    with pytest.raises(ConfigError, match="a `table` of its own"):
        landing.load()
    landing.source = first.model_copy(update={"name": f"{landing.name}_renamed"})
    landing.load({"eu/a.csv": numbered_csv(1, 3)})
    assert landing.column("id") == [1, 2, 3]
