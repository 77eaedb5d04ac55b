"""What every reader gives: some of a file's rows, column by column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, NamedTuple, Self

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion
from bucketload.schema.cells import Cells
from bucketload.schema.reading import NULL_WORDS, PLAIN, Spelling

BLOCK_BYTES = 2 << 20
MAX_RECORD_BYTES = 16 << 20
RECORD_LIMIT = f"the limit of {MAX_RECORD_BYTES >> 20} MB for one row"
MAX_COLUMNS = 1500  # in one file, which bounds the memory that a chunk takes


class Place(NamedTuple):
    line: int
    raw: str | None = None
    """The row as it stands in a text file."""


class Fault(NamedTuple):
    """Why a row is bad."""

    reason: str
    kind: Kind = Kind.ROW_SHAPE
    suggestions: tuple[Suggestion, ...] = ()
    remedy: str = ""
    column: str | None = None
    cells: Sequence[str | None] = ()
    """Of a row that has too few or too many. It may yet turn out to be a footer."""


def on_demand(places: Iterator[Place]) -> Callable[[int], Place]:
    """Finds no more of a chunk's places than are asked for."""
    found: list[Place] = []

    def place(index: int) -> Place:
        found.extend(islice(places, max(index + 1 - len(found), 0)))
        return found[index]

    return place


@dataclass(frozen=True)
class Chunk:
    headers: list[str]
    columns: list[Cells]
    size: int
    place: Callable[[int], Place]
    """Where a row is. It may be slow, as only bad rows ask."""
    faults: dict[int, Fault] = field(default_factory=dict)
    """Rows that are already known to be bad. They keep their place among the others."""
    cell_faults: dict[str, dict[int, Fault]] = field(default_factory=dict)
    """By header, cells that make their row bad unless their column is left out."""
    unit: str = "line"
    """What `Place.line` counts."""
    member: str = ""
    """The file within an archive."""
    named_by: Literal["header", "position", "schema", "keys"] = "schema"
    """Where the headers come from. With keys, each row has its own, and a chunk has only those of its rows."""
    may_lack_header: bool = False
    """It is all text, so what was taken for its header could be its first row."""
    from_path: int = 0
    """How many of the last columns come from the file's path."""
    section: str = ""
    """The source's keys for this format, if it is `csv` or `xlsx`."""
    marks: Spelling = PLAIN
    """How numbers are spelled, as far as the format or the source says."""
    separator: str = ""
    """Semicolons go with decimal commas, and commas do not."""
    null_words: tuple[str, ...] = NULL_WORDS
    possible_records: tuple[str, ...] = ()
    """Paths to lists of objects that may be the file's real rows."""
    notes: tuple[str, ...] = ()
    """What the reader left out, for the ledger's message."""

    @property
    def is_grid(self) -> bool:
        return self.named_by in ("header", "position")

    def locate(self, index: int) -> tuple[str, int]:
        """A row's place in words, and its line."""
        line = self.place(index).line
        return f"{self.member} {self.unit} {line}".lstrip(), line

    def head(self, size: int) -> Self:
        def within(faults: dict[int, Fault]) -> dict[int, Fault]:
            return {index: fault for index, fault in faults.items() if index < size}

        return replace(
            self,
            columns=[cells.slice(0, size) for cells in self.columns],
            size=size,
            faults=within(self.faults),
            cell_faults={header: within(faults) for header, faults in self.cell_faults.items()},
        )


def only_notes(*notes: str) -> Chunk:
    """For what a reader learns after its last rows."""
    return Chunk([], [], 0, Place, notes=notes)


def check_column_count(columns: int, limit: int = MAX_COLUMNS) -> None:
    if columns > limit:
        raise BadFile(Kind.LIMIT, f"it needs {columns:,} columns or more, and the limit is {limit:,}")
