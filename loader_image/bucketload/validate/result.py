"""What validation finds out about a file that can be loaded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bucketload.schema.reading import Reading, Spelling
from bucketload.schema.table import Table, type_in
from bucketload.schema.types import BIGINT, NUMERIC, ColumnType

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Validated:
    """The result of validating a file: its counts, and what it needs of the table."""

    table: Table
    """The table as it was when the file was validated. Another loader may have changed it since."""
    readings: dict[str, Reading]
    """How each column that was written was read."""
    changes: Table
    """The columns that the table must gain or change."""
    spellings: dict[str, Spelling]
    """The columns' spellings that the ledger does not remember yet."""
    signs: dict[str, str]
    """The currency and comparison signs in its headers that the ledger does not remember yet."""
    rows: int
    rejected: int
    notes: tuple[str, ...]
    is_grid: bool
    """Whether its columns come from a header or from their positions, as in a CSV file or a sheet."""
    rows_again: Callable[[], Iterator["pa.RecordBatch"]]
    """Reads the file once more, and yields the rows that were written."""
    last_erasure_id: int | None
    """The newest erasure whose rows were left out."""
    stand_ins: tuple[int, ...] = ()
    """The numbers of the erased rows that are among its `rows`, only so that no older row takes their place."""

    @property
    def columns(self) -> dict[str, ColumnType]:
        return {name: reading.type for name, reading in self.readings.items()}

    @property
    def comparable_columns(self) -> list[str]:
        """The columns in which its rows can be compared with the rows that the table had."""
        before = {name: type_in(self.table, name) for name in self.readings}
        return [
            name
            for name, type in self.columns.items()
            if before[name] == type or (before[name], type) == (BIGINT, NUMERIC)
        ]

    def new_columns(self, table: Table) -> Table:
        """Return those of its changes that add a column to that table."""
        return {name: it for name, it in self.changes.items() if it.type and not type_in(table, name)}

    def retyped_columns(self, table: Table) -> Table:
        """Return those of its changes that give one of that table's columns another type."""
        return {name: it for name, it in self.changes.items() if type_in(table, name) not in (None, it.type)}

    def rows_fit(self, table: Table, retyped: Table) -> bool:
        """Whether its rows fit the table, once those columns have been converted."""
        if any(type_in(table, name) != type_in(self.table, name) for name in retyped):
            return False
        return all(
            type_in(retyped if name in retyped else table, name) == type
            for name, type in self.columns.items()
        )

    def is_still_true_of(self, table: Table) -> bool:
        """Whether validating the file again, against the table as it is now, would find the same."""
        # If this file and another each bring columns that the other lacks, one may be a stray or have renamed some.
        added_by_others = table.keys() - self.table.keys() - self.changes.keys()
        shares_no_column = not (self.changes.keys() | self.readings.keys()) & table.keys()
        if added_by_others and (self.is_grid or shares_no_column) and self.changes.keys() - table.keys():
            return False
        wanted = {name: column.type for name, column in self.changes.items()} | self.columns
        return all(type_in(table, name) in (type, type_in(self.table, name)) for name, type in wanted.items())
