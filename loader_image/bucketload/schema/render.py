"""Writes typed Arrow values as text and as JSON, exactly and with hardly a loop over rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.schema.arrays import (
    INTERVAL_PARTS,
    Mask,
    Numbers,
    bytes_and_offsets,
    joined,
    null_unless,
    numpy_view,
    to_mask,
)

_HEX = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)


def is_nested(type: pa.DataType) -> bool:
    return bool(pa.types.is_nested(type))


def simplify(array: pa.Array) -> pa.Array:
    """Return the same values in the simplest Arrow type that holds them."""
    kind, type = pa.types, array.type
    if kind.is_dictionary(type):
        return simplify(array.dictionary_decode())
    if isinstance(type, pa.JsonType | pa.UuidType):
        return array
    if isinstance(type, pa.BaseExtensionType):
        return simplify(array.storage)
    if kind.is_large_string(type) or kind.is_string_view(type):
        return array.cast(pa.string())
    if kind.is_large_binary(type) or kind.is_binary_view(type) or kind.is_fixed_size_binary(type):
        return array.cast(pa.binary())
    if kind.is_float16(type):
        return array.cast(pa.float32())
    if kind.is_timestamp(type) and type.tz:
        return array.view(pa.timestamp(type.unit, "UTC"))
    return array.cast(pa.date32()) if kind.is_date64(type) else array


def as_list(array: pa.Array) -> pa.Array:
    """View a map as a list of its entries. A list is returned as it is."""
    if not pa.types.is_map(array.type):
        return array
    # Arrow's own cast of a sliced map can give a broken array, which then aborts the process.
    type, buffers = pa.list_(array.values.type), array.buffers()[:2]
    return pa.Array.from_buffers(type, len(array), buffers, offset=array.offset, children=[array.values])


def list_offsets(lists: pa.Array) -> Numbers:
    """Return where each list starts in `lists.flatten()`, and where the last ends."""
    return np.concatenate([[0], np.cumsum(pc.list_value_length(lists).fill_null(0))]).astype(np.int32)


def as_text(array: pa.Array) -> pa.Array:
    type = array.type
    if is_nested(type):
        return as_json(array, null=None)
    if isinstance(type, pa.UuidType):
        digits = _hex(array.storage.cast(pa.binary()))
        return pc.replace_substring_regex(digits, "^(.{8})(.{4})(.{4})(.{4})", r"\1-\2-\3-\4-")
    if isinstance(type, pa.JsonType):
        return array.storage.cast(pa.string())
    if pa.types.is_binary(type):
        return joined("\\x", _hex(array))
    if pa.types.is_duration(type):
        return joined(array.view(pa.int64()).cast(pa.string()), f" {type.unit}")
    if type == pa.month_day_nano_interval():
        parts = numpy_view(array, INTERVAL_PARTS)
        months, days, nanoseconds = (
            pa.array(parts[name]).cast(pa.string()) for name in parts.dtype.names or ()
        )
        return null_unless(joined(months, " months ", days, " days ", nanoseconds, " ns"), array.is_valid())
    text = array.cast(pa.string())
    if pa.types.is_floating(type):  # pandas makes floats of whole numbers, ids included, if one is missing.
        size = np.abs(numpy_view(array, f"f{type.byte_width}"))
        large = to_mask(array.is_valid()) & (size >= 2**24) & (size < 2**63)
        return _rewrite_in_full(text, array, large, lambda it: str(int(it) if it.is_integer() else it))
    if pa.types.is_decimal(type):
        return _rewrite_in_full(text, array, to_mask(pc.match_substring(text, "E")), "{:f}".format)
    if pa.types.is_temporal(type) and pc.starts_with(text, "<").true_count:  # "<value out of range>"
        raise _value_error("it has a date or time too far off to be written as text")
    return text


def _rewrite_in_full(
    text: pa.Array, numbers: pa.Array, chosen: Mask, write: Callable[[Any], str]
) -> pa.Array:
    """Replace the chosen texts with `write(number)`, for numbers that Arrow would round or give an exponent."""
    if not chosen.any():
        return text
    return pc.replace_with_mask(
        text, chosen, pa.array(map(write, numbers.filter(chosen).to_pylist()), pa.string())
    )


def as_json(array: pa.Array, null: str | None = "null") -> pa.Array:
    """Write each value as JSON. A null becomes the text `null`, or stays null if that argument is None."""
    array = simplify(array)
    kind, type = pa.types, array.type
    if kind.is_struct(type):
        text = _struct_as_json(array)
    elif kind.is_map(type):
        text = _map_as_json(array)
    elif is_nested(type):
        text = _join_in_brackets("[", as_json(array.flatten()), array, "]")
    elif kind.is_floating(type):
        text = array.cast(pa.string())
        if (finite := pc.is_finite(array)).false_count:
            text = pc.if_else(finite, text, _quote_non_finite(text))
    elif (
        kind.is_boolean(type)
        or kind.is_integer(type)
        or kind.is_decimal(type)
        or isinstance(type, pa.JsonType)
    ):
        text = as_text(array)
    elif kind.is_timestamp(type):
        text = json_strings(pc.replace_substring(as_text(array), " ", "T"))
    else:
        text = json_strings(as_text(array))
    return text if null is None else text.fill_null(null)


def json_strings(text: pa.Array) -> pa.Array:
    """Quote and escape each text as a JSON string."""
    data, _ = bytes_and_offsets(text)
    for special in '\\"':
        if (data == ord(special)).any():
            text = pc.replace_substring(text, special, f"\\{special}")
    for control in np.unique(data[data < 0x20]):
        text = pc.replace_substring(text, chr(control), f"\\u{control:04x}")
    return joined('"', text, '"')


def _quote_non_finite(text: pa.Array) -> pa.Array:
    """Write the strings Infinity, -Infinity and NaN, since JSON has no such numbers."""
    return json_strings(pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN"))


def _struct_as_json(array: pa.Array) -> pa.Array:
    if array.null_count:  # Spelling out the keys of null structs would cost far more than they hold.
        valid = to_mask(array.is_valid())
        return _struct_as_json(array.filter(valid)).take(pa.array(np.cumsum(valid) - 1, mask=~valid))
    names = [field.name for field in array.type]
    if len(set(names)) < len(names):
        raise _value_error("a nested column has two fields of one name")
    if not names or not len(array):
        return pa.repeat("{}", len(array))
    keys = json_strings(pa.array(names, pa.string())).to_pylist()
    parts: list[pa.Array | str] = []
    for key, field in zip(keys, array.flatten(), strict=True):
        parts += [f"{',' if parts else '{'}{key}:", as_json(field)]
    return joined(*parts, "}")


def _map_as_json(array: pa.Array) -> pa.Array:
    entries = as_list(array)
    keys, values = entries.flatten().flatten()
    keys = as_text(simplify(keys))
    rows = np.repeat(np.arange(len(array)), pc.list_value_length(entries).fill_null(0))
    if len(joined(pa.array(rows).cast(pa.string()), ":", keys).unique()) < len(keys):
        raise _value_error("a map has the same key twice, and jsonb would keep only one")
    return _join_in_brackets("{", joined(json_strings(keys), ":", as_json(values)), entries, "}")


def _join_in_brackets(opening: str, items: pa.Array, lists: pa.Array, closing: str) -> pa.Array:
    """Join each list's items with commas, between the two brackets."""
    body = pc.binary_join(pa.ListArray.from_arrays(list_offsets(lists), items), ",")
    return null_unless(joined(opening, body, closing), lists.is_valid())


def _hex(binary: pa.Array) -> pa.Array:
    data, offsets = bytes_and_offsets(binary)
    digits = pa.StringArray.from_buffers(len(binary), pa.py_buffer(offsets * 2), pa.py_buffer(_HEX[data]))
    return null_unless(digits, to_mask(binary.is_valid()))


def _value_error(problem: str) -> BadFile:
    return BadFile(Kind.VALUE, problem, remedy="Fix the file, or drop the column")
