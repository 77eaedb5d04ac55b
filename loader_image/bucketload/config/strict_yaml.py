"""Reads a source's YAML without YAML's guesses."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from bucketload.errors import ConfigError

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:  # Many times quicker, which matters when Airflow parses hundreds of sources.
    from yaml import CSafeLoader as SafeLoader

_DEEPEST = 10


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


def read_yaml(path: Path) -> Any:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    with _errors_in(path.name):
        return yaml.load(text, _StrictLoader)


def parse_typed_yaml(text: str) -> Any:
    """For what a person types into a page. With aliases or deep nesting, a few lines could take all memory."""
    with _errors_in("that"):
        depth = 0
        for event in yaml.parse(text, _StrictLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > _DEEPEST:
                raise ValueError("it has an alias, or is nested too deeply")
        return json.loads(json.dumps(yaml.load(text, _StrictLoader), default=str))


@contextmanager
def _errors_in(name: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{name} is not valid YAML: line {line}: {error.problem}") from error
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise ConfigError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
