"""A large new file's rows go into the table while it is being read, and still only whole."""

import logging

import pytest

from bucketload.errors import ConfigError
from bucketload.formats import files as format_files
from bucketload.pipeline import one_pass
from bucketload.pipeline.staging import Staging
from tests.unit.spies import results_of

ROWS = 50_000
IDS = "id\n" + "".join(f"{number:05}\n".replace("0", "9") for number in range(ROWS))
pytestmark = pytest.mark.usefixtures("small_disk")


def count(landing):
    return landing.sql("select count(*) from {table}")[0][0]


def test_new_table_and_the_next_file_each_take_one_reading(landing):
    for number in (1, 2):
        with results_of(format_files, "read_file") as readings, results_of(one_pass, "try_to_load") as loaded:
            assert landing.load({f"{number}.csv": f"{IDS}{number}\n"}).rows == ROWS + 1
        assert (len(readings), len(loaded), count(landing)) == (1, 1, number * (ROWS + 1))


def test_nobody_sees_a_row_before_the_last_has_passed(landing, monkeypatch):
    landing.load({"0.csv": "id\n1\n"})
    seen, write = [], Staging.write
    monkeypatch.setattr(Staging, "write", lambda *it: (write(*it), seen.append(count(landing))))
    landing.load({"a.csv": IDS})
    assert (len(seen) > 1, set(seen), count(landing)) == (True, {1}, ROWS + 1)


def test_its_rows_can_be_corrected_and_its_bad_rows_are_kept(landing):
    landing.configure(columns={"id": "bigint"}, max_rejects=1)
    with results_of(one_pass, "try_to_load") as loaded:
        landing.load({"a.csv": f"{IDS}x\n"})
    assert (len(loaded), [it.raw for it in landing.rejects()]) == (1, ["x"])
    landing.load({"a.csv": f"{IDS}5\n"})
    assert count(landing) == ROWS + 1
    landing.act("restore", "a.csv")
    assert count(landing) == ROWS


@pytest.mark.parametrize(("last", "type"), [("1.5", "numeric"), ("a word", "text")])
def test_new_tables_types_come_from_the_whole_file(landing, last, type):
    landing.load({"a.csv": f"{IDS}{last}\n"})
    assert (landing.types(), count(landing)) == ({"id": type}, ROWS + 1)


def test_new_column_is_not_added_within_the_long_transaction(landing):
    landing.load({"0.csv": "id\n1\n"})
    with results_of(one_pass, "try_to_load") as loaded:
        landing.load({"a.csv": "id,s\n" + "1,x\n" * ROWS})
    assert (loaded, landing.types(), count(landing)) == ([], {"id": "bigint", "s": "text"}, ROWS + 1)


def test_what_the_table_refuses_holds_the_file_and_is_not_logged(landing, caplog):
    landing.sql("create table {table} (id bigint check (id <> 424242))")
    landing.load({"0.csv": "id\n1\n"})
    with caplog.at_level(logging.INFO, "bucketload"):
        landing.load({"a.csv": f"{IDS}424242\n"})
    assert "the table refused its rows" in landing.held("a.csv")
    assert (count(landing), "staging" in caplog.text, "424242" in caplog.text) == (1, True, False)


def test_its_own_rows_do_not_hide_that_the_table_was_emptied(landing):
    landing.load({"0.csv": "id\n1\n"})
    landing.put("a.csv", IDS)
    (batch,) = landing.plan()
    landing.sql("truncate {table}")
    with pytest.raises(ConfigError, match="emptied"):
        landing.load_batch(batch)
    assert count(landing) == 0
