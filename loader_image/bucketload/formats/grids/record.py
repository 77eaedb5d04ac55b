"""One row of a CSV file or a sheet, as its text."""

from typing import NamedTuple

from bucketload.errors.causes import Suggestion, suggest


class Record(NamedTuple):
    cells: list[str | None]
    """None is nothing between two separators. An empty string is a pair of quotes."""
    line: int
    raw: str
    end: int
    """Where the next record starts."""
    fault: str | None = None
    unclosed: bool = False
    """A quote was left open, so nobody can tell where this row ends or the next begins."""

    @property
    def is_blank(self) -> bool:
        return not self.fault and not any(cell and not cell.isspace() for cell in self.cells)

    @property
    def ways_to_read(self) -> tuple[Suggestion, ...]:
        """For a record whose quotes are at fault."""
        escaped = (
            (suggest("csv", "if a backslash escapes a quote", escape="\\"),) if '\\"' in self.raw else ()
        )
        return (*escaped, suggest("csv", "if quotes are plain text", quote=""))
