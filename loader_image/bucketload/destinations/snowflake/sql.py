"""Names and values as pieces of SQL."""

import re
from collections.abc import Iterable

# No column can have one of these names.
_BARRED = (
    *("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"),
    *("constraint", "current_role", "current_user"),
)


def stored_name(name: str) -> str:
    """In upper case, which is how Snowflake reads a name without quotes. Other scripts need quotes anyway."""
    return name.upper() if re.fullmatch("[a-z0-9_]+", name) else name


def stored_column_name(name: str) -> str:
    return stored_name(f"{name}_" if name in _BARRED else name)


def column_name_of(stored: str) -> str:
    """The reverse of `stored_column_name`."""
    if not re.fullmatch("[A-Z0-9_]+", stored):
        return stored
    return stored[:-1].lower() if stored[-1] == "_" and stored[:-1].lower() in _BARRED else stored.lower()


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def literal(text: str | None) -> str:
    return "null" if text is None else "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def listed(parts: Iterable[object]) -> str:
    return ", ".join(map(str, parts))


def is_among(expression: str, numbers: Iterable[int]) -> str:
    """It is never null, so it can be negated."""
    among = listed(map(int, numbers))
    return f"({expression} is not null and {expression} in ({among}))" if among else "false"


def number_pairs(first: str, second: str, pairs: Iterable[tuple[int, int]]) -> str:
    """A query that gives them, in columns of those names."""
    values = listed(f"({one:d}, {other:d})" for one, other in pairs)
    return f'(select column1 as "{first}", column2 as "{second}" from (values {values}))'
