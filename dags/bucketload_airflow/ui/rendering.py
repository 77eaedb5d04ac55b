"""Renders templates as responses. The style and the script are inline, and the browser is told to load nothing else."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from airflow.api_fastapi.app import API_ROOT_PATH
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bucketload.ledger.states import State
from bucketload_airflow.ui.addresses import dag_url, file_url, source_url, url
from bucketload_airflow.ui.template_filters import FILTERS

_TEMPLATES = Path(__file__).parent / "templates"
_STYLE = (_TEMPLATES / "style.css").read_text()
_SCRIPT = (_TEMPLATES / "script.js").read_text()


def _csp_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_csp_hash(_STYLE)}; script-src {_csp_hash(_SCRIPT)}; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


_environment = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters.update(FILTERS)
_environment.globals.update(
    style=Markup(_STYLE),
    script=Markup(_SCRIPT),
    url=url,
    airflow=API_ROOT_PATH,
    source_url=source_url,
    file_url=file_url,
    dag_url=dag_url,
    states=list(State),
)


def page(template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_environment.get_template(f"{template}.html").render(values), status_code, HEADERS)
