"""What a batch's task does first when it is cleared or retried."""

from airflow.sdk import Context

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
