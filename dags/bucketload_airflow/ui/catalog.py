"""The sources that Airflow knows, as far as one user may see them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models.dag import DagModel, DagTag
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from fastapi import Depends, HTTPException
from pydantic import ValidationError
from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from bucketload_airflow.dag.build import DAG_ID_PREFIX, TAG
from bucketload_airflow.dag.source_info import SourceInfo
from bucketload_airflow.settings.connections import Connections

_IMPORT_ERROR = "Airflow cannot import its DAG's file. The Dags page has the import error."
_OTHER_RELEASE = "The API server cannot read its settings. Give it the DAG processor's release of bucketload."

# By DAG id: when it was serialized, and its info or why that cannot be read.
_info_cache: dict[str, tuple[datetime, SourceInfo | str | None]] = {}


@dataclass(frozen=True)
class SourceDag:
    """A source's DAG, as Airflow's database has it."""

    id: str
    paused: bool
    info: SourceInfo | None
    """The source's settings. None only if there is a problem."""
    problem: str | None

    @property
    def name(self) -> str:
        return self.info.source.name if self.info else self.id.removeprefix(DAG_ID_PREFIX)


class Catalog:
    """The sources whose DAGs one user may read. Every page finds its sources here, so none can show any other."""

    def __init__(self, user: GetUserDep) -> None:
        self.user: BaseUser = user
        readable = get_auth_manager().get_authorized_dag_ids(user=user)
        with create_session(scoped=False) as session:
            self.dags = {dag.id: dag for dag in _source_dags(session, readable)}

    @property
    def infos(self) -> list[SourceInfo]:
        return [dag.info for dag in self.dags.values() if dag.info]

    def dag(self, dag_id: str) -> SourceDag:
        if dag_id not in self.dags:  # One answer for both, so that it gives no name away.
            raise HTTPException(404, "This DAG is not a bucketload source, or you may not read it.")
        return self.dags[dag_id]

    def info(self, dag_id: str) -> SourceInfo:
        dag = self.dag(dag_id)
        if not dag.info:
            raise HTTPException(409, f"The source {dag.name} is broken: {dag.problem}")
        return dag.info

    def may_see_runs(self, dag_id: str) -> bool:
        return self._may("GET", dag_id)

    def may_act(self, dag_id: str) -> bool:
        """Whether the user may act on a DAG's files, which takes the right to trigger it."""
        return self._may("POST", dag_id)

    def _may(self, method: ResourceMethod, dag_id: str) -> bool:
        details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
        return get_auth_manager().is_authorized_dag(
            method=method, access_entity=DagAccessEntity.RUN, details=details, user=self.user
        )


CatalogDep = Annotated[Catalog, Depends()]


def by_warehouse(infos: Iterable[SourceInfo]) -> list[tuple[Connections, list[SourceInfo]]]:
    """Group sources by warehouse, the one with the most sources first. Usually there is only one."""
    groups = defaultdict(list)
    for info in infos:
        groups[info.connections].append(info)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def _source_dags(session: Session, readable: set[str]) -> Iterable[SourceDag]:
    query = (
        select(DagModel.dag_id, DagModel.is_paused, DagModel.description, DagModel.has_import_errors)
        .add_columns(DagModel.tags.any(DagTag.name == "broken"))
        .where(DagModel.tags.any(DagTag.name == TAG))
        .where(or_(~DagModel.is_stale, DagModel.has_import_errors.is_(True)))
        .order_by(DagModel.dag_id)
    )
    rows = [row for row in session.execute(query) if row.dag_id in readable]
    _refresh_info_cache(session, [row.dag_id for row in rows])
    for dag_id, paused, description, import_failed, broken in rows:
        info = _info_cache[dag_id][1] if dag_id in _info_cache else None
        if broken:
            yield SourceDag(dag_id, paused, None, description)
        elif isinstance(info, str):
            yield SourceDag(dag_id, paused, None, info)
        elif info:
            yield SourceDag(dag_id, paused, info, _IMPORT_ERROR if import_failed else None)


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
