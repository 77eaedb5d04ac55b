"""Giving stored values another type. Each is read as its text in a file would be, and must fit exactly."""

import json
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import Retype
from bucketload.destinations.iceberg import MAX_DIGITS
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import as_stored, in_one_form, shortest_text
from bucketload.errors import BadFile
from bucketload.errors.wording import quote
from bucketload.schema.arrays import null_unless
from bucketload.schema.cells import Cells
from bucketload.schema.convert import convert, trim_and_null
from bucketload.schema.reading import NULL_WORDS, Reading
from bucketload.schema.render import as_text
from bucketload.schema.types import NUMBERS, NUMERIC, TEXTS, ColumnType


def as_property(retype: Retype) -> dict[str, str]:
    """How it converts. Side files keep their old types until they are read, which may be years later."""
    how = [retype.timezone, retype.has_decimal_commas, retype.has_days_before_months]
    return {_property(retype.column): json.dumps(how)}


def as_column(
    values: pa.Array, old: ColumnType | None, column: Column, properties: Mapping[str, str]
) -> pa.Array:
    """Values of an earlier type, as the column stores them now. Raises BadFile if one would change."""
    if values.null_count == len(values):
        return pa.nulls(len(values), column.arrow.type)
    if not old or not column.type or (old, values.type) == (column.type, column.arrow.type):
        return values.cast(column.arrow.type)
    retype = Retype(column.name, old, column.type, *json.loads(properties.get(_property(column.name), "[]")))
    try:
        return as_stored(converted(values, retype), column.type, column.arrow.type)
    except pa.ArrowInvalid as error:
        raise BadFile.of(
            retype.refusal("an earlier value has more digits than it now has room for")
        ) from error


def converted(values: pa.Array, retype: Retype) -> pa.Array:
    """In the new logical type's Arrow type. Raises BadFile if one would change."""
    old, new = retype.old, retype.new
    if old == NUMERIC and new.name in TEXTS and values.null_count < len(values):
        raise BadFile.of(retype.refusal("Iceberg has not kept whether a value was written as 1.5 or as 1.50"))
    text = _as_written(values, retype)
    reading = Reading(
        new, declared=old.name not in TEXTS, timezone=retype.timezone, allows_nul=True, max_digits=MAX_DIGITS
    )
    is_bytes = old.name == "bytea" and new.name in TEXTS
    result, misfits = convert(Cells.typed(values) if is_bytes else Cells(text), reading, NULL_WORDS)
    if len(misfits) and is_bytes:
        raise BadFile.of(retype.refusal("Iceberg cannot convert the stored values without changing one"))
    doubtful = text.take(misfits) if len(misfits) else _spelled_otherwise(text, retype)
    if len(doubtful) and "timestamptz" in (old.name, new.name):
        why = f"nothing says which zone or hour the stored value {quote(doubtful[0].as_py())} is in"
        raise BadFile.of(retype.refusal(why))
    if len(doubtful):
        raise BadFile.of(retype.refusal(f"the stored value {quote(doubtful[0].as_py())} would change"))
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
