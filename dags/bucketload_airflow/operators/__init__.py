"""Two ways to run a loader for a batch, or for a request from the UI: in a pod, or as a local process."""

from datetime import timedelta
from typing import Literal, TypedDict

# For one try. Only a loader that hangs comes near it, and a retry keeps the files that were loaded.
TIME_LIMIT = timedelta(hours=6)

Command = Literal["load-batch", "answer"]


class BatchRef(TypedDict):
    """All that Airflow knows of a batch, or of a request. The rest stays in the ledger."""

    id: int
    label: str
