"""What is known of a table's columns, from the destination and from the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass

from bucketload.schema.reading import UNKNOWN, Spelling
from bucketload.schema.types import ColumnType


@dataclass(frozen=True)
class TableColumn:
    type: ColumnType | None
    """None if files have had the header, but the table has no such column: it was empty, or dropped."""
    inferred: bool = False
    from_files: bool = False
    """Some file has had it. Otherwise a person declared it or added it to the table."""
    not_null: bool = False
    has_default: bool = False
    unwritable: str | None = None
    """Why a load cannot fill it, if it cannot."""
    signs: str = ""
    """In its header, such as a currency's."""
    spelling: Spelling = UNKNOWN
    """How the source's earlier files spelled it."""
    other_spellings: tuple[Spelling, ...] = ()
    """How those of the table's other sources did."""


Table = Mapping[str, TableColumn]


def type_in(table: Table, name: str) -> ColumnType | None:
    return table[name].type if name in table else None
