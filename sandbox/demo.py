"""`make demo`: drop sample files in a stand-in S3, and watch a real Airflow load them into PostgreSQL and Iceberg."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from rich import box
from rich.console import Console
from rich.table import Table

from sandbox import samples
from sandbox.airflow import DAGS, Airflow, Run
from sandbox.postgres import Postgres
from sandbox.processes import SandboxError
from sandbox.s3 import MotoServer

BUCKET = "landing"
OWN_SOURCE = f'path: s3://{BUCKET}/mine/\nschedule: "* * * * *"\n'
LAKE_SOURCE = f"""\
# The same events again, into an Iceberg table.
path: s3://{BUCKET}/events/
destination: lake
table: raw.events
partition_by: [day(occurred_at)]
"""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

console = Console(highlight=False, markup=False, soft_wrap=True, width=None if sys.stdout.isatty() else 110)


class Demo:
    def __init__(self, folder: Path, servers: ExitStack) -> None:
        self.folder = folder
        self.started = time.monotonic()
        self.delivered: dict[str, samples.Sample] = {}
        self.mistyped = samples.mistyped_orders()
        self.sources = shutil.copytree(DAGS / "sources", folder / "sources")
        (self.sources / "events_in_iceberg.yaml").write_text(LAKE_SOURCE)

        self.say("Starting PostgreSQL and a stand-in for S3")
        postgres = servers.enter_context(Postgres(folder / "postgres"))
        self.warehouse_url = postgres.create_database("warehouse")
        self.moto = servers.enter_context(MotoServer())
        self.s3 = self.moto.client()
        for bucket in (BUCKET, "lake"):
            self.s3.create_bucket(Bucket=bucket)
        self.moto.let_anyone_write(BUCKET)
        catalog = {"type": "sql", "uri": postgres.create_database("catalog"), "warehouse": "s3://lake/"}

        # Before Airflow starts, so that each source's first scheduled run finds its files.
        self.deliver(samples.first_delivery())
        self.say(
            f"Dropped {len(self.delivered)} files in s3://{BUCKET}/: CSV, gzipped JSON Lines and Parquet"
        )

        self.say("Starting Airflow")
        environment = {
            **self.moto.environment,
            "BUCKETLOAD_SOURCES_DIR": str(self.sources),
            "BUCKETLOAD_WAREHOUSE_URL": self.warehouse_url,
            "BUCKETLOAD_DESTINATION_LAKE": json.dumps({"type": "iceberg", "catalog": catalog}),
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "10",
        }
        self.airflow = servers.enter_context(
            Airflow(folder / "airflow", postgres.create_database("airflow"), environment)
        )

    def load_samples(self) -> None:
        self.say("Waiting for the scheduler to run each source's DAG")
        for source in (*self.sampled_sources(), "events_in_iceberg"):
            self.follow(self.first_run(f"bucketload_{source}"))

        corrected, late = samples.second_delivery()
        self.deliver([corrected, late, self.mistyped])
        self.say(f"Dropped a corrected {corrected.key}, a late {late.key} and a mistyped {self.mistyped.key}")
        # The run that holds the file is red, but a scheduled one may get there first.
        self.airflow.trigger("bucketload_orders").wait()
        self.say("bucketload_orders has run again")

    def show_what_landed(self) -> None:
        self.show(
            "What landed",
            """SELECT table_name AS "table", count(*) AS files, sum(rows)::bigint AS rows
               FROM bucketload.files WHERE state = 'loaded' GROUP BY 1 ORDER BY 1""",
        )
        self.show(
            "The ledger: the corrected file replaced its own rows, and the late file was found",
            "SELECT id, uri, state, rows FROM bucketload.files WHERE source = 'orders' ORDER BY uri, id",
        )
        self.show(
            "The mistyped file is held, and delayed no other",
            "SELECT message FROM bucketload.files WHERE state = 'held'",
        )
        self.show(
            "raw.orders",
            """SELECT order_id, ordered_on, customer, zip, total, _file_id, _row_number
               FROM raw.orders ORDER BY order_id LIMIT 4""",
        )

    def show_the_lake(self) -> None:
        query = "SELECT toDate(occurred_at) AS day, count() AS events FROM {} GROUP BY day ORDER BY day"
        command = self.clickhouse_command(query, "PrettyCompact")
        shown = f'AWS_EC2_METADATA_DISABLED=true .venv/bin/python -m chdb "{command[3]}" {command[4]}'
        console.print("lake.raw.events is an Iceberg table. ClickHouse reads it:", style="bold")
        console.print(f"  {shown}\n\n{self.output_of(command)}")

    def clickhouse_command(self, query: str, format: str) -> list[str]:
        table = f"icebergS3('{self.moto.endpoint}/lake/raw/events/', 'sandbox', 'sandbox')"
        return [sys.executable, "-m", "chdb", query.format(table), format]

    def output_of(self, command: list[str]) -> str:
        return subprocess.check_output(command, env=os.environ | self.moto.environment, text=True)

    def rows_delivered(self, source: str) -> int:
        return sum(sample.rows for sample in self.delivered.values() if sample.source == source)

    def check_row_counts(self) -> None:
        with psycopg.connect(self.warehouse_url) as warehouse:
            for source in self.sampled_sources():
                expected = self.rows_delivered(source)
                count = sql.SQL("SELECT count(*) FROM {}").format(sql.Identifier("raw", source))
                [(found,)] = warehouse.execute(count)
                if found != expected:
                    raise SandboxError(f"raw.{source} has {found:,} rows, but its files have {expected:,}.")
        found = int(self.output_of(self.clickhouse_command("SELECT count() FROM {}", "CSV")))
        if found != (expected := self.rows_delivered("events")):
            raise SandboxError(f"lake.raw.events has {found:,} rows, but its files have {expected:,}.")
        self.say("Each table has exactly as many rows as its files")

    def stay_up(self) -> None:
        (self.sources / "mine.yaml").write_text(OWN_SOURCE)
        console.print(
            f"""
