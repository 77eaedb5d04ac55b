"""Reads INT96 timestamps exactly.

No one Arrow unit holds them: microseconds cut digits off, and nanoseconds wrap around. So they are read in both
units, and passed on as a pair of numbers.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.schema.arrays import Numbers, joined, numpy_view, to_mask
from bucketload.schema.render import as_text

_PAIR = np.dtype([("microseconds", "i8"), ("nanoseconds", "i8")])


def pack(microseconds: pa.Array, nanoseconds: pa.Array) -> pa.Array:
    """Combine the two readings into one array of pairs."""
    pairs = np.column_stack([numpy_view(microseconds, np.int64), numpy_view(nanoseconds, np.int64)])
    valid = pa.array(to_mask(microseconds.is_valid())).buffers()[1]
    return pa.Array.from_buffers(pa.binary(_PAIR.itemsize), len(pairs), [valid, pa.py_buffer(pairs)])


def unpack(values: pa.Array) -> tuple[pa.Array, Numbers]:
    """Return the times in microseconds, and the nanoseconds after each. Wrapping around leaves those intact."""
    pairs, valid = numpy_view(values, _PAIR), to_mask(values.is_valid())
    spare = (pairs["nanoseconds"] - pairs["microseconds"] * 1000) % 1000
    return pa.array(pairs["microseconds"], pa.timestamp("us"), mask=~valid), spare * valid


def with_nanoseconds(times: pa.Array, spare: Numbers) -> pa.Array:
    """Write the times as text, with nine fractional digits only where six are too few."""
    digits = pc.ascii_lpad(pa.array(spare).cast(pa.string()), 3, "0")
    return joined(as_text(times), pc.if_else(spare > 0, digits, ""))
