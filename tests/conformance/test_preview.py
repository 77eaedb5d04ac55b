"""A preview says what a load then does."""

import json
from datetime import date

import pytest
import yaml

from tests.files import parquet

VENDOR = "Export\n\nOrder No;Day;Amount;Zip\n1;03/04/2031;1.234,50;00420\n2;25/04/2031;7,25;10001\n"


def preview(landing, *arguments, **environment):
    result = landing.command("preview", *arguments, "--json", **environment)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["would_load"] else 65)
    return report


@pytest.mark.parametrize(
    ("key", "body"),
    [("a.csv", VENDOR), ("a.parquet", parquet(n=[1.5], tags=[["x"]]))],
    ids=["csv", "parquet"],
)
def test_preview_agrees_with_a_load_and_needs_no_warehouse(landing, key, body):
    landing.put(key, body)
    report = preview(landing, landing.uri(key), BUCKETLOAD_WAREHOUSE_URL="")
    assert landing.entries() == []
    assert landing.load().rows == report["rows"]
    assert {column["name"]: column["type"] for column in report["columns"]} == landing.types()
    for name in landing.types():
        assert landing.as_kept([row[name] for row in report["first_rows"]], name) == landing.texts(name)


def test_against_the_table(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.put("b.csv", "n\nx\n")
    report = preview(landing, landing.uri("b.csv"), "--source", landing.source_file, "--against-table")
    landing.load()
    assert report["problems"] == [landing.held("b.csv")]


def test_against_a_table_that_has_lost_its_key(landing):
    landing.configure(mode="merge", merge_key=["id"])
    landing.load({"a.csv": "id,name\n1,old\n"})
    landing.destination.drop_column(landing.table, "id")
    landing.put("b.csv", "id,name\n1,new\n")
    report = preview(landing, landing.uri("b.csv"), "--source", landing.source_file, "--against-table")
    landing.load()
    assert report["problems"] == [landing.held("b.csv")]


def test_preview_against_a_column_in_mixed_case(landing):
    landing.destination.create(landing.table, {"OrderDate": "date"})
    landing.put("a.csv", "OrderDate\n03/04/2031\n")
    result = landing.command(
        "preview", landing.uri("a.csv"), "--source", landing.source_file, "--against-table", "--json"
    )
    report = json.loads(result.stdout)
    assert (result.returncode, report["causes"][0]["kind"]) == (65, "ambiguous")
    assert "%d/%m/%Y" in report["source_yaml"]


def test_printed_source_loads_files_that_prove_nothing_themselves(landing):
    landing.put("a.csv", VENDOR)
    landing.configure(**yaml.safe_load(preview(landing, landing.uri("a.csv"))["source_yaml"]))
    landing.load({"b.csv": "Order No;Day;Amount;Zip\n3;05/06/2031;1.000;77777\n"})
    assert landing.rows("day, amount, zip")[-1] == (date(2031, 6, 5), 1000, "77777")


def test_every_problem_is_shown(landing, tmp_path):
    file = tmp_path / "é.csv"
    file.write_text("n,a,b\n1,01/02/2031,03/04/2031\nx,01/02/2031,03/04/2031\n3\n4,01/02/2031,\n")
    landing.configure(columns={"n": "bigint"})
    report = preview(landing, file, "--source", landing.source_file)
    assert [problem.partition(":")[0] for problem in report["problems"]] == [
        *("line 2, column a", "line 2, column b", "line 3, column n", "line 4")
    ]
    assert [reject["line"] for reject in report["rejects"]] == [3, 4]
    text = landing.command("preview", file, "--source", landing.source_file, PYTHONIOENCODING="ascii").stdout
    assert "would be held" in text
    assert "line 4: it has 1 cell where the header has 3" in text
