"""One way to read a column: its type, and how its values are spelled."""

from dataclasses import dataclass, replace
from typing import Self

from bucketload.schema.types import ColumnType

NULL_WORDS = ("NA", "N/A", "n/a", "NULL", "null", "\\N")
TRUE_WORDS, FALSE_WORDS = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
SPACES = " \u00a0\u202f"


@dataclass(frozen=True)
class Spelling:
    """None is what nobody has declared and no file has shown."""

    decimal: str | None = None
    thousands: str | None = None  # any of these characters
    day_first: bool | None = None
    seen_with: str = ""
    """For numbers, the separators of the files that showed it. For dates, the marks between their parts."""

    @property
    def group_marks(self) -> str:
        """Beside a decimal comma, a point can be nothing else. A comma or a space could always be."""
        if self.thousands is not None:
            return self.thousands
        return "." if self.decimal == "," else ""

    def overruled_by(self, declared: Self) -> Self:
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
    """What `csv.decimal` and `csv.thousands` say."""
    if thousands is None:
        return Spelling(decimal)
    alike = {" ": SPACES, "'": "'\u2019"}.get(thousands, thousands)
    return Spelling(decimal or ("," if thousands == "." else "."), alike)


@dataclass(frozen=True)
class Reading:
    type: ColumnType
    spelling: Spelling = UNKNOWN
    declared: bool = False
    """A person chose the type, so `007`, `5.0` and `yes` need not be doubted."""
    format: str | None = None
    timezone: str | None = None
    rounds: bool = False
    allows_nul: bool = False
    """Whether the destination can store the character U+0000."""
    whole_only: bool = False
    """For a merge key, where `1.1` and `1.10` must not become one."""
    doubtful_date: str | None = None
    """A value that only the rest of the file told the order of."""
