"""Airflow's runs: of the sources' DAGs, and of the one that carries out requests."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from airflow.api.common.trigger_dag import trigger_dag
from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.models.taskinstance import TaskInstance
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import ColumnElement, func, select

from bucketload.ledger.history import History
from bucketload.ledger.requests import Request
from bucketload_airflow.ui.addresses import run_url

_IS_REAL: ColumnElement[bool] = func.coalesce(DagRun.conf["dry_run"].as_string(), "").not_in(("true", "1"))
UNDER_WAY = ("queued", "running")


@dataclass(frozen=True)
class Run:
    url: str
    state: str
    plan_state: str | None
    counts: dict[str, int] | None
    """What a dry run has found."""


def start(dag_id: str, who: str) -> None:
    """Trigger a run, unless one without a `conf` is already queued.

    Each run loads all that is pending, so that will do.
    """
    with create_session(scoped=False) as session:
        queued = select(DagRun.conf).where(DagRun.dag_id == dag_id, DagRun.state == "queued")
        if all(session.scalars(queued)):
            trigger_dag(
                dag_id, triggered_by=DagRunTriggeredByType.UI, triggering_user_name=who, session=session
            )


def start_for(request: Request, dag_id: str) -> None:
    with create_session(scoped=False) as session:
        trigger_dag(
            dag_id,
            triggered_by=DagRunTriggeredByType.UI,
            triggering_user_name=request.actor,
            run_id=run_id_of(request),
            conf={"request": request.id},
            session=session,
        )


def run_id_of(request: Request) -> str:
    """With its time, since a ledger that is restored from a backup gives out the same ids again."""
    return f"request_{request.id}_{int(request.asked_at.timestamp())}"


def why_it_cannot_run(dag_id: str) -> str | None:
    with create_session(scoped=False) as session:
        dag = session.get(DagModel, dag_id)
        if not dag or dag.is_stale:
            return (
                f"Airflow has no DAG {dag_id}. With generated DAG files, run `bucketload dags generate` again"
            )
        return f"the DAG {dag_id} is paused. Have it unpaused" if dag.is_paused else None


def find(dag_id: str, run_id: str) -> Run | None:
    def of_plan(table: Any) -> list[ColumnElement[bool]]:
        return [table.dag_id == dag_id, table.run_id == run_id, table.task_id == "plan"]

    query = select(DagRun.state).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id)
    with create_session(scoped=False) as session:
        if not (state := session.scalar(query)):
            return None
        plan_state = session.scalar(select(TaskInstance.state).where(*of_plan(TaskInstance)))
        counts = session.execute(
            select(XComModel.value).where(*of_plan(XComModel), XComModel.key == "dry_run")
        ).first()
    return Run(run_url(dag_id, run_id), state, plan_state, counts and XComModel.deserialize_value(counts))


def last_run_failures(dag_ids: Collection[str]) -> dict[str, str]:
    """Return, for each DAG whose last finished run failed, the address of that run. A dry run does not count."""
    finished: ColumnElement[bool] = DagRun.state.in_(("success", "failed"))
    ever_failed = (
        select(DagRun.dag_id).where(DagRun.dag_id.in_(dag_ids), DagRun.state == "failed").correlate(None)
    )
    last = (
        select(func.max(DagRun.id))
        .where(DagRun.dag_id.in_(ever_failed), finished, _IS_REAL)
        .group_by(DagRun.dag_id)
    )
    failed = select(DagRun.dag_id, DagRun.run_id).where(DagRun.id.in_(last), DagRun.state == "failed")
    with create_session(scoped=False) as session:
        return {dag_id: run_url(dag_id, run_id) for dag_id, run_id in session.execute(failed)}


def with_a_run_under_way(dag_ids: Collection[str]) -> set[str]:
    """A paused DAG's runs stand still, but for the tasks that they have started."""
    query = (
        select(DagRun.dag_id)
        .join(DagModel, DagModel.dag_id == DagRun.dag_id)
        .where(DagRun.dag_id.in_(dag_ids), DagRun.state.in_(UNDER_WAY), _IS_REAL, ~DagModel.is_paused)
    )
    running = select(TaskInstance.dag_id).where(
        TaskInstance.dag_id.in_(dag_ids), TaskInstance.state == "running", TaskInstance.task_id == "load"
    )
    with create_session(scoped=False) as session:
        return set(session.scalars(query.union(running)))


def log_page(dag_id: str, history: History) -> str | None:
    """Return the address of the task that handled a file.

    It is None if the file has no run yet, was loaded from the command line, or its run has been deleted.
    """
    run_id = (history.run_key or "").rpartition("/")[0]
    with create_session(scoped=False) as session:
        if not session.scalar(select(DagRun.id).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id)):
            return None
    task = "plan" if history.batch_position is None else f"load/mapped/{history.batch_position}"
    return f"{run_url(dag_id, run_id)}/tasks/{task}"
