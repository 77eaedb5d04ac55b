"""Values on their way into the types that Parquet stores, and back into text."""

from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.compiled import loops
from bucketload.destinations.columnar import MAX_DIGITS, USUAL_SCALE
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion
from bucketload.schema.arrays import INTERVAL_PARTS, null_unless, numpy_view, to_mask
from bucketload.schema.arrow_types import arrow_type
from bucketload.schema.names import column_name
from bucketload.schema.numbers import digits_needed, is_short_and_plain
from bucketload.schema.render import as_text
from bucketload.schema.types import ColumnType

_SCALES = (USUAL_SCALE, 18, 24, 30, MAX_DIGITS)  # Few, since each step rewrites the table.
_ROUNDING = Context(prec=2 * MAX_DIGITS, rounding=ROUND_HALF_UP)


class Digits(NamedTuple):
    """How many some numbers need before the point, and after it."""

    whole: int = 0
    decimals: int = 0

    @classmethod
    def of(cls, numbers: pa.Array) -> Self:
        if counts := loops.count_digits(numbers):
            return cls(*counts)
        whole, decimals = digits_needed(numbers)
        return cls(int(whole.max(initial=0)), int(decimals.max(initial=0)))

    def with_those_of(self, other: "Digits") -> "Digits":
        return Digits(*map(max, self, other))

    def fit(self, scale: int) -> bool:
        return self.decimals <= scale <= MAX_DIGITS - self.whole

    def scale(self) -> int | None:
        """None if no decimal holds them all."""
        if self.whole + self.decimals > MAX_DIGITS:
            return None
        return min(next(it for it in _SCALES if it >= self.decimals), MAX_DIGITS - self.whole)

    def refusal(self, column: str, warehouse: str) -> BadFile:
        name, rounded_to = column_name(column), min(MAX_DIGITS - self.whole, USUAL_SCALE)
        rounded = {"type": f"numeric({MAX_DIGITS},{rounded_to})", "round": True}
        return BadFile(
            Kind.TABLE,
            f"with it, the column {column} would need {self.whole} digits before the point and {self.decimals} "
            f"after it, and {warehouse} has {MAX_DIGITS} in all",
            Suggestion({"columns": {name: {"type": "text"}}}, "to keep each value as written"),
            Suggestion({"columns": {name: rounded}}, "to round them"),
            Suggestion({"columns": {name: {"type": "double precision"}}}, "if they are measurements"),
            remedy="If the stored values then do not convert, run `bucketload reload SOURCE.yaml --all` and retry it",
            column=column,
        )


def parquet_type(type: ColumnType, scale: int = USUAL_SCALE) -> pa.DataType:
    """`scale` is for a numeric that declares none."""
    if type.name == "numeric":
        return pa.decimal128(type.size or MAX_DIGITS, scale if type.scale is None else type.scale)
    return pa.string() if type.name in ("uuid", "interval") else arrow_type(type)


def in_one_form(values: pa.Array, type: ColumnType) -> pa.Array:
    """A numeric or an interval may come in two Arrow types. Either becomes text. A char loses its padding."""
    if type.name == "char":
        return pc.ascii_rtrim(values, " ")
    if type.name == "numeric":
        return values.cast(pa.string())
    return _intervals(values) if type.name == "interval" and values.type != pa.string() else values


def as_stored(values: pa.Array, type: ColumnType, stored: pa.DataType) -> pa.Array:
    """From a logical type's Arrow type. Raises ArrowInvalid if a numeric without a declared scale does not fit."""
    values = in_one_form(values, type)
    if values.type == stored:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), stored)
    if type.name == "numeric":
        return _decimals(values, stored, rounds=type.scale is not None)
    if type.name == "uuid":
        values = pa.ExtensionArray.from_storage(pa.uuid(), values.cast(pa.binary(16)))
    return shortest_text(values) if stored == pa.string() else values.cast(stored)


def shortest_text(values: pa.Array) -> pa.Array:
    """Without the zeros that only pad a fraction, so that equal values of different types have equal text."""
    text = as_text(values)
    if pa.types.is_decimal(values.type) or pa.types.is_temporal(values.type):
        return pc.replace_substring_regex(text, r"(?:\.0+|(\.\d*[1-9])0+)(Z?)$", r"\1\2")
    return text


def _decimals(numbers: pa.Array, type: pa.DataType, rounds: bool) -> pa.Array:
    if not is_short_and_plain(numbers, MAX_DIGITS):  # Arrow could overflow on these.
        is_odd = to_mask(pc.match_substring_regex(numbers, f"[eE]|.{{{MAX_DIGITS + 1}}}"))
        exact = [_decimal(text, type, rounds) for text in numbers.filter(is_odd).to_pylist()]
        others = _decimals(pc.if_else(is_odd, "0", numbers.fill_null("0")), type, rounds)
        others = null_unless(others, numbers.is_valid())
        return pc.replace_with_mask(others, is_odd, pa.array(exact, type))
    try:
        return numbers.cast(type)
    except pa.ArrowInvalid:
        if not rounds:
            raise
        wide = numbers.cast(pa.decimal256(2 * MAX_DIGITS, MAX_DIGITS))
        return pc.round(wide, type.scale, round_mode="half_towards_infinity").cast(type)


def _decimal(text: str, type: pa.DataType, rounds: bool) -> Decimal:
    number = Decimal(text)
    if number and number.adjusted() >= type.precision - type.scale:
        raise pa.ArrowInvalid("a number is too large for its column")
    rounded = number.quantize(Decimal(1).scaleb(-type.scale), context=_ROUNDING)
    if rounded != number and not rounds:
        raise pa.ArrowInvalid("a number has too many decimals for its column")
    return rounded


def _intervals(values: pa.Array) -> pa.Array:
    """In ISO 8601, such as PT90.5S, or P14M3DT0S if they count months or days."""
    if pa.types.is_duration(values.type):
        parts = [(0, 0, microseconds * 1000) for microseconds in numpy_view(values, np.int64).tolist()]
    else:
        parts = numpy_view(values, INTERVAL_PARTS).tolist()
    return pa.array([_interval(*it) for it in parts], pa.string(), mask=to_mask(values.is_null()))


def _interval(months: int, days: int, nanoseconds: int) -> str:
    calendar = (f"{months}M" if months else "") + (f"{days}D" if days else "")
    return f"P{calendar}T{Decimal(nanoseconds).scaleb(-9).normalize():f}S"
