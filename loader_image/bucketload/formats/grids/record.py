"""One row of a CSV file or a sheet, as its text."""

from typing import NamedTuple

from bucketload.errors.causes import Suggestion, suggest


class Record(NamedTuple):
    """A parsed row, and where it is in the file."""

    cells: list[str | None]
    """None is nothing between two separators. An empty string is a pair of quotes."""
    line: int
    raw: str
    end: int
    """Where the next record starts."""
    fault: str | None = None
    unclosed: bool = False
    """Whether a quote was left open, so that nobody can tell where this row ends."""
    is_comment: bool = False

    @property
    def is_blank(self) -> bool:
        for cell in self.cells:  # It is asked often, and this is several times quicker than `any`.
            if cell and not cell.isspace():
                return False
        return not self.fault

    @property
    def quote_suggestions(self) -> tuple[Suggestion, ...]:
        """The settings to suggest if this record's quotes are at fault."""
        escaped = (
            (suggest("csv", "if a backslash escapes a quote", escape="\\"),) if '\\"' in self.raw else ()
        )
        return (*escaped, suggest("csv", "if quotes are plain text", quote=""))
