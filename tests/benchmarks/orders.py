"""Seeded orders in ten mixed columns, and a checksum that any loader's table can be held to."""

import gzip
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
UNTIDY_PHRASES = pa.array(
    [
        'the 27" one',
        "large, boxed",
        "à la porte de derrière",
        "Zoë\nknocks twice",
        "before 9 \N{HOT BEVERAGE}",
    ]
)
OFFSETS = {"+01:00": 3600, "-05:00": -18_000, "+05:30": 19_800}
# Peers make the price a float, so it is summed in cents.
CHECKSUM = """
    select count(*), sum(id), sum(quantity), sum(round(price::numeric * 100)), sum(length(note) + length(email)),
           sum(day::date - '1970-01-01'), sum(extract(epoch from placed_at::timestamptz)), sum(paid::int)
    from raw.orders
"""


def orders(first_id, count, seed=0, words=PHRASES):
    random = np.random.default_rng([first_id, seed])

    def numbers(low, high):
        return pa.array(random.integers(low, high, count))

    def phrases():
        return words.take(numbers(0, len(words)))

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


def untidy(table):
    """With a zone's offset in each time. The instants, and so the checksum, stay the same."""
    zones = np.arange(len(table)) % len(OFFSETS)
    local = pc.add(table["placed_at"], pa.array(np.array([*OFFSETS.values()])[zones], pa.duration("s")))
    placed_at = _joined(
        pc.replace_substring(local.cast("string"), " ", "T"), pa.array(list(OFFSETS)).take(zones)
    )
    return table.set_column(table.column_names.index("placed_at"), "placed_at", placed_at)


def as_csv(table):
    """Quoted only where it has to be, as most programs write it."""
    cells = [column.cast("string").fill_null("") for column in table.columns]
    quoted = [
        pc.if_else(
            pc.match_substring_regex(it, '[,"\n]'), _joined('"', pc.replace_substring(it, '"', '""'), '"'), it
        )
        for it in cells
    ]
    return _lines(pc.binary_join_element_wise(*quoted, ","), ",".join(table.column_names))


def as_jsonl(table):
    return _lines(_objects(_members(table)))


def as_untidy_jsonl(table):
    """Each row has a nested value, and its keys start at another column than those of the row before."""
    table = untidy(table)
    members = [*_members(table), _joined('"ship":{"to": "', table["country"], '", "boxes": [1, 2.5]}')]
    orders = [_objects(members[first:] + members[:first]) for first in range(len(members))]
    return _lines(pc.choose(pa.array(np.arange(len(table)) % len(orders)), *orders))


def _members(table):
    for name, column in zip(table.column_names, table.columns, strict=True):
        text = column.cast("string")
        if name == "note":  # The one column that may need escapes.
            coded = text.combine_chunks().dictionary_encode()
            text = pa.array(map(json.dumps, coded.dictionary.to_pylist())).take(coded.indices)
        elif pa.types.is_string(column.type) or pa.types.is_temporal(column.type):
            text = _joined('"', text, '"')
        yield _joined(f'"{name}":', text.fill_null("null"))


def _objects(members):
    return _joined("{", pc.binary_join_element_wise(*members, ","), "}")


def _joined(*parts):
    return pc.binary_join_element_wise(*parts, "")


def as_parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def _lines(rows, *header):
    return "\n".join([*header, *rows.to_pylist(), ""]).encode()


# By the files' extension.
WRITERS = {
    "csv": as_csv,
    "csv.gz": lambda table: gzip.compress(as_csv(table), 6),
    "untidy.csv": lambda table: as_csv(untidy(table)),
    "jsonl": as_jsonl,
    "untidy.jsonl": as_untidy_jsonl,
    "parquet": as_parquet,
}
