"""Works out what each leaf's values stand for, where Arrow's type does not say.

It goes by the Parquet schema, and by the schema that Arrow, Spark or pandas left in the footer.
"""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from bucketload.formats.parquet import pandas
from bucketload.formats.parquet.calendars import SPARK_SCHEMA, Calendars, OldCalendar, calendars_of
from bucketload.formats.parquet.footer import STORED_SCHEMA, Footer
from bucketload.formats.parquet.nesting import leaf_types


class ValueKind(Enum):
    """What a leaf's values are. With AS_READ, Arrow's type says it all."""

    AS_READ = auto()
    INT96 = auto()
    INT96_IN_UTC = auto()
    ENUM = auto()
    INTERVAL = auto()
    MONTHS = auto()
    DURATION = auto()
    BOOLEAN = auto()
    JSON = auto()
    UUID = auto()
    VARIANT = auto()
    PERIOD = auto()
    UNKNOWN = auto()
    BSON = auto()
    GEOMETRY = auto()
    UTC_TIME = auto()


class Meaning(NamedTuple):
    """How to interpret one leaf's values."""

    kind: ValueKind = ValueKind.AS_READ
    unit: str = ""
    """The unit of a duration."""
    calendar: OldCalendar | None = None
    has_infinity: bool = True
    """Whether the greatest date or time stands for infinity."""


_AS_READ = Meaning()
_TIME, _VARIANT, _LAST_KNOWN_TYPE = 7, 16, 20  # in the specification's LogicalType
_ANNOTATED = {
    "ENUM": ValueKind.ENUM,
    "INTERVAL": ValueKind.INTERVAL,
    "JSON": ValueKind.JSON,
    "BSON": ValueKind.BSON,
    "GEOMETRY": ValueKind.GEOMETRY,
    "GEOGRAPHY": ValueKind.GEOMETRY,
}
_EXTENSIONS = {
    "arrow.bool8": ValueKind.BOOLEAN,
    "arrow.json": ValueKind.JSON,
    "arrow.uuid": ValueKind.UUID,
    "pandas.period": ValueKind.PERIOD,
}
# A writer's own schema counts only where it fits the file's, as it may have been carried over from another.
_STORED_AS = {
    ValueKind.MONTHS: (pa.int32(),),
    ValueKind.DURATION: (pa.int64(), pa.time64("us")),
    ValueKind.BOOLEAN: (pa.int8(),),
    ValueKind.JSON: (pa.string(),),
    ValueKind.UUID: (pa.binary(16),),
    ValueKind.VARIANT: (pa.binary(),),
    ValueKind.PERIOD: (pa.int64(),),
}


def meanings_of(footer: Footer, schema: pa.Schema) -> list[list[Meaning]]:
    """Return the meanings of each column's leaves."""
    keys = footer.metadata.metadata or {}
    writer = footer.metadata.created_by or ""
    calendars = calendars_of(keys, writer)
    from_writer = _from_pandas(keys) | _from_spark(keys) | _from_arrow(keys)
    leaves = zip(footer.leaves, footer.logical_types, strict=True)
    columns = []
    for field in schema:
        types = leaf_types(field.type)
        own = [
            _from_schema(leaf, logical_types, type, calendars, writer)
            for (leaf, logical_types), type in zip(islice(leaves, len(types)), types, strict=True)
        ]
        hints = from_writer.get(field.name, [])
        if len(hints) == len(own):
            for index, hint in enumerate(hints):
                is_undecided = own[index].kind in (ValueKind.AS_READ, ValueKind.UTC_TIME)
                if is_undecided and types[index] in _STORED_AS.get(hint.kind, ()):
                    own[index] = hint
                elif (own[index].kind, hint.kind) == (ValueKind.INT96, ValueKind.INT96_IN_UTC):
                    own[index] = own[index]._replace(kind=hint.kind)
        elif (
            Meaning(ValueKind.VARIANT) in hints and Meaning(ValueKind.VARIANT) not in own
        ):  # shredded into more leaves
            own = [Meaning(ValueKind.VARIANT)] * len(own)
        columns.append(own)
    return columns


