"""The workload of `make bench` that measures what a run with nothing new costs Airflow."""

import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg

from sandbox.airflow import Airflow
from sandbox.processes import wait_until
from sandbox.s3 import MotoServer
from tests.benchmarks.rig import fill_bucket, report

SOURCES = 20
ROUNDS = 3
UNFINISHED = "select count(*) from dag_run where state in ('queued', 'running')"


def looking(rig, _):
    """All of Airflow's processes count, less what they use in as long a time without runs."""
    rig.empty_warehouse()
    metadata_url = rig.postgres.create_database(f"airflow_{uuid.uuid4().hex}")
    with MotoServer() as server, tempfile.TemporaryDirectory() as folder:
        fill_bucket(server, "orders", "csv", 1, 100)
        (sources := Path(folder, "sources")).mkdir()
        for number in range(SOURCES):
            (sources / f"source_{number}.yaml").write_text("path: s3://orders/\nschedule: null\n")
        environment = (
            server.environment
            | {
                "BUCKETLOAD_SOURCES_DIR": str(sources),
                "BUCKETLOAD_WAREHOUSE_URL": rig.url,
                "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",  # A parse would fall into either part.
            }
        )
        with (
            Airflow(Path(folder, "airflow"), metadata_url, environment) as airflow,
            psycopg.connect(metadata_url, autocommit=True) as metadata,
        ):
            airflow.wait_for_dag(f"bucketload_source_{SOURCES - 1}")

            def run_all():
                for number in range(SOURCES):
                    airflow.api(
                        "POST", f"dags/bucketload_source_{number}/dagRuns", json={"logical_date": None}
                    )
                wait_until(lambda: metadata.execute(UNFINISHED).fetchone() == (0,), "the runs to end", 600)

            run_all()  # This one loads the file.
            started, before = time.monotonic(), _cpu_seconds()
            for _ in range(ROUNDS):
                run_all()
            busy, seconds = _cpu_seconds(), time.monotonic() - started
            time.sleep(seconds)
            each = ((busy - before) - (_cpu_seconds() - busy)) / (SOURCES * ROUNDS)
            assert metadata.execute("select distinct state from dag_run").fetchall() == [("success",)]
    report("one look at a source with nothing new", "Airflow", f"| | {each:.2f} s | ")


def _cpu_seconds():
    """Of Airflow's components and all their children, living or ended."""
    total = 0.0
    for component in psutil.Process().children():
        if "airflow" in " ".join(component.cmdline()):
            for process in (component, *component.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    total += sum(process.cpu_times()[:4])
    return total
