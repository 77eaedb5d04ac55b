"""A decoded column as the cells that its writer meant. One that cannot be stored as that is a bad cell."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.errors.causes import Kind, Suggestion
from bucketload.formats.chunk import Fault
from bucketload.formats.parquet import int96, nesting
from bucketload.formats.parquet.calendars import PER_DAY
from bucketload.formats.parquet.meanings import Meaning, Sense
from bucketload.schema.arrays import INTERVAL_PARTS, Mask, Numbers, mask, matches, only, raw
from bucketload.schema.cells import INSTANT, LOCAL_TIMESTAMP, Cells
from bucketload.schema.convert import valid_json
from bucketload.schema.names import column_name
from bucketload.schema.render import is_nested, plain


def _unfit(reason: str, remedy: str = "Otherwise have it written as text") -> Fault:
    return Fault(reason, Kind.VALUE, remedy=remedy)


_UNSURE_CALENDAR = _unfit(
    "it is an old date or time that Spark or Hive may have counted by the Julian calendar, and the file does "
    "not say enough to convert it",
    "Otherwise have it rewritten by Spark 3.1 or later, with `spark.sql.parquet.datetimeRebaseModeInWrite` and "
    "`int96RebaseModeInWrite` set to CORRECTED",
)
_NO_SUCH_DAY = _unfit("it is a 29 February that only the Julian calendar has")
_NOT_UTF8 = _unfit("its text is not UTF-8", "Otherwise have it written as UTF-8, or as bytes")
_NOT_JSON = _unfit("it holds JSON that is not valid, or that gives one key twice")
_NOT_A_TIME = _unfit("it is a time of day that is not between 00:00 and 23:59:59")
_INFINITY = _unfit(
    "it is the first or last possible date or time, which stands for infinity",
    "Otherwise have it written as null",
)
_LONG_INTERVAL = _unfit("it is an interval of more months or days than can be stored")
_UNREADABLE = {
    Sense.VARIANT: _unfit(
        "it holds a VARIANT, which cannot be decoded", "Otherwise have it written as JSON text"
    ),
    Sense.PERIOD: _unfit(
        "it holds a pandas period, stored as a bare count", "Otherwise have it written as a date or text"
    ),
    Sense.UNKNOWN: _unfit("its Parquet type is newer than this loader"),
}
_NOTES = {
    Sense.BSON: "BSON is read as its bytes",
    Sense.GEOMETRY: "geometry is read as its WKB bytes, without its coordinate system",
    Sense.UTC_TIME: "times of day in UTC are read without their zone",
}


class _Leaf(NamedTuple):
    values: pa.Array
    bad: Mask | None = None
    fault: Fault = Fault("")


def notes_on(headers: list[str], meanings: list[list[Meaning]]) -> Iterator[str]:
    """What no column type can keep, though the values are unchanged."""
    for header, leaves in zip(headers, meanings, strict=True):
        for sense in dict.fromkeys(leaf.sense for leaf in leaves):
            if sense in _NOTES:
                yield f"in column {column_name(header)}, {_NOTES[sense]}"


def cells_of(header: str, column: pa.Array, meanings: list[Meaning]) -> tuple[Cells, dict[int, Fault]]:
    nested = is_nested(column.type)
    old = list(nesting.leaves(column))
    new = [_restored(values, meaning, nested) for values, meaning in zip(old, meanings, strict=True)]
    faults: dict[int, Fault] = {}
    if any(leaf.bad is not None and leaf.bad.any() for leaf in new):
        drop = Suggestion(
            {"columns": {column_name(header): {"drop": True}}}, "if you can do without the column"
        )
        for leaf, rows in zip(new, nesting.leaf_rows(column, np.arange(len(column))), strict=True):
            if leaf.bad is not None:
                fault = leaf.fault._replace(suggestions=(drop,))
                faults = dict.fromkeys(np.unique(rows[leaf.bad]).tolist(), fault) | faults
    if any(leaf.values is not values for leaf, values in zip(new, old, strict=True)):
        column = nesting.with_leaves(column, (leaf.values for leaf in new))
    if faults:
        rows = np.arange(len(column))
        column = column.take(pa.array(rows, mask=np.isin(rows, list(faults))))
    if not nested and meanings[0].sense == Sense.INT96_IN_UTC:
        return Cells(column, INSTANT, untyped=False, in_utc=True), faults
    if not nested and meanings[0].sense == Sense.INT96:
        return Cells(column, LOCAL_TIMESTAMP, untyped=False), faults
    return Cells.typed(plain(column)), faults


def _restored(values: pa.Array, meaning: Meaning, nested: bool) -> _Leaf:
    match meaning.sense:
        case sense if sense in _UNREADABLE:
            return _Leaf(values, mask(values.is_valid()), _UNREADABLE[sense])
        case Sense.INT96 | Sense.INT96_IN_UTC:
            return _int96(values, meaning, nested)
        case Sense.ENUM:
            return _text(values.view(pa.string()))
        case Sense.JSON:
            return _json(values.storage if isinstance(values, pa.ExtensionArray) else values, nested)
        case Sense.INTERVAL:
            months, days, milliseconds = raw(values, "V12").view("<u4").reshape(-1, 3).T
            too_long = mask(values.is_valid()) & ((months | days) >= 1 << 31)
            return _Leaf(_intervals(values, months, days, milliseconds), too_long, _LONG_INTERVAL)
        case Sense.MONTHS:
            none = np.zeros(len(values), np.int32)
            return _Leaf(_intervals(values, raw(values, np.int32), none, none))
        case Sense.DURATION:
            return _Leaf(values.view(pa.duration(meaning.unit)))
        case Sense.BOOLEAN:
            return _Leaf(values.cast(pa.bool_()))
        case Sense.UUID:
            return _Leaf(pa.uuid().wrap_array(values))
    if pa.types.is_string(values.type):
        return _text(values)
    if pa.types.is_time(values.type):
        return _time(values)
    return _dated(values, meaning) if pa.types.is_temporal(values.type) else _Leaf(values)


def _is_valid(values: pa.Array) -> bool:
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _text(text: pa.Array) -> _Leaf:
    if _is_valid(text):
        return _Leaf(text)
    is_utf8 = matches(text, "(?s:.*)")  # The pattern matches nothing else.
    return _Leaf(text, mask(pc.invert(is_utf8)), _NOT_UTF8)


def _json(text: pa.Array, nested: bool) -> _Leaf:
    """Inside a larger document, broken JSON could pass for more keys. A column of its own is checked later."""
    checked = _text(text)
    if nested and checked.bad is None:
        checked = _Leaf(text, mask(text.is_valid()) & mask(valid_json(text).is_null()), _NOT_JSON)
    return checked._replace(values=pa.json_().wrap_array(text))


def _time(times: pa.Array) -> _Leaf:
    counts = raw(times, f"u{times.type.byte_width}")
    return _Leaf(times, mask(times.is_valid()) & (counts >= PER_DAY[times.type.unit]), _NOT_A_TIME)


def _dated(values: pa.Array, meaning: Meaning) -> _Leaf:
    leaf = _Leaf(values)
    if meaning.calendar:
        fault = _NO_SUCH_DAY if meaning.calendar.certain else _UNSURE_CALENDAR
        leaf = _Leaf(*meaning.calendar.converted(values), fault)
    if meaning.has_infinity:
        counts = raw(values, f"i{values.type.byte_width}")
        infinite = mask(values.is_valid()) & (np.abs(counts) == np.iinfo(counts.dtype).max)
        if infinite.any():
            leaf = _Leaf(leaf.values, infinite if leaf.bad is None else infinite | leaf.bad, _INFINITY)
    return leaf


def _int96(pairs: pa.Array, meaning: Meaning, nested: bool) -> _Leaf:
    times, spare = int96.unpacked(pairs)
    leaf = _dated(times, meaning)
    if not spare.any():
        return leaf
    text = int96.with_nanoseconds(leaf.values if leaf.bad is None else only(leaf.values, ~leaf.bad), spare)
    return leaf._replace(values=pc.replace_substring(text, " ", "T") if nested else text)


def _intervals(like: pa.Array, months: Numbers, days: Numbers, milliseconds: Numbers) -> pa.Array:
    parts = np.rec.fromarrays([months, days, milliseconds * np.int64(1_000_000)], INTERVAL_PARTS)
    valid = pa.array(mask(like.is_valid())).buffers()[1]
    return pa.Array.from_buffers(
        pa.month_day_nano_interval(), len(like), [valid, pa.py_buffer(parts.tobytes())]
    )
