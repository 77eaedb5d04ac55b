"""Tables that a person made, changed, emptied or dropped."""

from decimal import Decimal

import pytest

from bucketload.errors import ConfigError
from tests.files import numbered_csv


def test_table_made_beforehand_keeps_its_types_and_its_rows(landing):
    types = {"Unit Price": "numeric(6,2)", "n": landing.destination.nine_digits, "note": "text"}
    landing.destination.create(landing.table, types, [(Decimal(9), 7, "mine")], required=["Unit Price"])
    landing.configure(modified_after="2000-01-01")
    landing.load({"a.csv": "unit price,n\n1.5,1\n", "b.csv": "unit price,n\n1.005,2\n"})
    landing.load({"c.csv": "unit price,n\n,3\n", "d.csv": "unit price,n\n2,2147483648\n"})
    assert landing.types() == types
    assert landing.text_rows() == [("1.50", "1", None), ("9.00", "7", "mine")]
    assert landing.column("_file_id") == [landing.entry("a.csv").id, None]
    assert "round: true" in landing.held("b.csv")
    assert "required" in landing.held("c.csv")
    assert f"does not fit {types['n']}" in landing.held("d.csv")


def test_merge_into_a_table_made_beforehand_keeps_its_own_columns(landing):
    types = {"id": "bigint", "v": "text", "checked": "boolean"}
    landing.destination.create(landing.table, types, [(1, "mine", True), (2, "mine", False)])
    landing.configure(mode="merge", merge_key="id", modified_after="2000-01-01")
    landing.load({"a.csv": "id,v\n1,theirs\n"})
    assert landing.rows() == [(1, "theirs", True), (2, "mine", False)]


def test_column_that_a_person_added_is_not_expected_in_files(landing):
    landing.load({"a.csv": "id\n1\n"})
    landing.destination.add_column(landing.table, "reviewed", "boolean")
    assert landing.load({"b.csv": "id,extra\n2,x\n"}).rows == 1


def test_merge_leaves_a_persons_column_alone(landing):
    landing.configure(mode="merge", merge_key="id")
    landing.load({"a.json": '{"id": 1, "n": 1}'})
    landing.destination.add_column(landing.table, "notes", "text", "mine")
    landing.load({"b.json": '{"id": 1, "n": 2}'})
    landing.configure(mode="merge", merge_key="id", columns={"n": "integer"})
    landing.act("reload")
    assert (landing.load().exit_code, landing.rows()) == (0, [(1, 2, "mine")])


def test_table_without_its_lineage_stops(landing):
    landing.load({"a.csv": numbered_csv(0, 1)})
    landing.destination.drop_column(landing.table, "_file_id")
    with pytest.raises(ConfigError, match="lost its column _file_id"):
        landing.load({"a.csv": numbered_csv(0, 2)})


def test_renamed_table_is_not_filled_a_second_time(landing):
    landing.load({"a.csv": "id\n1\n"})
    landing.destination.rename(landing.table, f"{landing.table}_new")
    landing.table += "_new"
    landing.configure(table=landing.table)
    with pytest.raises(ConfigError, match="rows that the ledger does not know"):
        landing.load()
    assert landing.column("id") == [1]

    landing.destination.empty(landing.table)
    landing.load()
    assert landing.column("id") == [1]


@pytest.mark.parametrize("accident", ["drop", "empty"])
def test_loading_stops_when_the_table_has_lost_its_rows(landing, accident):
    landing.load({"a.csv": "id\n1\n"})
    landing.put("b.csv", "id\n2\n")
    (batch,) = landing.plan()
    getattr(landing.destination, accident)(landing.table)
    for step in (lambda: landing.load_batch(batch), landing.plan):
        with pytest.raises(ConfigError, match="dropped or emptied"):
            step()
    assert landing.rows() == []


@pytest.mark.parametrize("accident", ["drop", "empty"])
def test_reload_refills_a_lost_table(landing, accident):
    landing.load({"a.csv": "n\n1\n", "b.csv": "n\n2\n"})
    landing.delete("b.csv")
    getattr(landing.destination, accident)(landing.table)
    assert landing.command("reload", landing.source_file, "--all").returncode == 0
    assert landing.column("n") == [1]
    assert "lost with the table" in landing.entries()[1].message


@pytest.mark.parametrize("accident", ["drop", "empty"])
def test_table_that_was_emptied_on_purpose_can_go_on(landing, accident):
    landing.load({"a.csv": "n\n1\n"})
    getattr(landing.destination, accident)(landing.table)
    with pytest.raises(ConfigError, match="--empty-table"):
        landing.load({"b.csv": "n\n2\n"})
    assert landing.command("accept", landing.source_file, "--empty-table").returncode == 0
    assert (landing.column("n"), landing.plan()) == ([2], [])


def test_reload_after_two_losses_and_a_restore_reads_what_s3_has(landing):
    """Neither version has rows any more, so there is no undone one to keep out."""
    for value in (1, 2):
        landing.load({"a.csv": f"n\n{value}\n"})
    landing.destination.empty(landing.table)
    landing.act("accept empty table")
    landing.act("restore", "a.csv")
    assert landing.column("n") == [1]
    landing.destination.empty(landing.table)
    landing.act("reload")
    landing.load()
    assert landing.column("n") == [2]
