"""Reads sources from YAML, and says in one line what is wrong with one."""

from pathlib import Path

from pydantic import ValidationError

from bucketload.config.source import Source
from bucketload.errors import ConfigError
from bucketload.errors.wording import printable


def source_files(folder: Path) -> list[Path]:
    """List a folder's YAML files.

    Hidden ones are left out, as they are editors' lock files or a ConfigMap's internals.
    """
    return sorted(
        it for it in folder.iterdir() if it.suffix in (".yaml", ".yml") and not it.name.startswith(".")
    )


def read_source(path: Path | str) -> Source:
    """Read a source from a YAML file, whose name becomes the source's. Raises ConfigError."""
    from bucketload.config.strict_yaml import read_yaml  # A pod reads no YAML.

    path = Path(path)
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise ConfigError(f"{path.name} must hold keys, such as `path: s3://bucket/folder/`")
    if "name" in settings:
        raise ConfigError(f"{path.name}: name: a source is named after its file, so remove this key")
    for key in ("columns", "delete_when"):
        if isinstance(names := settings.get(key), dict) and names.keys() & {"true", "false"}:
            raise ConfigError(
                f"{path.name}: {key}: a column is called true or false, which is what Helm makes of y, n, yes, no, "
                'on and off. Put its name in quotes. If it really is called so, write "True" or "False"'
            )
    try:
        return Source.model_validate({**settings, "name": path.stem.replace("-", "_")})
    except ValidationError as error:
        raise ConfigError(printable(f"{path.name}: {explain(error)}")) from error


def explain(error: ValidationError) -> str:
    """Put pydantic's errors on one line, each after the key that it is about."""
    problems: dict[str, str] = {}
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"] if "constrained-" not in str(part))
        if problem["type"] == "extra_forbidden":
            problems[key] = "unknown key"
        else:
            problems[key] = _EXPECTED.get(key) or problem["msg"].removeprefix("Value error, ")
    if "name" in problems:
        problems.pop("table", None)  # Its default is made from the name.
    return "; ".join(f"{key}: {problem}" if key else problem for key, problem in problems.items())


_EXPECTED = {
    "name": "the file's name must be a lower-case letter, then up to 49 letters, digits or underscores",
    "schedule": 'it must be a cron expression such as "*/5 * * * *", a preset such as "@daily", or null',
    "expect_every": "it must be a number and a unit, such as 90m, 24h or 7d",
    "max_rejects": 'it must be a whole number, or a percentage such as "1%"',
}
