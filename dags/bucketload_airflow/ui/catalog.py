"""The sources that Airflow knows, as far as one user may see them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, NoReturn

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models.dag import DagModel
from fastapi import Depends, HTTPException, Request

from bucketload.errors import BucketloadError, TransientError
from bucketload.ledger import sources
from bucketload.ledger.browsing import FileRecord
from bucketload.ledger.connection import Ledger
from bucketload_airflow.settings import DAG_ID_PREFIX
from bucketload_airflow.settings.connections import Connections
from bucketload_airflow.ui.source_dags import SourceDag, source_dags


class Catalog:
    """The sources whose DAGs one user may read. Every page finds its sources here, so none can show any other."""

    def __init__(self, user: BaseUser, only_dag_id: str | None) -> None:
        self.user = user
        self._ledgers: dict[Connections, Ledger | BucketloadError] = {}
        self._readable = get_auth_manager().get_authorized_dag_ids(user=user)
        self.dags = {
            it.id: it for it in source_dags(self._readable & {only_dag_id} if only_dag_id else self._readable)
        }
        self._present_names: dict[str, str] = {}

    def complete(self) -> None:
        """Ask the ledger for what Airflow lacks: broken sources' last settings, and renamed ones' former names."""
        for connections, dags in by_warehouse(self.dags.values()):
            try:
                self.dags |= {it.id: it for it in _completed(dags, self.ledger(connections))}
            except BucketloadError as error:
                self._close(connections)
                self._ledgers[connections] = error
        present = [it for it in self.dags.values() if not it.is_removed]
        self._present_names = {name: it.name for it in present for name in it.former_names}
        self._present_names |= {it.name: it.name for it in present}
        self.dags = {
            id: it for id, it in self.dags.items() if self._present_names.get(it.name, it.name) == it.name
        }

    def ledger(self, connections: Connections) -> Ledger:
        """It is opened once for a page, and so is waited for only once if it is down."""
        if connections not in self._ledgers:
            self._ledgers[connections] = connections.ledger(_leave_it_to_a_loader).__enter__()
        if isinstance(ledger := self._ledgers[connections], BucketloadError):
            raise ledger
        return ledger

    def close(self) -> None:
        for connections in self._ledgers:
            self._close(connections)

    def dag(self, dag_id: str) -> SourceDag:
        if dag_id not in self.dags:  # One answer for both, so that it gives no name away.
            raise HTTPException(404, "This DAG is not a bucketload source, or you may not read it.")
        return self.dags[dag_id]

    @property
    def readable_names(self) -> list[str]:
        """Of all the sources whose files the user may see, even if the page is about one."""
        own = (it.removeprefix(DAG_ID_PREFIX) for it in self._readable if it.startswith(DAG_ID_PREFIX))
        return [*own, *self._present_names]

    def as_named_now(self, files: Iterable[FileRecord]) -> list[FileRecord]:
        return [replace(it, source=self._present_names.get(it.source, it.source)) for it in files]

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

    def _close(self, connections: Connections) -> None:
        if isinstance(ledger := self._ledgers.get(connections), Ledger):
            ledger.close()


def _open_catalog(user: GetUserDep, request: Request) -> Iterator[Catalog]:
    catalog = Catalog(user, request.path_params.get("dag_id"))
    try:
        catalog.complete()
        yield catalog
    finally:
        catalog.close()


CatalogDep = Annotated[Catalog, Depends(_open_catalog, scope="function")]


def by_warehouse(dags: Iterable[SourceDag]) -> list[tuple[Connections, list[SourceDag]]]:
    """Group sources by warehouse, the one with the most sources first. Usually there is only one."""
    groups = defaultdict(list)
    for dag in dags:
        if dag.info:
            groups[dag.info.connections].append(dag)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def _completed(dags: Sequence[SourceDag], ledger: Ledger) -> list[SourceDag]:
    known = [
        (dag, source) for dag in dags if (source := dag.source or ledger.run(sources.as_last_seen, dag.name))
    ]
    names = ledger.run(sources.names_of, [source for _, source in known])
    return [
        replace(dag, source=source, former_names=tuple(own[1:]))
        for (dag, source), own in zip(known, names, strict=True)
    ]


def _leave_it_to_a_loader(destination: str) -> NoReturn:
    """The API server has no access to destinations, so it cannot finish a commit that an action must wait for."""
    raise TransientError(f"a commit to {destination} is not finished. Try again after the source's next run")
