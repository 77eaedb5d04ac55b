"""Changing a table's columns for a file, so that one which is then held leaves no trace."""

from bucketload.config import Source
from bucketload.destinations import capabilities_of, destination_of
from bucketload.destinations.changes import ChangeColumns, Committed, Retype, TableChanged, TableRefused
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.ledger import (
    columns,
    locks,
    targets,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.runs import Job
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.targets import Target
from bucketload.pipeline import changing, tables
from bucketload.schema.date_formats import looks_like_iso
from bucketload.schema.reading import declared_marks
from bucketload.schema.table import Table, TableColumn
from bucketload.schema.types import NUMERIC, ColumnType
from bucketload.validate.result import Validated


def add_columns(
    transaction: Transaction, job: Job, file_id: int, validated: Validated
) -> TableChanged | None:
    """Give the table a file's new columns, and make it if need be.

    This commits before the file's rows do, so that the table's readers wait only for a moment.
    """
    target = job.target
    changing.lock_table(transaction, target)
    tables.check_intact(transaction, target)
    current = tables.current(transaction, target)
    table = current.columns
    if not locks.claim(transaction, [file_id], job.digest):
        return None  # Another loader has it. The commit will find that too.
    if not validated.is_still_true_of(table):
        return TableChanged()
    if not current.exists:
        columns.forget_headers(transaction, target)
    new = validated.new_columns(table)
    if current.has_lineage and not new:
        return None
    check_keeps_its_keys(transaction, target, job.source, table, new)
    change = ChangeColumns({name: it.type for name, it in new.items() if it.type})
    settlement = Settlement(column_changes=columns.changes_by(file_id, table, new))
    outcome = changing.change_table(transaction, target, change, lambda _: settlement)
    if isinstance(outcome, TableRefused):
        raise BadFile.of(*outcome.causes)
    return None if isinstance(outcome, Committed) else TableChanged()


def take_back_columns(transaction: Transaction, target: Target, file_id: int) -> None:
    """Remove the columns that were added for a file which then did not load, unless they are in use by now."""
    changing.lock_table(transaction, target)
    if added := columns.added_for_unloaded_file(transaction, file_id):
        changing.change_table(
            transaction,
            target,
            ChangeColumns(drop_if_empty=added),
            lambda committed: Settlement(taken_back=dict.fromkeys(committed.dropped_columns, file_id)),
        )


def retypes(
    transaction: Transaction, target: Target, source: Source, table: Table, retyped: Table
) -> list[Retype]:
    """How the stored values of those columns are to be converted. The destination does it as it commits the rows."""
    if not retyped:
        return []
    # A source's `timezone` says nothing of the rows of others that share its table.
    has_zone = any(map(source.timezone_of, retyped))
    is_shared = has_zone and bool(targets.sources_with_rows(transaction, target) - {source.name})
    return [
        Retype(
            name,
            old,
            new,
            source.timezone_of(name)
            if (old.name, new.name) == ("timestamp", "timestamptz") and not is_shared
            else None,
            has_decimal_commas=declared_marks(source.csv.decimal, source.csv.thousands).decimal == ",",
            has_days_before_months=looks_like_iso(source.declared(name).format or ""),
        )
        for name, column in retyped.items()
        if (old := table[name].type) and (new := column.type)
    ]


def retypes_by_hand(transaction: Transaction, target: Target, source: Source, table: Table) -> list[Retype]:
    """Rows that are kept beside a table still have a column's old type after a person has changed it."""
    naive = TableColumn(ColumnType("timestamp"))
    before = {name: naive if it.type and it.type.name == "timestamptz" else it for name, it in table.items()}
    return retypes(transaction, target, source, before, table)


def asks_for_risky_retype(transaction: Transaction, target: Target, source: Source) -> bool:
    """Whether the source gives a stored column a type that its values may not survive."""
    keeps_scale = not capabilities_of(source, transaction.find_destination).max_digits
    for name, column in tables.current(transaction, target).columns.items():
        declared, stored = source.declared(name).type, str(column.type)
        gains_a_zone = stored == "timestamp" and column.inferred and source.timezone_of(name)
        is_safe = declared == stored or (declared == "text" and (keeps_scale or column.type != NUMERIC))
        if column.type and (not is_safe if declared else gains_a_zone):
            return True
    return False


def check_keeps_its_keys(
    transaction: Transaction, target: Target, source: Source, table: Table, new: Table
) -> None:
    """Raise BadFile if one of the `new` columns is one that merges need, and that somebody took from the table.

    The stored rows would be null in it.
    """
    for name in (name for name in new if name in table):  # Earlier files had the header.
        is_needed = name in source.merge_key or (
            name in source.order_by and columns.was_ever_added(transaction, target, name)
        )
        if is_needed and destination_of(target, transaction).count_rows(at_most=1, loaded_only=True):
            raise BadFile(
                Kind.TABLE,
                f"the table has lost its column {name}, by which its rows are merged",
                remedy="Give that its name back, or empty the table and run `bucketload reload SOURCE.yaml --all`. "
                "Then retry the file",
                column=name,
            )
