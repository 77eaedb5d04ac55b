"""Columns from inside JSON and structs."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.files import avro, json_lines, parquet, record

ROW = record("row", id="long", user=["null", record("user", name="string", ip="string")])
CHANGE = record(
    "change", before=["null", ROW], after=["null", "row"], source=record("source", n="long", op="string")
)
WRITERS = {
    "json": lambda rows: json_lines(*rows),
    "parquet": lambda rows: parquet(**dict(zip(rows[0], pa.array(rows).flatten(), strict=True))),
    "avro": lambda rows: avro(CHANGE, rows),
}


def change(n, op, id, name):
    row = {"id": id, "user": {"name": name, "ip": "10.9.8.7"}}
    return {
        "before": row if op == "d" else None,
        "after": None if op == "d" else row,
        "source": {"n": n, "op": op},
    }


@pytest.mark.parametrize("format", WRITERS)
def test_nested_fields_are_keys_ordering_and_deletion_marks(landing, format):
    landing.configure(
        mode="merge",
        merge_key="id",
        order_by="source.n",
        delete_when={"source.op": "d"},
        json={"flatten": 2},
        max_rejects=1,
        columns={
            "id": {"from": ["after.id", "before.id"]},
            "whole": {"from": "after.user"},
            "before": {"drop": True},
            "after.user.ip": {"drop": True},
            "after.user.name": "varchar(3)",
        },
    )
    days = [
        [
            change(5, "u", 1, "new"),
            change(6, "d", 2, "x"),
            change(7, "c", 3, "c"),
            change(8, "c", 4, "too long"),
        ],
        [change(1, "c", 1, "old"), change(2, "c", 2, "b")],
        [change(9, "d", 3, "c")],
    ]
    for day, rows in enumerate(days):
        landing.load({f"{day}.{format}": WRITERS[format](rows)})
    assert landing.rows("id, after_user_name, source_n, whole") == [(1, "new", 5, {"name": "new"})]
    assert len(landing.rejects()) == 1
    assert "10.9.8.7" not in str([landing.rows(), landing.rejects(), landing.entries()])


def test_rows_at_a_path_in_structs_keep_their_types(landing):
    at = datetime(2031, 1, 1, tzinfo=UTC)
    items = [{"price": {"amount": Decimal("1.25"), "at": at}}, None, {"price": None}]
    landing.configure(json={"records": "page.items", "flatten": 1})
    landing.load({"a.parquet": parquet(took=[1, 2], page=[{"items": items}, {"items": []}])})
    assert landing.types() == {"price_amount": "numeric", "price_at": "timestamptz"}
    assert landing.rows() == [(Decimal("1.25"), at), (None, None)]
    assert "'took'" in landing.entry("a.parquet").message


def test_inet_has_one_spelling_and_changes_type_without_loss(landing):
    landing.configure(columns={"ip": "inet"}, max_rejects=4)
    good = {
        "10.0.0.1/32": "10.0.0.1",
        "10.0.0.0/8": "10.0.0.0/8",
        "2001:DB8:0::01": "2001:db8::1",
        "::FFFF:1.2.3.4": "::ffff:1.2.3.4",
        "": None,
    }
    cells = [*good, "010.0.0.1", "1.2.3", "1.2.3.4/33", "fe80::1%eth0"]
    landing.load({"a.json": json.dumps([{"ip": cell} for cell in cells])})
    assert (landing.types(), landing.column("ip")) == ({"ip": "inet"}, list(good.values()))
    for type in ("text", "inet"):
        landing.configure(columns={"ip": type})
        landing.load({f"{type}.csv": f"ip\n1.1.1.{len(landing.entries())}\n"})
        assert (landing.types(), landing.column("ip")[:5]) == ({"ip": type}, list(good.values()))
