"""A column of values as a file gave them, before any rule has been applied."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.schema.arrays import Mask, to_mask
from bucketload.schema.render import as_json, as_text, is_nested, json_strings
from bucketload.schema.types import ColumnType

# The usual values of `Cells.types`.
ANYTHING = ("boolean", "bigint", "numeric", "date", "timestamp", "timestamptz", "time")
ONLY_TEXT = ()
NUMBER = ("bigint", "numeric")
DATE_OR_TIMESTAMP = ("date", "timestamp", "timestamptz")
INSTANT = ("timestamptz",)
LOCAL_TIMESTAMP = ("timestamp",)
NESTED = ("jsonb",)


@dataclass(frozen=True)
class Cells:
    """One column of a chunk, and what its format says about the type of its values."""

    values: pa.Array
    types: tuple[str, ...] = ANYTHING
    """The types, besides text, that the file's format allows these values to be."""
    untyped: bool = True
    """Whether the format has only text, so that `007` may be a code and `03/04/2031` a date."""
    strings: pa.Array | None = None
    """For JSON held as text: which values were strings."""
    in_utc: bool = False
    """Whether they are instants given in UTC, which a column without a zone can take too."""

    @classmethod
    def typed(cls, values: pa.Array) -> Self:
        """Make cells of values whose Arrow type is the one that the file gave them."""
        return cls(values, _types_of(values.type), untyped=False)

    @property
    def is_text(self) -> bool:
        return bool(self.values.type == pa.string())

    @property
    def has_nested_values(self) -> bool:
        return self.types == NESTED

    @property
    def surely_numbers(self) -> bool:
        return not self.untyped and "numeric" in self.types

    @property
    def stated_type(self) -> ColumnType | None:
        """The type that a format with a schema gives the column, whatever its values."""
        if self.untyped or self.strings is not None or pa.types.is_null(self.values.type):
            return None
        return ColumnType(self.types[0] if self.types else "text")

    def text(self) -> pa.Array:
        return as_text(self.values)

    def json(self) -> pa.Array | None:
        """Return the values as JSON, or None if they are text that may or may not be JSON."""
        if self.strings is not None and not self.strings.true_count:
            return self.values
        if self.strings is not None:
            return pc.if_else(self.strings, json_strings(self.values), self.values)
        return None if self.is_text else as_json(self.values, null=None)

    def slice(self, start: int, length: int) -> Self:
        strings = None if self.strings is None else self.strings.slice(start, length)
        return replace(self, values=self.values.slice(start, length), strings=strings)

    def take(self, indices: pa.Array) -> Self:
        strings = None if self.strings is None else self.strings.take(indices)
        return replace(self, values=self.values.take(indices), strings=strings)

    def only_where(self, keep: Mask) -> Self:
        """Return the cells with a null in every other row."""
        return self if keep.all() else self.take(pa.array(np.arange(len(keep)), mask=~keep))

    def coalesce(self, other: Self) -> Self:
        """Return these values, and the other's where these are null, as for two spellings of one JSON key."""
        own = self.values.is_valid()
        if not own.true_count or other.values.null_count == len(own):
            return self if own.true_count else other
        nested = self.has_nested_values or other.has_nested_values
        types = NESTED if nested else tuple(name for name in self.types if name in other.types)
        if self.values.type == other.values.type and self.strings is None and other.strings is None:
            positions = np.arange(len(own)) + len(own) * ~to_mask(own)
            return replace(
                self, values=pa.concat_arrays([self.values, other.values]).take(positions), types=types
            )
        strings = pc.if_else(own, self._are_strings(), other._are_strings())
        return replace(self, values=pc.coalesce(self.text(), other.text()), types=types, strings=strings)

    def _are_strings(self) -> pa.Array | bool:
        """Whether JSON would have the values in quotes."""
        if self.strings is not None:
            return self.strings
        return self.untyped or not {"boolean", "numeric", "jsonb"} & set(self.types)

    def text_at(self, index: int) -> str | None:
        """Return one value as text, as a message or a reject shows it."""
        text: str | None = self.slice(index, 1).text()[0].as_py()
        return text


def _types_of(type: pa.DataType) -> tuple[str, ...]:
    """Return the best column type for an Arrow type, then the wider ones that it can share with other files."""
    kind = pa.types
    if is_nested(type) or isinstance(type, pa.JsonType):
        return NESTED
    if kind.is_timestamp(type):
        return INSTANT if type.tz else LOCAL_TIMESTAMP
    for is_kind, types in (
        (kind.is_boolean, ("boolean",)),
        (kind.is_uint64, ("numeric",)),
        (kind.is_integer, NUMBER),
        (kind.is_float64, ("double precision", "numeric")),
        (kind.is_floating, ("real", "double precision", "numeric")),
        (kind.is_decimal, ("numeric",)),
        (kind.is_date, ("date", "timestamp")),
        (kind.is_time, ("time",)),
        (kind.is_duration, ("interval",)),
        (kind.is_interval, ("interval",)),
        (kind.is_binary, ("bytea",)),
    ):
        if is_kind(type):
            return types
    return ("uuid",) if isinstance(type, pa.UuidType) else ()
