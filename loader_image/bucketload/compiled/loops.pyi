"""What `loops.pyx` offers to Python."""

from enum import IntEnum, IntFlag
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

class Irregular(Exception):
    """The block has something that only an exact parser can read, or can explain."""

class CellKind(IntFlag):
    STRING = 1
    NUMBER = 2
    BOOLEAN = 4
    NESTED = 8
    NOT_FINITE = 16

class Cutter:
    """Making one cuts a block of whole lines, or raises Irregular."""

    rows: int
    lines: int
    width: int
    used_bytes: int
    """It stops once it has enough rows or cells, and before a row that goes on in the next block."""
    def columns(self) -> tuple[list[pa.Array], NDArray[Any]]:
        """Return a string array for each column, and the kind of each cell, by column and row."""

class CsvCutter(Cutter):
    may_have_blank_rows: bool
    """It leaves out rows of nothing but separators, and not those whose cells have only spaces."""
    most_delimiters_in_a_multiline_cell: int
    def __init__(
        self,
        block: bytes | memoryview,
        width: int,
        delimiter: bytes,
        quote: bytes,
        is_spaced: bool,
        most_rows: int,
    ) -> None: ...

class JsonCutter(Cutter):
    def __init__(
        self, block: bytes | memoryview, most_columns: int, most_depth: int, most_cells: int
    ) -> None: ...
    def headers(self) -> list[str]: ...

# Each of these gives None unless every value has the usual spelling.
def parse_integers(text: pa.Array) -> pa.Array | None: ...
def parse_booleans(text: pa.Array) -> pa.Array | None: ...
def parse_dates(text: pa.Array) -> pa.Array | None: ...
def parse_timestamps(text: pa.Array) -> pa.Array | None: ...
def parse_instants(text: pa.Array) -> pa.Array | None: ...
def count_digits(text: pa.Array) -> tuple[int, int] | None:
    """For numbers such as -12.50, the most digits that any needs before the point, and after it."""

class Layout(IntEnum):
    BITS = 0
    FIXED = 1
    BYTES = 2
    JSONB = 3
    NUMBER_AS_TEXT = 4
    DECIMAL = 5

class CopyField:
    def __init__(self, array: pa.Array, layout: Layout, epoch: int = 0) -> None:
        """`epoch` is subtracted from each value."""

def copy_rows(fields: list[CopyField], rows: int) -> memoryview: ...
