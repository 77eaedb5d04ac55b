"""How the values of each logical type are held in Arrow, on their way to a destination."""

import pyarrow as pa

from bucketload.schema.numbers import FLOAT_TYPES, INTEGER_TYPES
from bucketload.schema.times import TIME_TYPES
from bucketload.schema.types import TEXTS, ColumnType

_ARROW_TYPES = {
    **dict.fromkeys((*TEXTS, "numeric", "inet", "json", "jsonb"), pa.string()),
    **dict.fromkeys(("uuid", "bytea"), pa.binary()),
    "boolean": pa.bool_(),
    **INTEGER_TYPES,
    **FLOAT_TYPES,
    **TIME_TYPES,
}


def arrow_type(type: ColumnType) -> pa.DataType:
    """Return the Arrow type that holds a logical type's values.

    A uuid is its 16 bytes. A numeric is text such as `-1.50`, `1e+30` or `NaN`, which is exact at any length.
    Two types have a second form, for when the file has it so: a numeric may be an Arrow decimal, and an interval
    may be months, days and nanoseconds.
    """
    return _ARROW_TYPES[type.name]
