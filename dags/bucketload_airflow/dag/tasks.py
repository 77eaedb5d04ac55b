"""The tasks that run in Airflow itself. They import the loader late, to keep parsing quick."""

import logging
from typing import TYPE_CHECKING, NoReturn
from uuid import uuid4

from airflow.sdk import Context, TriggerRule, conf, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, DownstreamTasksSkipped
from airflow.sdk.execution_time.context import NEVER_EXPIRE

from bucketload.config import Source
from bucketload.errors import BucketloadError
from bucketload.errors.wording import plural
from bucketload_airflow.dag.form import Form
from bucketload_airflow.notifications import troubles
from bucketload_airflow.notifications.sending import notify
from bucketload_airflow.operators import BatchRef
from bucketload_airflow.operators.failures import loader_errors_as_task_failures
from bucketload_airflow.operators.links import file_pages
from bucketload_airflow.settings import Settings
from bucketload_airflow.settings.connections import Connections

if TYPE_CHECKING:
    from bucketload.reporting.summary import Summary

log = logging.getLogger(__name__)

_RUN_KEY = "run_key"
_PROBLEM = "problem"
_ANNOUNCED = "announced"


@task
def plan(source: Source, settings: Settings, slots: int) -> list[BatchRef]:
    """List the bucket, and share what the ledger has not seen among batches. With nothing new, end the run."""
    context = get_current_context()
    with loader_errors_as_task_failures():
        try:
            return _plan(source, settings, slots, context)
        except BucketloadError as error:
            context["ti"].xcom_push(_PROBLEM, str(error))
            raise


def _plan(source: Source, settings: Settings, slots: int, context: Context) -> list[BatchRef]:
    from bucketload.pipeline.plan import plan_run
    from bucketload.reporting import summary
    from bucketload_airflow.dag import reloads

    form, connections = Form.of(context["dag_run"].conf), settings.connections
    with connections.ledger() as ledger:
        s3 = connections.s3()
        if form.dry_run:
            context["ti"].xcom_push("dry_run", reloads.dry_run(source, form.to_reload(), ledger, s3))
            return []
        run_key = _run_key(context)
        if pick := form.to_reload():
            who = context["dag_run"].triggering_user_name or "Airflow"
            reloads.request(source, pick, who, run_key, ledger)
        max_batches = conf.getint("core", "max_map_length", fallback=1024)
        batches = plan_run(source, ledger, s3, run_key=run_key, slots=slots, max_batches=max_batches)
        found = None if batches else summary.summarise(source, ledger, run_key)
    log.info("%s to load from %s", plural(len(batches), "batch"), source.path)
    context["ti"].xcom_push(_RUN_KEY, run_key)
    if found and found.is_empty:
        # Most runs end here, and each further task would cost Airflow as much as this one.
        _report(source, settings, found)
        others = [it for it in context["dag"].task_ids if it != context["ti"].task_id]
        raise DownstreamTasksSkipped(tasks=others)  # type: ignore[no-untyped-call]
    return [BatchRef(id=batch.id, label=batch.label) for batch in batches]


@task(trigger_rule=TriggerRule.ALL_DONE)
def summarise(source: Source, settings: Settings) -> None:
    """Report what the ledger says of this run, notify of new trouble, and fail unless all files are settled."""
    context = get_current_context()
    ti = context["ti"]
    if (context["dag_run"].conf or {}).get("dry_run"):
        raise AirflowSkipException("This is a dry run. The log of `plan` has its report.")
    try:
        summary = _read_summary(source, settings.connections)
    except Exception as error:
        if isinstance(error, AirflowFailException) or ti.try_number > ti.max_tries:
            _notify(source, settings, failure=f"The run could not be summarised: {error}")
        raise
    if summary is None:
        problem = ti.xcom_pull(task_ids="plan", key=_PROBLEM) or "the log of `plan` says why"
        failure = f"Planning failed, so nothing was loaded: {problem}"
        _notify(source, settings, failure)
        raise AirflowFailException(failure)
    _report(source, settings, summary)


def _report(source: Source, settings: Settings, summary: "Summary") -> None:
    context = get_current_context()
    lines = summary.lines(file_pages=file_pages(context, source.name))
    for line in lines:
        log.info("%s", line)
    context["ti"].xcom_push("summary", _counts(summary))
    left = f"{plural(summary.pending_files, 'file')} did not load. The log of `load` says why."
    _notify(source, settings, failure=left if summary.pending_files else None)
    if summary.exit_code:
        raise AirflowFailException("\n".join(lines))


def report_broken(name: str, problem: str, settings: Settings) -> NoReturn:
    """Notify that a source's file is not valid, and fail the task."""
    if settings.notifies:
        notify(name, troubles.failure(problem), settings, get_current_context())
    raise AirflowFailException(problem)


def _notify(source: Source, settings: Settings, failure: str | None) -> None:
    if settings.notifies:
        context = get_current_context()
        findings = troubles.failure(failure) | troubles.in_ledger(
            source, settings.connections, file_pages(context, source.name)
        )
        notify(source.name, findings, settings, context)


def _remember_announcement(context: Context) -> None:
    # This runs only after the task has succeeded, so a crash may repeat an Asset event, but cannot lose one.
    counts = context["ti"].xcom_pull(task_ids="announce")
    context["task_state_store"].set(_ANNOUNCED, counts, retention=NEVER_EXPIRE)


@task(trigger_rule=TriggerRule.ALL_DONE, on_success_callback=_remember_announcement)
def announce(source: Source, connections: Connections) -> dict[str, int]:
    """Update the table's Asset if rows changed. Airflow does that on success only, which `summarise` lacks
    in a run that holds one file and loads the rest."""
    context = get_current_context()
    summary = _read_summary(source, connections)
    if summary is None or not summary.rows_changed:
        raise AirflowSkipException("No row changed.")
    loaded = {"loaded_files": summary.loaded_files, "rows": summary.rows}
    if context["task_state_store"].get(_ANNOUNCED) == loaded:
        raise AirflowSkipException("No row has changed since this run updated the Asset.")
    (asset,) = context["outlets"]
    context["outlet_events"][asset].extra = dict(loaded)
    return loaded


def _run_key(context: Context) -> str:
    """Return the run's key in the ledger, making one on the first try.

    A run id will not do, since it can be used again once its run is deleted. The key is kept in the task's state
    store, which outlives retries and clearing, and is deleted with the run.
    """
    store = context["task_state_store"]
    run_key = store.get(_RUN_KEY)
    if run_key is None:
        run_key = f"{context['run_id']}/{uuid4().hex[:12]}"
        store.set(_RUN_KEY, run_key, retention=NEVER_EXPIRE)
    return str(run_key)


def _read_summary(source: Source, connections: Connections) -> "Summary | None":
    """Read this run's summary from the ledger. Returns None if planning failed, or in a dry run."""
    from bucketload.reporting import summary

    run_key = get_current_context()["ti"].xcom_pull(task_ids="plan", key=_RUN_KEY)
    if run_key is None:
        return None
    with loader_errors_as_task_failures(), connections.ledger() as ledger:
        return summary.summarise(source, ledger, run_key)


def _counts(summary: "Summary") -> dict[str, int]:
    return {
        "loaded_files": summary.loaded_files,
        "rows": summary.rows,
        "removed_rows": summary.removed_rows,
        "rejected_rows": summary.rejected_rows,
        "held_files": summary.held_files,
        "pending_files": summary.pending_files,
    }
