"""What a DAG tells the UI about itself.

An API server need not have the DAGs' files or their settings, but it can read their `default_args` in the metastore.
"""

import json
from dataclasses import dataclass
from typing import Any, Self

from bucketload.config import Source
from bucketload_airflow.settings.connections import Connections

_KEY = "bucketload"


@dataclass(frozen=True)
class SourceInfo:
    """A source's settings and its warehouse, as stored in its DAG's `default_args`."""

    source: Source
    warehouse_conn_id: str | None

    @property
    def connections(self) -> Connections:
        return Connections(self.warehouse_conn_id)

    def as_default_args(self) -> dict[str, str]:
        source = self.source.model_dump(mode="json", exclude_defaults=True)
        return {_KEY: json.dumps({"source": source, "warehouse_conn_id": self.warehouse_conn_id})}

    @classmethod
    def of(cls, serialized_dag: dict[str, Any]) -> Self | None:
        """Read it from a serialized DAG. Returns None if the DAG has none."""
        text = serialized_dag["dag"].get("default_args", {}).get("__var", {}).get(_KEY)
        if not text:
            return None
        stored = json.loads(text)
        return cls(Source.model_validate(stored["source"]), stored["warehouse_conn_id"])
