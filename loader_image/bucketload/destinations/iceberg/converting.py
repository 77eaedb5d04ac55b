"""Giving stored values another type. Each is read as its text in a file would be, and must fit exactly."""

import json
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.types import NestedField

from bucketload.destinations.changes import Retype
from bucketload.destinations.iceberg import MAX_DIGITS
from bucketload.destinations.iceberg.types import Column, column_of, iceberg_type
from bucketload.destinations.iceberg.values import Digits, as_stored, in_one_form, shortest_text
from bucketload.errors import BadFile
from bucketload.errors.wording import quote
from bucketload.schema.arrays import null_unless
from bucketload.schema.cells import Cells
from bucketload.schema.convert import convert, trim_and_null
from bucketload.schema.reading import NULL_WORDS, Reading
from bucketload.schema.render import as_text
from bucketload.schema.types import NUMBERS, NUMERIC, TEXTS, ColumnType


def as_property(retype: Retype, properties: Mapping[str, str]) -> dict[str, str]:
    """The column's conversions so far. Side files keep their old types until they are read, perhaps years later."""
    steps = [
        [str(it.old), str(it.new), it.timezone, it.has_decimal_commas, it.has_days_before_months]
        for it in (*_history(retype.column, properties), retype)
    ]
    return {_property(retype.column): json.dumps(steps)}


def as_column(
    values: pa.Array, old: ColumnType | None, column: Column, properties: Mapping[str, str]
) -> pa.Array:
    """Values of an earlier type, as they would be had they stayed in the column. Raises BadFile if one would change."""
    if values.null_count == len(values):
        return pa.nulls(len(values), column.arrow.type)
    if not old or not column.type or (old, values.type) == (column.type, column.arrow.type):
        return values.cast(column.arrow.type)
    history = _history(column.name, properties)
    start = max((number for number, it in enumerate(history) if it.old == old), default=None)
    in_one_step = [Retype(column.name, old, column.type)]
    if start is None or old == column.type or history[-1].new != column.type:
        return _through(in_one_step, values, column)
    try:
        return _through(history[start:], values, column)
    except BadFile:  # A replaced row need not have fitted a type in between.
        if len(history) - start == 1:
            raise
        return _through([replace(history[start], new=column.type)], values, column)


def refusal(retype: Retype, why: str) -> BadFile:
    return BadFile.of(retype.refusal(why, otherwise="drop the table first, which loses the other rows"))


def stored_type(values: pa.Array, type: ColumnType) -> pa.DataType:
    """That of a column which had only these values."""
    scale = (type == NUMERIC and Digits.of(values).scale()) or 0
    return column_of(NestedField(0, "", iceberg_type(type, scale)), {}).arrow.type


def _through(steps: list[Retype], values: pa.Array, column: Column) -> pa.Array:
    for step in steps:
        values = converted(values, step)
        stored = column.arrow.type if step is steps[-1] else stored_type(values, step.new)
        try:
            values = as_stored(values, step.new, stored)
        except pa.ArrowInvalid as error:
            raise refusal(
                step, "a deleted key or a replaced row has more digits than it would have room for"
            ) from error
    return values


def _history(column: str, properties: Mapping[str, str]) -> list[Retype]:
    steps = json.loads(properties.get(_property(column), "[]"))
    return [Retype(column, ColumnType.parse(old), ColumnType.parse(new), *how) for old, new, *how in steps]


def converted(values: pa.Array, retype: Retype) -> pa.Array:
    """In the new logical type's Arrow type. Raises BadFile if one would change."""
    old, new = retype.old, retype.new
    if old == NUMERIC and new.name in TEXTS and values.null_count < len(values):
        raise refusal(retype, "Iceberg has not kept whether a value was written as 1.5 or as 1.50")
    text = _as_written(values, retype)
    reading = Reading(
        new, declared=old.name not in TEXTS, timezone=retype.timezone, allows_nul=True, max_digits=MAX_DIGITS
    )
    is_bytes = old.name == "bytea" and new.name in TEXTS
    result, misfits = convert(Cells.typed(values) if is_bytes else Cells(text), reading, NULL_WORDS)
    if len(misfits) and is_bytes:
        raise refusal(retype, "Iceberg cannot convert the stored values without changing one")
    doubtful = text.take(misfits) if len(misfits) else _spelled_otherwise(text, retype)
    if len(doubtful) and "timestamptz" in (old.name, new.name):
        why = f"nothing says which zone or hour the stored value {quote(doubtful[0].as_py())} is in"
        raise refusal(retype, why)
    if len(doubtful):
        raise refusal(retype, f"the stored value {quote(doubtful[0].as_py())} would change")
    return in_one_form(result, new)


def _as_written(values: pa.Array, retype: Retype) -> pa.Array:
    if retype.old.name == "jsonb" and retype.new.name not in ("json", "jsonb"):
        is_string = pc.fill_null(pc.starts_with(values, '"'), False)
        strings = pa.array(map(json.loads, values.filter(is_string).to_pylist()), pa.string())
        return pc.replace_with_mask(null_unless(values, pc.not_equal(values, "null")), is_string, strings)
    keeps_scale = retype.old.scale is not None and retype.new.name in TEXTS
    return as_text(values) if keeps_scale else shortest_text(values)


def _spelled_otherwise(text: pa.Array, retype: Retype) -> pa.Array:
    """The stored texts that would convert, but not to what they mean in the source's files."""
    if retype.old.name not in TEXTS or retype.new.name in TEXTS:
        return text[:0]
    text = trim_and_null(text, NULL_WORDS).drop_null()
    if retype.has_days_before_months:
        return text
    has_commas = retype.new.name in NUMBERS and retype.has_decimal_commas
    return text.filter(pc.match_substring(text, ".")) if has_commas else text[:0]


def _property(column: str) -> str:
    return f"bucketload.converted.{column}"
