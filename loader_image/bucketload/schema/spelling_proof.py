"""Finds out how a column is spelled from its values.

Numbers and dates each have two options: a decimal point or a decimal comma, and the day or the month first. A value
that fits only one option proves it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.compiled import loops
from bucketload.schema.convert import parse
from bucketload.schema.reading import COMMA, DAY_FIRST, MONTH_FIRST, POINT, SPACES, UNKNOWN, Reading, Spelling
from bucketload.schema.types import DATED, NUMBERS, NUMERIC, ColumnType

# A group of thousands and a decimal mark in one value can hardly be anything else.
_PROOF_OF_GROUPS = {POINT: r"\d,\d{3}\.\d", COMMA: rf"\d[{SPACES}]\d{{3}},\d"}
_GROUP_MARK = {POINT: ",", COMMA: f"[{SPACES}]"}


class Example(NamedTuple):
    """A value and its place in the file, to quote in a message."""

    value: str
    where: str
    line: int


Locate = Callable[[int], tuple[str, int]]  # from a row's index to its place in words, and its line


def first_example(text: pa.Array, flags: pa.Array, locate: Locate) -> Example | None:
    """Return the first value that is flagged, if any is."""
    index = pc.index(flags, True).as_py()
    return Example(text[index].as_py(), *locate(index)) if index >= 0 else None


def spelling_options(type: ColumnType) -> tuple[Spelling, ...]:
    """Return the two ways in which a type's values can be spelled, or nothing if there is only one."""
    return (POINT, COMMA) if type.name in NUMBERS else (DAY_FIRST, MONTH_FIRST) if type.name in DATED else ()


def option_of(spelling: Spelling, type: ColumnType) -> Spelling | None:
    """Return the option that a spelling agrees with, or None if it leaves the choice open."""
    if type.name in NUMBERS:
        return {".": POINT, ",": COMMA}.get(spelling.decimal or "")
    if type.name not in DATED or spelling.day_first is None:
        return None
    return DAY_FIRST if spelling.day_first else MONTH_FIRST


@dataclass
class SpellingProof:
    """What a column's values have shown of its spelling so far."""

    proven: dict[Spelling, Example] = field(default_factory=dict)
    """For each option, a value that fits only that one."""
    doubtful: Example | None = None
    """A value that fits both options, with different meanings."""
    groups_proven: set[Spelling] = field(default_factory=set)
    """The options whose thousands mark some value proves, as 1,234.50 does."""
    grouped: dict[Spelling, Example] = field(default_factory=dict)
    """For each option, a value that is a number only if its commas or spaces group thousands."""
    date_marks: str = ""
    _some_lack_a_comma: bool = False
    _some_are_no_list: bool = False
    _some_have_a_point: bool = False

    def has_stray_commas(self, separator: str, was_whole: bool) -> bool:
        """Whether the column's commas may not be decimal commas after all.

        Among whole numbers, a few cells like "1,2" may be lists, unless the file is separated by semicolons.
        """
        if COMMA not in self.proven or separator == ";" or self._some_are_no_list:
            return False
        return (was_whole or self._some_lack_a_comma) and (separator == "," or not self._some_have_a_point)

    def add(self, text: pa.Array, reading: Reading, locate: Locate) -> None:
        options = spelling_options(reading.type)
        if reading.type.name in NUMBERS:
            self._some_lack_a_comma |= bool(pc.match_substring(text, ",").false_count)
            if (
                loops.parse_integers(text) is not None
                or not pc.match_substring_regex(text, "[^-0-9]").true_count
            ):
                return
            reading = replace(reading, type=NUMERIC)
        elif parse(text, replace(reading, spelling=UNKNOWN)).null_count == text.null_count:
            return
        else:
            marks = pc.extract_regex(text, r"^\d\d?(?P<mark>[-/.])\d").drop_null().field("mark").unique()
            self.date_marks = "".join(sorted({*self.date_marks, *marks.to_pylist()}))

        first, second = (parse(text, replace(reading, spelling=option)) for option in options)
        self.doubtful = self.doubtful or first_example(text, pc.not_equal(first, second), locate)
        for option, own, other in zip(options, (first, second), (second, first), strict=True):
            only_this = pc.and_(own.is_valid(), other.is_null())
            if option.decimal:
                only_this = pc.and_(only_this, pc.match_substring(text, option.decimal))
                self._add_groups(text, own.is_valid(), option, locate)
            if option not in self.proven and (example := first_example(text, only_this, locate)):
                self.proven[option] = example

    def _add_groups(self, text: pa.Array, fits: pa.Array, option: Spelling, locate: Locate) -> None:
        def fitting(pattern: str) -> pa.Array:
            return pc.and_(fits, pc.match_substring_regex(text, pattern))

        if option not in self.grouped and (
            example := first_example(text, fitting(_GROUP_MARK[option]), locate)
        ):
            self.grouped[option] = example
        if option in self.grouped and fitting(_PROOF_OF_GROUPS[option]).true_count:
            self.groups_proven.add(option)
        if option == COMMA:
            self._some_are_no_list |= bool(fitting(rf"[.{SPACES}]\d{{3}},|^-.*,|,0\d").true_count)
            self._some_have_a_point |= bool(fitting(r"\.").true_count)
