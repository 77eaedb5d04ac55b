"""The addresses of these pages, and of Airflow's own."""

from urllib.parse import quote, urlencode

from airflow.api_fastapi.app import API_ROOT_PATH

from bucketload.ledger.browsing import FileRecord
from bucketload_airflow.settings import DAG_ID_PREFIX
from bucketload_airflow.ui import URL_FOLDER


def url(*parts: object, **query: object) -> str:
    """Empty query values are left out."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{API_ROOT_PATH}{URL_FOLDER}/{'/'.join(map(str, parts))}{'?' if given else ''}{given}"


def source_url(name: str, **query: object) -> str:
    return url("dags", DAG_ID_PREFIX + name, **query)


def file_url(file: FileRecord, **query: object) -> str:
    return url("dags", DAG_ID_PREFIX + file.source, "files", file.id, **query)


def dag_url(dag_id: str) -> str:
    return f"{API_ROOT_PATH}dags/{dag_id}"


def run_url(dag_id: str, run_id: str) -> str:
    return f"{dag_url(dag_id)}/runs/{quote(run_id, safe='')}"
