"""Reads ORC with pyorc. Arrow's own reader takes a whole stripe at a time, and no timestamp after the year 2262."""

import os
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyorc
from pyorc import TypeKind

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats import typed_values
from bucketload.formats.chunk import Chunk, check_column_count
from bucketload.formats.containers import Member
from bucketload.formats.parquet.calendars import Calendars, OldCalendar
from bucketload.formats.typed_values import Values
from bucketload.schema.arrays import joined
from bucketload.schema.cells import INSTANT, LOCAL_TIMESTAMP
from bucketload.schema.render import as_text

# ORC's library looks up the writer's zone in files, which a slim image may lack.
if not Path("/usr/share/zoneinfo/UTC").exists():
    os.environ.setdefault("TZDIR", str(files("tzdata") / "zoneinfo"))

_CHUNK_VALUES = 200_000
_JAVA_WRITERS = ("ORC_JAVA_WRITER", "PRESTO_WRITER", "TRINO_WRITER")
_INTEGERS = (TypeKind.BYTE, TypeKind.SHORT, TypeKind.INT, TypeKind.LONG)
_TEXTS = (TypeKind.STRING, TypeKind.VARCHAR, TypeKind.CHAR)
_TEXT_TYPES = {TypeKind.TIMESTAMP: LOCAL_TIMESTAMP, TypeKind.TIMESTAMP_INSTANT: INSTANT}


class _Day(NamedTuple):
    """A date as ORC has it. Python's own types stop at the year 9999, and at microseconds."""

    days: int


class _Moment(NamedTuple):
    seconds: int
    nanoseconds: int


_CONVERTERS: Any = {
    TypeKind.DATE: SimpleNamespace(from_orc=_Day, to_orc=None),
    TypeKind.TIMESTAMP: SimpleNamespace(
        from_orc=lambda seconds, nanos, _: _Moment(seconds, nanos), to_orc=None
    ),
}
_KINDS: dict[
    TypeKind, tuple[type, pa.DataType]
] = {  # how a value comes, and its type if it needs no conversion
    TypeKind.BOOLEAN: (bool, pa.bool_()),
    **dict.fromkeys(_INTEGERS, (int, pa.int64())),
    TypeKind.FLOAT: (float, pa.float32()),
    TypeKind.DOUBLE: (float, pa.float64()),
    **dict.fromkeys(_TEXTS, (str, pa.string())),
    TypeKind.BINARY: (bytes, pa.binary()),
    **dict.fromkeys(_TEXT_TYPES, (_Moment, None)),
    TypeKind.DATE: (_Day, None),
    TypeKind.DECIMAL: (Decimal, None),
    TypeKind.LIST: (list, None),
    TypeKind.MAP: (dict, None),
    TypeKind.STRUCT: (tuple, None),
}


