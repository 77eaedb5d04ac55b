"""Splits whole lines of JSON objects into columns, without a loop over rows.

It finds the punctuation outside strings, keeps that of the outermost objects, and takes what lies between as keys
and values. Every byte is checked on the way, and anything doubtful is left to the scanner.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.formats.chunk import MAX_COLUMNS, Chunk, Fault, Place, lazy_places
from bucketload.formats.json.values import DECODER, cells_of, number_cells, string_cells
from bucketload.schema.arrays import Numbers, bytes_and_offsets, matches, null_unless, numpy_view, to_mask
from bucketload.schema.cells import Cells
from bucketload.schema.numbers import plain_integers
from bucketload.schema.types import BIGINT

_MAX_CELLS = 2_000_000
_QUOTE, _COLON, _NEWLINE, _BACKSLASH = b'":\n\\'
_IS_MARK = bytes(byte in b'"{}[]:,' or byte < 0x20 for byte in range(256))
_STEP = bytes(1 if byte in b"{[" else 255 if byte in b"}]" else 0 for byte in range(256))
_OBJECTS = re.compile(rb"(?:(?:\{:(?:,:)*+\})?\n)++")
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?"
_SPACE = " \t\r"


class _NeedsScanner(Exception):
    """The block is not valid JSON Lines, or not of a kind that is worth parsing in bulk."""


def parse_in_bulk(block: bytes, line: int) -> Chunk | None:
    """Parse a block of lines that starts on `line`. Returns None if the scanner must read it instead."""
    try:
        return _chunk(block if block.endswith(b"\n") else block + b"\n", line)
    except (_NeedsScanner, ValueError, RecursionError):
        return None


def _chunk(block: bytes, line: int) -> Chunk:
    positions, marks, quotes_before = _outer_marks(block)
    # Each mark, and the text before it, is a value of one array over the block's own bytes.
    bounds = np.concatenate([[0], np.column_stack([positions, positions + 1]).ravel()]).astype(np.int32)
    pieces = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(block))
    if not block.isascii():
        block.decode()
    outside = pieces.take(2 * np.flatnonzero((marks == _NEWLINE) | (marks == ord("{"))))
    if len(bytes_and_offsets(pc.ascii_trim(outside, _SPACE))[0]):
        raise _NeedsScanner

    colons = np.flatnonzero(marks == _COLON)
    starts = np.flatnonzero(marks == ord("{"))
    rows = np.repeat(np.arange(len(starts)), np.diff(np.searchsorted(colons, starts), append=len(colons)))
    keys = pieces.take(2 * colons).dictionary_encode()
    if len(keys.dictionary) > MAX_COLUMNS:
        raise _NeedsScanner
    names = [DECODER.decode(key) for key in keys.dictionary.to_pylist()]
    headers = list(dict.fromkeys(name for name in names if type(name) is str))
    if not names or len(headers) > MAX_COLUMNS or len(headers) * len(starts) > _MAX_CELLS:
        raise _NeedsScanner

    # For each column and row, the mark that ends the value. `index` fails on a key that is no string.
    ends = np.zeros((len(headers), len(starts)), np.int32)
    ends[np.array([headers.index(name) for name in names])[numpy_view(keys.indices, np.int32)], rows] = (
        colons + 1
    )
    if np.count_nonzero(ends) < len(colons):  # An object gives one key twice.
        raise _NeedsScanner
    cell_faults: dict[str, dict[int, Fault]] = {header: {} for header in headers}
    columns = []
    for header, end in zip(headers, ends, strict=True):
        text = pc.ascii_trim(pieces.take(pa.array(2 * end, mask=end == 0)), _SPACE)
        columns.append(_cells(text, quotes_before[end] - quotes_before[end - 1], cell_faults[header]))
    place = lazy_places(_places(block, line))
    return Chunk(headers, columns, len(starts), place, cell_faults=cell_faults, named_by="keys")


def _outer_marks(block: bytes) -> tuple[Numbers, Numbers, Numbers]:
    """Find the outermost objects' punctuation, and the line ends.

    Returns the position of each mark, its byte, and the number of quotes before it.
    """
    if _BACKSLASH in block:
        block = block.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    positions = np.flatnonzero(np.frombuffer(block.translate(_IS_MARK), bool))
    marks = np.frombuffer(block, np.uint8)[positions]
    is_quote = marks == _QUOTE
    quotes = np.cumsum(is_quote, dtype=np.int32)
    in_string = (quotes & 1).astype(bool)
    if (in_string & (marks < 0x20)).any():
        raise _NeedsScanner
    selected = np.flatnonzero(~(in_string | is_quote | (marks == ord("\r")) | (marks == ord("\t"))))

    steps = np.frombuffer(marks[selected].tobytes().translate(_STEP), np.int8)
    outer = np.cumsum(steps, dtype=np.int32) + (steps < 0) <= 1
    selected = selected[outer | (marks[selected] == _NEWLINE)]
    if not _OBJECTS.fullmatch(marks[selected].tobytes()):
        raise _NeedsScanner
    return positions[selected], marks[selected], quotes[selected]


def _cells(text: pa.Array, quotes: Numbers, faults: dict[int, Fault]) -> Cells:
    """Make cells of one key's values, which are given as JSON text. `quotes` counts the unescaped quotes in each."""
    if (nulls := pc.equal(text, "null")).true_count:
        text = null_unless(text, pc.invert(nulls))
    data, offsets = bytes_and_offsets(text)
    given = to_mask(text.is_valid())
    if not given.any():
        return string_cells(text)
    if (quotes[given] == 2).all():
        if (data[offsets[:-1][given]] == _QUOTE).all() and (data[offsets[1:][given] - 1] == _QUOTE).all():
            return _unquote_strings(text, faults)
    elif not quotes[given].any():
        # A cast is slow to fail, so it is tried only on digits.
        if (
            data.max(initial=0) <= ord("9")
            and ord(".") not in data
            and (integers := plain_integers(text, BIGINT))
        ):
            return Cells.typed(integers)
        if not pc.or_(truths := pc.equal(text, "true"), pc.equal(text, "false")).false_count:
            return Cells.typed(truths)
        if not matches(text, _NUMBER).false_count:
            return number_cells(text)
    return _decode_values(text, faults)


def _unquote_strings(text: pa.Array, faults: dict[int, Fault]) -> Cells:
    bare = pc.binary_slice(text.view(pa.binary()), 1, -1).view(pa.string())
    if not (bytes_and_offsets(text)[0] == _BACKSLASH).any():
        return string_cells(bare)
    escaped = to_mask(pc.match_substring(text, "\\"))
    own_faults: dict[int, Fault] = {}
    unescaped = _decode_values(text.filter(escaped), own_faults).values
    return (
        _decode_values(text, faults)
        if own_faults
        else string_cells(pc.replace_with_mask(bare, escaped, unescaped))
    )


def _decode_values(text: pa.Array, faults: dict[int, Fault]) -> Cells:
    """Decode nested, mixed or escaped values, in one call to the parser.

    Joining them into an array is safe, as each has balanced brackets and no outer comma.
    """
    listed = pa.ListArray.from_arrays([0, len(text)], text.fill_null("null"))
    values = DECODER.decode(f"[{pc.binary_join(listed, ',')[0].as_py()}]")
    if len(values) != len(text):
        raise _NeedsScanner
    return cells_of(values, faults)


def _places(block: bytes, first: int) -> Iterator[Place]:
    lines = (line.strip(_SPACE) for line in block.decode().split("\n"))
    yield from (Place(number, line) for number, line in enumerate(lines, start=first) if line)