Airflow is at {self.airflow.url}    user: {self.airflow.user}    password: {self.airflow.password}

Click Loads in its side bar: {self.mistyped.key} is held, and its page says why. Under "Try a fix" there,
type max_rejects: 1 to set its bad row aside, and watch the rest load.

Drop a CSV, JSON Lines or Parquet file of your own, and it lands in raw.mine within about a minute. Send it again
to correct it:
  curl -fsS -T your-file.csv {self.moto.endpoint}/{BUCKET}/mine/

See what is loaded or held, and query it:
  export BUCKETLOAD_WAREHOUSE_URL={self.warehouse_url}
  .venv/bin/bucketload status
  psql $BUCKETLOAD_WAREHOUSE_URL -c 'SELECT * FROM raw.mine LIMIT 10'

Edit or add sources in {self.sources}

Ctrl-C stops everything and deletes the data."""
        )
        while True:
            self.airflow.check_running()
            time.sleep(1)

    def deliver(self, files: Iterable[samples.Sample]) -> None:
        for sample in files:
            self.s3.put_object(Bucket=BUCKET, Key=sample.key, Body=sample.body)
            self.delivered[sample.key] = sample

    def sampled_sources(self) -> list[str]:
        return sorted({sample.source for sample in self.delivered.values()})

    def first_run(self, dag_id: str) -> Run:
        self.airflow.wait_for_dag(dag_id)
        return self.airflow.wait_until(lambda: self.airflow.runs(dag_id), f"a run of {dag_id}")[0]

    def follow(self, run: Run) -> None:
        if run.wait() != "success":
            raise SandboxError(f"The run {run.id} of {run.dag_id} failed.")
        labels = [batch["rendered_map_index"] for batch in run.batches()]
        self.say(f"{run.dag_id} succeeded" + "".join(f"\n         load: {label}" for label in labels))

    def say(self, text: str) -> None:
        console.print(f"{time.monotonic() - self.started:4.0f} s", style="dim", end=" ")
        console.print(text)

    def show(self, title: str, query: str) -> None:
        with psycopg.connect(self.warehouse_url) as warehouse:
            cursor = warehouse.execute(query)
            table = Table(*(column.name for column in cursor.description or []), box=box.SIMPLE_HEAD)
            for row in cursor:
                table.add_row(*(_cell(value) for value in row))
        console.print(title, style="bold")
        console.print(table)


def _cell(value: Any) -> str:
    return "" if value is None else str(value)


def _ignore_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _stop(number: int, _: object) -> None:
    _ignore_stop_signals()  # A second Ctrl-C must not cut the clean-up short.
    raise SystemExit(128 + number)


def main() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, _stop)
    home = DAGS.parent / ".demo"
    home.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=home))
    try:
        with ExitStack() as servers:
            try:
                demo = Demo(folder, servers)
                demo.load_samples()
                console.print()
                demo.show_what_landed()
                demo.show_the_lake()
                demo.check_row_counts()
                if sys.stdin.isatty() and sys.stdout.isatty():
                    demo.stay_up()
            finally:
                _ignore_stop_signals()
                console.print("\nStopping the servers")
    except SandboxError as error:
        sys.exit(f"{error}\nThe logs are in {folder}")


if __name__ == "__main__":
    main()
