"""Addresses in the UI, for messages that must not quote a file themselves."""

from airflow.sdk import Context


def file_pages(context: Context) -> str:
    """Return the address of a file's page, without the file's id at its end."""
    airflow = context["ti"].log_url.rpartition("/dags/")[0]
    return f"{airflow}/bucketload/dags/{context['dag'].dag_id}/files/"
