"""Turns DynamoDB's typed JSON, such as `{"N": "5"}`, into plain values. Bytes stay base64, since JSON has none."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from bucketload.formats.chunk import Fault
from bucketload.formats.json.values import DECODER, JsonText, Paths, paths_under

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_NOT_TYPED = Fault('it has a value that is not in DynamoDB\'s typed JSON, such as {"S": "text"}')


def plain_row(row: Any, item_paths: Sequence[str]) -> Any:
    """Convert the items at those paths within one of DECODER's values, or else the value itself. May give a Fault."""
    try:
        return _with_plain_items(row, tuple(tuple(it.split(".")) for it in item_paths) or ((),))
    except (ValueError, RecursionError):
        return _NOT_TYPED


def _with_plain_items(value: Any, paths: Paths) -> Any:
    if type(value := _decoded(value)) is not tuple:
        return value
    if not paths:  # Beside the item, there may be its keys or its old image.
        with suppress(ValueError):
            return _with_plain_items(value, ((),))
        return value
    if not all(paths):
        return tuple((key, _plain(member)) for key, member in value)
    return tuple((key, _with_plain_items(member, paths_under(key, paths))) for key, member in value)


def _plain(typed: Any) -> Any:
    if type(typed := _decoded(typed)) is not tuple or len(typed) != 1:
        raise ValueError
    match typed[0]:
        case "S" | "B", str(text):
            return text
        case "N", str(text) if _NUMBER.fullmatch(text):
            return f"{Decimal(text):f}".encode()
        case "BOOL", bool(truth):
            return truth
        case "NULL", True:
            return None
        case "M", tuple(members):
            return tuple((key, _plain(member)) for key, member in members)
        case "L", list(items):
            return list(map(_plain, items))
        case "SS" | "NS" | "BS" as tag, list(items):
            return [_plain(((tag[0], item),)) for item in items]
    raise ValueError


def _decoded(value: Any) -> Any:
    return DECODER.decode(value.text) if type(value) is JsonText else value
