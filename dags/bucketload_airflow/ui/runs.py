"""Airflow's runs of the sources' DAGs."""

from collections.abc import Collection
from urllib.parse import quote

from airflow.api.common.trigger_dag import trigger_dag
from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import ColumnElement, func, select

from bucketload.ledger.history import History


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


def last_run_failures(dag_ids: Collection[str]) -> dict[str, str]:
    """Return, for each DAG whose last finished run failed, the path of that run's page."""
    finished: ColumnElement[bool] = DagRun.state.in_(("success", "failed"))
    last = select(func.max(DagRun.id)).where(DagRun.dag_id.in_(dag_ids), finished).group_by(DagRun.dag_id)
    failed = select(DagRun.dag_id, DagRun.run_id).where(DagRun.id.in_(last), DagRun.state == "failed")
    with create_session(scoped=False) as session:
        return {dag_id: _page(dag_id, run_id) for dag_id, run_id in session.execute(failed)}


def log_page(dag_id: str, history: History) -> str | None:
    """Return the path of the task that handled a file.

    It is None if the file has no run yet, was loaded from the command line, or its run has been deleted.
    """
    run_id = (history.run_key or "").rpartition("/")[0]
    with create_session(scoped=False) as session:
        if not session.scalar(select(DagRun.id).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id)):
            return None
    task = "plan" if history.batch_position is None else f"load/mapped/{history.batch_position}"
    return f"{_page(dag_id, run_id)}/tasks/{task}"


def _page(dag_id: str, run_id: str) -> str:
    return f"dags/{dag_id}/runs/{quote(run_id, safe='')}"
