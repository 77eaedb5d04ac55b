"""What a batch's task does about being tried again."""

from functools import partial

from airflow.sdk import Context
from airflow.sdk.execution_time.comms import RetryTask

from bucketload.config import Source
from bucketload_airflow.operators import BatchRef
from bucketload_airflow.settings.connections import Connections


def update_batch_on_retry(
    batch: BatchRef, source: Source, connections: Connections, context: Context
) -> None:
    """On any try but the first, give the batch the source's present settings.

    The ledger has them as they were at planning, and a person who clears the task has often just fixed them.
    """
    if context["ti"].try_number > 1:
        from bucketload.pipeline.plan import update_batch

        with connections.ledger() as ledger:
            update_batch(batch["id"], source, ledger, connections.s3())


def keep_label_on_retry(batch: BatchRef) -> None:
    """Airflow 3.3 forgets to put the label in the message that asks for a retry, and so erases it.

    It has no hook for that. The change stays in this task's own process.
    """
    from airflow.sdk.execution_time import task_runner

    vars(task_runner)["RetryTask"] = partial(RetryTask, rendered_map_index=batch["label"])
