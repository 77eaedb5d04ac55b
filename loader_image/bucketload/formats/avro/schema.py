"""Gives Avro's values the Arrow types that their schema means.

fastavro decodes only the plain values. Its own conversions stop at the year 9999, and do not say which branch of a
union a value was in.
"""

import io
import struct
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import count
from typing import Any

import fastavro
import pyarrow as pa

from bucketload.formats import typed_values
from bucketload.formats.json.values import MAX_DEPTH
from bucketload.formats.typed_values import Values

_PLAIN_TYPES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    **dict.fromkeys(("bytes", "fixed"), pa.binary()),
    **dict.fromkeys(("string", "enum"), pa.string()),
}
_UNITS = {"millis": "ms", "micros": "us", "nanos": "ns"}
_TIME_TYPES = {
    ("int", "date"): pa.date32(),
    ("int", "time-millis"): pa.time32("ms"),
    ("long", "time-micros"): pa.time64("us"),
    **{("long", f"timestamp-{name}"): pa.timestamp(unit, "UTC") for name, unit in _UNITS.items()},
    **{("long", f"local-timestamp-{name}"): pa.timestamp(unit) for name, unit in _UNITS.items()},
}
_TEXT_TYPES = {"decimal": ("numeric",), "big-decimal": ("numeric",), "uuid": ("uuid",)}
_MEANING = "meaning"  # What `logicalType` is renamed to, so that fastavro leaves it alone.
_MOST_SCALE = 1000
_BIG_DECIMAL = fastavro.parse_schema(
    {
        "type": "record",
        "name": "big_decimal",
        "fields": [{"name": "unscaled", "type": "bytes"}, {"name": "scale", "type": "int"}],
    }
)


class Schema:
    def __init__(self, written: Any) -> None:
        self._named: dict[str, Any] = {}
        self.for_decoding: Any = fastavro.parse_schema(_for_decoding(written, count()), self._named)
        self._root = self._resolved(self.for_decoding)
        self._is_record = _is_record(self._root)
        self._fields = self._root["fields"] if self._is_record else [{"name": "value", "type": self._root}]
        branches = [it["fields"][0] for it in self._root] if isinstance(self._root, list) else []
        are_records = all(_is_record(self._resolved(it["type"])) for it in branches)
        self.branches: list[str] = [it["name"] for it in branches if are_records]
        """If the rows are a union of records, `rows` gives a column for each of these."""
        self._fields = branches if self.branches else self._fields
        self.text_types = {
            field["name"]: types
            for field in self._fields
            if isinstance(own := self._resolved(field["type"]), dict)
            and (types := _TEXT_TYPES.get(own.get(_MEANING, "")))
            and own["type"] in (("string",) if types == ("uuid",) else ("bytes", "fixed"))
        }

    def rows(self, records: Values) -> pa.StructArray:
        """Values that are not records get the one column `value`."""
        if self.branches:
            rows: Values = [dict.fromkeys(self.branches) | it for it in records]
        else:
            rows = records if self._is_record else [{"value": it} for it in records]
        return self._structs(rows, self._fields, depth=0, path=())

    def _resolved(self, schema: Any) -> Any:
        """Return a type as a dict, or as a list if it is a union of more than one type besides null."""
        if isinstance(schema, list):
            branches = [it for it in schema if not _is_null(it)]
            return branches if len(branches) > 1 else self._resolved(branches[0] if branches else "null")
        return self._named.get(schema, {"type": schema}) if isinstance(schema, str) else schema

    def _structs(self, values: Values, fields: list[Any], depth: int, path: tuple[str, ...]) -> pa.Array:
        build = partial(self._array, depth=depth + 1, path=path)
        return typed_values.structs(
            values, {it["name"]: (it["name"], partial(build, schema=it["type"])) for it in fields}
        )

    def _array(self, values: Values, schema: Any, depth: int, path: tuple[str, ...]) -> pa.Array:
        """`path` has the names of the records that the values are inside."""
        if depth > MAX_DEPTH:
            raise RecursionError
        inner = partial(self._array, depth=depth + 1, path=path)
        match self._resolved(schema):
            case list(branches):
                fields = [it["fields"][0] for it in branches]
                arrays = [
                    inner([it and it.get(field["name"]) for it in values], field["type"]) for field in fields
                ]
                return typed_values.union(arrays, is_column=depth == 1)
            case {"type": "record" | "error", "name": name, "fields": fields}:
                if name in path and all(it is None for it in values):  # A type that holds itself ends here.
                    return pa.nulls(len(values))
                return self._structs(values, fields, depth, (*path, name))
            case {"type": "array", "items": items}:
                return typed_values.lists(values, partial(inner, schema=items))
            case {"type": "map", "values": items}:
                return typed_values.maps(
                    values, partial(inner, schema="string"), partial(inner, schema=items)
                )
            case plain:
                return _leaves(values, plain)


