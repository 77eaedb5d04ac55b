"""Takes nested Arrow arrays apart into Parquet's leaves, and puts them together again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bucketload.formats.parquet.sizes import VALUE_BYTES
from bucketload.schema.arrays import Numbers, bytes_and_offsets, to_mask
from bucketload.schema.render import as_list, is_nested, list_offsets

_CHARACTERS_PER_BYTE = 3  # of a number or a time, at about its longest


class ColumnPart(NamedTuple):
    """The smallest part of a column that Arrow can read by itself: a leaf, or a whole map."""

    path: tuple[int, ...]
    """Its position in each struct on the way to it, starting with the row."""
    leaves: range


def leaf_types(type: pa.DataType) -> list[pa.DataType]:
    if not is_nested(type):
        return [type]
    return [leaf for index in range(type.num_fields) for leaf in leaf_types(type.field(index).type)]


def parts(type: pa.DataType, path: tuple[int, ...] = (), start: int = 0) -> Iterator[ColumnPart]:
    """Yield the parts of a type, in order. `start` is the number of its first leaf."""
    if pa.types.is_struct(type):
        for position, field in enumerate(type):
            for part in parts(field.type, (*path, position), start):
                yield part
                start = part.leaves.stop
    elif pa.types.is_list(type):
        yield from parts(type.value_type, path, start)
    else:
        yield ColumnPart(path, range(start, start + len(leaf_types(type))))


def leaves(array: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_struct(array.type):
        for field in array.flatten():
            yield from leaves(field)
    elif is_nested(array.type):
        yield from leaves(as_list(array).flatten())
    else:
        yield array


def leaf_rows(array: pa.Array, rows: Numbers) -> Iterator[Numbers]:
    """Yield, for each leaf, the row that each of its values is in."""
    if pa.types.is_struct(array.type):
        for field in array.flatten():
            yield from leaf_rows(field, rows)
    elif is_nested(array.type):
        lists = as_list(array)
        yield from leaf_rows(lists.flatten(), np.repeat(rows, np.diff(list_offsets(lists))))
    else:
        yield rows


def with_leaves(array: pa.Array, new: Iterator[pa.Array]) -> pa.Array:
    """Return the array with the same nesting, and with its leaves replaced by the `new` ones."""
    if not is_nested(array.type):
        return next(new)
    if pa.types.is_struct(array.type):
        return _struct(array, [with_leaves(field, new) for field in array.flatten()], array.type.names)
    lists = as_list(array)
    items = with_leaves(lists.flatten(), new)
    if pa.types.is_map(array.type):
        return pa.MapArray.from_arrays(list_offsets(lists), *items.flatten(), mask=array.is_null())
    return _list(lists, items)


def shared_depth(left: ColumnPart, right: ColumnPart) -> int:
    """Count the nested fields that hold both parts."""
    return next(depth for depth, (a, b) in enumerate(zip(left.path, right.path, strict=False)) if a != b)


def join_parts(first: pa.Array, others: list[tuple[pa.Array, int]]) -> pa.Array:
    """Join arrays that hold different parts of the same rows.

    Each of the `others` comes with its `shared_depth` with the array before it.
    """
    if not others:
        return first
    if pa.types.is_list(first.type):
        return _list(
            first, join_parts(first.flatten(), [(array.flatten(), depth) for array, depth in others])
        )
    names: list[str] = []
    fields: list[tuple[pa.Array, list[tuple[pa.Array, int]]]] = []
    for array, depth in [(first, 0), *others]:
        own = array.flatten()
        if depth:
            fields[-1][1].append((own.pop(0), depth - 1))
        names += array.type.names[bool(depth) :]
        fields += [(field, []) for field in own]
    return _struct(first, [join_parts(*field) for field in fields], names)


def row_sizes(rows: pa.StructArray) -> Numbers:
    """Estimate each row's length as text, which is what counts against the limit for a row."""
    sizes: Numbers = np.zeros(len(rows), np.int64)
    for column in rows.flatten():
        sizes += _json_sizes(column) if is_nested(column.type) else _value_sizes(column)
    return sizes


def _value_sizes(values: pa.Array) -> Numbers | int:
    if values.type in (pa.string(), pa.binary(), pa.json_()):
        return np.diff(bytes_and_offsets(values)[1]) + VALUE_BYTES
    is_wide = pa.types.is_fixed_size_binary(values.type) or pa.types.is_decimal(values.type)
    return max(VALUE_BYTES, values.type.byte_width if is_wide else 0)


def _json_sizes(array: pa.Array) -> Numbers:
    kind, type = pa.types, array.type
    sizes: Numbers = np.zeros(len(array), np.int64)
    if kind.is_struct(type):
        sizes[to_mask(array.is_valid())] = sum(len(name.encode()) + len('"":,') for name in type.names)
        for field in array.flatten():
            sizes += _json_sizes(field)
    elif is_nested(type):
        lists = as_list(array)
        items = lists.flatten().flatten() if kind.is_map(type) else [lists.flatten()]
        ends = np.concatenate([[0], np.cumsum(sum(map(_json_sizes, items)))])
        sizes += np.diff(ends[list_offsets(lists)]) + VALUE_BYTES
    elif type in (pa.string(), pa.json_()):
        sizes += _value_sizes(array)
        if type == pa.string():
            sizes += _escape_sizes(array)
    elif kind.is_binary(type):
        sizes += 2 * _value_sizes(array)
    else:
        width = 0 if kind.is_null(type) or kind.is_boolean(type) else type.byte_width
        sizes += max(VALUE_BYTES, _CHARACTERS_PER_BYTE * width)
    return sizes


def _escape_sizes(text: pa.Array) -> Numbers | int:
    """Count what JSON adds to each text: one character for a quote or backslash, and five for a control character."""
    data, offsets = bytes_and_offsets(text)
    added: Numbers | int = 0
    for escaped, characters in (((data == ord('"')) | (data == ord("\\")), 1), (data < 0x20, 5)):
        if escaped.any():
            counts = np.zeros(len(data) + 1, np.int32)
            np.cumsum(escaped, out=counts[1:])
            added += characters * np.diff(counts[offsets])
    return added


def _struct(like: pa.Array, fields: list[pa.Array], names: list[str]) -> pa.Array:
    return pa.StructArray.from_arrays(fields, names, mask=like.is_null() if like.null_count else None)


def _list(like: pa.Array, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(list_offsets(like), items, mask=like.is_null())
