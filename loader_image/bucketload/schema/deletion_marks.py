"""Converts the values of `delete_when` to a column's type, so that they can be compared with its values."""

from collections.abc import Sequence

import pyarrow as pa

from bucketload.schema.cells import Cells
from bucketload.schema.convert import convert
from bucketload.schema.reading import Reading
from bucketload.schema.render import as_text
from bucketload.schema.types import NUMBERS, ColumnType

_AS_NUMBERS = {"true": "1", "false": "0"}


def typed_marks(marks: Sequence[str], type: ColumnType) -> list[str]:
    """Return each value in the type's standard spelling. Those that the type cannot hold are left out."""
    if type.name in NUMBERS:
        marks = [_AS_NUMBERS.get(mark, mark) for mark in marks]
    values = convert(Cells(pa.array(marks, pa.string())), Reading(type, declared=True), ()).values
    texts: list[str] = as_text(values.drop_null()).to_pylist()
    return [text.removeprefix("\\x") for text in texts] if type.name == "uuid" else texts
