"""The plain values that every destination reads its columns as, and one way to write them as text.

smallint, integer, bigint   int
numeric                     Decimal, with the scale that is stored
real, double precision      float
text, varchar, char, inet   str
boolean, bytea, uuid        bool, bytes, UUID
date, time, timestamp       date, time, datetime
timestamptz                 datetime in UTC
interval                    timedelta, or Interval if it counts months or days
json, jsonb                 what `parse_json` gives
"""

import json
import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

import numpy as np


class Interval(NamedTuple):
    months: int
    days: int = 0
    time: timedelta = timedelta()


def parse_json(text):
    """A float would hide a lost digit."""
    return json.loads(text, parse_float=Decimal)


def parse_interval(text):
    """In ISO 8601, as destinations without such a type store it."""
    months, days, seconds = re.fullmatch(r"P(?:(-?\d+)M)?(?:(-?\d+)D)?T(.+)S", text).groups()
    clock = timedelta(microseconds=int(Decimal(seconds) * 1_000_000))
    return Interval(int(months or 0), int(days or 0), clock) if months or days else clock


def as_text(value, type):
    """For tests of digits and scale, since Decimal("1.50") == Decimal("1.5") and 1 == True."""
    match value:
        case None:
            return None
        case _ if type in ("json", "jsonb"):
            return _json_text(value)
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
        case float() if type == "real":
            return str(np.float32(value))
        case bytes():
            return f"\\x{value.hex()}"
        case datetime() | time():
            return re.sub(r"(\.\d*?)0+\b", r"\1", str(value)).replace("+00:00", "+00")
        case timedelta():
            hours, rest = divmod(abs(value), timedelta(hours=1))
            clock = as_text((datetime.min + rest).time(), "time")
            return f"{'-' if value < timedelta() else ''}{hours:02}{clock[2:]}"
    return str(value)


def _json_text(value):
    match value:
        case dict():
            return "{" + ", ".join(f"{_json_text(key)}: {_json_text(it)}" for key, it in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_json_text, value)) + "]"
        case Decimal():
            return f"{value:f}"
    return json.dumps(value, ensure_ascii=False)
