"""The routes that change something. Each needs its form's token, and the right to trigger the source's DAG."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, HTTPException
from fastapi.responses import RedirectResponse, Response

from bucketload.config import own_settings
from bucketload.errors import ConfigError, Outdated, Refused
from bucketload.ledger.picks import Pick
from bucketload.ledger.requests import Ask
from bucketload.pipeline import operations
from bucketload_airflow.ui import actions, asking, csrf, runs
from bucketload_airflow.ui.addresses import file_url, url
from bucketload_airflow.ui.catalog import CatalogDep
from bucketload_airflow.ui.file_view import FileView, file_view
from bucketload_airflow.ui.fixing import Fix
from bucketload_airflow.ui.listing import Filters, Id
from bucketload_airflow.ui.pages import render_file, render_source

log = logging.getLogger(__name__)

_DOUBLE_CLICK = timedelta(seconds=10)
_Field = Annotated[str, Form()]


def _check_right(catalog: CatalogDep, dag_id: str) -> None:
    if not catalog.may_act(catalog.dag(dag_id).id):
        raise HTTPException(403, "Only those who may trigger this DAG may change its files.")


router = APIRouter(dependencies=[Depends(csrf.check), Depends(_check_right)])


@router.post("/dags/{dag_id}/files/{file_id}/{name}")
def act_on_file(
    catalog: CatalogDep, dag_id: str, file_id: Id, name: str, stamp: _Field = "", settings: _Field = ""
) -> Response:
    if name not in (*actions.ACTIONS, "try", "fix"):
        raise HTTPException(404, "There is no such action.")
    view, who = file_view(catalog, dag_id, file_id), catalog.user.get_name()
    try:
        if name in actions.ACTIONS:
            _press(name, view, stamp, who)
        else:
            _use_settings(name, settings, view, stamp, who)
    except ConfigError as error:
        view = file_view(catalog, dag_id, file_id)
        if not (isinstance(error, Outdated) and _has_just_acted(who, name, view)):
            return render_file(catalog, view, 409, str(error), settings or None)
    watched = view.file
    if name in ("reload", "reset"):  # These make a new entry, which is then the one to watch.
        watched = file_view(catalog, dag_id, file_id).history.versions[0]
    return RedirectResponse(file_url(watched, follow=1), 303)


@router.post("/dags/{dag_id}/{name}")
def act_on_source(catalog: CatalogDep, dag_id: str, name: Literal["retry", "dry-run"]) -> Response:
    dag, who = catalog.dag(dag_id), catalog.user.get_name()
    try:
        if not (dag.can_run and dag.info and dag.source):
            raise Refused("nothing was done, because the source is broken or has been removed")
        ledger = catalog.ledger(dag.info.connections)
        if name == "dry-run":
            asking.ask(dag, None, Ask.DRY_RUN, {}, who, ledger)
        elif operations.perform(ledger, operations.retry, dag.source, Pick(), who):
            _start_run(dag_id, who)
    except Refused as error:
        return render_source(catalog, dag_id, Filters(), 409, str(error))
    return RedirectResponse(url("dags", dag_id), 303)


def _press(name: str, view: FileView, stamp: str, who: str) -> None:
    action = actions.ACTIONS[name]
    if not (view.can_be_changed and action.is_offered_for(view)):
        raise Outdated
    agreed = actions.agreed_loss(view) if action.work == Ask.UNLOAD else None
    _do(action.work, agreed or {}, view, stamp, who)


def _use_settings(name: str, text: str, view: FileView, stamp: str, who: str) -> None:
    if not Fix.is_offered_for(view):
        raise Outdated
    fix, settings = Fix(view), own_settings.parse(text)
    fix.check(settings)
    if name != "try":
        fix.check_for_loading(settings)
    _do(
        Ask.TRY if name == "try" else operations.RetryWith(settings), {"settings": settings}, view, stamp, who
    )


def _do(
    work: operations.Operation | Ask, terms: dict[str, Any], view: FileView, stamp: str, who: str
) -> None:
    if isinstance(work, Ask):
        asking.ask(view.dag, view.file.id, work, terms | {"stamp": stamp}, who, view.ledger)
    elif operations.perform(view.ledger, work, view.source, Pick([view.file.id]), who, stamp):
        _start_run(view.dag.id, who)
    else:
        raise Refused("there was nothing to do, so nothing was changed")


def _has_just_acted(who: str, name: str, view: FileView) -> bool:
    """Then this is a second click, and should end where the first one does."""
    recorded = {"fix": "own settings", "reset": "reload"}.get(name, name)
    return any(
        (it.actor, it.action) == (who, recorded) and datetime.now(UTC) - it.acted_at < _DOUBLE_CLICK
        for it in view.history.actions[:1]
    )


def _start_run(dag_id: str, who: str) -> None:
    try:
        runs.start(dag_id, who)
    except Exception as error:
        log.exception("cannot start a run of %s", dag_id)
        raise Refused(
            "that is recorded, but Airflow could not start a run. The next run will carry it out"
        ) from error
