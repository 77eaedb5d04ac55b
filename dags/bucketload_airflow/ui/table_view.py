"""What a source's page says of its table and its settings."""

from dataclasses import dataclass
from typing import Any

from bucketload.config import Source, own_settings
from bucketload.ledger import columns, spellings, targets
from bucketload.ledger.connection import Transaction
from bucketload.pipeline import tables
from bucketload.schema.reading import Spelling
from bucketload.schema.table import Table, TableColumn
from bucketload.schema.types import ColumnType

_MOST_CHANGES = 200
_MARKS = {".": "a point", ",": "a comma", " ": "a space", "'": "an apostrophe"}


@dataclass(frozen=True)
class ColumnView:
    name: str
    type: str
    origin: str
    """Who chose its type."""
    spelling: str


@dataclass(frozen=True)
class TableView:
    columns: list[ColumnView]
    changes: list[Any]
    """The newest few, newest first."""
    settings: str


def stored_columns(transaction: Transaction, source: Source) -> Table:
    """The API server cannot reach a destination, so there these are the columns as loads have left them."""
    target = targets.find_or_imagine(transaction, source)
    if source.destination:
        made = {
            it.column_name: TableColumn(ColumnType.parse(it.new_type))
            for it in columns.history(transaction, target)
        }
        table = columns.with_headers(transaction, target, made)
    else:
        table = tables.current(transaction, target).columns
    return {name: it for name, it in table.items() if it.type}


def table_view(transaction: Transaction, source: Source) -> TableView:
    target = targets.find_or_imagine(transaction, source)
    changes, table = columns.history(transaction, target), stored_columns(transaction, source)
    shown = [
        ColumnView(name, str(it.type), _origin(name, it, source), _in_words(it.spelling))
        for name, it in spellings.with_spellings(transaction, target, source, table).items()
    ]
    settings = source.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    return TableView(shown, changes[::-1][:_MOST_CHANGES], own_settings.as_yaml(settings))


def _origin(name: str, column: TableColumn, source: Source) -> str:
    declared = source.declared(name)
    if declared.drop:
        return "dropped from later files"
    if declared.type == str(column.type):
        return "declared"
    return "inferred" if column.inferred else "set by a person"


def _in_words(spelling: Spelling) -> str:
    words = []
    if spelling.day_first is not None:
        words.append("the day comes first" if spelling.day_first else "the month comes first")
    if spelling.decimal:
        words.append(f"{_MARKS[spelling.decimal]} is the decimal mark")
    if marks := [name for mark, name in _MARKS.items() if mark in (spelling.thousands or "")]:
        words.append(f"{' or '.join(marks)} groups thousands")
    return ", and ".join(words)
