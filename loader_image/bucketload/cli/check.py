"""The command that checks sources before they are deployed."""

from pathlib import Path

import click

from bucketload.cli.output import finish
from bucketload.errors import ExitCode
from bucketload.errors.wording import plural, printable


@click.command()
@click.argument(
    "paths",
    metavar="FOLDER_OR_FILE...",
    nargs=-1,
    required=True,
    type=click.Path(readable=False, path_type=Path),
)
@click.option("--show", is_flag=True, help="Print each source as YAML, with its preset applied.")
def check(paths: tuple[Path, ...], show: bool) -> None:
    """Check sources, alone and against each other. It needs no warehouse, S3 or Airflow."""
    from bucketload.pipeline.checking import check_sources

    sources, problems = check_sources(paths)
    if show:
        for file in sources:
            click.echo(f"--- # {printable(str(file))}\n{_with_preset_applied(file)}", nl=False)
    if problems:
        finish([printable(it) for it in problems], ExitCode.CONFIG, error=True)
    click.echo(f"{plural(len(sources), 'source')} checked, no problems", err=show)


def _with_preset_applied(file: Path) -> str:
    """From the file's own keys, since a key that is left out does not always mean the same as its default."""
    import yaml

    from bucketload.config import presets
    from bucketload.config.strict_yaml import read_yaml

    keys = {key: value for key, value in presets.applied_to(read_yaml(file)).items() if key != "preset"}
    return yaml.safe_dump({"path": keys["path"]} | keys, sort_keys=False, allow_unicode=True)
