"""What a DAG tells the UI about itself.

An API server need not have the DAGs' files or their settings, but it can read their `default_args` in the metastore.
"""

import json
from dataclasses import dataclass
from typing import Any, Self

from bucketload.config import Source
from bucketload_airflow.settings import Settings
from bucketload_airflow.settings.connections import Connections

_KEY = "bucketload"


@dataclass(frozen=True)
class SourceInfo:
    """A source's settings and its warehouse, as stored in its DAG's `default_args`."""

    source: Source | None
    """None if its file is broken."""
    warehouse_conn_id: str | None
    requests_dag_id: str = ""

    @property
    def connections(self) -> Connections:
        return Connections(self.warehouse_conn_id)

    @staticmethod
    def for_dag(source: Source | None, settings: Settings) -> dict[str, str]:
        stored = {
            "source": source and source.model_dump(mode="json", exclude_defaults=True),
            "warehouse_conn_id": settings.warehouse_conn_id,
            "requests_dag_id": settings.shared_dag_id("requests"),
        }
        return {_KEY: json.dumps(stored)}

    @classmethod
    def of(cls, serialized_dag: dict[str, Any]) -> Self | None:
        """Read it from a serialized DAG. Returns None if the DAG has none."""
        text = serialized_dag["dag"].get("default_args", {}).get("__var", {}).get(_KEY)
        if not text:
            return None
        stored = json.loads(text)
        source = stored["source"] and Source.model_validate(stored["source"])
        return cls(source, stored["warehouse_conn_id"], stored.get("requests_dag_id", ""))
