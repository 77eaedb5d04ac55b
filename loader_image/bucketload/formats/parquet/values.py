"""Turns a decoded column into the cells that its writer meant. A value that cannot be stored so is a bad cell."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.errors.causes import Kind, Suggestion
from bucketload.formats.chunk import Fault
from bucketload.formats.parquet import int96, nesting
from bucketload.formats.parquet.calendars import PER_DAY
from bucketload.formats.parquet.meanings import Meaning, ValueKind
from bucketload.schema.arrays import INTERVAL_PARTS, Mask, Numbers, matches, null_unless, numpy_view, to_mask
from bucketload.schema.cells import INSTANT, LOCAL_TIMESTAMP, Cells
from bucketload.schema.convert import valid_json
from bucketload.schema.names import column_name
from bucketload.schema.render import is_nested, simplify


def _value_fault(reason: str, remedy: str = "Otherwise have it written as text") -> Fault:
    return Fault(reason, Kind.VALUE, remedy=remedy)


_UNSURE_CALENDAR = _value_fault(
    "it is an old date or time that Spark or Hive may have counted by the Julian calendar, and the file does "
    "not say enough to convert it",
    "Otherwise have it rewritten by Spark 3.1 or later, with `spark.sql.parquet.datetimeRebaseModeInWrite` and "
    "`int96RebaseModeInWrite` set to CORRECTED",
)
_NO_SUCH_DAY = _value_fault("it is a 29 February that only the Julian calendar has")
_NOT_UTF8 = _value_fault("its text is not UTF-8", "Otherwise have it written as UTF-8, or as bytes")
_NOT_JSON = _value_fault("it holds JSON that is not valid, or that gives one key twice")
_NOT_A_TIME = _value_fault("it is a time of day that is not between 00:00 and 23:59:59")
_INFINITY = _value_fault(
    "it is the first or last possible date or time, which stands for infinity",
    "Otherwise have it written as null",
)
_LONG_INTERVAL = _value_fault("it is an interval of more months or days than can be stored")
_UNREADABLE = {
    ValueKind.VARIANT: _value_fault(
        "it holds a VARIANT, which cannot be decoded", "Otherwise have it written as JSON text"
    ),
    ValueKind.PERIOD: _value_fault(
        "it holds a pandas period, stored as a bare count", "Otherwise have it written as a date or text"
    ),
    ValueKind.UNKNOWN: _value_fault("its Parquet type is newer than this loader"),
}
_NOTES = {
    ValueKind.BSON: "BSON is read as its bytes",
    ValueKind.GEOMETRY: "geometry is read as its WKB bytes, without its coordinate system",
    ValueKind.UTC_TIME: "times of day in UTC are read without their zone",
}


class _Leaf(NamedTuple):
    """One leaf's values, a mask of the bad ones, and why they are bad."""

    values: pa.Array
    bad: Mask | None = None
    fault: Fault = Fault("")


def notes_on(headers: list[str], meanings: list[list[Meaning]]) -> Iterator[str]:
    """Yield a note for each column that loses something, such as its zone, though its values are unchanged."""
    for header, leaves in zip(headers, meanings, strict=True):
        for kind in dict.fromkeys(leaf.kind for leaf in leaves):
            if kind in _NOTES:
                yield f"in column {column_name(header)}, {_NOTES[kind]}"


def cells_of(header: str, column: pa.Array, meanings: list[Meaning]) -> tuple[Cells, dict[int, Fault]]:
    """Return a column's cells, and the faults of its bad rows. Those rows are null in the cells."""
    nested = is_nested(column.type)
    old = list(nesting.leaves(column))
    new = [_interpret_leaf(values, meaning, nested) for values, meaning in zip(old, meanings, strict=True)]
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
    if not nested and meanings[0].kind == ValueKind.INT96_IN_UTC:
        return Cells(column, INSTANT, untyped=False, in_utc=True), faults
    if not nested and meanings[0].kind == ValueKind.INT96:
        return Cells(column, LOCAL_TIMESTAMP, untyped=False), faults
    return Cells.typed(simplify(column)), faults


