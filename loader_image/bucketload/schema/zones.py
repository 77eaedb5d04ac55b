"""Finds the UTC offsets of local times in a named zone."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.schema.arrays import Mask, Numbers, numpy_view

_MICROSECOND = timedelta(microseconds=1)
_SLOT = timedelta(minutes=15)  # Clocks change on the quarter hour, so one look serves all of a slot's values.
_USUAL_ZONES = {
    "Europe/Berlin": "CET CEST",
    "Europe/Athens": "EET EEST",
    "Europe/Lisbon": "WET WEST",
    "Europe/London": "BST",
    "America/New_York": "EST EDT",
    "America/Chicago": "CST CDT",
    "America/Denver": "MST MDT",
    "America/Los_Angeles": "PST PDT",
    "Asia/Kolkata": "IST",
    "Asia/Tokyo": "JST",
    "Australia/Sydney": "AEST AEDT",
}


def usual_zone(abbreviation: str) -> str | None:
    """Guess the zone of an abbreviation such as CET. It is only for advice, as many zones share an abbreviation."""
    return next((zone for zone, names in _USUAL_ZONES.items() if abbreviation.upper() in names.split()), None)


def local_offsets(microseconds: Numbers, abbreviations: pa.Array, zone: str) -> tuple[Numbers, Mask]:
    """Return each local time's offset from UTC, and whether it has exactly one.

    An abbreviation such as CEST must be the zone's own at that time, and tells apart an hour that happens twice.
    """
    names = pc.ascii_upper(abbreviations).dictionary_encode()
    count, spelled = len(names.dictionary), names.dictionary.to_pylist()
    keys = microseconds // (_SLOT // _MICROSECOND) * count + numpy_view(names.indices, np.int32)
    distinct, positions = np.unique(keys, return_inverse=True)
    found = [_offset(key // count, spelled[key % count], ZoneInfo(zone)) for key in distinct.tolist()]
    offsets = np.array([offset or 0 for offset in found], np.int64)
    return offsets[positions], np.array([offset is not None for offset in found], bool)[positions]


def _offset(slot: int, abbreviation: str, zone: ZoneInfo) -> int | None:
    try:
        start = datetime(1970, 1, 1, tzinfo=zone) + slot * _SLOT
        moments = [it.replace(fold=fold) for it in (start, start + (_SLOT - _MICROSECOND)) for fold in (0, 1)]
    except OverflowError:
        return None
    offsets = {it.utcoffset() for it in moments if abbreviation in ("", it.tzname())}
    offset = offsets.pop() if len(offsets) == 1 else None
    return None if offset is None else offset // _MICROSECOND
