"""INT96 timestamps, which no one unit holds: microseconds cut digits off, and nanoseconds wrap around.

So they are read in both, and travel as a pair of numbers.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.schema.arrays import Numbers, joined, mask, raw
from bucketload.schema.render import as_text

_PAIR = np.dtype([("microseconds", "i8"), ("nanoseconds", "i8")])


def packed(microseconds: pa.Array, nanoseconds: pa.Array) -> pa.Array:
    pairs = np.column_stack([raw(microseconds, np.int64), raw(nanoseconds, np.int64)])
    valid = pa.array(mask(microseconds.is_valid())).buffers()[1]
    return pa.Array.from_buffers(pa.binary(_PAIR.itemsize), len(pairs), [valid, pa.py_buffer(pairs)])


def unpacked(values: pa.Array) -> tuple[pa.Array, Numbers]:
    """The times in microseconds, and the nanoseconds after each. Wrapping around leaves those intact."""
    pairs, valid = raw(values, _PAIR), mask(values.is_valid())
    spare = (pairs["nanoseconds"] - pairs["microseconds"] * 1000) % 1000
    return pa.array(pairs["microseconds"], pa.timestamp("us"), mask=~valid), spare * valid


def with_nanoseconds(times: pa.Array, spare: Numbers) -> pa.Array:
    """As text, with nine digits only where six are too few."""
    digits = pc.ascii_lpad(pa.array(spare).cast(pa.string()), 3, "0")
    return joined(as_text(times), pc.if_else(spare > 0, digits, ""))
