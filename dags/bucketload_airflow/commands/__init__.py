"""`bucketload dags`. It joins the command line through an entry point, and imports Airflow only to prune."""

from importlib.util import find_spec
from pathlib import Path

import click

from bucketload.errors import ConfigError
from bucketload.errors.wording import plural
from bucketload_airflow.dag import generated_files

_sources = click.argument(
    "sources",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="BUCKETLOAD_SOURCES_DIR",
)


@click.group()
def dags() -> None:
    """Manage the sources' DAGs in Airflow."""


@dags.command()
@_sources
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if a file is out of date.")
@click.option(
    "--settings", metavar="MODULE", help="Import `settings` from here, instead of reading the environment."
)
def generate(sources: Path, check: bool, settings: str | None) -> None:
    """Write a DAG file for each source, in `generated` beside the folder SOURCES."""
    changes = generated_files.changes(sources, settings)
    for change in changes:
        if not check:
            change.apply()
        click.echo(f"{'would ' if check else ''}{change}")
    if not changes:
        click.echo("the DAG files are up to date")
    elif check:
        raise click.ClickException("run `bucketload dags generate`")


@dags.command()
@_sources
@click.option("--dry-run", is_flag=True, help="Only list them.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def prune(sources: Path, dry_run: bool, yes: bool) -> None:
    """Delete from Airflow the DAGs of sources that are no longer in the folder SOURCES.

    Their runs go with them. Tables and the ledger are not touched. It needs Airflow's own database.
    """
    if not find_spec("airflow"):
        raise ConfigError("Airflow is not installed here. Run this where its scheduler runs")
    from bucketload_airflow.commands import pruning

    dead = pruning.dags_without_source(sources)
    click.echo("\n".join([f"{plural(len(dead), 'DAG')} without a source", *(f"  {it}" for it in dead)]))
    if dry_run or not dead:
        return
    if not yes:
        click.confirm("Delete them, and their runs?", abort=True)
    for dag_id in dead:
        pruning.delete(dag_id)
    click.echo(f"deleted {plural(len(dead), 'DAG')}")
