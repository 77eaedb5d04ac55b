"""Infers a new column's type from a whole file's values."""

import re
from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.schema import times
from bucketload.schema.arrays import matches
from bucketload.schema.cells import Cells
from bucketload.schema.convert import parse, trim_and_null
from bucketload.schema.reading import COMMA, UNKNOWN, Reading, Spelling
from bucketload.schema.spelling_proof import Example, Locate, first_example, option_of, spelling_options
from bucketload.schema.types import DATED, NUMBERS, NUMERIC, TEXT, ColumnType

_NARROWEST_FIRST = (
    *("boolean", "bigint", "real", "double precision", "numeric"),
    *(*DATED, "time", "interval", "uuid", "bytea"),
)
_WIDER = {"bigint": "numeric", "date": "timestamp"}
# Most readings are ruled out cheaply: by what the first value lacks, or else by the first few values.
_HINTS = {
    "boolean": "^[tTfF]",
    "bigint": r"^\W*\d[^:/]*$",
    "numeric": r"^\W*\d[^:/]*$",
    "date": r"^[^:]*(\d{4}[-/.]|[-/. ]\d{4})[^:]*$",
    "timestamp": r"\d{4}[-/.]|[-/. ]\d{4}",
    "timestamptz": r"\d{4}[-/.]|[-/. ]\d{4}",
    "time": r"^\d\d:",
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_HAS_NO_ZONE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_PROBE_VALUES = 8
_IP_ADDRESS = r"[12]?\d?\d(\.[012]?\d?\d){3}"  # 192.168.100.200
_NUMBER_OR_DATE = (
    r"-?(?:0|[1-9]\d*)(?:[.,]\d+){0,2}|\d\d?[/.]\d\d?[/.]\d{4}"
    r"|\d{4}-\d\d-\d\d(?:[T ]\d[\d:.]*(?:Z|[+-][\d:]+)?)?"
)


class TypeEvidence:
    """Narrows down a new column's type. It starts with every reading, and drops those that some value does not fit."""

    def __init__(self, timezone: str | None = None) -> None:
        self.has_values = False
        self.has_words = False  # such as NA, which are values only if the column is text
        self.nested = False
        self.from_text = False
        self.short_years: Example | None = None
        self._stated_type: ColumnType | None = None  # by a file that has no value in the column
        self._has_comma = False
        self._number_surplus = 0  # How many more of its cells are numbers or dates than are not.
        self._first_word: Example | None = None
        self._first_misfit: Example | None = None
        self._readings = [
            Reading(ColumnType(name), spelling, timezone=timezone)
            for name in _NARROWEST_FIRST
            for spelling in (UNKNOWN, *spelling_options(ColumnType(name)))
        ]

    @property
    def odd_cell(self) -> Example | None:
        """The cell that made text of a column which is mostly numbers or dates."""
        return (self._first_word or self._first_misfit) if self._number_surplus >= 0 else None

    def add(self, cells: Cells, marks: Spelling, null_words: tuple[str, ...], locate: Locate) -> None:
        if cells.values.null_count == len(cells.values):
            self._stated_type = self._stated_type or cells.stated_type
            return
        self.nested |= cells.has_nested_values
        if not cells.is_text:
            self._number_surplus += len(cells.values) - cells.values.null_count
            self._narrow_to(reading for reading in self._readings if reading.type.name in cells.types)
            return
        if self.nested or (not self._readings and not self.short_years and self._number_surplus < 0):
            return
        tidy = trim_and_null(cells.values, null_words)
        if not len(text := tidy.drop_null()):
            # NA alone may be a country or a region. The other null words never fix a column's type.
            self.has_words |= not cells.untyped or bool(pc.equal(cells.values, "NA").true_count)
            return
        self.from_text = True
        if cells.untyped and "date" in cells.types and (self.short_years or not self.has_values):
            short = times.have_short_years(text)
            self.short_years = (
                (self.short_years or first_example(tidy, tidy.is_valid(), locate)) if short else None
            )

        fitting = self._fitting_readings(text, cells, marks)
        if any(reading.spelling == COMMA for reading in fitting):
            self._has_comma |= marks != UNKNOWN or bool(
                pc.match_substring_regex(text, "[,\u00a0\u202f]").true_count
            )
        self._narrow_to(fitting)
        if self._candidates():
            self._number_surplus += len(text)
        elif not cells.stated_type:
            self._look_for_odd_cell(tidy, cells, locate)

    def merge(self, other: "TypeEvidence") -> None:
        """Also rule out the types that another file's values do not fit. That file's spelling does not count here."""
        if other.has_values:
            types = {reading.type for reading in other._candidates()}
            if self._candidates() and not types and (word := other._first_word or other._first_misfit):
                self._first_word = word._replace(where="another of the first files")
            self._narrow_to(reading for reading in self._readings if reading.type in types)
        self.nested |= other.nested
        self.has_words |= other.has_words
        self.from_text |= other.from_text

    def narrowest_type(self, option: Spelling | None = None) -> ColumnType | None:
        """Return the narrowest type that every value fits, under that spelling or any. None if there are no values."""
        if self.nested:
            return ColumnType("jsonb")
        if not self.has_values:
            return TEXT if self.has_words else self._stated_type
        return next((it.type for it in self._candidates() if option in (None, it.spelling)), TEXT)

    def _fitting_readings(self, text: pa.Array, cells: Cells, marks: Spelling) -> list[Reading]:
        allowed = cells.types
        if not cells.untyped and "date" in allowed and matches(text, r"\d{4}-\d\d-\d\d.*").false_count:
            allowed = ()  # Where a format has types of its own, only ISO text is taken for a date.
        if (
            not self.has_values
            and text[0].as_py().count(".") == 3
            and not matches(text, _IP_ADDRESS).false_count
        ):
            allowed = ()
        fitting: list[Reading] = []
        for reading in self._readings:
            if reading.type.name in allowed and (
                any(_implies(earlier, reading, marks) for earlier in fitting)
                or _fits(text, _with_declared_marks(marks, reading), cells.surely_numbers)
            ):
                fitting.append(reading)
        return fitting

    def _look_for_odd_cell(self, text: pa.Array, cells: Cells, locate: Locate) -> None:
        """Remember the first cell that keeps a column of mostly numbers or dates from having that type."""
        usual = matches(text, _NUMBER_OR_DATE)
        self._number_surplus += usual.true_count - usual.false_count
        if self._number_surplus < 0:
            return
        self._first_word = self._first_word or first_example(text, pc.invert(usual), locate)
        if self._first_word or self._first_misfit:
            return
        if (
            cells.strings is not None and cells.strings.false_count > text.null_count
        ):  # "5" among JSON's numbers
            self._first_misfit = first_example(text, pc.and_(cells.strings, text.is_valid()), locate)
            return
        # Every cell looks usual, so the odd one is impossible, as 30 February is, or spelled unlike the rest.
        tried = [it for it in TypeEvidence()._readings if it.type.name in cells.types]
        best = min((parse(text, it) for it in tried), key=lambda values: values.null_count, default=text)
        if best.null_count < len(best):
            self._first_misfit = first_example(text, pc.and_(best.is_null(), text.is_valid()), locate)

    def _candidates(self) -> list[Reading]:
        # Without a comma anywhere, 192.168.100.200 and 555 123 456 are no numbers.
        plain = {reading.type for reading in self._readings if reading.spelling == UNKNOWN}
        return [it for it in self._readings if it.spelling != COMMA or self._has_comma or it.type in plain]

    def _narrow_to(self, readings: Iterable[Reading]) -> None:
        self._readings = list(readings)
        self.has_values = True


def _with_declared_marks(marks: Spelling, reading: Reading) -> Reading:
    """Give a reading of numbers the decimal and thousands marks that the source or the format has fixed."""
    if reading.type.name not in NUMBERS or marks == UNKNOWN:
        return reading
    return replace(reading, spelling=(option_of(marks, reading.type) or UNKNOWN).overruled_by(marks))


def _implies(fitting: Reading, other: Reading, marks: Spelling) -> bool:
    """Whether values that fit one reading are sure to fit the other, which then need not be tried."""
    if other.type.name not in (fitting.type.name, _WIDER.get(fitting.type.name)):
        return False
    if fitting.spelling == other.spelling:
        return True
    point_is_decimal = fitting.type == NUMERIC and marks == UNKNOWN
    return fitting.spelling == UNKNOWN and not (other.spelling == COMMA and point_is_decimal)


def _fits(text: pa.Array, reading: Reading, surely_numbers: bool) -> bool:
    first = text[0].as_py()[:100]
    if not re.search(_HINTS.get(reading.type.name, ""), first):
        return False
    if reading.type.name == "timestamptz" and not reading.timezone and _HAS_NO_ZONE.fullmatch(first):
        return False
    if (reading.type.name in NUMBERS and _ISO_DATE.match(first)) or (
        reading.type.name in DATED and _DECIMAL.fullmatch(first)
    ):
        return False
    return not any(parse(part, reading, surely_numbers).null_count for part in (text[:_PROBE_VALUES], text))
