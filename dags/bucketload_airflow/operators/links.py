"""Addresses in the UI, for messages that must not quote a file themselves."""

from airflow.sdk import Context


def file_pages(context: Context) -> str:
    """A file's page is this, followed by its id."""
    airflow = context["ti"].log_url.rpartition("/dags/")[0]
    return f"{airflow}/bucketload/dags/{context['dag'].dag_id}/files/"
