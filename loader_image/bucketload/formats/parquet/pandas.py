"""What pandas puts in a footer, and nowhere else in the file."""

import json
from collections.abc import Mapping
from typing import Any


def described(keys: Mapping[bytes, bytes], section: str) -> list[Any]:
    """Its `columns` or its `index_columns`."""
    try:
        return list(json.loads(keys[b"pandas"])[section])
    except (KeyError, TypeError, ValueError):
        return []


def range_indexes(keys: Mapping[bytes, bytes]) -> dict[str, range]:
    """An index of evenly spaced ids is stored as only its start and step. One without a name is row numbers."""
    ranges = {}
    for index in described(keys, "index_columns"):
        match index:
            case {"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)} if step:
                ranges[name] = range(start, stop, step)
    return ranges
