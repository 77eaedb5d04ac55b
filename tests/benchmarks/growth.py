"""Awkward files at one and ten times their size. CPU and memory must grow no faster than the cells.

Run it with `make growth`. Names on the command line pick some of the cases.
"""

import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from sandbox.postgres import Postgres
from sandbox.s3 import MotoServer
from tests import files, parquet_files
from tests.benchmarks.orders import as_csv, orders
from tests.benchmarks.rig import Rig
from tests.files import shared_strings_workbook

MOST_MEMORY_MB = 400
SLACK = 1.3  # for a noisy machine


class Case(NamedTuple):
    files: Callable[[int], dict]
    """For a scale of 1 or 10, the files in the order in which they load. The last is measured."""
    settings: str = ""
    exit_code: int = 0


def csv_of(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in (header, *rows))


def columns(count):
    return [f"c{number}" for number in range(count)]


def deletions(scale):
    width = 60 * scale
    return {
        "0.csv": csv_of(["id", "op", *columns(width)], [[0, "I", *[1] * width]]),
        "1.csv": csv_of(["id", "op"], ((id, "D") for id in range(230_000))),
    }


def sparse_keys(scale):
    dice, keys = random.Random(1), columns(140 * scale)
    return {"0.jsonl": "".join(json.dumps({"id": id, dice.choice(keys): 1}) + "\n" for id in range(22_000))}


def stray_quote(scale):
    rows = [(id, '"a, b"', '"c"') for id in range(200_000 * scale)]
    rows[1000] = (1000, '5" pipe', '"c"')
    return {"0.csv": csv_of(["id", "s", "t"], rows)}


def late_widening(scale):
    width = 20 * scale
    rows = [*([[1] * width] * 20_000), [1.5] * width]
    return {"0.csv": csv_of(columns(width), [[1] * width]), "1.csv": csv_of(columns(width), rows)}


def wide_orders(scale):
    table = orders(0, 40_000)
    header, _, rows = as_csv(pa.table(table.columns * 10, columns(100))).partition(b"\n")
    return {"0.csv": header + b"\n" + rows * scale}


def json_object(megabytes):
    return {"0.json": '{"id": 1, "items": [' + '{"a":1},' * int(megabytes * 125_000) + "[]]}"}


def all_rows_bad(scale):
    return {"0.csv": "n\n1\n", "1.csv": "n\n" + "x\n" * 50_000 * scale}


def events(count):
    return (
        {"id": id, "user": {"name": f"user{id}", "ip": "192.0.2.1"}, "text": "x" * 420} for id in range(count)
    )


def wrapped_json(scale):
    return {"0.json": '{"Records": [' + ",".join(map(json.dumps, events(200_000 * scale))) + "]}"}


def long_avro(scale):
    schema = files.record(
        "row", id="long", user=files.record("user", name="string", ip="string"), text="string"
    )
    return {
        "0.avro": files.avro(
            schema, events(100_000 * scale), codec="deflate", sync_interval=6_000_000 * scale
        )
    }


def long_orc(scale):
    rows = (
        (it["id"], tuple(it["user"].values()), f"{it['id']}{it['text']}") for it in events(100_000 * scale)
    )
    return {"0.orc": files.orc("struct<id:bigint,user:struct<name:string,ip:string>,text:string>", rows)}


def long_xml(scale):
    rows = (f'<row id="{it["id"]}"><text>{it["text"]}</text></row>' for it in events(50_000 * scale))
    return {"0.xml": f"<rows>{''.join(rows)}</rows>"}


def long_ods(scale):
    cell = b'<table:table-cell office:value-type="float" office:value="%d"/>'
    rows = b"".join(b"<table:table-row>%s</table:table-row>" % (cell % n * 5) for n in range(20_000 * scale))
    end = b"</table:table>"
    return {"0.ods": files.edited(files.ods(S=[columns(5)]), {end: rows + end})}


def long_xls(scale):
    return {"0.xls": files.xls(S=[columns(5 * scale), *([n] * 5 * scale for n in range(60_000))])}


CASES = {
    "deletions into 60 and 600 columns": Case(deletions, "mode: merge\nmerge_key: id\ndelete_when: {op: D}"),
    "JSON Lines with 140 and 1,400 sparse keys": Case(sparse_keys),
    "200,000 and 2,000,000 quoted rows, one with a stray quote": Case(stray_quote),
    "20 and 200 columns that widen in the last row": Case(late_widening),
    "40,000 and 400,000 rows of 100 columns": Case(wide_orders),
    "a JSON row of 1.6 and 16 MB": Case(lambda scale: json_object(1.6 * scale)),
    "a JSON row of 40 and 400 MB, refused": Case(lambda scale: json_object(40 * scale), exit_code=65),
    "50,000 and 500,000 bad rows": Case(all_rows_bad, 'max_rejects: "100%"'),
    "a workbook with 100,000 and 1,000,000 strings": Case(
        lambda scale: {"0.xlsx": shared_strings_workbook([f"<t>word{n}</t>" for n in range(100_000 * scale)])}
    ),
    "Parquet with INT96 times in 100 and 1,000 row groups": Case(
        lambda scale: {"0.parquet": parquet_files.many_row_groups(100 * scale)}
    ),
    "a Parquet page of 10 and 100 MB": Case(
        lambda scale: {"0.parquet": parquet_files.huge_pages(10 * scale)}
    ),
    "a Parquet page of 120 and 1,200 MB, refused": Case(
        lambda scale: {"0.parquet": parquet_files.huge_pages(120 * scale)}, exit_code=65
    ),
    "Parquet with 30 and 300 dictionaries of 1 MB": Case(
        lambda scale: {"0.parquet": parquet_files.wide(30 * scale)}
    ),
    "one JSON document of 100 MB and 1 GB, flattened": Case(
        wrapped_json, "json: {records: Records, flatten: 1}"
    ),
    "100,000 and 1,000,000 rows of Avro, in blocks of 6 and 60 MB": Case(long_avro),
    "100,000 and 1,000,000 such rows of ORC": Case(long_orc),
    "50,000 and 500,000 rows of XML": Case(long_xml, "xml: {records: row}"),
    "an .ods sheet of 100,000 and 1,000,000 cells": Case(long_ods),
    "an .xls sheet of 300,000 and 3,000,000 cells": Case(long_xls),
}


def measure(rig, server, bucket, case, scale):
    rig.empty_warehouse()
    s3 = server.client()
    s3.create_bucket(Bucket=bucket)
    command = rig.bucketload(bucket, case.settings)
    for key, body in (bodies := case.files(scale)).items():
        s3.put_object(Bucket=bucket, Key=key, Body=body)
        taken = rig.measure(command, server, case.exit_code if key == max(bodies) else 0)
        s3.delete_object(Bucket=bucket, Key=key)
    return taken


def main(words):
    failed = False
    print("| work | CPU at 1x | at 10x | memory at 1x | at 10x |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as postgres, MotoServer() as server:
        rig = Rig(postgres, Path(folder))
        for number, (name, case) in enumerate(CASES.items()):
            if words and not any(word in name for word in words):
                continue
            small, large = (
                measure(rig, server, f"growth-{number}-{scale}", case, scale) for scale in (1, 10)
            )
            is_over = large.cpu > 10 * SLACK * small.cpu or large.peak_mb > MOST_MEMORY_MB
            failed |= is_over
            figures = (
                f"{small.cpu:.1f} s | {large.cpu:.1f} s | {small.peak_mb:.0f} MB | {large.peak_mb:.0f} MB"
            )
            print(f"| {name} | {figures} |{' TOO MUCH' * is_over}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
