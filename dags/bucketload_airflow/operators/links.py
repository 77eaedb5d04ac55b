"""Addresses in the UI, for messages that must not quote a file themselves."""

from airflow.sdk import Context

from bucketload_airflow.settings import DAG_ID_PREFIX


def file_pages(context: Context, source_name: str) -> str:
    """Return the address of a file's page, without the file's id at its end."""
    airflow = context["ti"].log_url.rpartition("/dags/")[0]
    return f"{airflow}/bucketload/dags/{DAG_ID_PREFIX}{source_name}/files/"
