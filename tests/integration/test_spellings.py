"""A column is read one way, and shape alone never turns text into a number."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from bucketload.pipeline import commit
from tests.files import parquet


def test_decimal_comma_is_remembered(landing):
    landing.load({"a.tsv": "v\tn\n1.234,50\t1\n2.500\t1\n"})
    landing.load({"b.tsv": "v\tn\n2.500\t1.000\n750\t1\n"})
    assert landing.column("v") == [Decimal("1234.5"), 2500, 2500, 750]
    assert landing.column("n") == [1, 1, 1000, 1]


def test_default_point_is_remembered(landing):
    landing.load({"a.tsv": "id\tv\n1\t2.500\n"})
    landing.load({"b.tsv": "id\tv\n2\t1.234,50\n"})
    assert "contradicts the earlier files" in landing.held("b.tsv")


def test_proof_of_thousands_is_remembered_for_its_own_column(landing):
    landing.load({"a.tsv": "v\tcodes\n1,234.50\t200\n"})
    landing.load({"b.tsv": "v\tcodes\n2,500\t201\n", "c.tsv": "v\tcodes\n1\t301,302,200\n"})
    assert landing.column("v") == [Decimal("1234.5"), 2500]
    assert "thousands" in landing.held("c.tsv")


def test_spaces_group_thousands_where_the_column_proves_it(landing):
    landing.load({"a.csv": "v;phone\n1 234,50;555 123\n12 000;555 124\n"})
    assert landing.rows() == [(Decimal("1234.5"), "555 123"), (12000, "555 124")]


def test_space_is_a_bad_row_among_numbers(landing):
    landing.configure(max_rejects=1)
    landing.load({"a.psv": "id|codes\n1|200\n"})
    landing.load({"b.psv": "id|codes\n2|502 200\n3|404\n"})
    assert (landing.column("codes"), [it.line for it in landing.rejects()]) == ([200, 404], [2])


def test_order_of_dates_is_remembered(landing):
    landing.load({"a.csv": "d\n03/25/2031\n"})
    landing.load({"b.csv": "d\n03/04/2031\n", "c.csv": "d\n2031-05-06\n"})
    assert landing.column("d") == [date(2031, 3, 25), date(2031, 3, 4), date(2031, 5, 6)]


def test_first_run_takes_a_spelling_from_any_of_its_files(landing):
    landing.load({"1.tsv": "d\tv\n03/04/2031\t2.500\n", "2.tsv": "d\tv\n25/04/2031\t7,25\n"})
    assert landing.rows() == [(date(2031, 4, 3), 2500), (date(2031, 4, 25), Decimal("7.25"))]


def test_each_source_has_its_own_spellings_and_keeps_them_under_a_new_name(landing):
    for who, first in (("us", "03/25/2031"), ("eu", "25/03/2031")):
        landing.configure(include=[f"{who}*"])
        for name, key, body in (
            (who, "1", f"d\n{first}\n"),
            (f"{who}_new", "2", f"d,who\n03/04/2031,{who}\n"),
        ):
            landing.source = landing.source.model_copy(update={"name": f"{landing.name}_{name}"})
            landing.load({f"{who}{key}.csv": body})
    assert landing.rows()[1::2] == [(date(2031, 3, 4), "us"), (date(2031, 4, 3), "eu")]


def test_spelling_outlives_its_table(landing):
    landing.load({"a.tsv": "v\tn\n1.234,50\t1\n"})
    landing.load({"b.tsv": "v\tn\n2.500\t1\n"})
    landing.delete("a.tsv")
    landing.destination.drop(landing.table)
    landing.act("reload")
    landing.load()
    assert landing.column("v") == [2500]


def test_of_two_loaders_that_find_opposite_spellings_only_one_commits(landing, monkeypatch):
    landing.configure(batch={"max_files": 1})
    landing.load({"0.csv": "d\n2031-01-01\n"})
    landing.put("us.csv", "d\n03/25/2031\n03/04/2031\n")
    landing.put("eu.csv", "d\n25/03/2031\n03/04/2031\n")
    first, second = landing.plan()
    real_commit = commit.commit_files

    def let_the_other_in(*arguments):
        monkeypatch.setattr(commit, "commit_files", real_commit)
        landing.load_batch_apart(second)
        return real_commit(*arguments)

    monkeypatch.setattr(commit, "commit_files", let_the_other_in)
    assert landing.load_batch(first).held_files == 1
    assert len(landing.rows()) == 3


@pytest.mark.parametrize("shift", ["09:00-17:00", "08:00-12:00", "09:00-10:30"])
def test_shift_is_no_zone(landing, shift):
    landing.load({"a.csv": f"v,at\n2031-07-01 {shift},2031-07-01 09:00-05:00\n"})
    assert landing.rows() == [(f"2031-07-01 {shift}", datetime(2031, 7, 1, 14, tzinfo=UTC))]


def test_iso_date_never_slips_past_a_format_that_resembles_it(landing):
    landing.configure(columns={"v": {"type": "timestamp", "format": "%Y-%d-%m %H:%M"}}, max_rejects=1)
    landing.load({"a.csv": "v\n2031-03-04 10:00\n2031-03-04 10:00:00\n"})
    landing.load({"b.parquet": parquet(v=[datetime(2031, 3, 4, 10)])})
    assert landing.column("v") == [datetime(2031, 4, 3, 10), datetime(2031, 3, 4, 10)]
    assert [it.line for it in landing.rejects()] == [3]


def test_timezone(landing):
    cells = [
        "2051-07-01 09:00",
        "2031-03-30 02:30",
        "2031-10-26 02:30",
        "2031-10-26 02:30 CET",
        "2031-07-01 09:00 CET",
    ]
    landing.configure(
        timezone="Europe/Berlin", columns={"v": "timestamptz", "utc": {"timezone": "UTC"}}, max_rejects=3
    )
    landing.load(
        {"a.csv": "v,utc,at\n" + "".join(f"{cell},2031-07-01 09:00,2031-07-01 09:00\n" for cell in cells)}
    )
    assert landing.texts("v") == ["2051-07-01 07:00:00+00", "2031-10-26 01:30:00+00"]
    assert landing.text_rows("utc, at")[0] == ("2031-07-01 09:00:00+00", "2031-07-01 07:00:00+00")
    assert [it.line for it in landing.rejects()] == [3, 4, 6]


@pytest.mark.parametrize("body", ['{"v":-0}\n{"v":1}\n', '[{"v":-0},{"v":1}]'])
def test_json_minus_zero_stays_as_written_in_text(landing, body):
    landing.configure(columns={"v": "text"})
    landing.load({"a.json": body})
    assert landing.column("v") == ["-0", "1"]


@pytest.mark.parametrize("row", ["U,2,Bo", "Bo"])
def test_without_a_header_a_row_of_another_width_is_held(landing, row):
    landing.configure(csv={"header": False})
    landing.load({"a.csv": "a1,Ann\n"})
    landing.load({"b.csv": f"{row}\n"})
    assert "wrong columns" in landing.held("b.csv")


def test_names_say_where_the_cells_go(landing):
    landing.configure(csv={"names": ["id", "name"]})
    landing.load({"a.csv": "1,Ann\n", "with header.csv": "ID,Name\n2,Bo\n", "wider.csv": "U,3,Cy\n"})
    assert landing.rows("id, name") == [(1, "Ann"), (2, "Bo")]
    assert "3 cells" in landing.held("wider.csv")
    landing.configure(csv={"names": ["id", "name"], "header": True}, exclude=["wider.csv"])
    landing.load({"swapped.csv": "name,id\n5,4\n"})
    assert "another order" in landing.held("swapped.csv")


def test_rounding_up_past_the_type_is_a_bad_row_in_a_load_and_a_preview(landing):
    landing.configure(columns={"v": {"type": "numeric(5,2)", "round": True}}, max_rejects=10)
    landing.load({"a.csv": "v\n999.999\n-999.995\n999.994\n99.999\n"})
    assert landing.texts("v") == ["999.99", "100.00"]
    report = landing.command(
        "preview", landing.uri("a.csv"), "--source", landing.source_file, "--json"
    ).stdout
    assert (
        [it["line"] for it in json.loads(report)["rejects"]]
        == [it.line for it in landing.rejects()]
        == [2, 3]
    )
