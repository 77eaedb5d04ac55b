"""Parses text as numbers. Each parser gives null for a value that it cannot keep exactly."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.compiled import loops
from bucketload.schema.arrays import (
    Numbers,
    bytes_and_offsets,
    matches,
    null_unless,
    numpy_view,
    to_mask,
)
from bucketload.schema.reading import Spelling
from bucketload.schema.types import ColumnType

MAX_DIGITS = 1000
INTEGER_TYPES = {"smallint": pa.int16(), "integer": pa.int32(), "bigint": pa.int64()}
FLOAT_TYPES = {"real": pa.float32(), "double precision": pa.float64()}
NOT_FINITE = "(?i:nan|-?inf(?:inity)?)"


def plain_integers(text: pa.Array, type: ColumnType) -> pa.Array | None:
    """Parse the common case quickly. Returns None unless every value is an integer written the usual way."""
    values = loops.parse_integers(text)
    try:
        return values if values is None or type.name == "bigint" else values.cast(INTEGER_TYPES[type.name])
    except pa.ArrowInvalid:
        return None


def standardise(text: pa.Array, spelling: Spelling, surely_numbers: bool) -> pa.Array:
    """Rewrite numbers with a decimal point and no grouping, and null whatever is not a number.

    Unless the values are `surely_numbers`, 007, +44 and 12E3 are taken for codes.
    """
    decimal, group_marks = spelling.decimal or ".", spelling.group_marks
    if decimal == "." and "." not in group_marks and loops.count_digits(text):
        return text
    point = re.escape(decimal)
    whole = r"\d+" if surely_numbers else r"0|[1-9]\d*"
    if group_marks:
        whole += rf"|[1-9]\d{{0,2}}(?:[{group_marks}]\d{{3}})+"
    if surely_numbers:
        pattern = rf"[+-]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d{{1,4}})?|{NOT_FINITE}"
    else:
        pattern = rf"-?(?:(?:{whole})(?:[eE][+-]\d{{1,4}})?|(?:{whole})?{point}\d+(?:[eE][+-]?\d{{1,4}})?)"
    fits = matches(text, pattern)
    if fits.false_count:
        text = _with_leading_minus(text, surely_numbers)
        fits = matches(text, pattern)
    if np.diff(bytes_and_offsets(text)[1]).max(initial=0) > MAX_DIGITS:
        fits = pc.and_(fits, pc.less_equal(pc.binary_length(text), MAX_DIGITS))
    if fits.false_count:
        text = null_unless(text, fits)
    for mark in group_marks:
        text = pc.replace_substring(text, mark, "")
    if decimal != ".":
        text = pc.replace_substring(text, decimal, ".")
    return pc.ascii_ltrim(text, "+") if surely_numbers else text


def _with_leading_minus(text: pa.Array, surely_numbers: bool) -> pa.Array:
    """Rewrite accountants' negatives, (7.25) and 7.25-, as -7.25.

    Without a decimal mark, (1) is likelier a footnote.
    """
    if not pc.match_substring_regex(text, r"[(\x{2212}]|-$").true_count:
        return text
    amount = r"(\d[^()-]*)" if surely_numbers else r"(\d[^()-]*[.,]\d+)"
    for negative in (rf"^\({amount}\)$", f"^{amount}-$", r"^\x{2212}(.*)"):
        text = pc.replace_substring_regex(text, negative, r"-\1")
    return text


def integers(numbers: pa.Array, type: ColumnType, point_zero: bool) -> pa.Array:
    """Parse standardised numbers as integers. With `point_zero`, 5.0 is one too."""
    if point_zero:
        numbers = pc.replace_substring_regex(numbers, r"(\d)\.0*$", r"\1")
    wide = null_unless(numbers, matches(numbers, r"-?0*\d{1,19}")).cast(pa.decimal128(38))
    target = INTEGER_TYPES[type.name]
    limit = 2 ** (target.bit_width - 1)
    in_range = pc.and_(pc.greater_equal(wide, Decimal(-limit)), pc.less(wide, Decimal(limit)))
    return null_unless(wide, in_range).cast(target)


def numerics(numbers: pa.Array, type: ColumnType, rounds: bool) -> pa.Array:
    """Null the standardised numbers that do not fit the type's precision and scale.

    The others stay text, which is exact at any length. With `rounds`, the destination does the rounding.
    """
    if type.size is None or type.scale is None:
        return numbers
    if (
        (needed := loops.count_digits(numbers))
        and needed[0] <= type.size - type.scale
        and needed[1] <= type.scale
    ):
        return numbers
    finite = null_unless(numbers, pc.invert(matches(numbers, NOT_FINITE)))
    digits, exponent = _significant(finite)
    length = numpy_view(pc.binary_length(digits), np.int32)
    fits = (length + exponent <= type.size - type.scale) & (rounds | (-exponent <= type.scale))
    if rounds:  # 999.999 rounds up to one digit more than it has.
        carries = to_mask(matches(pc.utf8_slice_codeunits(digits, 0, type.size + 1), "9*[5-9]"))
        fits &= ~(carries & (length > type.size) & (length + exponent == type.size - type.scale))
    return null_unless(finite, fits | (length == 0))


def within_digits(numbers: pa.Array, most: int) -> pa.Array:
    """Null the standardised numbers that are not finite, or that have too many digits."""
    if is_short_and_plain(numbers, most):
        return numbers
    finite = null_unless(numbers, pc.invert(matches(numbers, NOT_FINITE)))
    whole, decimals = digits_needed(finite)
    return null_unless(finite, whole + decimals <= most)


def is_short_and_plain(numbers: pa.Array, most: int) -> bool:
    """Whether no standardised number has an exponent, is a word such as NaN, or is longer than that."""
    data, offsets = bytes_and_offsets(numbers)
    return bool(data.max(initial=0) <= ord("9") and np.diff(offsets).max(initial=0) <= most)


def digits_needed(numbers: pa.Array) -> tuple[Numbers, Numbers]:
    """Return how many digits each finite, standardised number needs before the point, and after it."""
    digits, exponent = _significant(numbers)
    length = np.diff(bytes_and_offsets(digits)[1])
    return np.maximum(length + exponent, 0) * (length > 0), np.maximum(-exponent, 0) * (length > 0)


def floats(numbers: pa.Array, type: ColumnType, rounds: bool) -> pa.Array:
    """Parse standardised numbers as floats.

    One fits if its float prints back as it, in the shortest form or in full.
    """
    values = numbers.cast(FLOAT_TYPES[type.name])
    finite = null_unless(numbers, pc.is_finite(values))
    printed = null_unless(values.cast(pa.string()), finite.is_valid())
    fits = to_mask(pc.equal(_significant(finite)[0], _significant(printed)[0])) | rounds
    for index in np.flatnonzero(~fits & to_mask(finite.is_valid())):
        given = Decimal(numbers[index].as_py())
        fits[index] = given == Decimal(f"{values[index].as_py():.{len(given.as_tuple().digits) - 1}e}")
    return null_unless(values, (fits & to_mask(finite.is_valid())) | to_mask(matches(numbers, NOT_FINITE)))


def _significant(numbers: pa.Array) -> tuple[pa.Array, Numbers]:
    """Return each finite number's digits without leading or trailing zeros, and the exponent that goes with them."""
    numbers = numbers.fill_null("0")
    exponent = np.zeros(len(numbers), np.int32)
    if bytes_and_offsets(numbers)[0].max(initial=0) > ord("9"):
        parts = pc.extract_regex(numbers, r"^(?P<mantissa>[^eE]*)[eE]?\+?(?P<power>.*)$")
        numbers = parts.field("mantissa")
        exponent += numpy_view(pc.ascii_lpad(parts.field("power"), 1, "0").cast(pa.int32()), np.int32)
    point = numpy_view(pc.find_substring(numbers, "."), np.int32)
    exponent -= np.where(point < 0, 0, np.diff(bytes_and_offsets(numbers)[1]) - point - 1)
    digits = pc.ascii_ltrim(pc.replace_substring(numbers, ".", ""), "-")
    trimmed = pc.ascii_rtrim(digits, "0")
    zeros = np.diff(bytes_and_offsets(digits)[1]) - np.diff(bytes_and_offsets(trimmed)[1])
    return pc.ascii_ltrim(trimmed, "0"), exponent + zeros