def _for_decoding(schema: Any, numbers: Iterator[int]) -> Any:
    """The same encoding, with each branch of a union in a record of its own, whose one key then names the branch."""
    if isinstance(schema, list):
        branches = [_for_decoding(it, numbers) for it in schema]
        if sum(not _is_null(it) for it in branches) < 2:
            return branches
        names = (f"_branch_{next(numbers)}" for _ in branches)
        return [
            it if _is_null(it) else {"type": "record", "name": name, "fields": [{"name": name, "type": it}]}
            for name, it in zip(names, branches, strict=True)
        ]
    if not isinstance(schema, dict):
        return schema
    # Defaults do not matter to a reader, and old writers have left invalid ones.
    own = {_MEANING if key == "logicalType" else key: it for key, it in schema.items() if key != "default"}
    own |= {key: _for_decoding(own[key], numbers) for key in ("type", "items", "values") if key in own}
    if "fields" in own:
        own["fields"] = [_for_decoding(field, numbers) for field in own["fields"]]
    return own


def _is_record(schema: Any) -> bool:
    return isinstance(schema, dict) and schema["type"] == "record"


def _is_null(schema: Any) -> bool:
    return bool(schema == "null" or (isinstance(schema, dict) and schema["type"] == "null"))


def _leaves(values: Values, schema: dict[str, Any]) -> pa.Array:
    """A logical type that is unknown, or is on the wrong type, leaves the plain value, as Avro says it must."""
    kind = schema["type"], schema.get(_MEANING, "")
    if (
        intervals := typed_values.spark_intervals(values, schema.get("spark.sql.catalyst.type", ""))
    ) is not None:
        return intervals
    match kind:
        case "bytes" | "fixed", "decimal":
            scale = int(schema.get("scale", 0))
            numbers = [None if it is None else _decimal(it, scale) for it in values]
            return typed_values.decimals(numbers, int(schema.get("precision", 0)), scale)
        case "bytes", "big-decimal":
            parts: list[Any] = [
                it and fastavro.schemaless_reader(io.BytesIO(it), _BIG_DECIMAL, None) for it in values
            ]
            return typed_values.number_texts([_decimal(**it) if it else None for it in parts])
        case "fixed", "uuid" if schema["size"] == 16:
            return pa.uuid().wrap_array(pa.array(values, pa.binary(16)))
        case "fixed", "duration" if schema["size"] == 12:
            counts = (it and struct.unpack("<III", it) for it in values)
            return pa.array(
                [it and (it[0], it[1], it[2] * 1_000_000) for it in counts], pa.month_day_nano_interval()
            )
    return pa.array(values, _TIME_TYPES.get(kind) or _PLAIN_TYPES[kind[0]])


def _decimal(unscaled: bytes, scale: int) -> Decimal:
    if abs(scale) > _MOST_SCALE:
        raise ValueError("a decimal's scale is past the limit")
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}E{-scale}")