def _interpret_leaf(values: pa.Array, meaning: Meaning, nested: bool) -> _Leaf:
    match meaning.kind:
        case kind if kind in _UNREADABLE:
            return _Leaf(values, to_mask(values.is_valid()), _UNREADABLE[kind])
        case ValueKind.INT96 | ValueKind.INT96_IN_UTC:
            return _int96(values, meaning, nested)
        case ValueKind.ENUM:
            return _check_utf8(values.view(pa.string()))
        case ValueKind.JSON:
            return _check_json(values.storage if isinstance(values, pa.ExtensionArray) else values, nested)
        case ValueKind.INTERVAL:
            months, days, milliseconds = numpy_view(values, "V12").view("<u4").reshape(-1, 3).T
            too_long = to_mask(values.is_valid()) & ((months | days) >= 1 << 31)
            return _Leaf(_intervals(values, months, days, milliseconds), too_long, _LONG_INTERVAL)
        case ValueKind.MONTHS:
            none = np.zeros(len(values), np.int32)
            return _Leaf(_intervals(values, numpy_view(values, np.int32), none, none))
        case ValueKind.DURATION:
            return _Leaf(values.view(pa.duration(meaning.unit)))
        case ValueKind.BOOLEAN:
            return _Leaf(values.cast(pa.bool_()))
        case ValueKind.UUID:
            return _Leaf(pa.uuid().wrap_array(values))
    if pa.types.is_string(values.type):
        return _check_utf8(values)
    if pa.types.is_time(values.type):
        return _check_time_of_day(values)
    return _check_dates(values, meaning) if pa.types.is_temporal(values.type) else _Leaf(values)


def _is_valid(values: pa.Array) -> bool:
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _check_utf8(text: pa.Array) -> _Leaf:
    if _is_valid(text):
        return _Leaf(text)
    is_utf8 = matches(text, "(?s:.*)")  # The pattern matches nothing else.
    return _Leaf(text, to_mask(pc.invert(is_utf8)), _NOT_UTF8)


def _check_json(text: pa.Array, nested: bool) -> _Leaf:
    """Mark a leaf as JSON, and validate it if it is nested.

    Inside a larger document, broken JSON could pass for more keys. A column of its own is validated later.
    """
    checked = _check_utf8(text)
    if nested and checked.bad is None:
        checked = _Leaf(text, to_mask(text.is_valid()) & to_mask(valid_json(text).is_null()), _NOT_JSON)
    return checked._replace(values=pa.json_().wrap_array(text))


def _check_time_of_day(times: pa.Array) -> _Leaf:
    counts = numpy_view(times, f"u{times.type.byte_width}")
    return _Leaf(times, to_mask(times.is_valid()) & (counts >= PER_DAY[times.type.unit]), _NOT_A_TIME)


def _check_dates(values: pa.Array, meaning: Meaning) -> _Leaf:
    """Convert dates or timestamps from an old calendar, and mark those that are doubtful or infinite as bad."""
    leaf = _Leaf(values)
    if meaning.calendar:
        fault = _NO_SUCH_DAY if meaning.calendar.certain else _UNSURE_CALENDAR
        leaf = _Leaf(*meaning.calendar.converted(values), fault)
    if meaning.has_infinity:
        counts = numpy_view(values, f"i{values.type.byte_width}")
        infinite = to_mask(values.is_valid()) & (np.abs(counts) == np.iinfo(counts.dtype).max)
        if infinite.any():
            leaf = _Leaf(leaf.values, infinite if leaf.bad is None else infinite | leaf.bad, _INFINITY)
    return leaf


def _int96(pairs: pa.Array, meaning: Meaning, nested: bool) -> _Leaf:
    """Return INT96 values as timestamps, or as text if any has nanoseconds."""
    times, spare = int96.unpack(pairs)
    leaf = _check_dates(times, meaning)
    if not spare.any():
        return leaf
    text = int96.with_nanoseconds(
        leaf.values if leaf.bad is None else null_unless(leaf.values, ~leaf.bad), spare
    )
    return leaf._replace(values=pc.replace_substring(text, " ", "T") if nested else text)


def _intervals(like: pa.Array, months: Numbers, days: Numbers, milliseconds: Numbers) -> pa.Array:
    parts = np.rec.fromarrays([months, days, milliseconds * np.int64(1_000_000)], INTERVAL_PARTS)
    valid = pa.array(to_mask(like.is_valid())).buffers()[1]
    return pa.Array.from_buffers(
        pa.month_day_nano_interval(), len(like), [valid, pa.py_buffer(parts.tobytes())]
    )
