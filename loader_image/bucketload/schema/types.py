"""The logical types: those that a source declares, inference chooses, and the ledger records.

They have the names that sources use. Each destination maps them to its own.
"""

import re
from dataclasses import dataclass
from typing import Self

_SYNONYMS = {
    "character varying": "varchar",
    "character": "char",
    "string": "text",
    "bool": "boolean",
    "int": "integer",
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "decimal": "numeric",
    "float4": "real",
    "float8": "double precision",
    "float": "double precision",
    "double": "double precision",
    "time without time zone": "time",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
}
TEXTS = ("text", "varchar", "char")
INTEGERS = ("smallint", "integer", "bigint")
FLOATS = ("real", "double precision")
NUMBERS = (*INTEGERS, "numeric", *FLOATS)
TIMES = ("date", "time", "timestamp", "timestamptz")
DATED = ("date", "timestamp", "timestamptz")
NAMES = (*TEXTS, "boolean", *NUMBERS, *TIMES, "interval", "uuid", "inet", "json", "jsonb", "bytea")
_SIZES = {
    **dict.fromkeys(("varchar", "char"), range(1, 10_485_761)),
    "numeric": range(1, 1001),
    **dict.fromkeys(("time", "timestamp", "timestamptz"), range(7)),
}
_SIZE = re.compile(r"\(\s*(\d{1,8})\s*(?:,\s*(\d{1,4})\s*)?\)")


@dataclass(frozen=True)
class ColumnType:
    """A logical type with its size, such as `numeric(12,2)`."""

    name: str
    size: int | None = None  # a text's length, a number's precision, or a time's fractional digits
    scale: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        words = " ".join(_SIZE.sub(" ", text.lower(), count=1).split())
        name = _SYNONYMS.get(words, words)
        if name not in NAMES:
            raise ValueError(f"{text!r} is not one of {', '.join(NAMES)}")
        sized = _SIZE.search(text)
        if not sized:
            return cls(name, 1 if name == "char" else None)
        if name not in _SIZES or (sized[2] and (name != "numeric" or int(sized[2]) > 1000)):
            raise ValueError(f"{name} does not take the size in {text!r}")
        if int(sized[1]) not in (sizes := _SIZES[name]):
            raise ValueError(f"the size of {name} must be from {sizes[0]} to {sizes[-1]:,}")
        return cls(name, int(sized[1]), int(sized[2] or 0) if name == "numeric" else None)

    def __str__(self) -> str:
        sizes = ",".join(str(size) for size in (self.size, self.scale) if size is not None)
        return f"{self.name}({sizes})" if sizes else self.name


TEXT = ColumnType("text")
BIGINT = ColumnType("bigint")
NUMERIC = ColumnType("numeric")
