"""What `drop` reaches. A person may name a field in several ways, and to miss one would store it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise

from bucketload.config.sections import Column
from bucketload.schema.names import column_name, path_below

Path = tuple[str, ...]

ANY_KEY = "*"  # as a step of a path

_MOST_WORDS = 12  # of a flattened name, each way to split which is tried


def dropped_name(header: str) -> str:
    """Return the name of a dropped column, or the dotted path to a field."""
    steps = header.removeprefix("$.").split(".")
    is_path = len(steps) > 1 and all(steps)
    return (
        ".".join(it if it == ANY_KEY else column_name(it) for it in steps) if is_path else column_name(header)
    )


def dropped_headers(columns: Mapping[str, Column]) -> tuple[Path, ...]:
    """The whole columns that are dropped."""
    names = (it for name, column in columns.items() if column.drop for it in (name, *column.aliases))
    return tuple((name,) for name in names if "." not in name)


def dropped_fields(columns: Mapping[str, Column], roots: Sequence[Sequence[str]]) -> tuple[Path, ...]:
    """The fields that are dropped from a row. `roots` has the paths that may lead to it, outermost first."""
    fields: list[Path] = []
    for name, column in columns.items():
        if column.drop:
            fields += (
                tuple(it.split(".")) for it in (name, *column.aliases) if "." in it and all(it.split("."))
            )
            fields += (tuple(path.split(".")) for path in column.from_)
    # A path goes through a list without a step, but people give one.
    fields += [*filter(None, (tuple(step for step in it if step != ANY_KEY) for it in fields))]
    for paths in roots:  # A field may be named by its whole path, from outside the row.
        fields += [rest for it in fields for root in paths if (rest := path_below(root.split("."), it))]
    aliased = ((columns.get(column_name(first), Column()).aliases, rest) for first, *rest in fields)
    fields += [(alias, *rest) for aliases, rest in aliased for alias in aliases if rest]
    owners = {column_name(alias): name for name, column in columns.items() for alias in column.aliases}
    fields += [
        (owners[key], *rest) for first, *rest in fields if rest and (key := column_name(first)) in owners
    ]
    return tuple(dict.fromkeys(fields))


def before_flattening(path: Path, levels: int) -> Iterator[Path]:
    """Yield each path that flattening could have turned into this one."""
    words, rest = column_name(path[0]).split("_"), path[1:]
    for count in range(1, levels + 1) if len(words) <= _MOST_WORDS and all(words) else ():
        for cuts in combinations(range(1, len(words)), count):
            yield (*("_".join(words[start:end]) for start, end in pairwise((0, *cuts, len(words)))), *rest)
