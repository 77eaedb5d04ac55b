"""Small bridges between Arrow and NumPy."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Numbers = NDArray[Any]
Mask = NDArray[np.bool_]
INTERVAL_PARTS = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


def numpy_view(array: pa.Array, dtype: Any) -> Numbers:
    """View a fixed-width array's values, or a string array's starts, without copying. Null slots hold anything."""
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def bytes_and_offsets(text: pa.Array) -> tuple[Numbers, Numbers]:
    """Return a string array's bytes, and the offsets that divide them into values."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, text.offset * 4)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def to_mask(flags: pa.Array) -> Mask:
    """Convert a boolean array to NumPy, with its nulls as False."""
    result: Mask = (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)
    return result


def null_unless(array: pa.Array, keep: pa.Array | Mask) -> pa.Array:
    """Return the array with a null wherever `keep` is not true."""
    return pc.if_else(keep, array, pa.scalar(None, array.type))


def matches(text: pa.Array, pattern: str) -> pa.Array:
    """Test whether the whole of each text matches the pattern."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def joined(*parts: pa.Array | str) -> pa.Array:
    """Concatenate the parts, row by row."""
    return pc.binary_join_element_wise(*parts, "")
