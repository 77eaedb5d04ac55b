"""`make bench`: bucketload beside its peers, with every check on and default settings. It prints Markdown."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pyarrow as pa

from bucketload.ledger.connection import Ledger
from sandbox.postgres import Postgres
from sandbox.s3 import MotoServer
from tests.benchmarks.lake import commits, iceberg, rewrites
from tests.benchmarks.looking import looking
from tests.benchmarks.orders import FILE_ROWS, as_csv, checksum, orders
from tests.benchmarks.rig import Rig, fill_bucket, median, peer, report

PEERS = {"DuckDB": "with_duckdb", "dlt": "with_dlt", "plain script": "with_script"}
FILLING_TRANSACTION = "select xmin from bucketload.objects where id = 1"
PLAN = """
import sys
from bucketload.config import read_source
from bucketload.ledger.connection import Ledger
from bucketload.pipeline.plan import plan_run
from bucketload.storage.s3 import S3
with Ledger() as ledger:
    plan_run(read_source(sys.argv[1]), ledger, S3(), "benchmark")
"""


class DistantMoto(MotoServer):
    module = "tests.benchmarks.distant_moto"


class ListingServer(MotoServer):
    module = "tests.benchmarks.listing_server"


def race(rig, server, work, format, files, rows, peers, runs):
    """Each tool in turn, round after round, into an empty database."""
    expected = fill_bucket(server, "orders", format, files, rows)
    commands = {"bucketload": rig.bucketload("orders")} | {
        it: peer(PEERS[it], "orders", format) for it in peers
    }
    measures = {tool: [] for tool in commands}
    for _ in range(runs):
        for tool, command in commands.items():
            rig.empty_warehouse()
            measures[tool].append(rig.measure(command, server))
            rig.verify(expected)
    for tool, own in measures.items():
        report(work, tool, median(own))


def large_files(work, format, peers):
    def workload(rig, runs):
        with MotoServer() as server:
            race(rig, server, work, format, 8, FILE_ROWS, peers, runs)

    return workload


def starting(rig, runs):
    """The whole process, which imports everything and connects, for a batch that has nothing left to load."""
    with MotoServer() as server:
        rig.empty_warehouse()
        fill_bucket(server, "orders", "csv", 1, 100)
        rig.measure(rig.bucketload("orders"), server)
        command = [sys.executable, "-m", "bucketload", "load-batch", "1"]
        report(
            "start-up of `load-batch`",
            "bucketload",
            median([rig.measure(command, server) for _ in range(3 * runs)]),
        )


def small(rig, runs):
    work = "2,000 files of 100 rows, 20 ms away"
    with DistantMoto() as server:
        race(rig, server, work, "csv", 2000, 100, ["DuckDB", "plain script"], 1)
        downloading = [rig.measure(peer("only_s3", "orders", "download"), server) for _ in range(runs)]
        report(work, "only downloading", median(downloading))


def huge(rig, runs):
    """One file of 2 GB, the same rows in eight, and the one file with a scratch disk of a tenth its size."""
    table, repeats = orders(0, FILE_ROWS), 56
    header, _, rows = as_csv(table).partition(b"\n")
    cases = {
        "one CSV file of 2 GB": (1, "", {}),
        "the same rows in 8 files": (8, "duplicates: load\n", {}),
        "the one file as a snapshot": (1, "mode: snapshot\n", {}),
        "that, with 200 MB of scratch disk": (1, "mode: snapshot\n", {"BUCKETLOAD_SCRATCH_MB": "200"}),
    }
    for work, (files, settings, environment) in cases.items():
        with MotoServer() as server, tempfile.NamedTemporaryFile() as file:
            server.client().create_bucket(Bucket="large")
            file.writelines([header, b"\n", *[rows] * (repeats // files)])
            for number in range(files):
                file.seek(0)
                server.client().put_object(Bucket="large", Key=f"{number}.csv", Body=file)
            measures = []
            for _ in range(1 if "snapshot" in settings else runs):
                rig.empty_warehouse()
                with mock.patch.dict(os.environ, environment):
                    measures.append(rig.measure(rig.bucketload("large", settings), server))
            rig.verify(checksum(table) * repeats)
            report(work, "bucketload", median(measures))


def columns(rig, _):
    table = orders(0, 100_000)
    for copies in (1, 10):
        names = [f"{name}_{copy}" if copy else name for copy in range(copies) for name in table.column_names]
        with MotoServer() as server:
            server.client().create_bucket(Bucket="wide")
            server.client().put_object(
                Bucket="wide", Key="a.csv", Body=as_csv(pa.table(table.columns * copies, names))
            )
            rig.empty_warehouse()
            report(
                f"100,000 rows of {len(names)} columns",
                "bucketload",
                rig.measure(rig.bucketload("wide"), server),
            )
            rig.verify(checksum(table))


def planning(rig, _):
    with ListingServer() as server:
        for known in (100_000, 1_000_000):
            bucket, work = f"n{known + 10}", f"planning, {known:,} known and 10 new"
            rig.empty_warehouse()
            with Ledger(rig.url):
                rig.sql(f"""
                    insert into bucketload.targets (table_name) values ('raw.orders');
                    insert into bucketload.objects (target_id, uri, etag)
                    select 1, 's3://{bucket}/orders/' || lpad(n::text, 9, '0') || '.csv', lpad(n::text, 32, '0')
                    from generate_series(0, {known - 1}) n;
                    insert into bucketload.entries
                        (object_id, target_id, source, etag, size, modified_at, state, sha256)
                    select id, 1, 'orders', etag, 1000, now(), 'loaded', '' from bucketload.objects;
                    analyze
                """)
            report(
                work, "bucketload", rig.measure([sys.executable, "-c", PLAN, rig.source_file(bucket)], server)
            )
            for table in ("objects", "entries"):
                written = f"select count(*) from bucketload.{table} where not xmin = ({FILLING_TRANSACTION})"
                assert rig.sql(written) == (10,), "only the new objects are written"
        report(work, "only listing, with boto3", rig.measure(peer("only_s3", bucket, "list"), server))


def correction(rig, runs):
    with MotoServer() as server:
        rig.empty_warehouse()
        others = fill_bucket(server, "orders", "parquet", 7, FILE_ROWS, first_file=1)
        fill_bucket(server, "orders", "parquet", 1, FILE_ROWS)
        for files in (8, 80):
            others += fill_bucket(server, "orders", "parquet", files - 8, FILE_ROWS, first_file=8)
            rig.measure(rig.bucketload("orders"), server)
            measures = []
            for run in range(runs):
                corrected = fill_bucket(server, "orders", "parquet", 1, FILE_ROWS, seed=files + run)
                measures.append(rig.measure(rig.bucketload("orders"), server))
            rig.verify(others + corrected)
            report(f"correcting one file among {files * FILE_ROWS:,} rows", "bucketload", median(measures))


WORKLOADS = {
    "csv": large_files("2,000,000 rows of CSV in 8 files", "csv", PEERS),
    "json": large_files("the same as JSON Lines", "jsonl", ["DuckDB", "dlt"]),
    "parquet": large_files("the same as Parquet", "parquet", ["DuckDB", "dlt"]),
    "gzip": large_files("the CSV in gzip", "csv.gz", ["DuckDB"]),
    "untidy_csv": large_files("untidy CSV", "untidy.csv", ["DuckDB"]),
    "untidy_json": large_files("untidy JSON Lines", "untidy.jsonl", ["DuckDB"]),
    **{
        it.__name__: it
        for it in (small, huge, starting, looking, columns, planning, correction, iceberg, rewrites, commits)
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--runs", type=int, default=3, help="of each short workload, for a median")
    options = parser.parse_args()
    print(f"{os.cpu_count()} {platform.machine()} cores, load average {os.getloadavg()[0]:.1f}\n")
    print("| work | tool | time | peak memory | its CPU | PostgreSQL's CPU |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as postgres:
        for name in options.workloads or WORKLOADS:
            WORKLOADS[name](Rig(postgres, Path(folder)), options.runs)
