"""Turns decoded JSON values into cells, keeping every number as it was written."""

import json
import re
from functools import lru_cache
from json.encoder import encode_basestring
from typing import Any, NamedTuple

import pyarrow as pa

from bucketload.config.drops import ANY_KEY
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import Fault
from bucketload.schema.cells import DATE_OR_TIMESTAMP, NESTED, NUMBER, ONLY_TEXT, Cells
from bucketload.schema.names import match_key

Paths = tuple[tuple[str, ...], ...]
"""Fields inside JSON. Each is given as the keys that lead to it."""

ANY_DEPTH = "**"  # As a path's first step, it stands for any number of keys.
STARTS_LIKE_JSON = re.compile(r'\s*"?\s*[{[]')
MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep, the limit"
DUPLICATE_KEY = "it gives one key twice"


class JsonText(NamedTuple):
    """An object or array that is kept as JSON text, without being decoded."""

    text: str


class NotFinite(NamedTuple):
    """NaN or Infinity, which are no part of JSON, but which Python and others write."""

    text: str


# An object comes out as a tuple of pairs, so that a repeated key shows, and a number as its bytes.
DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode, parse_constant=NotFinite
)


def string_cells(text: pa.Array) -> Cells:
    return Cells(text, DATE_OR_TIMESTAMP, untyped=False, strings=text.is_valid())


def number_cells(text: pa.Array) -> Cells:
    return Cells(text, NUMBER, untyped=False, strings=pa.repeat(False, len(text)))


def not_finite_fault(text: str) -> Fault:
    return Fault(f"{text} is not a JSON number", Kind.NOT_FINITE)


def cells_of(values: list[Any], faults: dict[int, Fault]) -> Cells:
    """Make cells of DECODER's values. Those that cannot be stored are added to `faults`."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds == {bool}:
            return Cells.typed(pa.array(values))
        if kinds == {bytes}:
            return number_cells(pa.array(values, pa.string()))
        if kinds <= {str}:
            return string_cells(pa.array(values, pa.string()))
    except UnicodeError:
        pass

    texts: list[bytes | None] = []
    for index, value in enumerate(values):
        if type(value) is NotFinite:
            faults[index] = not_finite_fault(value.text)
            value = value.text
        try:
            texts.append(
                None if value is None else (value if type(value) is str else to_json(value)).encode()
            )
        except ValueError as error:
            halved = isinstance(error, UnicodeError)
            faults[index] = Fault(
                "it holds half of a Unicode surrogate pair" if halved else str(error), Kind.VALUE
            )
            texts.append(None)
    numbers = NUMBER if kinds <= {bytes, NotFinite} else ONLY_TEXT
    types = NESTED if kinds & {tuple, list, JsonText} else numbers
    strings = pa.array([type(value) is str for value in values])
    return Cells(pa.array(texts, pa.string()), types, untyped=False, strings=strings)


def to_json(value: Any, depth: int = 0) -> str:
    """Write one of DECODER's values as JSON. Raises ValueError if it could not be stored whole."""
    kind = type(value)
    if kind is str:
        return encode_basestring(value)
    if kind is bytes:
        return str(value, "ascii")
    if kind is JsonText:
        return str(value.text)
    if kind is NotFinite:
        raise ValueError(f"it holds {value.text}, which is not a JSON number")
    if kind is not list and kind is not tuple:
        return json.dumps(value)
    if depth == MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if kind is list:
        return f"[{','.join([to_json(item, depth + 1) for item in value])}]"
    if len(dict(value)) < len(value):
        raise ValueError(DUPLICATE_KEY)
    return f"{{{','.join([f'{encode_basestring(key)}:{to_json(item, depth + 1)}' for key, item in value])}}}"


def drop_paths(value: Any, paths: Paths) -> Any:
    """Return one of DECODER's values without the fields at those paths. JSON inside a string loses them too."""
    if paths and type(value) is list:
        return [drop_paths(item, paths) for item in value]
    if paths and type(value) is tuple:
        return tuple(
            (key, drop_paths(member, below)) for key, member in value if all(below := paths_under(key, paths))
        )
    if paths and type(value) is str and STARTS_LIKE_JSON.match(value):
        whole = DECODER.decode(value)
        return value if (rest := drop_paths(whole, paths)) == whole else to_json(rest)
    return value


@lru_cache(maxsize=4096)
def paths_under(key: str, paths: Paths) -> Paths:
    """Return the rest of each path that leads through a key.

    An empty rest means that the key itself is the field. A key may be several steps joined, as `context.ip` is.
    """
    if anywhere := tuple(path for path in paths if path[:1] == (ANY_DEPTH,)):
        here = tuple(path[1:] if path in anywhere else path for path in paths)
        return tuple(dict.fromkeys((*anywhere, *paths_under(key, here))))
    if wild := tuple(path for path in paths if ANY_KEY in path):
        first, _, rest = key.partition(".")
        below = tuple(it[1:] for it in wild if it[0] == ANY_KEY or match_key(it[0]) == match_key(first))
        others = paths_under(key, tuple(path for path in paths if path not in wild))
        return (*others, *(paths_under(rest, below) if rest and all(below) else below))
    steps = key.split(".")
    own, above = match_key(key), {match_key(".".join(steps[:count])) for count in range(1, len(steps))}
    return tuple(
        path[count:]
        for path in paths
        for count in range(1, len(path) + 1)
        if (start := match_key(".".join(path[:count]))) == own or (count == len(path) and start in above)
    )
