"""JSON, Parquet and Excel."""

import gzip
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.files import parquet, workbook


@pytest.mark.parametrize(
    "text",
    [
        '{"a":1}\n{"a":2}\n',
        '\ufeff{"a":1}\r\n\r\n{"a":2}',
        '{"a":1}{"a":2}',
        '[{"a":1}, {"a":2}]',
        '[\n  {\n    "a": 1\n  }\n]\n[{"a": 2}][]',
        '{\n  "a": 1\n}\n{\n  "a": 2\n}\n',
    ],
)
def test_json_layouts_gzipped_and_without_an_extension(landing, text):
    landing.configure(format="json")
    landing.load({"firehose-1": gzip.compress(text.encode())})
    assert landing.rows() == [(1,), (2,)]


@pytest.mark.parametrize(
    "line",
    [
        *('{"a": ', "nonsense", "5", '{"a":1,"a":2}', '{"a": NaN}', '{"d": {"k":1,"k":2}}'),
        *(
            '{"s": "\\ud800"}',
            '{"s": "\\u0000"}',
            '{"d": ["\\u0000"]}',
            '{"d": ' + "[" * 5000 + "]" * 5000 + "}",
        ),
    ],
    ids=lambda line: line[:24],
)
def test_bad_json_line_is_one_bad_row(landing, line):
    landing.configure(max_rejects=1)
    landing.load({"a.jsonl": f'{{"a":1}}\n{line}\n{{"a":3}}\n'})
    assert landing.column("a") == [1, 3]
    assert [reject.line for reject in landing.rejects()] == [2]


@pytest.mark.parametrize(
    "text", ['[{"a":1},\n{"a":2}', '[{"a":1},\n', '{\n"a": oops}\n{"a":2}', '{"a":1}\n{"a":x}{"a":2}']
)
def test_broken_json_that_is_not_in_lines_holds_the_file(landing, text):
    landing.configure(max_rejects=10)
    landing.load({"a.json": text})
    assert "line 2" in landing.held("a.json")


def test_items_of_a_broken_object_never_become_rows(landing):
    landing.configure(max_rejects=10)
    landing.load({"a.json": '{"id":1,\n"items":[\n{"id":7}\n,\n{"id":8}\n], oops}\n'})
    assert "line 6" in landing.held("a.json")


def test_parquet_bytes_declared_as_text(landing):
    landing.configure(columns={"s": "text"}, max_rejects=1)
    landing.load({"a.parquet": parquet(s=["é\n".encode(), b"\xff"])})
    assert landing.column("s") == ["é\n"]
    assert [reject.line for reject in landing.rejects()] == [2]


def test_parquet_times_beyond_the_year_9999(landing):
    far = pa.array([10**18], pa.timestamp("us"))
    landing.load({"flat.parquet": parquet(at=far)})
    landing.load({"nested.parquet": parquet(at=far, doc=pa.StructArray.from_arrays([far], ["at"]))})
    assert landing.sql("select at::text from {table}") == [("33658-09-27 01:46:40",)]  # No datetime holds it.
    assert "in column doc, it has a date or time too far off" in landing.held("nested.parquet")


def test_parquet_int96(landing):
    int96 = {"use_deprecated_int96_timestamps": True}
    landing.load({"far.parquet": parquet(int96, at=[datetime(9000, 6, 15)])})
    landing.load({"fine.parquet": parquet(int96, at=pa.array([1001], pa.timestamp("ns")))})
    assert landing.column("at") == [datetime(9000, 6, 15)]
    assert "00:00:00.000001001" in landing.held("fine.parquet")


@pytest.mark.parametrize(("key", "format"), [("a.parquet", "Parquet"), ("a.xlsx", "Excel")])
def test_damaged_file(landing, key, format):
    landing.load({key: (parquet(id=[1]) if format == "Parquet" else workbook(S=[["id"], [1]]))[:-20]})
    assert format in landing.held(key)


def test_excel_cells(landing):
    def format_zip(book):
        book["Orders"]["B4"].number_format = "00000"

    header = ["id", "zip", "price", "day", "at", "ok", "code"]
    row = [1, 420, 0.1, date(2031, 3, 4), datetime(2031, 3, 4, 9, 30), True, "007"]
    landing.load({"a.xlsx": workbook(format_zip, Orders=[["Orders"], [], header, row], Blank=[])})
    assert landing.rows() == [(1, "00420", Decimal("0.1"), *row[3:])]


def test_excel_sheet_must_be_named_when_there_are_several(landing):
    landing.load({"a.xlsx": workbook(Notes=[["note"], ["hi"]], Orders=[["id"], [1]])})
    assert "'Notes', 'Orders'" in landing.held("a.xlsx")
    landing.configure(xlsx={"sheet": "orders"})
    landing.load()
    assert landing.rows() == [(1,)]


@pytest.mark.parametrize(("cell", "reason"), [("#DIV/0!", "#DIV/0!"), ("=1+1", "never calculated")])
def test_excel_cell_without_a_value_is_a_bad_row(landing, cell, reason):
    landing.configure(max_rejects=1)
    landing.load({"a.xlsx": workbook(S=[["id", "n"], [1, 5], [2, cell], [3, None]])})
    assert landing.rows() == [(1, 5), (3, None)]
    (reject,) = landing.rejects()
    assert (reject.line, reject.column_name) == (3, "n")
    assert reason in reject.reason
