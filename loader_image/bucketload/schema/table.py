"""What is known of a table's columns, from the destination and from the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass

from bucketload.schema.reading import UNKNOWN, Spelling
from bucketload.schema.types import ColumnType


@dataclass(frozen=True)
class TableColumn:
    """One column of the table, or a header that files have had."""

    type: ColumnType | None
    """None if files have had the header, but the table has no such column: it was empty, or dropped."""
    inferred: bool = False
    from_files: bool = False
    """Whether some file has had it. Otherwise a person declared it or added it to the table."""
    not_null: bool = False
    has_default: bool = False
    unwritable: str | None = None
    """Why a load cannot fill it, if it cannot."""
    signs: str = ""
    """The currency and comparison signs that its header has had."""
    spelling: Spelling = UNKNOWN
    """How the source's earlier files spelled it."""
    other_spellings: tuple[Spelling, ...] = ()
    """How the files of the table's other sources spelled it."""


Table = Mapping[str, TableColumn]


def type_in(table: Table, name: str) -> ColumnType | None:
    return table[name].type if name in table else None
