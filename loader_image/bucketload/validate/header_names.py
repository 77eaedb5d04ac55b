"""Which column each of a file's headers means."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from bucketload.config import Column
from bucketload.schema.names import column_name, match_key
from bucketload.schema.table import Table


def match_headers(headers: Sequence[str], declared: Mapping[str, Column], table: Table) -> list[str]:
    """Return each header's column. An exact match comes before one that differs in case or word breaks."""
    aliases = {alias.strip(): name for name, column in declared.items() for alias in column.aliases}
    exact = {name: name for name in declared} | {column_name(name): name for name in table}
    loose = {match_key(alias): exact[name] for alias, name in aliases.items()}
    loose |= {match_key(name): target for name, target in exact.items()}

    sure = [exact.get(aliases.get(header.strip()) or column_name(header)) for header in headers]
    taken = set(sure)
    names = []
    for header, name in zip(headers, sure, strict=True):
        similar = loose.get(match_key(header), "")
        dropped = similar in declared and declared[similar].drop
        names.append(
            name or (similar if similar and (dropped or similar not in taken) else column_name(header))
        )
    return names


def column_finder(declared: Mapping[str, Column], table: Table) -> Callable[[str], str]:
    """Return a function that gives a lone header's column."""
    return cache(lambda header: match_headers([header], declared, table)[0])
