"""One way to read a column: its type, and how its values are spelled."""

from dataclasses import dataclass, replace
from typing import Self

from bucketload.schema.types import ColumnType

NULL_WORDS = ("NA", "N/A", "n/a", "NULL", "null", "\\N")
TRUE_WORDS, FALSE_WORDS = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
SPACES = " \u00a0\u202f"


@dataclass(frozen=True)
class Spelling:
    """How a column writes its numbers or dates. A field is None until a source declares it or a file shows it."""

    decimal: str | None = None
    thousands: str | None = None  # any of these characters
    day_first: bool | None = None
    seen_with: str = ""
    """For numbers, the separators of the files that showed it. For dates, the marks between their parts."""

    @property
    def group_marks(self) -> str:
        """The characters that group thousands.

        With a decimal comma, a point is one by default, as it can be nothing else. A comma or a space is never
        assumed, since it could be part of a list or a code.
        """
        if self.thousands is not None:
            return self.thousands
        return "." if self.decimal == "," else ""

    def overruled_by(self, declared: Self) -> Self:
        """Return this spelling with the declared marks in place of its own."""
        own = (
            self if declared.decimal in (None, self.decimal) else replace(declared, day_first=self.day_first)
        )
        return own if declared.thousands is None else replace(own, thousands=declared.thousands)


UNKNOWN = Spelling()
PLAIN = Spelling(".", "")
POINT = Spelling(".", ",")
COMMA = Spelling(",", f".{SPACES}")
DAY_FIRST = Spelling(day_first=True)
MONTH_FIRST = Spelling(day_first=False)


def declared_marks(decimal: str | None = None, thousands: str | None = None) -> Spelling:
    """Return the spelling that `csv.decimal` and `csv.thousands` declare."""
    if thousands is None:
        return Spelling(decimal)
    alike = {" ": SPACES, "'": "'\u2019"}.get(thousands, thousands)
    return Spelling(decimal or ("," if thousands == "." else "."), alike)


@dataclass(frozen=True)
class Reading:
    """All that is needed to convert a column's cells: the type, the spelling and the source's options."""

    type: ColumnType
    spelling: Spelling = UNKNOWN
    declared: bool = False
    """Whether a person chose the type, so that `007`, `5.0` and `yes` need not be doubted."""
    format: str | None = None
    timezone: str | None = None
    rounds: bool = False
    allows_nul: bool = False
    """Whether the destination can store the character U+0000."""
    max_digits: int | None = None
    """The most digits that the destination can store in a numeric, if it has such a limit."""
    whole_only: bool = False
    """Whether only whole numbers fit. It is set for a merge key, where `1.1` and `1.10` must not become one."""
    doubtful_date: str | None = None
    """A date from the column that could be read both ways. `preview` makes a `format` from it."""
