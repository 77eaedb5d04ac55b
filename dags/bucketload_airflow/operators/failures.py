"""Which of the loader's failures Airflow retries."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk.exceptions import AirflowException, AirflowFailException

from bucketload.errors import BucketloadError, ExitCode


def task_failure(exit_code: int, message: str | None) -> AirflowException:
    """Return the exception that fails a task for a loader's exit code.

    A held file and a bad setting need a person, so they are not retried. Anything else is.
    """
    message = (message or "").strip() or f"The loader ended with exit code {exit_code}."
    if exit_code in (ExitCode.HELD, ExitCode.CONFIG):
        return AirflowFailException(message)
    return AirflowException(message)


@contextmanager
def loader_errors_as_task_failures() -> Iterator[None]:
    try:
        yield
    except BucketloadError as error:
        # Airflow would log the causes, and a database's error may quote a password or a file's values.
        raise task_failure(error.exit_code, str(error)) from None
