"""The workloads of `make bench` that load Iceberg tables, through the SQL catalog."""

import json
import os
import statistics
import time
import uuid
from contextlib import contextmanager
from unittest import mock

from bucketload.config import read_source
from bucketload.ledger.connection import Ledger
from bucketload.pipeline.load import load_batch
from bucketload.pipeline.plan import plan_run
from bucketload.storage.s3 import S3
from sandbox.s3 import MotoServer
from tests.benchmarks.orders import FILE_ROWS
from tests.benchmarks.rig import fill_bucket, median, peer, report
from tests.destinations import clickhouse

INTO_THE_LAKE = "destination: lake\n"
CHECKSUM = """
    count(), sum(id), sum(quantity), sum(toInt64(round(price * 100))), sum(length(note) + length(email)),
    sum(toInt64(toInt32(day))), sum(toInt64(toUnixTimestamp(placed_at))), countIf(paid)
"""


@contextmanager
def empty_lake(rig, server):
    """Gives its bucket."""
    rig.empty_warehouse()
    server.client().create_bucket(Bucket=(bucket := f"lake-{uuid.uuid4()}"))
    settings = {"type": "iceberg", "catalog": {"type": "sql", "uri": rig.url, "warehouse": f"s3://{bucket}/"}}
    with mock.patch.dict(os.environ, server.environment, BUCKETLOAD_DESTINATION_LAKE=json.dumps(settings)):
        yield bucket


def verify(server, bucket, expected):
    sums = clickhouse.query_folder(f"s3://{bucket}/raw/orders", server, CHECKSUM)
    if (found := [column[0].as_py() for column in sums.columns]) != list(expected):
        raise RuntimeError(f"the table's checksum is {found}, not {expected}")


def iceberg(rig, runs):
    commands = {
        "bucketload": lambda _: rig.bucketload("orders", INTO_THE_LAKE),
        "dlt": lambda lake: peer("with_dlt", "orders", "csv", lake),
        "plain script": lambda lake: peer("with_pyiceberg", "orders", lake),
    }
    measures = {tool: [] for tool in commands}
    with MotoServer() as server:
        expected = fill_bucket(server, "orders", "csv", 8, FILE_ROWS)
        for _ in range(runs):
            for tool, command in commands.items():
                with empty_lake(rig, server) as lake:
                    measures[tool].append(rig.measure(command(lake), server))
                    verify(server, lake, expected)
    for tool, own in measures.items():
        report("2,000,000 rows of CSV in 8 files, into Iceberg", tool, median(own))


def rewrites(rig, _):
    """What Iceberg has no cheap way to do, for its memory as much as its time."""
    cases = {
        "partitioned by month": ("partition_by: [month(day)]\n", "correcting one file of them"),
        "merged": ("mode: merge\nmerge_key: [id]\n", "merging 250,000 rows into them"),
    }
    for how, (settings, afterwards) in cases.items():
        with MotoServer() as server, empty_lake(rig, server) as lake:
            others = fill_bucket(server, "orders", "csv", 7, FILE_ROWS, first_file=1)
            for seed, work in enumerate([f"2,000,000 rows into Iceberg, {how}", afterwards]):
                first = fill_bucket(server, "orders", "csv", 1, FILE_ROWS, seed=seed)
                report(
                    work,
                    "bucketload",
                    rig.measure(rig.bucketload("orders", INTO_THE_LAKE + settings), server),
                )
                verify(server, lake, others + first)


def commits(rig, _, count=2000):
    """One small file and one run at a time, in one process. Runs maintain the table when that is due."""
    seconds, upkeep, expected = [], [], 0
    with MotoServer() as server, empty_lake(rig, server) as lake, Ledger(rig.url) as ledger:
        source, s3 = read_source(rig.source_file("orders", INTO_THE_LAKE)), S3()
        for number in range(count + 25):
            expected += fill_bucket(server, "orders", "csv", 1, 100, first_file=number)
            for times, batch in zip(
                (seconds, upkeep), plan_run(source, ledger, s3, str(number)), strict=False
            ):
                started = time.monotonic()
                load_batch(batch.id, ledger, s3)
                times.append(time.monotonic() - started)
            server.client().delete_object(Bucket="orders", Key=f"{number:06}.csv")  # moto lists slowly.
        verify(server, lake, expected)
    measured = {
        "Iceberg commits 16 to 24": seconds[15:24],
        f"Iceberg commits {count + 1:,} to {count + 25:,}": seconds[count:],
        "the last three maintenance runs": upkeep[-3:],
    }
    for work, times in measured.items():
        report(work, "bucketload", f"{statistics.median(times) * 1000:.0f} ms | | |")
