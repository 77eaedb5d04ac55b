"""Seeded orders in ten mixed columns, and a checksum that any loader's table can be held to."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

FILE_ROWS = 250_000
PHRASES = pa.array(
    ["gift wrap", "large, boxed", "leave at the door", "priority customer", "call before delivery"]
)
# Peers make the price a float, so it is summed in cents.
CHECKSUM = """
    select count(*), sum(id), sum(quantity), sum(round(price::numeric * 100)), sum(length(note) + length(email)),
           sum(day::date - '1970-01-01'), sum(extract(epoch from placed_at::timestamp)), sum(paid::int)
    from raw.orders
"""


def orders(first_id, count, seed=0):
    random = np.random.default_rng([first_id, seed])

    def numbers(low, high):
        return pa.array(random.integers(low, high, count))

    def phrases():
        return PHRASES.take(numbers(0, len(PHRASES)))

    cents = numbers(1, 10**6).cast(pa.decimal128(19)).cast(pa.decimal128(12))
    return pa.table(
        {
            "id": np.arange(first_id, first_id + count),
            "customer_id": numbers(1, 10**6),
            "email": pc.binary_join_element_wise(
                "user", numbers(1, 10**6).cast("string"), "@example.com", ""
            ),
            "quantity": pa.array(random.integers(1, 50, count), mask=random.random(count) < 0.05),
            "price": cents.view(pa.decimal128(12, 2)),
            "day": numbers(20_000, 21_000).cast("int32").cast("date32"),
            "placed_at": numbers(17 * 10**8, 18 * 10**8).cast(pa.timestamp("s")),
            "paid": random.random(count) < 0.5,
            "country": pa.array(["DE", "FR", "US"]).take(numbers(0, 3)),
            "note": pc.binary_join_element_wise(phrases(), phrases(), phrases(), " and "),
        }
    )


def checksum(table):
    parts = (
        table["id"],
        table["quantity"],
        table["price"].combine_chunks().view(pa.decimal128(12)).cast("int64"),
        pc.add(pc.utf8_length(table["note"]), pc.utf8_length(table["email"])),
        table["day"].cast("int32"),
        table["placed_at"].cast("int64"),
        table["paid"],
    )
    return np.array([len(table), *(pc.sum(part).as_py() for part in parts)])


def as_csv(table):
    """Quoted only where it has to be, as most programs write it."""
    cells = [column.cast("string").fill_null("") for column in table.columns]
    quoted = [
        pc.if_else(pc.match_substring(it, ","), pc.binary_join_element_wise('"', it, '"', ""), it)
        for it in cells
    ]
    return _lines(pc.binary_join_element_wise(*quoted, ","), ",".join(table.column_names))


def as_jsonl(table):
    members = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        quote = '"' if pa.types.is_string(column.type) or pa.types.is_temporal(column.type) else ""
        value = pc.binary_join_element_wise(quote, column.cast("string"), quote, "").fill_null("null")
        members.append(pc.binary_join_element_wise(json.dumps(name), value, ":"))
    return _lines(pc.binary_join_element_wise("{", pc.binary_join_element_wise(*members, ","), "}", ""))


def as_parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def _lines(rows, *header):
    return "\n".join([*header, *rows.to_pylist(), ""]).encode()


WRITERS = {"csv": as_csv, "jsonl": as_jsonl, "parquet": as_parquet}
