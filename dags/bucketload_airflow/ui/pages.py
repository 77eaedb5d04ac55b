"""The routes that only show something."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import RedirectResponse, Response, StreamingResponse

from bucketload.config import own_settings
from bucketload.ledger import browsing
from bucketload_airflow.ui import actions, asking, csrf, runs, spreadsheet, unusual_days
from bucketload_airflow.ui.addresses import file_url, url
from bucketload_airflow.ui.catalog import Catalog, CatalogDep
from bucketload_airflow.ui.file_view import FileView, file_view
from bucketload_airflow.ui.fixing import Fix
from bucketload_airflow.ui.listing import Filters, FiltersDep, Id, Text, listing_of
from bucketload_airflow.ui.overview import DAYS, overview_of
from bucketload_airflow.ui.prose import links_in
from bucketload_airflow.ui.rendering import HEADERS, page
from bucketload_airflow.ui.table_view import table_view

router = APIRouter()


@router.get("/")
def overview_page(catalog: CatalogDep, q: str = "", show: Literal["", "attention"] = "") -> Response:
    text = q.strip().lower()
    dags = [
        dag
        for dag in catalog.dags.values()
        if text
        in (f"{dag.name} {dag.source.full_table} {dag.source.path}" if dag.source else dag.name).lower()
    ]
    overview = overview_of(dags, catalog)
    overview.statuses = [it for it in overview.statuses if it.has_files or not it.dag.is_removed]
    return page("overview", overview=overview, q=q, show=show)


@router.get("/files")
def files_page(catalog: CatalogDep, filters: FiltersDep) -> Response:
    dags = [catalog.dag(filters.dag_id)] if filters.dag_id else list(catalog.dags.values())
    return page("files", listing=listing_of(dags, filters, catalog), dags=catalog.dags.values())


@router.get("/dags/{dag_id}")
def source_page(catalog: CatalogDep, dag_id: str, filters: FiltersDep) -> Response:
    return render_source(catalog, dag_id, filters)


def render_source(
    catalog: Catalog, dag_id: str, filters: Filters, status: int = 200, refusal: str = ""
) -> Response:
    dag, token = catalog.dag(dag_id), _token(catalog, dag_id)
    overview = overview_of([dag], catalog, DAYS + unusual_days.EARLIER_DAYS)
    values: dict[str, Any] = {"listing": None, "table": None, "asked": None}
    if dag.info and dag.source and not overview.errors:
        ledger = catalog.ledger(dag.info.connections)
        values["listing"] = listing_of([dag], filters, catalog)
        values["table"] = None if filters.narrows else ledger.run(table_view, dag.source)
        values["asked"] = asking.as_shown(asking.last_asked(dag, None, ledger), dag, catalog)
    rows = overview.statuses[0].daily_rows
    chart = overview.days[-DAYS:], rows[-DAYS:], unusual_days.usual_if_far_off(rows)[-DAYS:]
    return page(
        "source", status, dag=dag, overview=overview, chart=chart, token=token, refusal=refusal, **values
    )


@router.get("/dags/{dag_id}/run")
def run_page(catalog: CatalogDep, dag_id: str, filters: FiltersDep) -> Response:
    dag = catalog.dag(dag_id)
    run = runs.find(dag_id, filters.run_id) if catalog.may_see_runs(dag_id) else None
    return page("run", listing=listing_of([dag], filters, catalog), dag=dag, run=run)


@router.get("/dags/{dag_id}/files/{file_id}")
def file_page(
    catalog: CatalogDep,
    dag_id: str,
    file_id: Id,
    follow: bool = False,
    awaiting: Text = "",
    use: Annotated[Sequence[int], Query(max_length=100)] = (),
) -> Response:
    """With `follow`, a person has acted on it, and wants to see how that ends.

    The entry of a delivery that is not complete is deleted once it is. So its page has the URI that it is `awaiting`.
    """
    dag = catalog.dag(dag_id)
    if (
        awaiting
        and dag.info
        and not (ledger := catalog.ledger(dag.info.connections)).run(browsing.files, [file_id])
    ):
        heirs = catalog.as_named_now(ledger.run(browsing.named_in, dag.names, [awaiting]))
        return RedirectResponse(file_url(heirs[0], follow=1) if heirs else url("dags", dag_id), 303)
    view = file_view(catalog, dag_id, file_id)
    if follow and view.heir:
        return RedirectResponse(file_url(view.heir, follow=1), 303)
    if view.history.awaits_marker and not awaiting:
        return RedirectResponse(file_url(view.file, awaiting=view.file.uri), 303)
    return render_file(catalog, view, use=use)


def render_file(
    catalog: Catalog,
    view: FileView,
    status: int = 200,
    refusal: str = "",
    typed: str | None = None,
    use: Sequence[int] = (),
) -> Response:
    token, history = _token(catalog, view.dag.id), view.history
    fix = Fix(view, use) if token and Fix.is_offered_for(view) else None
    return page(
        "file",
        status,
        view=view,
        token=token,
        refusal=refusal,
        actions=actions.offered_for(view) if token else {},
        asked=asking.as_shown(view.asked, view.dag, catalog)
        if token
        else None,  # A try shows rows, which the right to read a DAG does not.
        fix=fix,
        typed=own_settings.as_yaml(fix.settings) if fix and typed is None else typed,
        own_settings=own_settings.as_yaml(history.own_settings or {}),
        links=links_in([it.message for it in (view.file, *history.versions)], view.ledger, catalog),
        log_page=runs.log_page(view.dag.id, history),
        is_running=bool(runs.with_a_run_under_way([view.dag.id])),
    )


@router.get("/dags/{dag_id}/files/{file_id}/rejects.csv")
def download_rejects(catalog: CatalogDep, dag_id: str, file_id: Id) -> Response:
    view = file_view(catalog, dag_id, file_id)
    spool = view.ledger.run(spreadsheet.write_rejects, file_id)
    disposition = {"Content-Disposition": f'attachment; filename="{view.source.name}-{file_id}-rejects.csv"'}
    return StreamingResponse(
        spreadsheet.stream_and_close(spool), media_type="text/csv", headers=HEADERS | disposition
    )


def _token(catalog: Catalog, dag_id: str) -> str | None:
    """Return the CSRF token for the page's forms, or None for a user who may only look."""
    return csrf.token_for(catalog.user) if catalog.may_act(dag_id) else None
