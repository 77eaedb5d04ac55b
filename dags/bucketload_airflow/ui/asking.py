"""Requests that only a loader can carry out: making one, and how it stands."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from bucketload.config import Source
from bucketload.errors import Refused
from bucketload.ledger import picks, requests
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.requests import Ask, Request
from bucketload_airflow.ui import runs
from bucketload_airflow.ui.catalog import Catalog
from bucketload_airflow.ui.source_dags import SourceDag

log = logging.getLogger(__name__)

_TIME_TO_START = timedelta(seconds=10)  # between recording a request and triggering its run


@dataclass(frozen=True)
class Asked:
    """A request, and its run in Airflow."""

    request: Request
    run: runs.Run | None

    @property
    def is_waiting(self) -> bool:
        if self.request.answer is not None:
            return False
        if self.run:
            return self.run.state in runs.UNDER_WAY
        return datetime.now(UTC) - self.request.asked_at < _TIME_TO_START

    @property
    def has_failed(self) -> bool:
        return self.request.answer is None and not self.is_waiting

    @property
    def refusal(self) -> str | None:
        return (self.request.answer or {}).get("refusal")

    def answer_to(self, kind: Ask) -> dict[str, Any] | None:
        return self.request.answer if self.request.kind == kind and not self.refusal else None


def last_asked(dag: SourceDag, file_id: int | None, ledger: Ledger) -> Asked | None:
    """An answer that was given under other settings is no longer true, and may show what is now dropped."""
    if not (dag.info and dag.source and (request := ledger.run(requests.last_about, dag.source, file_id))):
        return None
    if request.answer is None:
        run = runs.find(dag.info.requests_dag_id, runs.run_id_of(request))
        # Its run may have ended just now.
        return Asked(ledger.run(requests.with_id, request.id) or request, run)
    return Asked(request, None) if _is_under(dag.source, request) else None


def as_shown(asked: Asked | None, dag: SourceDag, catalog: Catalog) -> Asked | None:
    """Its run is linked only for those who may open it."""
    if asked and asked.run and dag.info and not catalog.may_see_runs(dag.info.requests_dag_id):
        return Asked(asked.request, replace(asked.run, url=""))
    return asked


def ask(
    dag: SourceDag, file_id: int | None, kind: Ask, terms: dict[str, Any], who: str, ledger: Ledger
) -> None:
    """For a file, `terms` has its stamp. Nothing is asked twice at once."""
    assert dag.info and dag.source
    source, dag_id = dag.source, dag.info.requests_dag_id
    if problem := runs.why_it_cannot_run(dag_id):
        raise Refused(f"nothing was done, because {problem}")
    earlier = last_asked(dag, file_id, ledger)
    earlier_id = earlier.request.id if earlier and not earlier.is_waiting else None

    def add(transaction: Transaction) -> Request | None:
        if file_id:
            picks.check_unchanged(transaction, file_id, terms["stamp"])
        last = requests.last_about(transaction, source, file_id)
        if (
            last
            and last.answer is None
            and last.id != earlier_id
            and (last.kind, last.terms) == (kind, terms)
        ):
            return None
        return requests.with_id(transaction, requests.add(transaction, source, file_id, kind, terms, who))

    if request := ledger.run(add):
        try:
            runs.start_for(request, dag_id)
        except Exception as error:
            log.exception("cannot start a run of %s", dag_id)
            raise Refused("nothing was done, because Airflow could not start a run. Try again") from error


def _is_under(source: Source, request: Request) -> bool:
    try:
        return Source.model_validate_json(request.config or "").digest == source.digest
    except ValueError:
        return False
