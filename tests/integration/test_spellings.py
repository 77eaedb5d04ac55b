"""A column is read one way, and shape alone never turns text into a number."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from bucketload.ledger.connection import Ledger
from bucketload.pipeline import commit, operations, reloading, restoring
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


def test_held_file_teaches_nothing(landing):
    landing.sql("create table {table} (d date, n bigint check (n > 0))")
    landing.load({"refused.csv": "d,n\n25/03/2031,0\n"})
    landing.load({"b.csv": "d,n\n03/04/2031,1\n"})
    assert "ambiguous" in landing.held("b.csv")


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
    landing.sql("drop table {table}")
    landing.act(reloading.reload)
    landing.load()
    assert landing.column("v") == [2500]


@pytest.mark.parametrize(
    ("cell", "settings"),
    [
        ("1.500", {"csv": {"decimal": ","}, "columns": {"v": "numeric"}}),
        ("2031-03-04", {"columns": {"v": {"type": "date", "format": "%Y-%d-%m"}}}),
    ],
)
def test_stored_text_is_never_converted_otherwise_than_a_file_is_read(landing, cell, settings):
    landing.configure(columns={"v": "text"})
    landing.load({"a.tsv": f"id\tv\n1\t{cell}\n"})
    landing.configure(**settings)
    landing.load({"b.tsv": f"id\tv\n2\t{cell}\n"})
    assert "would change" in landing.entry("b.tsv").message
    landing.act(reloading.reload)
    landing.load()
    landing.act(operations.retry)
    landing.load()
    assert landing.column("v::text") == ["1500" if "." in cell else "2031-04-03"] * 2


def test_timezone_applies_to_deletions_and_replaced_rows_too(landing):
    merge = {"mode": "merge", "merge_key": "id", "order_by": "at", "delete_when": {"op": "D"}}
    landing.configure(**merge)
    landing.load({"a.csv": "id,at,op\n1,2031-07-01 10:00,D\n2,2031-07-01 10:00,I\n"})
    landing.configure(**merge, timezone="America/New_York")
    landing.load({"late.csv": "id,at,op\n1,2031-07-01 09:00,U\n"})
    assert landing.column("id") == [2]


def test_restore_after_a_timezone_was_added(landing):
    landing.load({"a.csv": "at\n2031-07-01 10:00\n"})
    landing.load({"a.csv": "at\n2031-07-03 10:00\n"})
    landing.configure(timezone="Europe/Berlin")
    landing.load({"b.csv": "at\n2031-07-02 10:00\n"})
    landing.act(restoring.restore, "a.csv")
    assert landing.column("at::text")[0] == "2031-07-01 08:00:00+00"


def test_of_two_loaders_that_find_opposite_spellings_only_one_commits(landing, monkeypatch):
    landing.configure(batch={"max_files": 1})
    landing.load({"0.csv": "d\n2031-01-01\n"})
    landing.put("us.csv", "d\n03/25/2031\n03/04/2031\n")
    landing.put("eu.csv", "d\n25/03/2031\n03/04/2031\n")
    first, second = landing.plan()
    real_commit = commit.commit_files

    def let_the_other_in(*arguments):
        monkeypatch.setattr(commit, "commit_files", real_commit)
        with Ledger(landing.url) as landing.ledger:
            landing.load_batch(second)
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
    assert landing.column("v::text") == ["2051-07-01 07:00:00+00", "2031-10-26 01:30:00+00"]
    assert landing.rows("utc::text, at::text")[0] == ("2031-07-01 09:00:00+00", "2031-07-01 07:00:00+00")
    assert [it.line for it in landing.rejects()] == [3, 4, 6]


@pytest.mark.parametrize(("stored", "state"), [("2031-07-01 09:00", "loaded"), ("2031-10-26 02:30", "held")])
def test_timezone_converts_stored_times_unless_one_happens_twice(landing, stored, state):
    landing.load({"a.csv": f"v\n{stored}\n"})
    landing.configure(timezone="Europe/Berlin")
    landing.load({"b.csv": "v\n2031-01-01 09:00\n"})
    assert landing.entry("b.csv").state == state
    assert state == "held" or landing.column("v::text") == [
        "2031-07-01 07:00:00+00",
        "2031-01-01 08:00:00+00",
    ]


@pytest.mark.parametrize("body", ['{"v":-0}\n{"v":1}\n', '[{"v":-0},{"v":1}]'])
def test_json_minus_zero_stays_as_written_in_text(landing, body):
    landing.configure(columns={"v": "text"})
    landing.load({"a.json": body})
    assert landing.column("v") == ["-0", "1"]


@pytest.mark.parametrize(
    ("key", "first", "second"),
    [
        ("parquet", parquet(v=[b"Rome"]), parquet(v=[b"Oslo"])),
        ("json", '{"v":"Rome"}\n{"v":{}}', '{"v":"Oslo"}'),
    ],
    ids=["bytes", "jsonb"],
)
def test_stored_values_become_the_text_that_a_file_would_give(landing, key, first, second):
    landing.load({f"a.{key}": first})
    landing.configure(columns={"v": "text"})
    landing.load({f"b.{key}": second})
    assert [value for value in landing.column("v") if value != "{}"] == ["Rome", "Oslo"]


def test_stored_bytes_that_are_no_text_stay_bytes(landing):
    landing.load({"a.parquet": parquet(v=[b"\xff"])})
    landing.configure(columns={"v": "text"})
    landing.load({"b.parquet": parquet(v=[b"Oslo"])})
    assert "cannot convert" in landing.held("b.parquet")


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


@pytest.mark.parametrize("why", ["small", "refused"])
def test_held_file_leaves_no_trace(landing, why):
    landing.configure(mode="snapshot" if why == "small" else "append")
    landing.load({"2031-01-01.csv": "n\n1\n2\n3\n"})
    landing.sql("alter table {table} add check (n < 5)")
    landing.load({"2031-01-02.csv": f"n,more,empty\n{1.5 if why == 'small' else 7.5},x,\n"})
    assert landing.entry("2031-01-02.csv").state == "held"
    assert landing.types() == {"n": "bigint"}
    assert landing.load({"2031-01-03.csv": "n,other\n1,x\n2,y\n"}).rows == 2


def test_rounding_up_past_the_type_is_a_bad_row_in_a_load_and_a_preview(landing):
    landing.configure(columns={"v": {"type": "numeric(5,2)", "round": True}}, max_rejects=10)
    landing.load({"a.csv": "v\n999.999\n-999.995\n999.994\n99.999\n"})
    assert landing.column("v::text") == ["999.99", "100.00"]
    report = landing.command(
        "preview", landing.uri("a.csv"), "--source", landing.source_file, "--json"
    ).stdout
    assert (
        [it["line"] for it in json.loads(report)["rejects"]]
        == [it.line for it in landing.rejects()]
        == [2, 3]
    )


DAYS = {"a.csv": "id,day\n1,20310131\n", "b.csv": "id,day\n2,20310201\n", "c.csv": "id,day\n3,20310202\n"}
AS_DATES = {"columns": {"day": {"type": "date", "format": "%Y%m%d"}}, "batch": {"max_files": 1}}


@pytest.mark.parametrize("mode", [{}, {"mode": "merge", "merge_key": "id"}], ids=["append", "merge"])
def test_reloading_everything_changes_a_type_that_the_stored_values_would_not_survive(landing, mode):
    landing.configure(**mode)
    landing.load(DAYS)
    landing.configure(**mode, **AS_DATES)
    landing.act(reloading.reload)
    assert landing.load().exit_code == 0
    assert sorted(landing.column("day")) == [date(2031, 1, 31), date(2031, 2, 1), date(2031, 2, 2)]


def test_such_a_reload_loses_no_row_of_a_file_that_is_gone(landing):
    landing.load(DAYS)
    landing.delete("b.csv")
    landing.configure(**AS_DATES)
    landing.act(reloading.reload)
    landing.load()
    assert landing.column("day") == [20310131, 20310201, 20310202]
    assert "that S3 still has" in landing.held("a.csv")
    assert "2031-" not in landing.held("a.csv")


def test_column_with_a_type_and_only_nulls(landing):
    nulls = {"n": pa.int32(), "s": pa.string(), "at": pa.date32(), "untyped": pa.null()}
    landing.load({"a.parquet": parquet(id=[1], **{name: pa.nulls(1, type) for name, type in nulls.items()})})
    assert landing.types() == {"id": "bigint", "n": "bigint", "s": "text", "at": "date"}
