"""A real Airflow with FAB's users, a scheduler and local loaders, and Chromium on its pages."""

import re
from contextlib import ExitStack

import pytest

from tests.airflow.ui_server import UiServer
from tests.chromium import logged_in
from tests.landing import Landing

MANUAL = {"schedule": None}
SOURCES = {
    "fixed": MANUAL,
    "corrected": MANUAL,
    "undone": MANUAL,
    "merged": MANUAL | {"mode": "merge", "merge_key": "id"},
    "doubted": MANUAL,
    "paused": MANUAL,
    "formed": MANUAL,
    "browsed": MANUAL,
    "tabbed": MANUAL,
    "stumbling": MANUAL,
    "others": MANUAL,
}
"""The user `on_call` may trigger the DAGs of all but the last, which that user may only read."""


@pytest.fixture(scope="package")
def landings(postgres, moto, tmp_path_factory):
    url, folder = (
        postgres.create_database("browser_warehouse"),
        tmp_path_factory.mktemp("browser") / "sources",
    )
    folder.mkdir()
    with ExitStack() as cleanup:
        landings = {name: cleanup.enter_context(Landing(name, url, moto, folder)) for name in SOURCES}
        for name, settings in SOURCES.items():
            landings[name].configure(**settings)
        yield landings


@pytest.fixture(scope="package")
def airflow(postgres, moto, landings):
    landing = landings["fixed"]
    environment = moto.environment | {
        "BUCKETLOAD_SOURCES_DIR": str(landing.source_file.parent),
        "BUCKETLOAD_WAREHOUSE_URL": landing.url,
    }
    home = landing.source_file.parent.with_name("airflow")
    with UiServer(home, postgres.create_database("browser_airflow"), environment) as server:
        server.start_running()
        dags = [f"DAG:bucketload_{name}" for name in SOURCES]
        readable = ("Website", "Plugins", "DAG Runs", "Task Instances", "Task Logs", "DAG Versions", *dags)
        rights = [("can_read", it) for it in readable] + [("can_edit", it) for it in dags[:-1]]
        server.add_role("On call", [*rights, ("can_create", "DAG Runs")])
        server.add_user("on_call", "On call")
        yield server


@pytest.fixture(scope="package")
def page(airflow):
    with logged_in(airflow, "on_call") as page:
        yield page


@pytest.fixture
def frame(page):
    return page.frame_locator("iframe")


@pytest.fixture
def visit(page, frame):
    """Opens a source's Files tab, and in it the page of the file with that id."""

    def visit(landing, file_id=None):
        page.goto(f"/dags/bucketload_{landing.name}/plugin/files")
        if file_id:
            frame.locator(f"#file-{file_id} a.name").click()
            page.wait_for_url(re.compile(f"/files/{file_id}$"))
            frame.locator("#outcome").wait_for()

    return visit
