"""Converts old dates from Spark and Hive, which may count the days before 15 October 1582 by the Julian calendar."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bucketload.schema.arrays import Mask, Numbers, numpy_view, to_mask

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"

_FIRST_GREGORIAN_DAY = -141_427
_FIRST_DAY_OF_1900 = -25_567  # Before it, Java's old and new classes also disagree on the offsets of zones.
_JULIAN_MARCH_OF_YEAR_0 = -719_470
PER_DAY = {"ms": 86_400_000, "us": 86_400_000_000, "ns": 86_400_000_000_000}
_UTC = (b"UTC", b"Etc/UTC", b"GMT", b"Etc/GMT")


class OldCalendar(NamedTuple):
    """Says that one kind of date or time in a file may be counted by the Julian calendar."""

    certain: bool
    """Whether the footer says enough to convert the values."""

    def converted(self, values: pa.Array) -> tuple[pa.Array, Mask]:
        """Return the values with the dates that their writer meant, and a mask of those that cannot be converted."""
        is_date = pa.types.is_date(values.type)
        counts = numpy_view(values, np.int32 if is_date else np.int64)
        per_day = 1 if is_date else PER_DAY[values.type.unit]
        days, valid = counts // per_day, to_mask(values.is_valid())
        old = valid & (days < (_FIRST_GREGORIAN_DAY if is_date or self.certain else _FIRST_DAY_OF_1900))
        if not self.certain or not old.any():
            return values, old
        gregorian, exists = _to_gregorian(days.astype(np.int64))
        counts = np.where(old, counts + (gregorian - days) * per_day, counts).astype(counts.dtype)
        return pa.array(counts, mask=~valid).view(values.type), old & ~exists


class Calendars(NamedTuple):
    """A file's calendar for each kind of value. None is today's calendar."""

    dates: OldCalendar | None = None
    instants: OldCalendar | None = None
    """For timestamps with a zone. Spark gained those without one only after it had changed its calendar."""
    int96: OldCalendar | None = None


def calendars_of(keys: Mapping[bytes, bytes], created_by: str) -> Calendars:
    """Work out a file's calendars from the keys in its footer, and from the program that wrote it."""
    # Other programs carry these keys over from a file that they read, whatever they did to its values.
    original = created_by.startswith("parquet-mr")
    if (proleptic := keys.get(b"writer.date.proleptic")) is not None:  # Hive's, which speaks only for dates
        return Calendars(None if proleptic == b"true" else OldCalendar(original), None, OldCalendar(False))
    version = keys.get(b"org.apache.spark.version")
    if not version:  # Spark's first versions left only its schema, as do programs that write for it.
        return Calendars(*[OldCalendar(False)] * 3) if SPARK_SCHEMA in keys else Calendars()
    dates = OldCalendar(original)
    # A time was converted in the writer's zone, by rules that only that Java has.
    times = OldCalendar(original and keys.get(b"org.apache.spark.timeZone") in _UTC)
    old = version.startswith((b"1.", b"2.")) or b"org.apache.spark.legacyDateTime" in keys
    old_int96 = version.startswith((b"1.", b"2.", b"3.0.")) or b"org.apache.spark.legacyINT96" in keys
    return Calendars(dates if old else None, times if old else None, times if old_int96 else None)


def _to_gregorian(julian_days: Numbers) -> tuple[Numbers, Mask]:
    """Return the Gregorian days with the same year, month and day, and which exist: 29 February 1000 does not."""
    # With years that start in March, a leap day is the last day, and both calendars have the same months.
    year, quarters = np.divmod(4 * (julian_days - _JULIAN_MARCH_OF_YEAR_0) + 3, 4 * 365 + 1)
    march, next_march = (((year + n - 1970) * 12 + 2).astype("M8[M]").astype("M8[D]") for n in (0, 1))
    days = march.astype(np.int64) + quarters // 4
    return days, days < next_march.astype(np.int64)
