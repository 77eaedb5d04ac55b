"""Builds Arrow columns from the Python values that the readers of Avro and ORC get from their libraries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.formats.chunk import Chunk, Place, check_column_count
from bucketload.formats.parquet import split_batch
from bucketload.formats.parquet.calendars import Calendars
from bucketload.formats.parquet.meanings import Meaning
from bucketload.formats.parquet.nesting import leaf_types
from bucketload.formats.parquet.values import cells_of
from bucketload.schema.cells import Cells
from bucketload.schema.render import as_json, as_text, is_nested, simplify

Values = Sequence[Any]
Build = Callable[[Values], pa.Array]

_MOST_DIGITS = 76  # of an Arrow decimal


def structs(values: Values, fields: Mapping[str, tuple[Any, Build]]) -> pa.Array:
    """`fields` has each field's name, with its key or index within a value, and how to build its column."""
    children = [build([None if it is None else it[key] for it in values]) for key, build in fields.values()]
    if not children:
        return pa.array([None if it is None else {} for it in values], pa.struct([]))
    return pa.StructArray.from_arrays(children, list(fields), mask=_are_null(values))


def lists(values: Values, build: Build) -> pa.Array:
    items = build([item for it in values for item in it or ()])
    return pa.ListArray.from_arrays(_offsets(values), items, mask=_are_null(values))


def maps(values: Values, build_keys: Build, build_values: Build) -> pa.Array:
    keys = build_keys([key for it in values for key in it or ()])
    items = build_values([item for it in values if it for item in it.values()])
    return pa.MapArray.from_arrays(_offsets(values), keys, items, mask=_are_null(values))


def union(branches: Sequence[pa.Array], is_column: bool) -> pa.Array:
    """Join a union's branches, of which each row has at most one. Unless all are integers, they become text or JSON."""
    if all(pa.types.is_integer(it.type) for it in branches):
        return pc.coalesce(*(it.cast(pa.int64()) for it in branches))
    if is_column and not any(is_nested(it.type) for it in branches):
        return pc.coalesce(*(as_text(simplify(it)) for it in branches))
    return pa.json_().wrap_array(pc.coalesce(*(as_json(it, null=None) for it in branches)))


def decimals(values: Sequence[Decimal | None], precision: int, scale: int) -> pa.Array:
    """Those that no Arrow decimal holds come as the text of JSON numbers."""
    digits = max((len(it.as_tuple().digits) for it in values if it is not None), default=0)
    if (precision := max(precision, scale, digits, 1)) > _MOST_DIGITS:
        return number_texts(values)
    return pa.array(values, (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale))


def number_texts(values: Sequence[Decimal | None]) -> pa.Array:
    return pa.json_().wrap_array(pa.array([None if it is None else f"{it:f}" for it in values], pa.string()))


def spark_intervals(values: Values, spark_type: str) -> pa.Array | None:
    """Spark stores its intervals as counts of months or microseconds. None if the type is not one of those."""
    if spark_type.startswith(("interval year", "interval month")):
        return pa.array([None if it is None else (it, 0, 0) for it in values], pa.month_day_nano_interval())
    return pa.array(values, pa.duration("us")) if spark_type.startswith("interval") else None


def chunks_of(
    rows: pa.StructArray,
    rows_before: int,
    block_bytes: int,
    calendars: Calendars,
    text_types: Mapping[str, tuple[str, ...]],
) -> Iterator[Chunk]:
    """Check the values as Parquet's are checked. `text_types` has the types of the columns that may come as text."""
    check_column_count(len(headers := rows.type.names))
    for piece in split_batch(rows, 2 * block_bytes, rows_before):
        columns, cell_faults = [], {}
        for header, column in zip(headers, piece.flatten(), strict=True):
            meanings = [_meaning(type, calendars) for type in leaf_types(column.type)]
            cells, cell_faults[header] = cells_of(header, column, meanings)
            if header in text_types and (cells.is_text or isinstance(column.type, pa.JsonType)):
                cells = Cells(cells.text(), text_types[header], untyped=False)
            columns.append(cells)
        yield Chunk(
            headers, columns, len(piece), partial(_place, rows_before), cell_faults=cell_faults, unit="row"
        )
        rows_before += len(piece)


def _meaning(type: pa.DataType, calendars: Calendars) -> Meaning:
    if pa.types.is_date(type):
        return Meaning(calendar=calendars.dates)
    if pa.types.is_timestamp(type):
        return Meaning(calendar=calendars.instants if type.tz else calendars.int96)
    return Meaning(has_infinity=False)


def _place(rows_before: int, index: int) -> Place:
    return Place(rows_before + index + 1)


def _are_null(values: Values) -> pa.Array:
    return pa.array([it is None for it in values], pa.bool_())


def _offsets(values: Values) -> pa.Array:
    return pa.array(np.cumsum([0, *(len(it or ()) for it in values)]), pa.int32())
