"""Measures a JSON object or array without parsing it."""

from collections.abc import Iterable

import numpy as np

_STEPS = np.array([(byte in b"{[") - (byte in b"}]") for byte in range(256)], np.int8)


def is_longer(pieces: Iterable[str], limit: int) -> bool:
    """Whether the object or array that the first piece opens is over `limit` bytes. It reads no more than it needs."""
    size = depth = quotes = 0
    unpaired = b""
    for piece in pieces:
        data = (unpaired + piece.encode()).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        data, unpaired = (data[:-1], b"\\") if data.endswith(b"\\") else (data, b"")
        if not data:
            continue
        octets = np.frombuffer(data, np.uint8)
        quotes_so_far = quotes + np.cumsum(octets == ord('"'), dtype=np.int32)
        depths = depth + np.cumsum(_STEPS[octets] * (quotes_so_far % 2 == 0), dtype=np.int32)
        ends = np.flatnonzero(depths <= 0)
        size += int(ends[0]) + 1 if len(ends) else len(data)
        if size > limit or len(ends):
            break
        depth, quotes = depths[-1], quotes_so_far[-1]
    return size > limit
