"""A real Airflow that runs this checkout's DAGs, with loads as local processes."""

import json
import os
import secrets
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from sandbox.processes import LOOPBACK, ProcessGroup, SandboxError, free_port, is_listening, wait_until

DAGS = Path(__file__).parent.parent / "dags"
POOL_SLOTS = 4

T = TypeVar("T")

# As `python -m airflow`, but without the garbage collections that take a fifth of its start.
_AIRFLOW = "import gc, runpy; gc.set_threshold(100_000); runpy.run_module('airflow', run_name='__main__')"


class Airflow:
    """The API server, scheduler and DAG processor, for the length of a `with` block.

    `environment` brings the sources folder, the warehouse and S3, and may override Airflow's settings.
    Sources with a queue need `triggerer`.
    """

    user = "admin"

    def __init__(
        self, home: Path, metadata_url: str, environment: Mapping[str, str], triggerer: bool = False
    ) -> None:
        self._triggerer = triggerer
        self.home = home.resolve()
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.password = secrets.token_hex(8)
        self.environment = {**_inherited_environment(), **self._settings(metadata_url), **environment}
        self._components: list[ProcessGroup] = []

    def __enter__(self) -> "Airflow":
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / "passwords.json").write_text(json.dumps({self.user: self.password}))
        with self._launch("db", "migrate") as migration:
            migration.wait_for_success()
        with ExitStack() as cleanup:
            self._components.append(cleanup.enter_context(self._launch("api-server")))
            self._components.append(cleanup.enter_context(self._launch("dag-processor")))
            self.wait_until(lambda: is_listening(self.port), "Airflow's API server to start")
            self._client = cleanup.enter_context(httpx.Client(base_url=self.url, timeout=60, trust_env=False))
            self._log_in()
            self.api("POST", "pools", json={"name": "warehouse", "slots": POOL_SLOTS})
            # The log server would listen on every interface. The API server reads the logs from disk.
            self._components.append(cleanup.enter_context(self._launch("scheduler", "--skip-serve-logs")))
            if self._triggerer:
                self._components.append(cleanup.enter_context(self._launch("triggerer", "--skip-serve-logs")))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def api(self, method: str, path: str, **options: Any) -> Any:
        """Call the REST API, as in `api("GET", "dags")`."""
        response = self._client.request(method, f"/api/v2/{path}", **options)
        if response.is_error:
            raise SandboxError(
                f"Airflow answered {method} {path} with {response.status_code}: {response.text}"
            )
        return response.json() if response.content else None

    def check_running(self) -> None:
        for component in self._components:
            component.check_running()

    def wait_until(self, check: Callable[[], T | None], what: str, timeout: float = 300) -> T:
        def check_while_running() -> T | None:
            self.check_running()
            return check()

        return wait_until(check_while_running, what, timeout, interval=0.5)

    def dag_ids(self) -> set[str]:
        """The DAGs on display."""
        return {dag["dag_id"] for dag in self.api("GET", "dags", params={"limit": 100})["dags"]}

    def wait_for_dag(self, dag_id: str) -> None:
        def is_parsed() -> bool:
            if errors := self.api("GET", "importErrors")["import_errors"]:
                raise SandboxError(f"Airflow could not import the DAGs:\n{errors[0]['stack_trace']}")
            return dag_id in self.dag_ids()

        self.wait_until(is_parsed, f"Airflow to find {dag_id}")

    def trigger(self, dag_id: str, run_id: str | None = None, **fields: Any) -> "Run":
        """`fields` are those of the REST API, such as `conf`."""
        self.wait_for_dag(dag_id)
        body = {"dag_run_id": run_id, "logical_date": None, **fields}
        run = self.api("POST", f"dags/{dag_id}/dagRuns", json=body)
        return Run(self, dag_id, run["dag_run_id"])

    def runs(self, dag_id: str) -> list["Run"]:
        runs = self.api("GET", f"dags/{dag_id}/dagRuns")["dag_runs"]
        return [Run(self, dag_id, run["dag_run_id"]) for run in runs]

    def state_of(self, run: "Run") -> str:
        return str(self.api("GET", run.path)["state"])

    def _log_in(self) -> None:
        response = self._client.post("/auth/token", json={"username": self.user, "password": self.password})
        self._client.headers["Authorization"] = f"Bearer {response.raise_for_status().json()['access_token']}"

    def _launch(self, command: str, *arguments: str) -> ProcessGroup:
        return ProcessGroup(
            [sys.executable, "-c", _AIRFLOW, command, *arguments],
            self.home / f"{command}.log",
            stop_signal=signal.SIGKILL,  # A graceful stop is slow, and nothing here is worth keeping.
            cwd=self.home,
            env=self.environment,
        )

    def _settings(self, metadata_url: str) -> dict[str, str]:
        return {
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__API__HOST": LOOPBACK,
            "AIRFLOW__API__PORT": str(self.port),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS),
            "AIRFLOW__CORE__EXECUTOR": "bucketload_airflow.executor.PreloadingExecutor",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": str(POOL_SLOTS + 2),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{self.user}:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata_url,
            "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
            "BUCKETLOAD_RUNNER": "local",
            "BUCKETLOAD_POOL_SLOTS": str(POOL_SLOTS),
            # Airflow 3 sends no telemetry of its own; this tells its dependencies not to either.
            "DO_NOT_TRACK": "1",
            "no_proxy": "*",
        }


class Run:
    """One run of a DAG."""

    def __init__(self, airflow: Airflow, dag_id: str, run_id: str) -> None:
        self._airflow = airflow
        self.dag_id = dag_id
        self.id = run_id
        self.path = f"dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"

    def wait(self) -> str:
        """The state that the run ends in: "success" or "failed"."""

        def final_state() -> str | None:
            state = self._airflow.state_of(self)
            return state if state in ("success", "failed") else None

        return self._airflow.wait_until(final_state, f"the run {self.id} of {self.dag_id} to end")

    def tasks(self, task_id: str) -> list[dict[str, Any]]:
        """The task's instances, in the order of their map indexes."""
        found = self._airflow.api("GET", f"{self.path}/taskInstances", params={"task_id": task_id})
        return sorted(found["task_instances"], key=lambda instance: instance["map_index"])

    def batches(self) -> list[dict[str, Any]]:
        """The mapped `load` tasks, without the placeholder that Airflow leaves when there are none."""
        return [instance for instance in self.tasks("load") if instance["map_index"] >= 0]


def _inherited_environment() -> dict[str, str]:
    """Without the user's own Airflow, AWS account, warehouse, proxy and trace collector."""
    foreign = ("AIRFLOW", "AWS_", "BUCKETLOAD_", "OTEL_", "PG")
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(foreign) and not name.lower().endswith("_proxy")
    } | {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
