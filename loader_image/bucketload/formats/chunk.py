"""The chunk, which every reader yields: some of a file's rows, stored column by column."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, NamedTuple, Self

import pyarrow as pa

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion
from bucketload.errors.wording import listed, quote
from bucketload.schema.cells import Cells
from bucketload.schema.reading import NULL_WORDS, PLAIN, Spelling

BLOCK_BYTES = 2 << 20
MAX_RECORD_BYTES = 16 << 20
RECORD_LIMIT = f"the limit of {MAX_RECORD_BYTES >> 20} MB for one row"
MAX_COLUMNS = 1500  # in one file, which bounds the memory that a chunk takes


class Place(NamedTuple):
    """Where a row is in its file."""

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
    """The cells of a row that has too few or too many. They are kept because the row may turn out to be a footer."""


def lazy_places(places: Iterator[Place]) -> Callable[[int], Place]:
    """Make a `Chunk.place` function that advances the iterator only as far as the row that is asked for."""
    found: list[Place] = []

    def place(index: int) -> Place:
        found.extend(islice(places, max(index + 1 - len(found), 0)))
        return found[index]

    return place


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of one file, and what the reader knows about them."""

    headers: list[str]
    columns: list[Cells]
    size: int
    place: Callable[[int], Place]
    """Finds the place of the row at an index. It may be slow, because it is seldom needed for good rows."""
    faults: dict[int, Fault] = field(default_factory=dict)
    """Rows that are already known to be bad. They keep their place among the others."""
    cell_faults: dict[str, dict[int, Fault]] = field(default_factory=dict)
    """Bad cells, by header and row. Each makes its row bad, unless its column is left out."""
    unit: str = "line"
    """The word for what `Place.line` counts: lines or rows."""
    member: str = ""
    """The file's name within its archive or folder, if it is in one."""
    named_by: Literal["header", "position", "schema", "keys"] = "schema"
    """Where the headers come from. With JSON's keys, a chunk has only those that its own rows use."""
    may_lack_header: bool = False
    """Whether the file is all text, so that what was taken for its header could be a row of data."""
    has_header_row: bool = False
    added_columns: int = 0
    """How many of the last columns are not the file's own, but come from its path, its sheet's name or a `from`."""
    strings_are_untyped: bool = False
    """Whether the format has nested values but no numbers, as XML does, so that `5` is in quotes too."""
    section: str = ""
    """The section of the source that configures this format, if it is `csv` or `xlsx`."""
    marks: Spelling = PLAIN
    """How numbers are spelled, as far as the format or the source says."""
    separator: str = ""
    """A CSV file's separator. It hints at the decimal mark, since semicolons go with decimal commas."""
    null_words: tuple[str, ...] = NULL_WORDS
    possible_records: tuple[str, ...] = ()
    """Paths to lists of objects that may be the file's real rows."""
    notes: tuple[str, ...] = ()
    """What the reader left out, for the ledger's message."""

    @property
    def is_grid(self) -> bool:
        """Whether the file is a table of text cells, as CSV files and sheets are."""
        return self.named_by in ("header", "position")

    def marks_of(self, cells: Cells) -> Spelling:
        """A value from inside a cell's JSON is spelled as JSON has it, whatever the file around it does."""
        return PLAIN if cells.surely_numbers or cells.strings is not None else self.marks

    def locate(self, index: int) -> tuple[str, int]:
        """Return a row's place in words, such as "line 7", and its line number."""
        line = self.place(index).line
        return f"{self.member} {self.unit} {line}".lstrip(), line

    def with_added_columns(self, added: Mapping[str, Cells]) -> Self:
        return replace(
            self,
            headers=[*self.headers, *added],
            columns=[*self.columns, *added.values()],
            added_columns=self.added_columns + len(added),
        )

    def take(self, indices: Sequence[int]) -> Self:
        """Return a chunk of just those rows."""

        def taken(faults: dict[int, Fault]) -> dict[int, Fault]:
            return {new: faults[old] for new, old in enumerate(indices) if old in faults} if faults else {}

        positions = pa.array(indices, pa.int32())
        return replace(
            self,
            columns=[cells.take(positions) for cells in self.columns],
            size=len(indices),
            place=lambda index: self.place(indices[index]),
            faults=taken(self.faults),
            cell_faults={header: taken(faults) for header, faults in self.cell_faults.items()},
        )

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


def notes_chunk(*notes: str) -> Chunk:
    """Make a chunk without rows, to carry notes that a reader has only after its last row."""
    return Chunk([], [], 0, Place, notes=notes)


def beside_the_rows(names: Collection[str]) -> Iterator[Chunk]:
    """Yield a note that names the parts of a document which are not among its rows, if there are any."""
    if names:
        yield notes_chunk(f"skipped what lies beside its rows: {listed(map(quote, names))}")


def check_column_count(columns: int, limit: int = MAX_COLUMNS) -> None:
    if columns > limit:
        raise BadFile(Kind.LIMIT, f"it needs {columns:,} columns or more, and the limit is {limit:,}")
