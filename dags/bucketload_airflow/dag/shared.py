"""The DAGs that serve all sources. They do what must go on while a source's own DAG is paused.

bucketload.requests   find ─▶ load   carries out one request from the UI, with that source's own pod
bucketload.watch      watch          notifies of late sources that have no runs to do so
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, get_current_context, task
from airflow.sdk.exceptions import AirflowRuntimeError

from bucketload.config import Source, read_source, source_files
from bucketload.errors import ConfigError
from bucketload_airflow.dag.build import TAG, load_operator, new_dag
from bucketload_airflow.notifications import troubles
from bucketload_airflow.notifications.sending import notify
from bucketload_airflow.operators import BatchRef
from bucketload_airflow.operators.failures import loader_errors_as_task_failures
from bucketload_airflow.settings import DAG_ID_PREFIX, Settings

_REQUESTS_AT_ONCE = 8


def requests_dag(settings: Settings) -> DAG:
    operator, runner_arguments = load_operator(settings)
    with new_dag(
        settings.shared_dag_id("requests"),
        _REQUESTS_AT_ONCE,
        description="Carries out what people ask for under Loads, such as a try or a restore. Leave it unpaused",
        tags={TAG},
        schedule=None,
    ) as dag:
        operator.partial(
            task_id="load",
            command="answer",
            pool=settings.pool,
            priority_weight=2,  # A person is waiting, so it goes before every batch.
            map_index_template="{{ task.batch.label }}",
            **runner_arguments,
        ).expand_kwargs(find(settings))
    return dag


def watch_dag(settings: Settings) -> DAG:
    with new_dag(
        settings.shared_dag_id("watch"),
        description="Notifies of late sources that are paused, or have no schedule",
        tags={TAG},
        schedule="*/5 * * * *",
    ) as dag:
        watch(settings)
    return dag


@task
def find(settings: Settings) -> list[dict[str, Any]]:
    """Send for a loader. A dry run needs none, since it is Airflow that may list the bucket."""
    from bucketload.ledger import requests
    from bucketload.pipeline.answering import answer

    request_id = (get_current_context()["dag_run"].conf or {}).get("request")
    with loader_errors_as_task_failures(), settings.connections.ledger() as ledger:
        request = ledger.run(requests.with_id, request_id) if isinstance(request_id, int) else None
        if not request or request.answer is not None:
            return []
        files = [
            it for it in source_files(settings.sources_dir) if it.stem.replace("-", "_") == request.source
        ]
        if len(files) != 1:
            ledger.run(
                requests.record_problem,
                request.id,
                problem := f"the source {request.source} has no single file",
            )
            raise ConfigError(problem)
        ledger.run(requests.give_source, request.id, read_source(files[0]))
        if request.kind == requests.Ask.DRY_RUN:
            answer(request.id, ledger, settings.connections.s3())
            return []
    label = f"{request.source}: {request.kind} file {request.file_id}"
    return [{"batch": BatchRef(id=request.id, label=label), "source": files[0].name}]


@task
def watch(settings: Settings) -> None:
    from bucketload.ledger import targets
    from bucketload.reporting.health import health_of

    sources = [it for it in _valid_sources(settings.sources_dir) if it.expect_every and not _has_runs(it)]
    if not sources:
        return
    with loader_errors_as_task_failures(), settings.connections.ledger() as ledger:
        for source in sources:  # That starts the clock for one that has never run.
            ledger.run(targets.find_or_add, source)
        healths = health_of(sources, ledger)
    for health in healths:
        notify(health.source.name, troubles.lateness(health), settings, get_current_context())


def _valid_sources(folder: Path) -> Iterator[Source]:
    for file in source_files(folder):
        with suppress(ConfigError):  # Its own DAG reports that.
            yield read_source(file)


def _has_runs(source: Source) -> bool:
    with suppress(AirflowRuntimeError):  # Airflow has not parsed it yet.
        return bool(
            source.schedule and not get_current_context()["ti"].get_dag(DAG_ID_PREFIX + source.name).is_paused
        )
    return False
