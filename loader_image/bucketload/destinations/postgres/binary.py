"""Arrow columns as the rows of a binary COPY. This says how each type is laid out, and a compiled loop writes them."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from bucketload.compiled.loops import CopyField, Layout, copy_rows
from bucketload.schema.addresses import Address, map_addresses
from bucketload.schema.arrays import INTERVAL_PARTS, null_unless, numpy_view
from bucketload.schema.types import FLOATS, INTEGERS, ColumnType

_CELLS_AT_ONCE = 1_000_000  # Even a null takes four bytes.
_DAYS_TO_2000 = 10_957  # PostgreSQL counts from 2000, Arrow from 1970.
_EPOCHS = {  # for the types that are one number
    **dict.fromkeys((*INTEGERS, *FLOATS, "time"), 0),
    "date": _DAYS_TO_2000,
    **dict.fromkeys(("timestamp", "timestamptz"), _DAYS_TO_2000 * 86_400_000_000),
}
_INTERVAL = np.dtype([("microseconds", ">i8"), ("days", ">i4"), ("months", ">i4")])


class CopySink:
    """Encodes rows without a COPY's header and trailer, which several files can share."""

    def __init__(self, types: Iterable[ColumnType], send: Callable[[memoryview], object]) -> None:
        self._types, self._send = list(types), send

    def write(self, rows: pa.RecordBatch) -> None:
        step = math.ceil(_CELLS_AT_ONCE / len(self._types))
        for start in range(0, len(rows), step):
            some = rows.slice(start, step)
            self._send(copy_rows(list(map(_field, some.columns, self._types)), len(some)))

    def close(self) -> None:
        """Nothing is buffered."""


def _field(values: pa.Array, type: ColumnType) -> CopyField:
    if type.name in _EPOCHS:
        return CopyField(values, Layout.FIXED, _EPOCHS[type.name])
    match type.name:
        case "boolean":
            return CopyField(values, Layout.BITS)
        case "numeric" if _is_short_decimal(values):
            return CopyField(values, Layout.DECIMAL)
        case "numeric":
            return CopyField(
                values if values.type == pa.string() else values.cast(pa.string()), Layout.NUMBER_AS_TEXT
            )
        case "jsonb":
            return CopyField(values, Layout.JSONB)
        case "interval":
            return CopyField(_intervals(values), Layout.BYTES)
        case "inet":
            return CopyField(map_addresses(values, _inet, pa.binary()), Layout.BYTES)
    return CopyField(values, Layout.BYTES)


def _is_short_decimal(values: pa.Array) -> bool:
    if not pa.types.is_decimal128(values.type):
        return False
    halves = numpy_view(values, np.dtype([("low", "i8"), ("high", "i8")]))
    return bool((halves["high"] == halves["low"] >> 63).all())


def _intervals(values: pa.Array) -> pa.Array:
    packed = np.zeros(len(values), _INTERVAL)
    if pa.types.is_duration(values.type):
        packed["microseconds"] = numpy_view(values, "i8")
    else:
        parts = numpy_view(values, INTERVAL_PARTS)
        packed["microseconds"] = parts["nanoseconds"] // 1000
        packed["days"], packed["months"] = parts["days"], parts["months"]
    octets = pa.Array.from_buffers(pa.binary(_INTERVAL.itemsize), len(values), [None, pa.py_buffer(packed)])
    return null_unless(octets.cast(pa.binary()), values.is_valid())


def _inet(address: Address) -> bytes:
    """The family, the prefix's length, a flag for `cidr`, and the length of the address that follows."""
    return bytes([2 if address.is_v4 else 3, address.prefix_bits, 0, len(address.octets)]) + address.octets
