"""Makes a chunk of whole lines of JSON objects with the compiled cutter. Anything doubtful is left to the scanner."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from bucketload.compiled.loops import CellKind, Irregular, JsonCutter, parse_booleans, parse_integers
from bucketload.formats.chunk import MAX_COLUMNS, Chunk, Fault, Place, lazy_places
from bucketload.formats.json.values import MAX_DEPTH, not_finite_fault, number_cells, string_cells
from bucketload.schema.arrays import Numbers
from bucketload.schema.cells import NESTED, NUMBER, ONLY_TEXT, Cells

_MOST_CELLS = 4_000_000  # in one chunk, nulls included


def parse_in_bulk(block: bytes | memoryview, line: int) -> tuple[Chunk, int, int] | None:
    """Return the chunk of a block's first rows, from `line` on, and the bytes and lines that they take.

    Returns None if the scanner must read the block.
    """
    try:
        cutter = JsonCutter(block, MAX_COLUMNS, MAX_DEPTH, _MOST_CELLS)
    except Irregular:
        return None
    if not cutter.width or cutter.width * cutter.rows > 2 * _MOST_CELLS:
        return None
    headers, (texts, kinds) = cutter.headers(), cutter.columns()
    cell_faults: dict[str, dict[int, Fault]] = {header: {} for header in headers}
    columns = list(map(_cells, texts, kinds, cell_faults.values()))
    place = lazy_places(_places(block, line))
    chunk = Chunk(headers, columns, cutter.rows, place, cell_faults=cell_faults, named_by="keys")
    return chunk, cutter.used_bytes, cutter.lines


def _cells(text: pa.Array, kinds: Numbers, faults: dict[int, Fault]) -> Cells:
    """Make cells of one key's values, as `values.cells_of` does of decoded ones."""
    found = int(np.bitwise_or.reduce(kinds))
    if found in (0, CellKind.STRING):
        return string_cells(text)
    if found == CellKind.BOOLEAN:
        return Cells.typed(parse_booleans(text))
    if found == CellKind.NUMBER:
        return number_cells(text) if (integers := parse_integers(text)) is None else Cells.typed(integers)
    for index in np.flatnonzero(kinds == int(CellKind.NOT_FINITE)).tolist():
        faults[index] = not_finite_fault(text[index].as_py())
    has_other_than_numbers = found & (CellKind.STRING | CellKind.BOOLEAN)
    types = NESTED if found & CellKind.NESTED else ONLY_TEXT if has_other_than_numbers else NUMBER
    return Cells(text, types, untyped=False, strings=pa.array(kinds == int(CellKind.STRING)))


def _places(block: bytes | memoryview, first: int) -> Iterator[Place]:
    lines = (line.strip(" \t\r") for line in str(block, "utf-8").split("\n"))
    yield from (Place(number, line) for number, line in enumerate(lines, start=first) if line)
