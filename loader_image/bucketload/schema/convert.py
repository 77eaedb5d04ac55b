"""Converts cells to a column's type. A value that would not be stored faithfully is called a misfit."""

import json
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.compiled import loops
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.schema import numbers, times
from bucketload.schema.addresses import map_addresses
from bucketload.schema.arrays import Numbers, bytes_and_offsets, matches, null_unless, to_mask
from bucketload.schema.cells import Cells
from bucketload.schema.reading import FALSE_WORDS, TRUE_WORDS, Reading
from bucketload.schema.types import FLOATS, INTEGERS, NUMBERS, TEXT, TEXTS, TIMES

_MOST_JSON_PARTS = 500_000
# Half of a surrogate pair is no character, and has no UTF-8.
_ESCAPES = re.compile(r"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]))")
_UUID = "(?i:[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})"
_NONE = np.zeros(0, np.intp)
_NIBBLES = np.array(
    [int(char, 16) if char in "0123456789abcdefABCDEF" else 0 for char in map(chr, range(256))]
)


class Converted(NamedTuple):
    """A column's typed values, and which of its cells did not fit."""

    values: pa.Array
    """The values, with a null at each misfit. `arrow_types` says which Arrow type they have."""
    misfits: Numbers
    """The positions of the values that do not fit."""


def convert(cells: Cells, reading: Reading, null_words: tuple[str, ...]) -> Converted:
    if cells.in_utc:
        reading = replace(reading, timezone="UTC")
        cells = replace(cells, types=("timestamp",)) if reading.type.name == "timestamp" else cells
    given, values = cells.values, _convert_directly(cells, reading)
    if values is None:
        given = trim_and_null(cells.text(), null_words)
        if pa.types.is_temporal(cells.values.type):  # That text is ours, not the file's.
            reading = replace(reading, format=None)
        values = parse(given, reading, cells.surely_numbers)
    if values.null_count == given.null_count:
        return Converted(values, _NONE)
    return Converted(values, np.flatnonzero(to_mask(given.is_valid()) & to_mask(values.is_null())))


def trim_and_null(text: pa.Array, null_words: tuple[str, ...]) -> pa.Array:
    """Trim the text, and make nulls of blanks and null words, as every column but a text column does."""
    is_ascii = bytes_and_offsets(text)[0].max(initial=0) < 0x80
    text = (pc.ascii_trim_whitespace if is_ascii else pc.utf8_trim_whitespace)(text)
    absent = pc.is_in(text, pa.array(["", *null_words], pa.string()))
    return null_unless(text, pc.invert(absent)) if absent.true_count else text


def parse(text: pa.Array, reading: Reading, surely_numbers: bool = False) -> pa.Array:
    """Parse text as any type but a text type, with null for each value that does not fit."""
    type = reading.type
    if (values := _parse_plain(text, reading)) is not None:
        return values
    if type.name in NUMBERS:
        standard = numbers.standardise(text, reading.spelling, surely_numbers or reading.declared)
        if reading.whole_only:
            standard = null_unless(standard, matches(standard, r"0|-?[1-9]\d*"))
        if type.name in INTEGERS:
            return numbers.integers(standard, type, point_zero=reading.declared)
        if type.name in FLOATS:
            return numbers.floats(standard, type, reading.rounds)
        if reading.max_digits and type.size is None:
            return numbers.within_digits(standard, reading.max_digits)
        return numbers.numerics(standard, type, reading.rounds)
    if type.name in TIMES:
        return times.parse(text, reading)
    if type.name == "boolean":
        words = len(TRUE_WORDS) if reading.declared else 1
        known = pc.index_in(pc.ascii_lower(text), pa.array(TRUE_WORDS[:words] + FALSE_WORDS[:words]))
        return pc.less(known, words)
    if type.name == "uuid":
        return _from_hex(pc.replace_substring(null_unless(text, matches(text, _UUID)), "-", ""))
    if type.name == "bytea":
        return _from_hex(pc.ascii_ltrim(null_unless(text, matches(text, r"\\x(?:[0-9a-fA-F]{2})*")), "\\x"))
    if type.name == "inet":
        return map_addresses(text, str, pa.string())
    if type.name == "interval":
        return times.durations(text)
    return _storable_json(valid_json(text), reading)


def valid_json(text: pa.Array) -> pa.Array:
    """Return the text with a null wherever it is not JSON, or is JSON that could not be stored whole."""
    distinct = text.unique().drop_null()
    valid = distinct.filter(pa.array([_is_json(value) for value in distinct.to_pylist()], pa.bool_()))
    return null_unless(text, pc.is_in(text, valid))


