"""Loads a batch in a process on Airflow's own machine, where there is no cluster."""

import os
import sys
from contextlib import suppress
from functools import cached_property
from tempfile import NamedTemporaryFile
from typing import Any

from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.sdk import BaseOperator, Context

from bucketload.config import Source, read_source
from bucketload_airflow.operators import BatchRef, Command
from bucketload_airflow.operators.failures import loader_errors_as_task_failures, task_failure
from bucketload_airflow.operators.links import file_pages
from bucketload_airflow.operators.retries import keep_label_on_retry, update_batch_on_retry
from bucketload_airflow.settings import Settings


class LoadBatchLocalOperator(BaseOperator):
    """Runs `bucketload load-batch` as a subprocess. The source may be given as its file's name."""

    def __init__(
        self,
        *,
        batch: BatchRef,
        source: Source | str,
        settings: Settings,
        command: Command = "load-batch",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.batch = batch
        self.source = source if isinstance(source, Source) else read_source(settings.sources_dir / source)
        self.command = command
        self.connections = settings.connections

    @cached_property
    def hook(self) -> SubprocessHook:
        return SubprocessHook()

    def execute(self, context: Context) -> None:
        keep_label_on_retry(self.batch)
        with loader_errors_as_task_failures():
            if self.command == "load-batch":
                update_batch_on_retry(self.batch, self.source, self.connections, context)
            environment = os.environ | self.connections.loader_environment(self.source.destination)
        environment["BUCKETLOAD_FILE_PAGES"] = file_pages(context, self.source.name)
        with NamedTemporaryFile("r", encoding="utf-8", errors="replace", prefix="bucketload-") as outcome:
            result = self.hook.run_command(
                [sys.executable, "-m", "bucketload", self.command, str(self.batch["id"])],
                env={**environment, "BUCKETLOAD_OUTCOME_FILE": outcome.name, "PYTHONUNBUFFERED": "1"},
            )
            if result.exit_code:
                raise task_failure(result.exit_code, outcome.read())

    def on_kill(self) -> None:
        with suppress(ProcessLookupError):
            self.hook.send_sigterm()  # type: ignore[no-untyped-call]
