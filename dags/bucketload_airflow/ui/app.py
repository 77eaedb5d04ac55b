"""The routes. Airflow leaves a plugin's routes open to anyone, so the app itself demands the login."""

import logging
from typing import Literal, NoReturn

from airflow.api_fastapi.core_api.security import get_user
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse, Response, StreamingResponse
from starlette.exceptions import HTTPException

from bucketload.errors import BucketloadError, Refused, TransientError
from bucketload.ledger import browsing, history
from bucketload.ledger.browsing import FileRecord
from bucketload.ledger.connection import Ledger
from bucketload.ledger.picks import Pick
from bucketload.ledger.states import State
from bucketload.pipeline import operations
from bucketload_airflow.dag.source_info import SourceInfo
from bucketload_airflow.ui import csrf, runs, spreadsheet
from bucketload_airflow.ui.actions import ACTIONS, Action
from bucketload_airflow.ui.catalog import Catalog, CatalogDep
from bucketload_airflow.ui.listing import FiltersDep, Id, listing_of
from bucketload_airflow.ui.overview import overview_of
from bucketload_airflow.ui.rendering import HEADERS, page, url

log = logging.getLogger(__name__)

app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)


@app.get("/")
def overview_page(catalog: CatalogDep, q: str = "", show: Literal["", "attention"] = "") -> Response:
    text = q.strip().lower()
    dags = [
        dag
        for dag in catalog.dags.values()
        if text
        in (
            f"{dag.name} {dag.info.source.full_table} {dag.info.source.path}" if dag.info else dag.name
        ).lower()
    ]
    return page("overview", overview=overview_of(dags, catalog), q=q, show=show)


@app.get("/files")
def files_page(catalog: CatalogDep, filters: FiltersDep) -> Response:
    infos = [catalog.info(filters.dag_id)] if filters.dag_id else catalog.infos
    return page("files", listing=listing_of(infos, filters), dags=catalog.dags.values())


@app.get("/dags/{dag_id}")
def source_page(catalog: CatalogDep, dag_id: str, filters: FiltersDep) -> Response:
    dag = catalog.dag(dag_id)
    overview = overview_of([dag], catalog)
    listing = listing_of([dag.info], filters) if dag.info and not overview.errors else None
    return page("source", dag=dag, overview=overview, listing=listing, token=_token(catalog, dag_id))


@app.get("/dags/{dag_id}/run")
def run_page(catalog: CatalogDep, dag_id: str, filters: FiltersDep) -> Response:
    return page("run", listing=listing_of([catalog.info(dag_id)], filters), dag=catalog.dag(dag_id))


@app.get("/dags/{dag_id}/files/{file_id}")
def file_page(catalog: CatalogDep, dag_id: str, file_id: Id, done: str = "") -> Response:
    info = catalog.info(dag_id)
    with info.connections.ledger() as ledger:
        file = _file(ledger, info, file_id)
        file_history = ledger.run(history.history_of, file, [it.source.name for it in catalog.infos])
    return page(
        "file",
        dag=catalog.dag(dag_id),
        history=file_history,
        log_page=runs.log_page(dag_id, file_history),
        actions={name: action for name, action in ACTIONS.items() if action.is_offered_for(file_history)},
        done=ACTIONS.get(done),
        token=_token(catalog, dag_id),
    )


@app.get("/dags/{dag_id}/files/{file_id}/rejects.csv")
def download_rejects(catalog: CatalogDep, dag_id: str, file_id: Id) -> Response:
    info = catalog.info(dag_id)
    with info.connections.ledger() as ledger:
        spool = ledger.run(spreadsheet.write_rejects, _file(ledger, info, file_id).id)
    disposition = {"Content-Disposition": f'attachment; filename="{info.source.name}-{file_id}-rejects.csv"'}
    return StreamingResponse(
        spreadsheet.stream_and_close(spool), media_type="text/csv", headers=HEADERS | disposition
    )


@app.post("/dags/{dag_id}/files/{file_id}/{name}", dependencies=[Depends(csrf.check)])
def act_on_file(catalog: CatalogDep, dag_id: str, file_id: Id, name: str) -> Response:
    info = _info_to_act_on(catalog, dag_id)
    if name not in ACTIONS:
        raise HTTPException(404, "There is no such action.")
    with info.connections.ledger(_leave_it_to_a_loader) as ledger:
        file = _file(ledger, info, file_id)
        if file.state not in ACTIONS[name].states:
            raise HTTPException(409, f"The file is {file.state} by now, so nothing was changed.")
        _act(ACTIONS[name], Pick(ids=[file.id]), ledger, catalog, dag_id)
        newest = ledger.run(history.history_of, file, [info.source.name]).versions[0]
    # A reload makes a new entry, which is then the one to watch.
    watched = newest if newest.state == State.PENDING else file
    return RedirectResponse(url("dags", dag_id, "files", watched.id, done=name), 303)


@app.post("/dags/{dag_id}/retry", dependencies=[Depends(csrf.check)])
def retry_all_held(catalog: CatalogDep, dag_id: str) -> Response:
    with _info_to_act_on(catalog, dag_id).connections.ledger() as ledger:
        _act(ACTIONS["retry"], Pick(), ledger, catalog, dag_id)
    return RedirectResponse(url("dags", dag_id), 303)


@app.exception_handler(HTTPException)
def explain_refusal(_: Request, error: HTTPException) -> Response:
    return page("refusal", error.status_code, status=error.status_code, reason=error.detail)


@app.exception_handler(RequestValidationError)
def explain_bad_address(_: Request, error: RequestValidationError) -> Response:
    reason = "; ".join(f"`{it['loc'][-1]}`: {it['msg']}" for it in error.errors())
    return page("refusal", 400, status=400, reason=reason)


@app.exception_handler(BucketloadError)
def explain_warehouse(_: Request, error: BucketloadError) -> Response:
    return page("unavailable", 503, error=error)


def _leave_it_to_a_loader(destination: str) -> NoReturn:
    """The API server has no access to destinations, so it cannot finish a commit that an action must wait for."""
    raise TransientError(f"a commit to {destination} is not finished. Try again after the source's next run")


def _file(ledger: Ledger, info: SourceInfo, file_id: int) -> FileRecord:
    for file in ledger.run(browsing.files, [file_id]):
        if file.source == info.source.name:
            return file
    raise HTTPException(404, f"The source {info.source.name} has no such file.")


def _token(catalog: Catalog, dag_id: str) -> str | None:
    """Return the CSRF token for the page's forms, or None for a user who may only look."""
    return csrf.token_for(catalog.user) if catalog.may_act(dag_id) else None


def _info_to_act_on(catalog: Catalog, dag_id: str) -> SourceInfo:
    info = catalog.info(dag_id)
    if not catalog.may_act(dag_id):
        raise HTTPException(403, "Only those who may trigger this DAG may change its files.")
    return info


def _act(action: Action, pick: Pick, ledger: Ledger, catalog: Catalog, dag_id: str) -> None:
    """Perform an action on the picked files, and start a run to carry it out."""
    who = catalog.user.get_name()
    try:
        changed = operations.perform(ledger, action.operation, catalog.info(dag_id).source, pick, who)
    except Refused as error:
        raise HTTPException(409, f"{str(error)[0].upper()}{str(error)[1:]}.") from error
    if not changed:
        raise HTTPException(409, "There was nothing to do, so nothing was changed.")
    try:
        runs.start(dag_id, who)
    except Exception as error:
        log.exception("cannot start a run of %s", dag_id)
        raise HTTPException(
            503,
            "Your request is recorded, but Airflow could not start a run. The next run will carry it out.",
        ) from error
