"""Parses text as dates and times. Each parser gives null for a value that it cannot keep exactly."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.compiled import loops
from bucketload.schema.arrays import Mask, Numbers, matches, null_unless, numpy_view, to_mask
from bucketload.schema.date_formats import (
    EPOCH_DIGITS,
    EPOCHS,
    MONTHS,
    format_pattern,
    looks_like_iso,
    with_zone_code,
)
from bucketload.schema.reading import Reading, Spelling
from bucketload.schema.zones import local_offsets

TIME_TYPES = {
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "interval": pa.duration("us"),
}
SECOND = 1_000_000
DAY = 86_400 * SECOND
_FIRST_DAY = -2_440_588  # The logical types start with Julian day 0, in 4714 BC.
_MICROSECONDS = {"s": SECOND, "ms": 1000, "us": 1}

_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)? ?(?P<half>[ap]m)?"
)
_ZONE = r"(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)|(?P<zone_name>[a-z]{3,5})"
_THEN_CLOCK = rf"(?:(?P<gap>t|,? +){_CLOCK} ?(?:{_ZONE})?)?"
_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_ISO = rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)"
_NAMED = r"(?P<month_name>[a-z]{3,9})\.?"
_UNMISTAKABLE = (
    rf"{_YEAR}[-/]{_MONTH}[-/]{_DAY}",
    rf"{_YEAR}\.(?P<month>\d\d)\.(?P<day>\d\d)",
    rf"{_DAY}[- /]{_NAMED}[- /]{_YEAR}",
    rf"{_NAMED} {_DAY},? {_YEAR}",
)
# It takes no western offset, since 14-05 is likelier a time from a file's name, and 22-06 a night shift.
_ISO_TO_THE_HOUR = rf"{_ISO}(?P<gap>[t ])(?P<hour>\d\d)(?P<zone>z|\+\d\d(?::?\d\d)?)?"
_ISO_PARSERS = {
    "date": loops.parse_dates,
    "timestamp": loops.parse_timestamps,
    "timestamptz": loops.parse_instants,
}
_SHORT_YEAR = r"(?i:(?:[0-3]?\d/[0-3]?\d/|[0-3]\d\.[01]\d\.|[0-3]?\d[- ][a-z]{3}[- ])\d\d(?: \d\d?:\d\d.*)?)"
_MONTH_NAMES = pa.array([name[:length] for length in (3, 4, 9) for name in MONTHS])


def iso_times(text: pa.Array, reading: Reading) -> pa.Array | None:
    """Parse the common case quickly. Returns None unless every value is in plain ISO 8601."""
    if reading.format or reading.type.name not in _ISO_PARSERS:
        return None
    values = _ISO_PARSERS[reading.type.name](text)
    return values if values is None or reading.type.size is None else from_typed(values, reading)


def parse(text: pa.Array, reading: Reading) -> pa.Array:
    if reading.format in EPOCHS:
        return pc.coalesce(_from_epoch(text, reading), parse(text, replace(reading, format=None)))
    if reading.type.name == "time":
        patterns = [_CLOCK]
        if not reading.declared:  # 12:30 may as well be a duration or a score.
            text = null_unless(text, matches(text, r"\d\d:\d\d:\d\d.*"))
    elif reading.format:  # Beside a format, ISO dates still load, unless one could be taken for the other.
        patterns = [] if looks_like_iso(reading.format) else [_ISO + _THEN_CLOCK]
    else:
        patterns = [date + _THEN_CLOCK for date in _date_patterns(reading.spelling)] + [_ISO_TO_THE_HOUR]
    if reading.format:
        has_zone = reading.type.name == "timestamptz"
        patterns.insert(0, format_pattern(with_zone_code(reading.format) if has_zone else reading.format))

    values = pa.nulls(len(text), TIME_TYPES[reading.type.name])
    for pattern in patterns:
        if text.null_count == len(text):
            break
        parts = pc.extract_regex(text, f"(?i)^{pattern}$")
        if parts.null_count < len(parts):
            values = pc.coalesce(values, _assemble(parts, reading))
            text = null_unless(text, parts.is_null())  # No later pattern may rescue 31 February.
    return values


def _date_patterns(spelling: Spelling) -> tuple[str, ...]:
    """Return the patterns of dates under a spelling.

    Its order of day and month holds only with the marks that it was seen with.
    """
    if spelling.day_first is None:
        return _UNMISTAKABLE
    first, second = (_DAY, _MONTH) if spelling.day_first else (_MONTH, _DAY)
    mark = f"[{spelling.seen_with or '-/.'}]"
    return (f"{first}{mark}{second}{mark}{_YEAR}", *_UNMISTAKABLE)


def from_typed(values: pa.Array, reading: Reading) -> pa.Array:
    """Convert Arrow's dates, times and durations, of any unit, to the reading's type."""
    if pa.types.is_interval(values.type):  # From Parquet, so in whole milliseconds.
        return values
    counts = numpy_view(values, np.int32 if values.type.bit_width == 32 else np.int64).astype(
        np.int64, copy=False
    )
    fits = to_mask(values.is_valid())
    if getattr(values.type, "unit", None) == "ns":
        return _from_microseconds(counts // 1000, counts % 1000, fits, reading)
    scale = DAY if pa.types.is_date(values.type) else _MICROSECONDS[values.type.unit]
    if scale > 1:
        fits = fits & (np.abs(counts) < 2**63 // scale)
    return _from_microseconds(counts * scale, 0, fits, reading)


def durations(text: pa.Array) -> pa.Array:
    """Parse hours, minutes and seconds, such as 36:15:00."""
    pattern = (
        r"^(?P<sign>-?)(?P<hour>\d{1,9}):(?P<minute>[0-5]\d):(?P<second>[0-5]\d)(?:\.(?P<fraction>\d{1,6}))?$"
    )
    parts = _Groups(pc.extract_regex(text, pattern))
    microseconds = parts.sign() * (parts.seconds(parts.number("hour")) * SECOND + parts.fraction(6))
    return pa.array(microseconds, TIME_TYPES["interval"], mask=~parts.matched)


def have_short_years(text: pa.Array) -> bool:
    """The text has no nulls. Its first value mostly settles it, which spares Arrow compiling the pattern."""
    return (
        bool(re.fullmatch(_SHORT_YEAR, text[0].as_py(), re.ASCII))
        and not matches(text, _SHORT_YEAR).false_count
    )


def _from_epoch(text: pa.Array, reading: Reading) -> pa.Array:
    if reading.format == "epoch_days":
        days = _Groups(pc.extract_regex(text, r"^(?P<sign>-?)(?P<whole>\d{1,7})$"))
        return _from_microseconds(days.sign() * days.number("whole") * DAY, 0, days.matched, reading)
    digits = EPOCH_DIGITS[reading.format or ""]
    pattern = rf"^(?P<sign>-?)(?P<whole>\d{{1,{18 - digits}}})(?:\.(?P<fraction>\d{{1,{digits + 3}}}))?$"
    parts = _Groups(pc.extract_regex(text, pattern))
    nanoseconds = parts.fraction(digits + 3)
    sign = parts.sign()
    microseconds = sign * parts.number("whole") * 10**digits + sign * nanoseconds // 1000
    return _from_microseconds(microseconds, sign * nanoseconds % 1000, parts.matched, reading)


class _Groups:
    """The groups that a pattern captured. A group that is absent reads as empty."""

    def __init__(self, parts: pa.Array) -> None:
        self.matched = to_mask(parts.is_valid())
        self._groups = {field.name: group for field, group in zip(parts.type, parts.flatten(), strict=True)}

    def __contains__(self, name: str) -> bool:
        return name in self._groups

    def text(self, name: str) -> pa.Array:
        return self._groups[name].fill_null("") if name in self else pa.repeat("", len(self.matched))

    def given(self, name: str) -> Mask:
        return to_mask(pc.not_equal(self.text(name), ""))

    def number(self, name: str) -> Numbers:
        return _integers(pc.ascii_lpad(self.text(name), 1, "0"))

    def sign(self) -> Numbers:
        return np.where(self.given("sign"), -1, 1)

    def seconds(self, hour: Numbers) -> Numbers:
        seconds: Numbers = (hour * 60 + self.number("minute")) * 60 + self.number("second")
        return seconds

    def fraction(self, digits: int) -> Numbers:
        return _integers(pc.ascii_rpad(self.text("fraction"), digits, "0"))


def _integers(digits: pa.Array) -> Numbers:
    return numpy_view(digits.cast(pa.int64()), np.int64)


def _assemble(captured: pa.Array, reading: Reading) -> pa.Array:
    """Build dates or times from the groups that a pattern captured."""
    parts = _Groups(captured)
    name = reading.type.name
    hour, minute, second = (parts.number(part) for part in ("hour", "minute", "second"))
    twelve_hour = parts.given("half")
    fits = parts.matched & (minute < 60) & (second < 60) & (hour < np.where(twelve_hour, 13, 24))
    afternoon = to_mask(pc.equal(pc.ascii_lower(parts.text("half")), "pm"))
    hour = np.where(twelve_hour, hour % 12 + 12 * afternoon, hour)
    nanoseconds = parts.fraction(9)
    microseconds = parts.seconds(hour) * SECOND + nanoseconds // 1000

    if name == "date" and not reading.declared:  # Times that are all midnight today will not be tomorrow.
        fits &= ~parts.given("hour")
    if name != "time":
        days, real = _days(parts)
        microseconds += days * DAY
        fits &= real
    if name == "timestamptz":
        offsets, real = _offsets(parts, microseconds, reading)
        microseconds -= offsets
        fits &= real
    else:
        fits &= ~(parts.given("zone") | parts.given("zone_name"))
    return _from_microseconds(microseconds, nanoseconds % 1000, fits, reading)


def _days(parts: _Groups) -> tuple[Numbers, Mask]:
    """Return the days since 1970, and whether each date exists."""
    year, month = parts.number("year"), parts.number("month")
    day = parts.number("day") if "day" in parts else np.ones_like(year)
    if "short_year" in parts:  # As in POSIX: 69 is 1969 and 68 is 2068.
        year = (parts.number("short_year") + 31) % 100 + 1969
    if "month_name" in parts:
        known = pc.index_in(pc.ascii_lower(parts.text("month_name")), _MONTH_NAMES)
        month = np.where(to_mask(known.is_valid()), numpy_view(known, np.int32) % 12 + 1, 0)
    months = (year - 1970) * 12 + month - 1
    first, following = ((months + n).astype("M8[M]").astype("M8[D]").astype(np.int64) for n in (0, 1))
    return first + day - 1, (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (
        day <= following - first
    )


def _offsets(parts: _Groups, local: Numbers, reading: Reading) -> tuple[Numbers, Mask]:
    """Return each value's offset from UTC, and whether it has a valid one."""
    zones, has_zone = parts.text("zone"), parts.given("zone")
    hours, minutes = np.divmod(
        _integers(pc.ascii_rpad(pc.replace_substring_regex(zones, r"\D", ""), 4, "0")), 100
    )
    west, size = to_mask(pc.starts_with(zones, "-")), (hours * 60 + minutes) * 60 * SECOND
    real = has_zone & (minutes < 60) & (size <= np.where(west, 12, 14) * 3600 * SECOND)
    if not reading.declared:  # 08:00-12:00 may as well be a morning's shift.
        bare = ~parts.given("second") & to_mask(pc.ends_with(parts.text("gap"), " "))
        real &= ~(west & bare & (size > local % DAY))
    offsets = np.where(west, -size, size)
    if reading.timezone and not has_zone.all():
        own, is_single = local_offsets(local, parts.text("zone_name"), reading.timezone)
        return np.where(has_zone, offsets, own), np.where(has_zone, real, is_single)
    return offsets, real


def _from_microseconds(
    microseconds: Numbers, spare_nanoseconds: Numbers | int, fits: Mask, reading: Reading
) -> pa.Array:
    """Build an array of the reading's type.

    A value with more digits than the type keeps is rounded if the reading allows it, and is otherwise null.
    """
    name, digits = reading.type.name, reading.type.size
    step = DAY if name == "date" else 10 ** (6 - min(6, 6 if digits is None else digits))
    if reading.rounds and name != "date":
        microseconds = microseconds + (spare_nanoseconds >= 500 if step == 1 else step // 2)
        microseconds -= microseconds % step
    else:
        fits = fits & (spare_nanoseconds == 0) & (step == 1 or microseconds % step == 0)
    if name == "time":
        fits = fits & (microseconds >= 0) & (microseconds < DAY)
    elif name != "interval":
        fits = fits & (microseconds >= _FIRST_DAY * DAY)
    counts = (microseconds // DAY).astype(np.int32) if name == "date" else microseconds
    return pa.array(counts, mask=None if fits.all() else ~fits).view(TIME_TYPES[name])
