"""How this Airflow runs loads: given in the DAG file, or read from the environment."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from bucketload.errors import ConfigError
from bucketload_airflow.settings.connections import Connections

DAG_ID_PREFIX = "bucketload_"
"""A source's DAG has this before its name."""


@dataclass(frozen=True)
class Settings:
    """The settings that all sources share, each with a variable named `BUCKETLOAD_<NAME>`.

    Airflow stores and shows them, so none is a secret.
    """

    sources_dir: Path
    runner: Literal["kubernetes", "local"] = "kubernetes"
    pool: str = "warehouse"
    pool_slots: int = 4
    warehouse_conn_id: str | None = None
    aws_conn_id: str | None = None
    destination_conn_ids: Mapping[str, str] = field(default_factory=dict)
    kubernetes_conn_id: str = "kubernetes_default"
    pod_image: str | None = None
    pod_template: str | Path | None = None
    pod_namespace: str | None = None
    pod_service_account: str | None = None
    pod_secret: str | None = None
    slack_conn_id: str | None = None
    email_to: str | None = None
    smtp_conn_id: str = "smtp_default"
    # Only a DAG file can give these. Airflow would store a repr, and take its address for a change to the DAG.
    notifiers: Sequence[Callable[[Any], object]] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.runner not in ("kubernetes", "local"):
            raise ConfigError(f"{_label('runner')} must be kubernetes or local, not {self.runner!r}")
        if not isinstance(self.pool_slots, int) or self.pool_slots < 1:
            raise ConfigError(
                f"{_label('pool_slots')} must be a whole number above 0, not {self.pool_slots!r}"
            )
        if self.runner == "local" or self.pod_template:
            return
        if not self.pod_image:
            raise ConfigError(
                f"set {_label('pod_image')} to the loader's image, {_label('pod_template')} to the path of "
                f"its Pod YAML, or {_label('runner')} to local to load without a cluster"
            )
        if not self.warehouse_conn_id and not self.pod_secret:
            raise ConfigError(
                f"pods cannot find the warehouse: set {_label('warehouse_conn_id')} or {_label('pod_secret')}"
            )

    @classmethod
    def from_environment(cls, default_sources_dir: Path) -> Self:
        names = [it.name for it in fields(cls) if it.name != "notifiers"]
        given: dict[str, Any] = {name: value for name in names if (value := _read_variable(name))}
        given["sources_dir"] = Path(given.get("sources_dir", default_sources_dir))
        if given.get("pool_slots", "").isdecimal():
            given["pool_slots"] = int(given["pool_slots"])
        if pairs := given.get("destination_conn_ids"):
            if not re.fullmatch(r"(\s*\w+=[^\s,=]+\s*(,|$))+", pairs):
                raise ConfigError(
                    f"{_label('destination_conn_ids')} must look like lake=my_connection,other=another"
                )
            given["destination_conn_ids"] = dict(
                pair.strip().split("=") for pair in pairs.rstrip(",").split(",")
            )
        return cls(**given)

    @property
    def connections(self) -> Connections:
        return Connections(self.warehouse_conn_id, self.aws_conn_id, tuple(self.destination_conn_ids.items()))

    def shared_dag_id(self, job: str) -> str:
        """For a DAG that serves all these sources. An Airflow may have other folders, and other warehouses."""
        folder = "" if self.sources_dir.name == "sources" else self.sources_dir.name
        words = ("bucketload", job, self.warehouse_conn_id, folder)
        return re.sub(r"[^\w.-]", "_", ".".join(filter(None, words)))

    @property
    def notifies(self) -> bool:
        return bool(self.slack_conn_id or self.email_to or self.notifiers)


def _label(setting: str) -> str:
    return f"{setting} (BUCKETLOAD_{setting.upper()})"


def _read_variable(setting: str) -> str | None:
    """Read a setting from the file that `BUCKETLOAD_<NAME>_FILE` names, or else from `BUCKETLOAD_<NAME>`."""
    name = f"BUCKETLOAD_{setting.upper()}"
    # A mounted file can change under a running scheduler, which its environment cannot.
    if file := os.environ.get(f"{name}_FILE"):
        return Path(file).read_text().strip()
    return os.environ.get(name)
