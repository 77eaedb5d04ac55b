"""Reads what pandas puts in a footer, and nowhere else in the file."""

import json
from collections.abc import Mapping
from typing import Any


def metadata_section(keys: Mapping[bytes, bytes], section: str) -> list[Any]:
    """Return the `columns` or the `index_columns` of pandas' metadata, or an empty list."""
    try:
        return list(json.loads(keys[b"pandas"])[section])
    except (KeyError, TypeError, ValueError):
        return []


def range_indexes(keys: Mapping[bytes, bytes]) -> dict[str, range]:
    """Return the named indexes that pandas stored as only a start, stop and step.

    An unnamed one is just row numbers.
    """
    ranges = {}
    for index in metadata_section(keys, "index_columns"):
        match index:
            case {"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)} if step:
                ranges[name] = range(start, stop, step)
    return ranges
