"""What Airflow registers. Every one of its processes imports this, so the pages are imported on first use."""

from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow.plugins_manager import AirflowPlugin

from bucketload_airflow.ui import URL_FOLDER

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send


async def _pages(scope: "Scope", receive: "Receive", send: "Send") -> None:
    from bucketload_airflow.ui.app import app

    await app(scope, receive, send)


def _icon(stroke: str, fill: str) -> str:
    """Draw a bucket as an icon. It keeps its colours when it is selected, so on a light theme it needs the fill."""
    return "data:image/svg+xml," + quote(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="{fill}" stroke="{stroke}" stroke-width="2" '
        'stroke-linecap="round" stroke-linejoin="round"><path d="M3 5.5 5.5 19c.5 3.3 12.5 3.3 13 0L21 5.5"/>'
        '<ellipse cx="12" cy="5.5" rx="9" ry="3"/><path fill="none" d="M12 12v5.5M9.5 15l2.5 2.5 2.5-2.5"/></svg>'
    )


def _view(destination: str, name: str, url_route: str, path: str) -> dict[str, object]:
    return {
        "destination": destination,
        "name": name,
        "url_route": url_route,
        "href": f"{URL_FOLDER}/{path}",  # Relative, for an Airflow that is served below a path.
        "icon": _icon("#3c5875", "#fff"),
        "icon_dark_mode": _icon("#b4c2d3", "none"),
        "nav_top_level": True,
    }


class BucketloadPlugin(AirflowPlugin):
    """Adds the pages to Airflow's API server, its menu, and the tabs of DAGs and runs."""

    name = "bucketload"

    def __init__(self) -> None:
        self.fastapi_apps = [{"name": "bucketload", "app": _pages, "url_prefix": f"/{URL_FOLDER}"}]
        self.external_views = [
            _view("nav", "Loads", "loads", ""),
            _view("dag", "Files", "files", "dags/{DAG_ID}"),
            _view("dag_run", "Files", "run-files", "dags/{DAG_ID}/run?run_id={RUN_ID}"),
        ]
