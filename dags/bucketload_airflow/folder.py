"""Builds a DAG for each file in the sources folder. A broken file does not affect the others."""

import re
from collections import defaultdict
from pathlib import Path

from airflow.exceptions import AirflowTimetableInvalid
from airflow.sdk import DAG, conf, get_parsing_context

from bucketload.config import read_source, source_files
from bucketload.errors import ConfigError
from bucketload_airflow.dag import generated_files, shared
from bucketload_airflow.dag.build import build_broken_dag, build_dag
from bucketload_airflow.dag.description import docs_of
from bucketload_airflow.settings import DAG_ID_PREFIX, Settings


def build_dags(settings: Settings) -> dict[str, DAG]:
    """Build every source's DAG and the shared ones, by DAG id. It is for a single DAG file that serves all sources."""
    wanted = get_parsing_context().dag_id  # Every task parses this again, and needs only its own DAG.
    if wanted is None:
        _refuse_generated_files(settings)
    return {
        dag_id: _build_or_explain(dag_id, files, settings)
        for dag_id, files in files_by_dag_id(settings.sources_dir).items()
        if wanted in (None, dag_id)
    } | build_shared_dags(settings)


def build_shared_dags(settings: Settings) -> dict[str, DAG]:
    """Build the DAGs that serve all sources, by DAG id."""
    builders = {"requests": shared.requests_dag} | ({"watch": shared.watch_dag} if settings.notifies else {})
    wanted = get_parsing_context().dag_id
    return {
        settings.shared_dag_id(job): build(settings)
        for job, build in builders.items()
        if wanted in (None, settings.shared_dag_id(job))
    }


def build_one_dag(name: str, settings: Settings) -> DAG:
    """Build one source's DAG. It is for a generated DAG file."""
    dag_id = DAG_ID_PREFIX + name
    if files := files_by_dag_id(settings.sources_dir).get(dag_id):
        return _build_or_explain(dag_id, files, settings)
    raise ConfigError(f"{settings.sources_dir} has no source {name}. Run `bucketload dags generate`")


def files_by_dag_id(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise ConfigError(f"{folder} is not a folder; set BUCKETLOAD_SOURCES_DIR to the folder of sources")
    files = defaultdict(list)
    for file in source_files(folder):
        files[DAG_ID_PREFIX + re.sub(r"\W", "_", file.stem, flags=re.ASCII)[:100]].append(file)
    return files


def _refuse_generated_files(settings: Settings) -> None:
    """Raise ConfigError if the sources also have generated DAG files.

    Airflow would not notice one DAG id in two files: each would overwrite the other's DAG in turn.
    """
    for dags_dir in {settings.sources_dir.parent, Path(conf.get("core", "dags_folder"))}:
        if files := generated_files.files_in(dags_dir):
            raise ConfigError(
                f"the sources also have generated DAG files, in {files[0].parent}. Delete those, or this file"
            )


def _build_or_explain(dag_id: str, files: list[Path], settings: Settings) -> DAG:
    """Build a source's DAG, or else one that shows what is wrong with its file."""
    file, *duplicates = files
    try:
        if duplicates:
            raise ConfigError(f"{file.name} and {duplicates[0].name} name the same source; rename one")
        dag = build_dag(read_source(file), settings, docs_of(file))
        # Left to Airflow, one bad schedule would be an import error for every source.
        dag.validate()  # type: ignore[no-untyped-call]
        return dag
    except ConfigError as error:
        problem = str(error)
    except AirflowTimetableInvalid as error:
        problem = f"{file.name}: schedule: {error}"
    except Exception as error:
        problem = f"{file.name}: {type(error).__name__}: {error}"
    return build_broken_dag(dag_id.removeprefix(DAG_ID_PREFIX), problem, settings, docs_of(file, problem))
