"""The sources in docs/recipes.md, as printed there."""

import gzip
import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from tests.files import parquet, workbook

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()


@pytest.fixture
def follow(landing):
    def follow(title):
        settings = yaml.safe_load(re.search(rf"## {title}\n.*?```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
        landing.configure(**settings | {"path": landing.uri("")})

    return follow


def test_vendor_csv(landing, follow):
    follow("A vendor's CSV")
    text = "Aufträge\r\nMärz;2031\r\nPLZ;Bestelldatum;Betrag;IBAN\r\n01067;03.04.2031;1.234,50;DE00\r\n1 Zeile\r\n"
    landing.load({"export.csv": text.encode("cp1252")})
    assert landing.rows() == [("01067", date(2031, 4, 3), Decimal("1234.50"))]


def test_finance_workbook(landing, follow):
    follow("A finance workbook")
    for rent in (900, 950.5):
        rows = [
            ["General ledger"],
            [],
            ["Account", "Amount"],
            [4000, rent],
            [4100, 25.25],
            ["Total", rent + 25.25],
        ]
        landing.load({"ledger-2031-03.xlsx": workbook(Notes=[["Read me"]], Ledger=rows)})
    assert landing.rows("period, account") == [("2031-03", "4000"), ("2031-03", "4100")]
    assert landing.texts("amount") == ["950.50", "25.25"]


def test_spark_parquet(landing, follow):
    follow("Spark's Parquet")
    for job, ids in (("a", [1, 2]), ("b", [1, 2, 3])):
        landing.delete("day=2031-03-01/part-00000-a.snappy.parquet")
        landing.load(
            {
                f"day=2031-03-01/part-00000-{job}.snappy.parquet": parquet(id=ids),
                "day=2031-03-01/_SUCCESS": "",
            }
        )
    assert landing.rows() == [(id, date(2031, 3, 1)) for id in (1, 2, 3)]


def test_daily_dump(landing, follow):
    follow("A daily dump")
    for day in (2, 3, 1):
        landing.load({f"products-2031-03-0{day}.csv.gz": gzip.compress(f"sku,stock\nA,{day}\n".encode())})
    assert landing.rows() == [("A", 3)]
