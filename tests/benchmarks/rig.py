"""Fresh buckets and databases, and the measure of one whole process."""

import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg
import pyarrow as pa

from sandbox.processes import wait_until
from tests.benchmarks.orders import CHECKSUM, PHRASES, UNTIDY_PHRASES, WRITERS, checksum, orders

PEERS = Path(__file__).parent / "peers"
PEER_PYTHON = Path(__file__).parents[2] / ".bench/bin/python"
# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import os, sys, time
start = time.monotonic()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("\\n", time.monotonic() - start, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_mb: float
    cpu: float
    postgres_cpu: float

    def __str__(self):
        return f"{self.seconds:.2f} s | {self.peak_mb:.0f} MB | {self.cpu:.1f} s | {self.postgres_cpu:.1f} s"


def median(measures):
    return Measure(
        *(statistics.median(values) for values in zip(*(vars(it).values() for it in measures), strict=True))
    )


def report(work, tool, measure):
    print(f"| {work} | {tool} | {measure} |", flush=True)


def peer(script, *arguments):
    return [PEER_PYTHON, PEERS / f"{script}.py", *arguments]


def fill_bucket(server, bucket, format, files, rows, first_file=0, seed=0):
    """Gives the checksum of what it put."""
    s3 = server.client()
    s3.create_bucket(Bucket=bucket)

    def put(number):
        table = orders(number * rows, rows, words=UNTIDY_PHRASES if "untidy" in format else PHRASES)
        if seed:  # A correction: its second half differs.
            table = pa.concat_tables([table[: rows // 2], orders(number * rows, rows, seed)[rows // 2 :]])
        s3.put_object(Bucket=bucket, Key=f"{number:06}.{format}", Body=WRITERS[format](table))
        return checksum(table)

    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(put, range(first_file, first_file + files)))


class Rig:
    def __init__(self, postgres, folder):
        self.postgres, self._folder = postgres, folder
        self.url = postgres.url("benchmark")

    def empty_warehouse(self):
        with psycopg.connect(self.postgres.url(), autocommit=True) as server:
            server.execute("drop database if exists benchmark")
            server.execute("create database benchmark")
            server.execute("alter database benchmark set timezone = 'UTC'")
        self.sql("create schema raw")

    def sql(self, query):
        with psycopg.connect(self.url, autocommit=True) as warehouse:
            cursor = warehouse.execute(query)
            return cursor.fetchone() if cursor.description else None

    def source_file(self, bucket, settings=""):
        file = self._folder / "orders.yaml"
        file.write_text(f"path: s3://{bucket}/\n{settings}")
        return file

    def bucketload(self, bucket, settings=""):
        return [sys.executable, "-m", "bucketload", "load", self.source_file(bucket, settings)]

    def measure(self, command, server, exit_code=0):
        """With PostgreSQL's dirty pages written out beforehand, so that no run pays for another's."""
        self.sql("checkpoint")
        environment = os.environ | server.environment | {"BUCKETLOAD_WAREHOUSE_URL": self.url}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        before = self._postgres_cpu()
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, *command], env=environment, capture_output=True, text=True
        )
        if done.returncode != exit_code:
            raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr[-3000:]}")
        return Measure(*map(float, done.stdout.splitlines()[-1].split()), self._postgres_cpu() - before)

    def verify(self, expected):
        found = [int(value) for value in self.sql(CHECKSUM)]
        if found != list(expected):
            raise RuntimeError(f"the table's checksum is {found}, not {expected}")

    def _postgres_cpu(self):
        """Of the server and all its processes, once its clients' have ended and been counted."""
        with psycopg.connect(self.postgres.url(), autocommit=True) as server:
            postmaster = psutil.Process(server.info.backend_pid).parent()
        wait_until(
            lambda: not any("127.0.0.1" in _title(it) for it in postmaster.children()), "sessions to end"
        )
        total = 0.0
        for process in (postmaster, *postmaster.children()):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total


def _title(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""
