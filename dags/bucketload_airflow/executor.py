"""LocalExecutor, with tasks that start seconds sooner."""

from importlib import import_module

from airflow.executors.local_executor import LocalExecutor

from bucketload.storage import service_descriptions

_SLOW_IMPORTS = (
    "bucketload.reporting.health",
    "bucketload.reporting.summary",
    "bucketload_airflow.events",
    "bucketload_airflow.folder",
    "bucketload_airflow.operators.pod",
    "bucketload_airflow.dag.reloads",
    "bucketload.pipeline.answering",
    "bucketload.destinations.postgres.destination",
)


class PreloadingExecutor(LocalExecutor):
    """Imports the slow modules when it starts. Tasks are forked from the scheduler, so none of them has to."""

    def start(self) -> None:
        for module in _SLOW_IMPORTS:
            import_module(module)
        service_descriptions.preload()
        super().start()
