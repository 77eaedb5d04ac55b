"""Telling the parts of one dump from one dump after another, by their names and times."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from bucketload.config import Source
from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import printable
from bucketload.ledger.entries import Entry
from bucketload.modes import spark_parts
from bucketload.modes.interface import Doubts

_TOGETHER = timedelta(minutes=10)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_SEP = r"(?:[-_. ]|/(?:[a-z]+=)?)"
_NAMED = r"(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAYS = (
    rf"{_YEAR}{_MONTH}{_DAY}",
    rf"{_YEAR}{_SEP}\d\d?{_SEP}\d\d?(?!\d)",
    rf"\d\d?{_SEP}\d\d?{_SEP}{_YEAR}|\d\d[-.]\d\d[-.]\d\d",
    rf"(?:{_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR}",
    rf"\d\d?{_SEP}?{_NAMED}{_SEP}?{_YEAR}|{_NAMED}{_SEP}?\d\d?{_SEP}{_YEAR}|{_YEAR}{_SEP}?{_NAMED}{_SEP}?\d\d?",
    r"[12]\d{9}(?:\d{3})?",  # seconds or milliseconds since 1970
    rf"[2-9]\d{_MONTH}{_DAY}",
)
_PERIOD = rf"{_YEAR}{_SEP}?(?:{_MONTH}|w\d\d?|q[1-4]|{_NAMED})|{_NAMED}{_SEP}?{_YEAR}"
# After a date, 01 alone is likelier a part's number than an hour.
_TIME = rf"t\d\d(?:[-:_]?\d\d){{0,2}}|/(?:[a-z]+=)?\d\d(?=/)|{_SEP}?\d\d(?:[-:]?\d\d){{1,2}}"
_DATE = re.compile(
    rf"(?i)(?<!\d)(?:(?P<day>{'|'.join(_DAYS)})(?P<time>{_TIME})?|(?P<period>{_PERIOD}))(?!\d)"
)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PART = re.compile(
    r"(?i)(?:part|chunk|shard|slice|split)[-_. ]?\d+|_\d_\d_\d+\.|\d+[-_ ]?of[-_ ]?\d|\D0{9}\d{3}\D"
)


def may_be_a_part(why: str) -> Cause:
    return Cause(
        Kind.PART_OF_A_DUMP,
        f"it may be only one part of a dump, and would replace the other parts: {why}",
        remedy="If so, set `delivery: folder` and have a marker written after the parts. If every file is a whole "
        "dump, set `delivery: file`, or accept this one",
    )


def named_as_by_spark(new: Sequence[Entry], source: Source) -> Doubts:
    for parts in spark_parts.by_folder(new).values():
        if not source.delivery or len(parts) > 1:
            yield from ((entry, may_be_a_part("Spark names its parts so")) for entry in parts)


def doubts(new: Sequence[Entry], held: Sequence[Entry], source: Source) -> Doubts:
    """About the new files. `held` are those that earlier runs have held as possible parts."""
    yield from named_as_by_spark(new, source)
    if source.delivery:
        return
    to_judge = set(new)
    in_order = sorted({*new, *held}, key=lambda it: (_date_in(it, source.path), it.modified_at, it.uri))
    for pair in pairwise(in_order):
        if _came_together(*pair, source.path):
            for entry, other in (pair, pair[::-1]):
                if entry in to_judge:
                    yield (
                        entry,
                        may_be_a_part(f"it came with {printable(other.uri)}, and no date tells them apart"),
                    )


class Dated(NamedTuple):
    """What a key says of when its file was made."""

    days: tuple[str, ...]
    periods: tuple[str, ...]
    minute: int


def _date_in(entry: Entry, path: str) -> Dated:
    found = list(_DATE.finditer(_UUID.sub("", entry.uri.removeprefix(path))))
    time = re.sub(r"\D", "", next((it["time"] for it in found if it["time"]), "")).ljust(4, "0")
    days, periods = (tuple(it[name] for it in found if it[name]) for name in ("day", "period"))
    return Dated(days, periods, int(time[:2]) * 60 + int(time[2:4]))


def _came_together(first: Entry, second: Entry, path: str) -> bool:
    """Whether nothing but their contents could show that one follows the other."""
    one, other = _date_in(first, path), _date_in(second, path)
    if first.uri == second.uri or first.etag == second.etag or one[:2] != other[:2]:
        return False
    numbers = {part_number(first), part_number(second)}
    if len(numbers - {None}) == 2:
        return True
    return abs(one.minute - other.minute) <= 1 and abs(first.modified_at - second.modified_at) <= _TOGETHER


def may_be_parts(first: Entry, second: Entry, path: str) -> bool:
    """Files that carry one day may be parts however long the upload took."""
    date = _date_in(first, path)
    is_same_day = bool(date.days) and date == _date_in(second, path)
    return _came_together(first, second, path) or (
        is_same_day and first.uri != second.uri and first.etag != second.etag
    )


def part_number(entry: Entry) -> str | None:
    found = _PART.search(entry.uri.rpartition("/")[2])
    return found and found[0]