def _convert_directly(cells: Cells, reading: Reading) -> pa.Array | None:
    """Convert the cells without trimming them or looking for null words. Returns None if that will not do."""
    values, type = cells.values, reading.type
    if type.name in TEXTS:
        return _storable_text(
            _decode_utf8(values) if pa.types.is_binary(values.type) else cells.text(), reading
        )
    if type.name in ("json", "jsonb"):
        if isinstance(values.type, pa.JsonType) or (document := cells.json()) is None:
            return None
        return _storable_json(document, reading)
    if type.name in FLOATS and cells.stated_type == TEXT and not reading.declared:
        return pa.nulls(
            len(values), numbers.FLOAT_TYPES[type.name]
        )  # pandas makes floats of an empty column.
    if cells.is_text and type.name in ("numeric", "boolean"):
        parsed = parse(values, reading, cells.surely_numbers)
        return parsed if parsed.null_count == values.null_count else None
    if cells.is_text:
        return _parse_plain(values, reading)
    if cells.types[:1] != (type.name,) or reading.format:
        return None
    if type.name in times.TIME_TYPES:
        return times.from_typed(values, reading)
    if type.name == "numeric":
        is_whole = pa.types.is_decimal(values.type) and type.size is None
        return (
            values
            if is_whole and values.type.precision <= (reading.max_digits or numbers.MAX_DIGITS)
            else None
        )
    if type.name == "uuid":
        return values.storage.cast(pa.binary())
    return values.cast(pa.int64()) if type.name == "bigint" else values


def _parse_plain(text: pa.Array, reading: Reading) -> pa.Array | None:
    """Parse plain integers, booleans or ISO times in a compiled loop. Returns None unless every value is one."""
    if reading.type.name == "boolean":
        return loops.parse_booleans(text)
    if reading.type.name in INTEGERS:
        return numbers.plain_integers(text, reading.type)
    return times.iso_times(text, reading) if reading.type.name in TIMES else None


def _decode_utf8(binary: pa.Array) -> pa.Array:
    """Decode bytes as text, with null for what is not UTF-8. Old Parquet writers store text as plain bytes."""
    return null_unless(binary, matches(binary.view(pa.string()), "(?s:.*)")).cast(pa.string())


def _storable_text(text: pa.Array, reading: Reading) -> pa.Array:
    """Null each text that is too long for its type, or has a NUL character that the destination cannot store."""
    type = reading.type
    if not reading.allows_nul and bytes_and_offsets(text)[0].min(initial=1) == 0:
        text = null_unless(text, pc.invert(pc.match_substring(text, "\0")))
    return text if type.size is None else null_unless(text, pc.less_equal(pc.utf8_length(text), type.size))


def _storable_json(documents: pa.Array, reading: Reading) -> pa.Array:
    """Null each document that has a NUL character, unless the destination can store it."""
    if reading.allows_nul or b"\\u0000" not in bytes_and_offsets(documents)[0].tobytes():
        return documents
    return null_unless(documents, pc.invert(pc.match_substring_regex(documents, r"(^|[^\\])(\\\\)*\\u0000")))


def _is_json(text: str) -> bool:
    """Whether the text is JSON that can be stored whole.

    Numbers and objects are thrown away as they are read, because in Python each takes far more memory than its
    text.
    """

    def refuse(_: str) -> None:
        raise ValueError

    def check_keys(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise ValueError

    if len(text) > _MOST_JSON_PARTS and text.count("[") + text.count('"') // 2 > _MOST_JSON_PARTS:
        problem = f"a cell of JSON text has more than {_MOST_JSON_PARTS:,} strings and lists, the limit"
        raise BadFile(Kind.LIMIT, problem, remedy="Declare its column as text")
    try:
        json.loads(
            text, parse_constant=refuse, parse_int=bool, parse_float=bool, object_pairs_hook=check_keys
        )
    except (ValueError, RecursionError):
        return False
    return not any(escape["half"] for escape in _ESCAPES.finditer(text))


def _from_hex(digits: pa.Array) -> pa.Array:
    data, offsets = bytes_and_offsets(digits.fill_null(""))
    octets = (_NIBBLES[data[::2]] * 16 + _NIBBLES[data[1::2]]).astype(np.uint8)
    buffers = [None, pa.py_buffer(offsets // 2), pa.py_buffer(octets)]
    return null_unless(pa.Array.from_buffers(pa.binary(), len(digits), buffers), digits.is_valid())
