"""Arrow columns as the rows of a binary COPY, without a loop over rows.

A row is a field count, then each field's length and bytes. Each column gives a few pieces, either the same
width in every row (NumPy) or not (Arrow), and one Arrow call joins the pieces of all rows end to end.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import StagedFile
from bucketload.schema.addresses import Address, map_addresses
from bucketload.schema.arrays import (
    INTERVAL_PARTS,
    Numbers,
    bytes_and_offsets,
    joined,
    matches,
    null_unless,
    numpy_view,
    to_mask,
)
from bucketload.schema.numbers import NOT_FINITE, decompose
from bucketload.schema.types import ColumnType

Piece: TypeAlias = Numbers | pa.Array

_CELLS_AT_ONCE = 300_000  # Encoding takes room for every cell. A null counts as an eighth of one.
_DAYS_TO_2000 = 10_957  # PostgreSQL counts from 2000, Arrow from 1970.
_FIXED = {  # the type's layout, and what to subtract
    "smallint": ("i2", 0),
    "integer": ("i4", 0),
    "bigint": ("i8", 0),
    "real": ("i4", 0),
    "double precision": ("i8", 0),
    "date": ("i4", _DAYS_TO_2000),
    "time": ("i8", 0),
    "timestamp": ("i8", _DAYS_TO_2000 * 86_400_000_000),
    "timestamptz": ("i8", _DAYS_TO_2000 * 86_400_000_000),
}
_NEGATIVE, _NAN, _INFINITY, _MINUS_INFINITY = 0x4000, 0xC000, 0xD000, 0xF000
_ZEROS = pa.array(["", "0", "00", "000"])


class CopySink:
    """Encodes a file's rows before any transaction begins, so that its COPY only has to send them."""

    def __init__(self, file: StagedFile) -> None:
        self._spool, self._types = file.spool, list(file.columns.values())

    def write(self, rows: pa.RecordBatch) -> None:
        cells = sum(len(column) - column.null_count * 7 // 8 for column in rows.columns)
        step = math.ceil(len(rows) / math.ceil(cells / _CELLS_AT_ONCE))
        for start in range(0, len(rows), step):
            self._spool.write(_encode(rows.slice(start, step).columns, self._types))

    def close(self) -> None:
        """Nothing is buffered, and several files share one COPY's header and trailer."""


def _encode(columns: Sequence[pa.Array], types: Sequence[ColumnType]) -> memoryview:
    rows = len(columns[0])
    pieces: list[Piece] = [np.full(rows, len(columns), ">i2")]
    for values, type in zip(columns, types, strict=True):
        pieces += _field(values, type)
    parts: list[pa.Array] = []
    for fixed, run in groupby(pieces, lambda piece: isinstance(piece, np.ndarray)):
        adjacent = list(run)
        parts += [_packed(adjacent)] if fixed else (piece.view(pa.binary()) for piece in adjacent)
    tuples = pc.binary_join_element_wise(*parts, pa.scalar(b""), null_handling="replace")
    return bytes_and_offsets(tuples)[0].data


def _field(values: pa.Array, type: ColumnType) -> Iterator[Piece]:
    if values.null_count == len(values):
        yield np.full(len(values), -1, ">i4")
        return
    content = _content(values, type)
    lengths = np.zeros(len(values), np.int32)
    for piece in content:
        lengths += piece.itemsize if isinstance(piece, np.ndarray) else np.diff(bytes_and_offsets(piece)[1])
    if not values.null_count:
        yield from (lengths.astype(">i4"), *content)
        return
    valid = values.is_valid()
    yield np.where(to_mask(valid), lengths, -1).astype(">i4")
    for piece in content:
        array = _packed([piece]) if isinstance(piece, np.ndarray) else piece
        yield array if array.null_count == values.null_count else _with_nulls(array, valid)


def _content(values: pa.Array, type: ColumnType) -> list[Piece]:
    if type.name in _FIXED:
        layout, epoch = _FIXED[type.name]
        numbers = numpy_view(values, layout)
        return [(numbers - epoch if epoch else numbers).astype(f">{layout}")]
    if type.name == "boolean":
        return [to_mask(values)]
    if pa.types.is_interval(values.type):
        parts = numpy_view(values, INTERVAL_PARTS)
        return [
            (parts["nanoseconds"] // 1000).astype(">i8"),
            parts["days"].astype(">i4"),
            parts["months"].astype(">i4"),
        ]
    if type.name == "interval":  # microseconds, then no days and no months
        return [numpy_view(values, "i8").astype(">i8"), np.zeros(len(values), "i8")]
    if type.name == "numeric":
        return _numeric(values.cast(pa.string()))
    if type.name == "jsonb":  # a version number, then the text
        return [np.ones(len(values), "i1"), values]
    return [map_addresses(values, _inet, pa.binary()) if type.name == "inet" else values]


def _inet(address: Address) -> bytes:
    """The family, the prefix's length, a flag for `cidr`, and the length of the address that follows."""
    return bytes([2 if address.is_v4 else 3, address.prefix_bits, 0, len(address.octets)]) + address.octets


def _numeric(numbers: pa.Array) -> list[Piece]:
    """Digits in base 10,000. PostgreSQL trims the zeros at either end by itself."""
    special = None
    if bytes_and_offsets(numbers)[0].max(initial=0) > ord("9"):
        special = null_unless(pc.ascii_lower(numbers), matches(numbers, NOT_FINITE))
        numbers = null_unless(numbers, special.is_null())
    negative, digits, exponent = decompose(numbers)
    after = exponent % 4
    before = -(np.diff(bytes_and_offsets(digits)[1]) + after) % 4
    characters, offsets = bytes_and_offsets(joined(_ZEROS.take(before), digits, _ZEROS.take(after)))
    decimal = characters.reshape(-1, 4) - np.int16(ord("0"))
    groups = (((decimal[:, 0] * 10 + decimal[:, 1]) * 10 + decimal[:, 2]) * 10 + decimal[:, 3]).astype(">i2")

    count = np.diff(offsets) // 4
    sign = np.where(negative, _NEGATIVE, 0)
    if special is not None:
        for start, code in (("n", _NAN), ("i", _INFINITY), ("-", _MINUS_INFINITY)):
            sign[to_mask(pc.starts_with(special, start))] = code
    head = np.column_stack([count, count - 1 + exponent // 4, sign, np.maximum(-exponent, 0)]).astype(">u2")
    return [head.view("V8").ravel(), _binary(groups, offsets // 2)]


def _packed(pieces: list[Numbers]) -> pa.Array:
    """Fixed-width pieces side by side."""
    rows = np.empty(len(pieces[0]), [(f"f{number}", piece.dtype) for number, piece in enumerate(pieces)])
    for number, piece in enumerate(pieces):
        rows[f"f{number}"] = piece
    return _binary(rows, np.arange(len(rows) + 1, dtype=np.int32) * rows.itemsize)


def _binary(data: Numbers, offsets: Numbers) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def _with_nulls(array: pa.Array, valid: pa.Array) -> pa.Array:
    """An array that we built, made null where the values are."""
    bitmap = pa.array(to_mask(valid)).buffers()[1]
    return pa.Array.from_buffers(array.type, len(array), [bitmap, *array.buffers()[1:]])
