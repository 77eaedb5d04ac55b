"""Random tables, written in each format, come back unchanged."""

import csv
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.files import parquet, workbook

texts = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from(',;"\r\n\\ ')
)
decimals = st.builds(
    lambda digits, scale: Decimal(f"{digits}e-{scale}"), st.integers(-(10**30), 10**30), st.integers(1, 7)
)
moments = st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1))
documents = st.lists(st.integers(-(2**63), 2**63 - 1) | st.none(), max_size=3)
KINDS = {
    "bigint": (st.integers(-(2**63), 2**63 - 1), pa.int64()),
    "numeric": (decimals, pa.decimal128(38, 7)),
    "boolean": (st.booleans(), pa.bool_()),
    "date": (st.dates(), pa.date32()),
    "timestamp": (moments, pa.timestamp("us")),
    "timestamptz": (moments.map(lambda moment: moment.replace(tzinfo=UTC)), pa.timestamp("us", "UTC")),
    # The first word keeps a text from reading as anything else.
    "text": (texts.map("word{}".format), pa.string()),
}
TYPED = KINDS | {"jsonb": (documents, pa.list_(pa.int64()))}
ARROW = TYPED | {
    "text": (texts, pa.string()),
    "double precision": (st.floats(allow_nan=False), pa.float64()),
    "bytea": (st.binary(), pa.binary()),
    "time": (st.times(), pa.time64("us")),
}
# A workbook keeps fifteen digits, milliseconds and no zone.
EXCEL = {
    "bigint": (st.integers(-(10**14), 10**14), None),
    "numeric": (st.integers(-(10**12), 10**12).map(lambda number: Decimal(number * 10 + 1).scaleb(-3)), None),
    "boolean": KINDS["boolean"],
    "date": (st.dates(date(1901, 1, 1)), None),
    "timestamp": (st.datetimes(datetime(1901, 1, 1)).map(lambda moment: moment.replace(microsecond=0)), None),
    "text": (st.text(st.characters(categories=["L", "N", "P", "Zs"])).map("word{}".format), None),
}


def as_csv(columns, types, draw):
    text = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]))
    if any(None in values for name, values in columns.items() if types[name] == "text"):
        quoting = csv.QUOTE_MINIMAL  # Otherwise a null would be written as an empty string.
    writer = csv.writer(text, delimiter=draw(st.sampled_from(",\t|")), quoting=quoting)
    writer.writerow(columns)
    writer.writerows([[spelled(value) for value in row] for row in zip(*columns.values(), strict=True)])
    return text.getvalue()


def spelled(value):
    return f"{value:f}" if isinstance(value, Decimal) else value


def as_json(columns, types, draw):
    def literal(value):
        return (
            str(value) if isinstance(value, Decimal) else json.dumps(value, default=str, ensure_ascii=escaped)
        )

    escaped = draw(st.booleans())
    rows = [
        "{" + ",".join(f'"{name}":{literal(value)}' for name, value in zip(columns, row, strict=True)) + "}"
        for row in zip(*columns.values(), strict=True)
    ]
    return draw(st.sampled_from(["\n".join(rows), "".join(rows), f"[{','.join(rows)}]"]))


def as_parquet(columns, types, draw):
    arrays = {name: pa.array(values, ARROW[types[name]][1]) for name, values in columns.items()}
    return parquet({"row_group_size": draw(st.integers(1, 20))}, **arrays)


def as_workbook(columns, types, draw):
    return workbook(Sheet=[list(columns), *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize(
    ("key", "write", "kinds"),
    [
        ("a.csv", as_csv, KINDS),
        ("a.json", as_json, TYPED),
        ("a.parquet", as_parquet, ARROW),
        ("a.xlsx", as_workbook, EXCEL),
    ],
    ids=["csv", "json", "parquet", "xlsx"],
)
@settings(max_examples=settings.default.max_examples // 4)
@given(data=st.data())
def test_round_trip(new_landing, key, write, kinds, data):
    size = data.draw(st.integers(1, 12))
    types, columns = {"id": "bigint"}, {"id": list(range(size))}
    for number, kind in enumerate(
        data.draw(st.lists(st.sampled_from(sorted(kinds)), min_size=1, max_size=6))
    ):
        values = kinds[kind][0]
        rest = st.lists(values | st.none(), min_size=size - 1, max_size=size - 1)
        types[f"c{number}"], columns[f"c{number}"] = kind, [data.draw(values), *data.draw(rest)]

    with new_landing() as landing:
        # Left to guess, the loader holds a last row that could be a remark.
        landing.configure(csv={"skip_footer": 0}, xlsx={"skip_footer": 0})
        landing.load({key: write(columns, types, data.draw)})
        assert landing.types() == types, landing.entry(key).message
        assert landing.rows() == list(zip(*columns.values(), strict=True))
