"""Takes columns from a file's path."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import quote

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
_PIECES = re.compile(r"(\{[^{}/]+\}|\*\*/?|\*)")


def pattern_columns(pattern: str) -> list[str]:
    return [piece[1:-1] for piece in _PIECES.findall(pattern) if piece not in _WILDCARDS]


def path_columns(relative_key: str, patterns: Sequence[str]) -> dict[str, str | None]:
    """Return a path's columns, from folders like `day=2031-01-31` and a pattern like `{region}/{day}.csv`."""
    pairs = (folder.partition("=") for folder in relative_key.split("/")[:-1])
    columns = {
        unquote(name): None if value in ("", _HIVE_NULL) else unquote(value)
        for name, equals, value in pairs
        if name and equals
    }
    if not patterns:
        return columns
    absent = dict.fromkeys(name for pattern in patterns for name in pattern_columns(pattern))
    for pattern in patterns:
        regex = "".join(
            _WILDCARDS.get(piece, "([^/]+?)") if position % 2 else re.escape(piece)
            for position, piece in enumerate(_PIECES.split(pattern))
        )
        if match := re.fullmatch(regex, relative_key, re.DOTALL):
            return columns | absent | dict(zip(pattern_columns(pattern), match.groups(), strict=True))
    raise BadFile(
        Kind.PATH,
        f"its path does not match `path_pattern: {', '.join(map(quote, patterns))}`",
        remedy="Change that, or `exclude` the file",
    )