def read_orc(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    try:
        yield from _chunks(file.stream, block_bytes)
    except (
        pyorc.ParseError,
        RuntimeError,
        ValueError,
        TypeError,
        LookupError,
        OSError,
        MemoryError,
    ) as error:
        problem = f"it cannot be read as ORC, so it is damaged or cut short ({type(error).__name__})"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again") from error


def _chunks(stream: Any, block_bytes: int) -> Iterator[Chunk]:
    open_reader: Any = partial(pyorc.Reader, stream, converters=_CONVERTERS)
    step = _rows_per_chunk(open_reader(batch_size=1), block_bytes)
    reader = open_reader(batch_size=min(step, 1024))
    is_struct = reader.schema.kind == TypeKind.STRUCT
    fields = reader.schema.fields if is_struct else {"value": reader.schema}
    text_types = {name: _TEXT_TYPES[it.kind] for name, it in fields.items() if it.kind in _TEXT_TYPES}
    # Java's writers may count old days by the Julian calendar, and the library does not say whether they did.
    calendars = (
        Calendars(*[OldCalendar(certain=False)] * 3) if reader.writer_id in _JAVA_WRITERS else Calendars()
    )
    done = 0
    while records := reader.read(step):
        rows = _structs(records if is_struct else [(it,) for it in records], fields, are_columns=True)
        yield from typed_values.chunks_of(rows, done, block_bytes, calendars, text_types)
        done += len(records)
    if done != len(reader):
        raise ValueError("it has another number of rows than it says")


def _rows_per_chunk(reader: Any, block_bytes: int) -> int:
    """Go by the file's statistics, so that long rows come a few at a time."""
    if not len(reader):
        return 1
    check_column_count(len(getattr(reader.schema, "fields", ())))
    statistics = [reader[column].statistics for column in range(reader.schema.set_column_id(0) + 1)]
    values = sum(max(it.get("number_of_values", 0), len(reader)) for it in statistics)
    size = sum(it.get("total_length", 0) for it in statistics)
    return max(int(len(reader) * min(_CHUNK_VALUES / values, block_bytes / max(size, 1), 1)), 1)


def _structs(values: Values, fields: dict[str, Any], are_columns: bool = False) -> pa.Array:
    builds = (partial(_array, type=it, is_column=are_columns) for it in fields.values())
    return typed_values.structs(values, dict(zip(fields, enumerate(builds), strict=True)))


def _array(values: Values, type: Any, is_column: bool = False) -> pa.Array:
    match type.kind:
        case TypeKind.STRUCT:
            return _structs(values, type.fields)
        case TypeKind.LIST:
            return typed_values.lists(values, partial(_array, type=type.type))
        case TypeKind.MAP:
            return typed_values.maps(values, partial(_array, type=type.key), partial(_array, type=type.value))
        case TypeKind.UNION:
            return typed_values.union(list(_branches(values, type.cont_types)), is_column)
        case TypeKind.DECIMAL:
            scales = (-int(it.as_tuple().exponent) for it in values if it is not None)
            return typed_values.decimals(values, type.precision, max([type.scale, *scales]))
        case TypeKind.DATE:
            return pa.array([it and it.days for it in values], pa.date32())
        case TypeKind.TIMESTAMP | TypeKind.TIMESTAMP_INSTANT:
            return _timestamps(values, "UTC" if type.kind == TypeKind.TIMESTAMP_INSTANT else None)
    return _annotated(values, type.attributes) or pa.array(values, _KINDS[type.kind][1])


def _annotated(values: Values, attributes: dict[str, str]) -> pa.Array | None:
    """Spark and Iceberg store the types that ORC lacks as integers or bytes, and say so in an attribute."""
    spark_type = attributes.get("spark.sql.catalyst.type", "")
    if spark_type == "timestamp_ntz":
        return pa.array(values, pa.timestamp("us"))
    if attributes.get("iceberg.long-type") == "TIME":
        return pa.array(values, pa.time64("us"))
    if attributes.get("iceberg.binary-type") == "UUID":
        return pa.uuid().wrap_array(pa.array(values, pa.binary(16)))
    return typed_values.spark_intervals(values, spark_type)


def _branches(values: Values, types: list[Any]) -> Iterator[pa.Array]:
    """pyorc does not say which branch a value is in, so its Python type must."""
    by_class: dict[type, Any] = {}
    for it in types:
        first = by_class.setdefault(_KINDS.get(it.kind, (object,))[0], it)
        if it.kind == TypeKind.UNION or (
            first is not it and it.kind not in (*_INTEGERS, *_TEXTS, TypeKind.DECIMAL)
        ):
            problem = "it has a union whose branches cannot be told apart"
            raise BadFile(Kind.FORMAT, problem, remedy="Have it written as a struct")
    for own_class, branch in by_class.items():
        yield _array([it if type(it) is own_class else None for it in values], branch)


def _timestamps(moments: Values, zone: str | None) -> pa.Array:
    """Arrow's nanoseconds reach only from 1677 to 2262. If those are needed beyond that, the values are text."""
    counts = [it and it.seconds * 1_000_000 + it.nanoseconds // 1000 for it in moments]
    times = pa.array(counts, pa.timestamp("us", zone))
    if not any(it and it.nanoseconds % 1000 for it in moments):
        return times
    with suppress(OverflowError):
        return pa.array(
            [it and it.seconds * 10**9 + it.nanoseconds for it in moments], pa.timestamp("ns", zone)
        )
    spare = pa.array([it and f"{it.nanoseconds % 1000:03}" for it in moments], pa.string())
    text = pc.replace_substring(as_text(times.view(pa.timestamp("us"))), " ", "T")
    return joined(text, spare, "Z" if zone else "")
