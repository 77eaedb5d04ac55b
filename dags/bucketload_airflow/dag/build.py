"""A source's DAG.

                 ┌─▶ summarise         reports from the ledger, and notifies; red if a file is held or still pending
plan ─▶ load * N ┼─▶ announce          updates the table's Asset; skipped if no row changed
                 └─▶ no_batch_failed   keeps the run red if plan or a load failed

If `plan` finds nothing new, it reports and notifies by itself, and skips the rest.
"""

from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, BaseOperator, TriggerRule, get_parsing_context, task

from bucketload.config import Source
from bucketload.errors.wording import printable
from bucketload_airflow.dag import form, tasks
from bucketload_airflow.dag.schedule import default_schedule, schedule_for
from bucketload_airflow.dag.source_info import SourceInfo
from bucketload_airflow.operators import TIME_LIMIT
from bucketload_airflow.settings import DAG_ID_PREFIX, Settings

OWNER = TAG = "bucketload"


def build_dag(source: Source, settings: Settings, docs: str | None = None) -> DAG:
    slots = min(settings.pool_slots, source.max_active_batches or settings.pool_slots)
    operator, runner_arguments = load_operator(settings)
    connections = settings.connections

    with new_dag(
        DAG_ID_PREFIX + source.name,
        description=printable(f"Loads {source.path} into {source.full_table}"),
        doc_md=docs,
        tags={TAG},
        schedule=schedule_for(source, settings.aws_conn_id),
        max_active_tasks=max(settings.pool_slots, 16),  # Airflow's default of 16 would cap a larger pool.
    ) as dag:
        # Tasks get the Source itself, never its strings, which Airflow would render as Jinja.
        batches = tasks.plan(source, settings, slots)

        loads = operator.partial(
            task_id="load",
            source=source,
            pool=settings.pool,
            weight_rule="bucketload_airflow.fairness.FewestBatchesFirst",
            max_active_tis_per_dag=source.max_active_batches,
            map_index_template="{{ task.batch.label }}",
            retries=5,  # Enough for the loader to isolate, then hold, a file that keeps killing it.
            retry_exponential_backoff=2,
            max_retry_delay=timedelta(minutes=5),
            **runner_arguments,
        ).expand(batch=batches)

        loads >> tasks.summarise(source, settings)
        loads >> tasks.announce.override(outlets=[table_asset(source)])(source, connections)
        # A run takes its state from its leaves, and the two above run whatever became of the loads.
        loads >> EmptyOperator(task_id="no_batch_failed", trigger_rule=TriggerRule.NONE_FAILED)

    # Given to the constructor, the fields would be validated for each DAG and copied for each task.
    dag.params.update(form.FIELDS)
    dag.default_args.update(SourceInfo.for_dag(source, settings))
    return dag


def build_broken_dag(name: str, problem: str, settings: Settings, docs: str) -> DAG:
    """Build a DAG for a source whose file is not valid.

    It has the source's DAG id, so the history stays, and its runs fail until the file is fixed.
    """
    with new_dag(
        DAG_ID_PREFIX + name,
        description=printable(problem),
        doc_md=docs,
        tags={TAG, "broken"},
        schedule=default_schedule(name),
    ) as dag:

        @task
        def plan() -> None:
            # As an argument of the task, the text would be rendered as Jinja.
            tasks.report_broken(name, problem, settings)

        plan()

    dag.default_args.update(SourceInfo.for_dag(None, settings))
    return dag


def new_dag(dag_id: str, max_active_runs: int = 1, **arguments: Any) -> DAG:
    """With one run at a time, events that arrive during a run wait for it, and share the next."""
    return DAG(
        dag_id=dag_id,
        catchup=False,
        is_paused_upon_creation=False,
        max_active_runs=max_active_runs,
        default_args={"owner": OWNER, "retries": 2, "retry_delay": timedelta(seconds=20)},
        auto_register=False,
        **arguments,
    )


def table_asset(source: Source) -> Asset:
    """Return the Asset that other DAGs schedule on, such as `Asset("raw.orders")`."""
    return Asset(source.full_table)


def load_operator(settings: Settings) -> tuple[type[BaseOperator], dict[str, Any]]:
    """Return the class of the operator that loads a batch, and its own arguments."""
    # The Kubernetes client takes seconds to import. To a process that runs another task, any operator will do.
    if settings.runner == "local" or get_parsing_context().task_id not in (None, "load"):
        from bucketload_airflow.operators.local import LoadBatchLocalOperator

        return LoadBatchLocalOperator, {
            "settings": settings,
            "execution_timeout": TIME_LIMIT,
        }

    from bucketload_airflow.operators.pod import LoadBatchPodOperator

    return LoadBatchPodOperator, {"settings": settings}
