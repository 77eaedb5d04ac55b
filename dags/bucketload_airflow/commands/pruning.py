"""Deletes the DAGs of removed sources from Airflow's database. Airflow itself only hides them."""

from pathlib import Path

from airflow.api.common.delete_dag import delete_dag
from airflow.models.dag import DagModel, DagTag
from airflow.models.errors import ParseImportError
from airflow.models.variable import Variable
from airflow.sdk.exceptions import AirflowException
from airflow.utils.session import create_session
from sqlalchemy import delete as delete_from
from sqlalchemy import exists, select
from sqlalchemy.exc import DBAPIError

from bucketload.errors import ConfigError, TransientError
from bucketload_airflow.dag.build import OWNER, TAG
from bucketload_airflow.folder import files_by_dag_id
from bucketload_airflow.notifications.sending import notified_variable
from bucketload_airflow.settings import DAG_ID_PREFIX


def dags_without_source(sources_dir: Path) -> list[str]:
    """Return the DAGs that bucketload built, that Airflow no longer finds, and that have no file among the sources."""
    # An import error also makes a file's DAGs stale, until it is fixed.
    failed_to_import = exists().where(
        ParseImportError.bundle_name == DagModel.bundle_name,
        ParseImportError.filename == DagModel.relative_fileloc,
    )
    stale = select(DagModel.dag_id).where(
        DagModel.dag_id.startswith(DAG_ID_PREFIX, autoescape=True),
        DagModel.owners == OWNER,
        DagModel.tags.any(DagTag.name == TAG),
        DagModel.is_stale,
        ~failed_to_import,
    )
    try:
        with create_session() as session:
            return sorted(set(session.scalars(stale)) - files_by_dag_id(sources_dir).keys())
    except DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        raise ConfigError(
            f"cannot read Airflow's database: {reason}. Run this where its scheduler runs"
        ) from error


def delete(dag_id: str) -> None:
    """Delete a DAG, its runs, and the record of what it has notified of."""
    try:
        with create_session() as session:
            delete_dag(dag_id, session=session)
            session.execute(delete_from(Variable).where(Variable.key == notified_variable(dag_id)))
    except AirflowException as error:
        raise TransientError(f"cannot delete {dag_id} yet: {error}") from error
