"""The checks that `helm test` runs as the scheduler. They need no login, as the admin's password may have changed."""

import logging
import os
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urljoin

import httpx
from airflow.configuration import conf
from airflow.models.dag import DagModel
from airflow.models.pool import Pool
from airflow.utils.session import create_session

from bucketload.config import read_source
from bucketload.errors import ConfigError, TransientError
from bucketload.errors.wording import plural
from bucketload.storage.s3 import S3
from bucketload_airflow.chart.checks import (
    SOURCES_DIR,
    Check,
    check_warehouse,
    destination_checks,
    mounted_source_files,
    run_checks,
)
from bucketload_airflow.settings import DAG_ID_PREFIX, Settings

_SECONDS_TO_SETTLE = 180  # An upgrade's sources take up to two minutes to become DAGs.


def check_health() -> str:
    parts = ["metadatabase", "scheduler", "dag_processor"]
    if any(read_source(file).queue_url for file in mounted_source_files()):
        parts.append("triggerer")
    url = urljoin(conf.get("core", "execution_api_server_url"), "/api/v2/monitor/health")
    try:
        health = httpx.get(url, timeout=30, trust_env=False).raise_for_status().json()
    except httpx.HTTPError as error:
        raise TransientError(f"the API server does not answer: {error}") from error
    if unhealthy := [part for part in parts if health[part]["status"] != "healthy"]:
        raise TransientError(f"not healthy: {', '.join(unhealthy)}")
    return f"healthy: {', '.join(parts)}"


def check_pool() -> str:
    settings = Settings.from_environment(SOURCES_DIR)
    pool = Pool.get_pool(settings.pool)
    if pool is None or pool.slots != settings.pool_slots:
        found = plural(pool.slots, "slot") if pool else "been deleted"
        raise ConfigError(
            f"{settings.pool} has {found}, but pool.slots is {settings.pool_slots}. "
            "Restart the API server to set it again"
        )
    return f"{settings.pool} has {plural(pool.slots, 'slot')}"


def check_can_list(file: Path) -> str:
    source = read_source(file)
    s3 = S3().for_source(source)
    next((s3.version_pages if source.keeps_versions else s3.pages)(source.path))
    return f"listed {source.path}"


def check_dag(file: Path) -> str:
    dag_id = DAG_ID_PREFIX + read_source(file).name
    with create_session() as session:
        dag = session.get(DagModel, dag_id)
        if dag is None or dag.is_stale:
            raise TransientError(f"Airflow has no DAG {dag_id}. Read the DAG processor's log")
        if any(tag.name == "broken" for tag in dag.tags):
            raise TransientError(dag.description)
        return f"{dag_id} is {'paused' if dag.is_paused else 'active'}"


def _retry_until(check: Check, deadline: float) -> str:
    while time.monotonic() < deadline:
        with suppress(TransientError):
            return check()
        time.sleep(2)
    return check()


def main() -> int:
    # As in the scheduler, connections then come from Airflow's database. Otherwise only a task could see those.
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"
    logging.disable(logging.INFO)  # The libraries' lines would bury the checks'.
    deadline = time.monotonic() + _SECONDS_TO_SETTLE
    checks: dict[str, Check] = {
        "Airflow": partial(_retry_until, check_health, deadline),
        "pool": check_pool,
        "warehouse": check_warehouse,
    }
    for file in mounted_source_files():
        checks[f"source {file.stem}"] = partial(check_can_list, file)
        checks[f"DAG of {file.stem}"] = partial(_retry_until, partial(check_dag, file), deadline)
    connections = Settings.from_environment(SOURCES_DIR).connections
    return run_checks(checks | destination_checks(mounted_source_files(), connections.ledger, lambda _: True))


if __name__ == "__main__":
    sys.exit(main())
