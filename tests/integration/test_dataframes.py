"""Parquet as pandas, Spark and DuckDB write it, from one day to the next."""

import json
from datetime import UTC, datetime, time, timedelta

import pyarrow as pa
import pytest

from tests.files import parquet
from tests.parquet_files import INT96, from_java, spark_schema

NINE = datetime(2031, 3, 1, 9, tzinfo=UTC)


def from_pandas(described, options=None, **columns):
    return from_java({"pandas": json.dumps(described)}, options, **columns)


def with_range_index(name, stop):
    index = {"kind": "range", "name": name, "start": 1001, "stop": stop, "step": 2}
    return from_pandas({"index_columns": [index]}, n=range(100_000))


def test_index_that_is_only_in_the_footer_is_a_column(landing):
    landing.load({"a.parquet": with_range_index("Order ID", 201_001)})
    assert landing.rows() == [(n, 1001 + 2 * n) for n in range(100_000)]
    assert list(landing.types()) == ["n", "order_id"]
    landing.load({"b.parquet": with_range_index("Order ID", 1005)})
    assert "has 2 values for 100,000 rows" in landing.held("b.parquet")


def test_index_without_a_name_is_no_column(landing):
    landing.load({"a.parquet": with_range_index(None, 201_001)})
    assert list(landing.types()) == ["n"]


def test_duration_that_is_stored_as_a_time_of_day(landing):
    took = pa.array([26 * 3_600_000_000]).view(pa.time64("us"))
    described = {"columns": [{"field_name": "took", "pandas_type": "timedelta64"}]}
    landing.load({"a.parquet": from_pandas(described, took=took, at=[time(9)])})
    assert landing.rows() == [(timedelta(hours=26), time(9))]


@pytest.mark.parametrize("column", ["id", "version"])
def test_nan_decides_no_merge(landing, column):
    landing.configure(mode="merge", merge_key="id", order_by="version")
    landing.load({"a.parquet": parquet(**{"id": [1.0], "version": [1.0], column: [float("nan")]})})
    assert f"column {column}: it is NaN" in landing.held("a.parquet")


@pytest.mark.parametrize(
    "body",
    [
        from_java(spark_schema(at="timestamp"), INT96, at=[NINE]),
        from_pandas({"columns": [{"field_name": "at", "pandas_type": "datetimetz"}]}, INT96, at=[NINE]),
        parquet(INT96, at=[NINE]),
    ],
    ids=["Spark", "pandas", "Arrow"],
)
@pytest.mark.parametrize(("declared", "stored"), [(None, NINE), ("timestamp", NINE.replace(tzinfo=None))])
def test_int96_that_is_known_to_be_in_utc_takes_no_other_zone(landing, body, declared, stored):
    landing.configure(timezone="Europe/Berlin", columns={"at": declared} if declared else {})
    landing.load({"a.parquet": body})
    assert landing.column("at") == [stored]


@pytest.mark.parametrize(
    "infinity", [pa.array([2**31 - 1], pa.date32()), pa.array([1 - 2**63], pa.timestamp("us"))]
)
def test_infinity_names_its_row_and_column(landing, infinity):
    landing.load({"a.parquet": parquet(id=[1], until=infinity)})
    assert "row 1, column until: it is the first or last possible" in landing.held("a.parquet")
