"""JSON values as cells, with every number kept as written."""

import json
import re
from functools import lru_cache
from json.encoder import encode_basestring
from typing import Any, NamedTuple

import pyarrow as pa

from bucketload.errors.causes import Kind
from bucketload.formats.chunk import Fault
from bucketload.schema.cells import DATE_OR_TIMESTAMP, NESTED, NUMBER, ONLY_TEXT, Cells
from bucketload.schema.names import match_key

Paths = tuple[tuple[str, ...], ...]
"""Each is the keys that lead to a field."""

STARTS_LIKE_JSON = re.compile(r'\s*"?\s*[{[]')
MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep, the limit"
TWICE = "it gives one key twice"


class Written(NamedTuple):
    """An object or array that is text already."""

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


def cells_of(values: list[Any], faults: dict[int, Fault]) -> Cells:
    """From DECODER's values. Those that cannot be stored are added to `faults`."""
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
            faults[index] = Fault(f"{value.text} is not a JSON number", Kind.NOT_FINITE)
            value = value.text
        try:
            texts.append(
                None if value is None else (value if type(value) is str else written(value)).encode()
            )
        except ValueError as error:
            halved = isinstance(error, UnicodeError)
            faults[index] = Fault(
                "it holds half of a Unicode surrogate pair" if halved else str(error), Kind.VALUE
            )
            texts.append(None)
    numbers = NUMBER if kinds <= {bytes, NotFinite} else ONLY_TEXT
    types = NESTED if kinds & {tuple, list, Written} else numbers
    strings = pa.array([type(value) is str for value in values])
    return Cells(pa.array(texts, pa.string()), types, untyped=False, strings=strings)


def written(value: Any, depth: int = 0) -> str:
    """One of DECODER's values as JSON. Raises ValueError if it could not be stored whole."""
    kind = type(value)
    if kind is str:
        return encode_basestring(value)
    if kind is bytes:
        return str(value, "ascii")
    if kind is Written:
        return str(value.text)
    if kind is NotFinite:
        raise ValueError(f"it holds {value.text}, which is not a JSON number")
    if kind is not list and kind is not tuple:
        return json.dumps(value)
    if depth == MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if kind is list:
        return f"[{','.join([written(item, depth + 1) for item in value])}]"
    if len(dict(value)) < len(value):
        raise ValueError(TWICE)
    return f"{{{','.join([f'{encode_basestring(key)}:{written(item, depth + 1)}' for key, item in value])}}}"


def without(value: Any, paths: Paths) -> Any:
    """One of DECODER's values, less the fields at those paths. JSON that is wrapped in a string loses them too."""
    if paths and type(value) is list:
        return [without(item, paths) for item in value]
    if paths and type(value) is tuple:
        return tuple(
            (key, without(member, below)) for key, member in value if all(below := under(key, paths))
        )
    if paths and type(value) is str and STARTS_LIKE_JSON.match(value):
        whole = DECODER.decode(value)
        return value if (rest := without(whole, paths)) == whole else written(rest)
    return value


@lru_cache(maxsize=4096)
def under(key: str, paths: Paths) -> Paths:
    """What is left of each path that leads through the key, which may be several steps joined: `context.ip`."""
    steps = key.split(".")
    own, above = match_key(key), {match_key(".".join(steps[:count])) for count in range(1, len(steps))}
    return tuple(
        path[count:]
        for path in paths
        for count in range(1, len(path) + 1)
        if (start := match_key(".".join(path[:count]))) == own or (count == len(path) and start in above)
    )
