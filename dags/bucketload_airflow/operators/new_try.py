"""What a batch's task does first when it is cleared or retried."""

from airflow.sdk import Context

from bucketload.config import Source
from bucketload_airflow.operators import BatchRef
from bucketload_airflow.settings.connections import Connections


def use_present_settings(batch: BatchRef, source: Source, connections: Connections, context: Context) -> None:
    """A person who clears the task has often just fixed the source, and the ledger has it as it was planned."""
    if context["ti"].try_number > 1:
        from bucketload.pipeline.plan import update_batch

        with connections.ledger() as ledger:
            update_batch(batch["id"], source, ledger, connections.s3())
