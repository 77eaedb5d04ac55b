"""Checks the columns that a merge goes by. A merge removes rows, so their values must be beyond doubt."""

from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion
from bucketload.errors.wording import quote
from bucketload.formats.chunk import Chunk, Fault
from bucketload.schema.arrays import Mask, to_mask
from bucketload.schema.cells import Cells
from bucketload.schema.convert import convert
from bucketload.schema.deletion_marks import typed_marks
from bucketload.schema.names import column_name
from bucketload.schema.reading import FALSE_WORDS, TRUE_WORDS, Reading
from bucketload.schema.render import as_text
from bucketload.schema.types import FLOATS, NUMBERS, TEXTS, ColumnType
from bucketload.validate.suggestions import suggest_for_column

_ORDERED_TYPES = ("bigint", "numeric", "timestamp", "timestamptz", "time")


def check_order_by_types(
    source: Source, cells: Mapping[str, Cells], readings: Mapping[str, Reading], chunk: Chunk
) -> None:
    """Raise BadFile if an `order_by` column was inferred as text or JSON, because as text 9 comes after 10."""
    for name, column in cells.items():
        reading = readings.get(name)
        if not reading or reading.declared or reading.type.name not in ("text", "jsonb"):
            continue
        if column_name(name) in source.order_by and column_name(name) not in source.merge_key:
            fitting = (
                suggest_for_column(name, "to compare them as that", type=type)
                for type in _ORDERED_TYPES
                if not len(
                    convert(column, Reading(ColumnType(type), declared=True), chunk.null_words).misfits
                )
            )
            raise BadFile(
                Kind.MERGE_RULE,
                f"the `order_by` column {name} is neither numbers nor times, and as text 9 would come after 10",
                *list(fitting)[:1],
                remedy=f"Declare its type and any `format`, so that what does not fit is a bad row. Only if "
                f"alphabetical order is right, set `columns: {{{column_name(name)}: text}}`",
                column=name,
            )


def empty_keys(source: Source, values: Mapping[str, pa.Array]) -> Iterator[tuple[int, Fault]]:
    """Yield a fault for each row whose whole key is empty text.

    Where every cell is quoted, a missing key is `""`, and all such rows would become one.
    """
    keys = {name: column for name, column in values.items() if column_name(name) in source.key_columns}
    if keys and all(column.type == pa.string() for column in keys.values()):
        is_empty = np.logical_and.reduce([to_mask(pc.equal(column, "")) for column in keys.values()])
        for index in np.flatnonzero(is_empty).tolist():
            yield index, Fault("it has no value, and one is required", Kind.VALUE, column=next(iter(keys)))


def nan_values(
    source: Source, values: Mapping[str, pa.Array], readings: Mapping[str, Reading]
) -> Iterator[tuple[int, Fault]]:
    """Yield a fault for each NaN in a key or `order_by` column.

    NaN means that there is no value, but a warehouse may treat it as equal to itself and above every number.
    """
    for name, column in values.items():
        may_be_nan = readings[name].type.name in (*FLOATS, "numeric")
        if may_be_nan and column_name(name) in (*source.key_columns, *source.order_by):
            is_nan = pc.equal(pc.ascii_lower(column.cast(pa.string())), "nan")
            for index in np.flatnonzero(to_mask(is_nan)).tolist():
                yield index, Fault("it is NaN, which a merge cannot compare", Kind.MERGE_RULE, column=name)


def bad_deletions(
    source: Source, values: Mapping[str, pa.Array], readings: Mapping[str, Reading], size: int
) -> Iterator[tuple[int, Fault]]:
    """Yield a fault for each deletion without an `order_by` value. It would lose to the row that it should delete."""
    stored = {column_name(name): name for name in values}
    if not source.delete_when or not source.deletion_marks.keys() <= stored.keys():
        return
    deletes = np.ones(size, bool)
    for name, marks in source.deletion_marks.items():
        deletes &= _matches_delete_when(
            source, stored[name], values[stored[name]], readings[stored[name]], marks
        )
    # A later column that has never had a value settles no tie yet.
    for name in (it for it in source.order_by if it in stored or it == source.order_by[0]):
        absent = to_mask(values[stored[name]].is_null()) if name in stored else True
        for index in np.flatnonzero(deletes & absent).tolist():
            yield index, Fault("it is a deletion, and has no `order_by` value", Kind.MERGE_RULE, column=name)


def _matches_delete_when(
    source: Source, name: str, values: pa.Array, reading: Reading, marks: list[str]
) -> Mask:
    """Return which of a column's values are among its `delete_when` values."""
    if values.null_count == len(values):
        return np.zeros(len(values), bool)
    type = reading.type
    if not (typed := typed_marks(marks, type)):
        problem = (
            f"`delete_when` looks for {quote(marks[0])} in the column {name}, which as {type} cannot hold it"
        )
        raise BadFile(
            Kind.MERGE_RULE,
            problem,
            suggest_for_column(name, type="text"),
            remedy="Or correct it",
            column=name,
        )
    text = as_text(values)
    cells: list[str] = text.unique().drop_null().to_pylist()
    if type.name in NUMBERS:
        matching = [cell for cell in cells if Decimal(cell) in map(Decimal, typed)]
    else:
        matching = [cell for cell in cells if cell.removeprefix("\\x") in typed]
    if type.name in TEXTS and (
        not source.declared(name).type or not set(marks).isdisjoint(("true", "false"))
    ):
        _check_no_near_miss(source, name, [cell for cell in cells if cell not in matching], marks)
    return to_mask(pc.is_in(text, pa.array(matching, pa.string())))


def _check_no_near_miss(source: Source, name: str, cells: list[str], marks: list[str]) -> None:
    """Raise BadFile if a cell almost matches `delete_when`.

    Examples are `d` for `D`, and `Y` where Helm has made `true` of an unquoted Y.
    """
    if near := [cell for cell in cells if any(_is_like(cell, mark) for mark in marks)][:5]:
        key = next(key for key in source.delete_when if column_name(key) == column_name(name))
        exact = (
            []
            if source.declared(name).type
            else [suggest_for_column(name, "if only the exact value does", type="text")]
        )
        raise BadFile(
            Kind.MERGE_RULE,
            f"the column {name} has {quote(near[0])}, which is almost what `delete_when` looks for, {quote(marks[0])}",
            Suggestion({"delete_when": {key: [*marks, *near]}}, "if it marks a deletion too"),
            *exact,
            column=name,
        )


def _is_like(cell: str, mark: str) -> bool:
    cell, mark = cell.strip().casefold(), mark.strip().casefold()
    if cell == mark or (
        mark in ("true", "false") and cell in (TRUE_WORDS if mark == "true" else FALSE_WORDS)
    ):
        return True
    try:
        return Decimal(cell) == Decimal(mark)
    except InvalidOperation:
        return False