def _from_schema(
    leaf: pq.ColumnSchema,
    logical_types: tuple[int, ...],
    type: pa.DataType,
    calendars: Calendars,
    writer: str,
) -> Meaning:
    if _VARIANT in logical_types:
        return Meaning(ValueKind.VARIANT)
    if max(logical_types, default=0) > _LAST_KNOWN_TYPE:
        return Meaning(ValueKind.UNKNOWN)
    if leaf.physical_type == "INT96":
        return Meaning(ValueKind.INT96, calendar=calendars.int96)
    if pa.types.is_date(type):
        return Meaning(calendar=calendars.dates)
    if pa.types.is_timestamp(type):  # In nanoseconds, pandas means the year 2262 by it.
        has_infinity = type.unit != "ns" or writer.startswith("DuckDB")
        return Meaning(calendar=calendars.instants if type.tz else None, has_infinity=has_infinity)
    # Without a logical type a time is UTC by definition, but its writer had no way to say otherwise.
    if pa.types.is_time(type) and logical_types[:1] == (_TIME,) and "UTC=true" in str(leaf.logical_type):
        return Meaning(ValueKind.UTC_TIME)
    annotation = "INTERVAL" if leaf.converted_type == "INTERVAL" else leaf.logical_type.type
    return Meaning(_ANNOTATED.get(annotation, ValueKind.AS_READ))


def _from_arrow(keys: Mapping[bytes, bytes]) -> dict[str, list[Meaning]]:
    """Return the meanings, by column, that the Arrow schema in the footer gives."""

    def leaves(field: pa.Field) -> Iterator[Meaning]:
        type, extension = field.type, (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
        if isinstance(type, pa.BaseExtensionType):
            type, extension = type.storage_type, type.extension_name
        if pa.types.is_dictionary(type):
            yield from leaves(pa.field("", type.value_type, metadata=field.metadata))
        elif pa.types.is_duration(type):
            yield Meaning(ValueKind.DURATION, type.unit)
        elif pa.types.is_timestamp(type) and type.tz:
            yield Meaning(ValueKind.INT96_IN_UTC)
        elif not type.num_fields:
            yield Meaning(_EXTENSIONS.get(extension, ValueKind.AS_READ))
        for index in range(type.num_fields):
            yield from leaves(type.field(index))

    if STORED_SCHEMA not in keys:
        return {}
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(keys[STORED_SCHEMA])))
    return {field.name: list(leaves(field)) for field in schema}


def _from_spark(keys: Mapping[bytes, bytes]) -> dict[str, list[Meaning]]:
    """Return the meanings, by column, that Spark's schema gives.

    Spark stores intervals as plain numbers, and in version 4.0 a VARIANT as a plain struct.
    """

    def leaves(type: Any) -> Iterator[Meaning]:
        match type:
            case {"fields": fields}:
                for field in fields:
                    yield from leaves(field["type"])
            case {"elementType": inner} | {"sqlType": inner}:
                yield from leaves(inner)
            case {"keyType": key, "valueType": value}:
                yield from (*leaves(key), *leaves(value))
            case "timestamp":
                yield Meaning(ValueKind.INT96_IN_UTC)
            case "variant":
                yield from [Meaning(ValueKind.VARIANT)] * 2
            case str() if type.startswith(("interval year", "interval month")):
                yield Meaning(ValueKind.MONTHS)
            case str() if type.startswith("interval "):
                yield Meaning(ValueKind.DURATION, "us")
            case _:
                yield _AS_READ

    with suppress(ValueError, KeyError, TypeError):  # Spark 1 did not write it as JSON.
        return {it["name"]: list(leaves(it["type"])) for it in json.loads(keys[SPARK_SCHEMA])["fields"]}
    return {}


def _from_pandas(keys: Mapping[bytes, bytes]) -> dict[str, list[Meaning]]:
    """Return the meanings, by column, from pandas' metadata.

    It is all that fastparquet leaves, and that writer stores a duration as a time of day.
    """
    meanings = {}
    for column in pandas.metadata_section(keys, "columns"):
        match column:
            case {"field_name": str(name), "pandas_type": "datetimetz"}:
                meanings[name] = [Meaning(ValueKind.INT96_IN_UTC)]
            case {"field_name": str(name), "pandas_type": "timedelta64"}:
                meanings[name] = [Meaning(ValueKind.DURATION, "us")]
    return meanings
