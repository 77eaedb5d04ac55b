"""Past a limit a file is held, and up to it the loader stays within a pod's memory."""

import gzip
import json
import os
import subprocess
import sys

import pyarrow as pa
import pytest

from bucketload.storage.scratch import share
from tests.files import parquet, workbook, zipped

MB = 1 << 20
MOST_MEMORY_MB = 400


def table_of(width, cell):
    return ",".join(f"c{number}" for number in range(width)) + "\n" + ",".join([cell] * width) + "\n"


# A child's peak memory starts from its parent's, so a small process stands between pytest and the loader.
MEASURING = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))
"""


def load_measured(landing, **variables):
    """The loader's peak memory in MB."""
    command = [sys.executable, "-c", MEASURING, "-m", "bucketload", "load", landing.source_file]
    variables = os.environ | {"BUCKETLOAD_WAREHOUSE_URL": landing.url} | variables
    return float(subprocess.run(command, env=variables, capture_output=True, timeout=300).stdout.split()[-1])


def test_files_past_each_limit_are_held(landing):
    """Which of them are sampled depends on their times, so none may be held for lacking the columns id and s."""
    beyond = {
        "long row.csv.gz": (gzip.compress(b"id,s\n1," + b"x" * 20 * MB), "16 MB for one row"),
        "open quote.csv.gz": (gzip.compress(b'id,s\n1,"' + b"x\n" * 10 * MB), "unclosed quote"),
        "long row.json.gz": (gzip.compress(b'{"s": [' + b'"x",' * 5 * MB), "16 MB for one row"),
        "no lines.csv.gz": (gzip.compress(b"x" * 20 * MB), "no header"),
        "wide.csv": (table_of(1501, "1"), "the limit is 1,500"),
        "wide.json": (
            "\n".join(json.dumps({f"k{number}": 1}) for number in range(5000)),
            "the limit is 1,500",
        ),
        "wide.parquet": (parquet(**{f"c{number}": [1] for number in range(1501)}), "the limit is 1,500"),
        "wide row.csv.gz": (
            gzip.compress(b"id,s\n1,a\n2,b\n" + b"," * 8 * MB + b"x\n"),
            "cells where the header",
        ),
        "deep.json": ('{"id":1,"a":' + '{"a":' * 101 + "1" + "}" * 102, "nested more than 100 deep"),
        "bomb.csv.gz": (gzip.compress(b"id,s\n") + gzip.compress(b"\n" * 8 * MB) * 20, "500 times its size"),
        "bomb.zip": (zipped({"a.csv": b"\n" * 80 * MB}), "500 times its size"),
        "long cell.parquet": (parquet({"compression": "zstd"}, s=["x" * 20 * MB]), "16 MB for one row"),
        "json cell.parquet": (
            parquet(id=[1], s=["a"], doc=pa.array([f"[{'[],' * MB}1]"], pa.json_())),
            "more than 500,000 strings and lists",
        ),
        "not json.json": ("{'python': 'repr'}\n" * 200_000, "line 1: it is not valid JSON"),
    }
    for key, (body, _) in beyond.items():
        landing.put(key, body)
    assert load_measured(landing, BUCKETLOAD_CONNECTIONS="1") < MOST_MEMORY_MB
    for key, (_, message) in beyond.items():
        assert message in landing.held(key)


def test_file_of_ten_times_the_scratch_disk_loads_in_the_usual_memory(landing):
    landing.configure(mode="snapshot")
    landing.put("large.csv", "id,s\n" + f"1,{'x' * 97}\n" * 500_000)
    assert load_measured(landing, BUCKETLOAD_SCRATCH_MB="5") < MOST_MEMORY_MB
    assert landing.sql("select count(*), max(_row_number) from {table}") == [(500_000, 500_000)]


def test_small_files_that_unpack_to_many_rows_do_not_all_wait_on_the_disk(landing, small_disk):
    landing.load({"first.csv.gz": gzip.compress(b"s\nfirst\n")})
    landing.load(
        {f"{number}.csv.gz": gzip.compress(b"s\n%d\n" % number + b"x\n" * 500) for number in range(8)}
    )
    assert landing.sql("select count(*), count(distinct xmin::text) as commits from {table}") == [
        (1 + 8 * 501, 9)
    ]


def test_bad_rows_must_fit_the_scratch_disk(landing):
    landing.configure(columns={"id": "bigint"}, max_rejects="100%")
    landing.put("a.csv", "id\n1\n" + f"{'x' * 1000}\n" * 2000)
    load_measured(landing, BUCKETLOAD_SCRATCH_MB="5")
    assert "pod.scratch_size" in landing.held("a.csv")


def test_more_connections_leave_each_file_less_of_the_scratch_disk(monkeypatch):
    monkeypatch.setenv("BUCKETLOAD_SCRATCH_MB", "90")
    assert share() == 18_000_000
    monkeypatch.setattr("bucketload.config.settings.LoaderSettings.threads", 4)
    assert share() == 10_000_000


def repeated_text():
    """A small file of large rows: Parquet stores the text once."""
    values = pa.DictionaryArray.from_arrays(pa.array([0] * 10_000, pa.int32()), ["x" * 50_000])
    return parquet({"store_schema": False}, s=values)


@pytest.mark.parametrize(
    ("key", "make", "rows"),
    [
        ("wide.csv", lambda: table_of(1500, "x"), 1),
        ("long row.csv", lambda: 'id,s\n1,"' + "line\n" * 3 * MB + '"\n', 1),
        ("lines in a cell.csv", lambda: 'id,s\n1,"' + "1,\n" * 5 * MB + '"\n', 1),
        ("long row.json", lambda: json.dumps({"s": "x" * 15 * MB}), 1),
        ("json cell.parquet", lambda: parquet(doc=pa.array([f"[{'{},' * 5 * MB}1]"], pa.json_())), 1),
        ("repeated.parquet", repeated_text, 10_000),
        ("wide.xlsx", lambda: workbook(S=[[f"c{number}" for number in range(500)], [1] * 500]), 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_within_the_limits_load(landing, key, make, rows):
    landing.put(key, make())
    assert load_measured(landing) < MOST_MEMORY_MB
    assert (landing.entry(key).state, landing.entry(key).rows) == ("loaded", rows), landing.entry(key).message


def test_field_is_dropped_from_a_row_of_many_megabytes(landing):
    items = [{"ip": "secret", "n": 1}] * 200_000
    landing.configure(columns={"doc.items.ip": {"drop": True}, "doc.trail": {"drop": True}})
    landing.put("a.json", json.dumps({"doc": {"trail": ["secret"] * 200_000, "items": items, "id": 7}}))
    assert load_measured(landing) < MOST_MEMORY_MB
    assert landing.column("doc") == [{"items": [{"n": 1}] * 200_000, "id": 7}]
