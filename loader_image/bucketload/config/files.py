"""Reads sources from YAML, and says in one line what is wrong with one."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from pydantic import ValidationError

from bucketload.config.source import Source
from bucketload.errors import ConfigError
from bucketload.errors.wording import printable

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:  # Many times quicker, which matters when Airflow parses hundreds of sources.
    from yaml import CSafeLoader as SafeLoader


class _StrictLoader(SafeLoader):
    """A YAML loader that refuses repeated keys, and does not guess at booleans or numbers."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a repeated key. YAML would let it silently replace the first, which might say `drop: true`."""
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if (name := str(key.value)) in lines:
                raise yaml.MarkedYAMLError(
                    problem=f"{name!r} is given twice, first on line {lines[name]}",
                    problem_mark=key.start_mark,
                )
            lines[name] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


def _boolean_or_word(_: SafeLoader, node: yaml.ScalarNode) -> bool | str:
    """Read only `true` and `false` as booleans, since `no` may be a column and `yes` a cell.

    A key that takes a boolean still understands such words.
    """
    word: str = node.value
    return word.lower() == "true" if word.lower() in ("true", "false") else word


def _integer_or_code(_: SafeLoader, node: yaml.ScalarNode) -> int | str:
    """Read only plain decimal digits as an integer. YAML would make 8 of `010`, and 750 of `12:30`."""
    text: str = node.value
    return int(text) if re.fullmatch(r"0|-?[1-9](_?\d)*", text) else text


_StrictLoader.add_constructor("tag:yaml.org,2002:bool", _boolean_or_word)
_StrictLoader.add_constructor("tag:yaml.org,2002:int", _integer_or_code)


def source_files(folder: Path) -> list[Path]:
    """List a folder's YAML files.

    Hidden ones are left out, as they are editors' lock files or a ConfigMap's internals.
    """
    return sorted(
        it for it in folder.iterdir() if it.suffix in (".yaml", ".yml") and not it.name.startswith(".")
    )


def read_source(path: Path | str) -> Source:
    """Read a source from a YAML file, whose name becomes the source's. Raises ConfigError."""
    path = Path(path)
    try:
        settings = yaml.load(path.read_bytes(), _StrictLoader)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path.name} is not valid YAML: line {line}: {error.problem}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from error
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
