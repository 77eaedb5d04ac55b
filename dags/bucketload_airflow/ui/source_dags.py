"""The sources' DAGs, as Airflow's database has them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from airflow.models.dag import DagModel, DagTag
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from pydantic import ValidationError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bucketload.config import Source
from bucketload_airflow.dag.build import TAG
from bucketload_airflow.dag.source_info import SourceInfo
from bucketload_airflow.settings import DAG_ID_PREFIX

_IMPORT_ERROR = "Airflow cannot import its DAG's file. The Dags page has the import error."
_OTHER_RELEASE = "The API server cannot read its settings. Give it the DAG processor's release of bucketload."

# By DAG id: when it was serialized, and its info or why that cannot be read.
_info_cache: dict[str, tuple[datetime, SourceInfo | str | None]] = {}


@dataclass(frozen=True)
class SourceDag:
    id: str
    paused: bool
    info: SourceInfo | None
    """None only if there is a problem."""
    source: Source | None
    """If its file is broken, the settings that it last ran with, if it ever did."""
    problem: str | None
    is_removed: bool
    """Its file is gone, and Airflow only remembers it."""
    former_names: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.id.removeprefix(DAG_ID_PREFIX)

    @property
    def names(self) -> list[str]:
        return [self.name, *self.former_names]

    @property
    def can_run(self) -> bool:
        return not self.problem and not self.is_removed

    @property
    def keeps_listing(self) -> bool:
        """Otherwise S3 may have files that the ledger has not heard of."""
        is_woken = self.source and (self.source.schedule or self.source.queue_url)
        return bool(self.can_run and not self.paused and is_woken)


def source_dags(dag_ids: Collection[str]) -> Iterator[SourceDag]:
    query = (
        select(DagModel.dag_id, DagModel.is_paused, DagModel.description, DagModel.has_import_errors)
        .add_columns(DagModel.is_stale, DagModel.tags.any(DagTag.name == "broken"))
        .where(
            DagModel.tags.any(DagTag.name == TAG), DagModel.dag_id.startswith(DAG_ID_PREFIX, autoescape=True)
        )
        .order_by(DagModel.dag_id)
    )
    with create_session(scoped=False) as session:
        rows = [row for row in session.execute(query) if row.dag_id in dag_ids]
        _refresh_info_cache(session, [row.dag_id for row in rows])
    for dag_id, paused, description, import_failed, is_stale, is_broken in rows:
        found = _info_cache[dag_id][1] if dag_id in _info_cache else None
        info = found if isinstance(found, SourceInfo) else None
        if is_stale and not import_failed:
            if info:
                yield SourceDag(dag_id, False, info, info.source, None, is_removed=True)
        elif found or is_broken:
            problem = found if isinstance(found, str) else _IMPORT_ERROR if import_failed else None
            yield SourceDag(
                dag_id,
                paused,
                info,
                info.source if info else None,
                description if is_broken else problem,
                False,
            )


def _refresh_info_cache(session: Session, dag_ids: list[str]) -> None:
    """Update the cache for the DAGs that have changed. Serialized DAGs are large, so it reads no others."""
    stamps = session.execute(
        select(SerializedDagModel.dag_id, func.max(SerializedDagModel.last_updated))
        .where(SerializedDagModel.dag_id.in_(dag_ids))
        .group_by(SerializedDagModel.dag_id)
    )
    changed = {it: stamp for it, stamp in stamps if it not in _info_cache or _info_cache[it][0] != stamp}
    if not changed:
        return
    for dag in SerializedDagModel.get_latest_serialized_dags(dag_ids=list(changed), session=session):
        try:
            _info_cache[dag.dag_id] = changed[dag.dag_id], SourceInfo.of(dag.data) if dag.data else None
        except ValidationError:
            _info_cache[dag.dag_id] = changed[dag.dag_id], _OTHER_RELEASE
