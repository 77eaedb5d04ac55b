"""A table as the destination and the ledger know it together, and whether the two still agree."""

from dataclasses import replace

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.interface import TableDescription
from bucketload.errors import ConfigError
from bucketload.ledger import (
    columns,
    spellings,
    targets,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.pipeline import changing
from bucketload.schema.names import FILE_ID


def current(transaction: Transaction, target: Target) -> TableDescription:
    """With the headers that files have had, and what the ledger knows of each column."""
    table = destination_of(target, transaction).describe()
    return (
        replace(table, columns=columns.with_headers(transaction, target, table.columns))
        if table.exists
        else table
    )


def for_validation(transaction: Transaction, source: Source) -> TableDescription:
    """With the spellings of the source's files."""
    target = targets.find_or_imagine(transaction, source)
    table = current(transaction, target)
    return replace(table, columns=spellings.with_spellings(transaction, target, source, table.columns))


def is_intact(transaction: Transaction, target: Target) -> bool:
    """False if the ledger says that the table has rows, and it has none.

    Only under the table's lock is False certain, since a loader's commit can fall between these questions.
    """
    destination = destination_of(target, transaction)
    should_have_rows = targets.has_loaded_rows(transaction, target) or targets.has_adopted_rows(
        transaction, target
    )
    if not should_have_rows or destination.count_rows(at_most=1):
        return True
    return targets.was_left_empty(transaction, target) and destination.describe().exists


def check_before_loading(transaction: Transaction, target: Target, source: Source) -> None:
    """Raise ConfigError if the table cannot take the source's files, or if it and the ledger disagree."""
    changing.lock_if_remote(transaction, target)
    if not is_intact(transaction, target):
        changing.lock_table(transaction, target)
        check_intact(transaction, target)
    check_has_file_ids(transaction, target)
    _check_rows_are_known(transaction, target)
    destination_of(target, transaction).check(source)
    if target.destination:
        changing.check_in_step(transaction, target)


def check_intact(transaction: Transaction, target: Target) -> None:
    """The caller has the table's lock."""
    if not is_intact(transaction, target):
        raise ConfigError(
            f"the table {target.name} was dropped or emptied, but the ledger says that it has rows. Put it back "
            "from a backup, or run `bucketload reload SOURCE.yaml --all` to load what S3 still has, or "
            "`bucketload accept SOURCE.yaml --empty-table` to go on without its rows"
        )


def check_has_file_ids(transaction: Transaction, target: Target) -> None:
    if (
        targets.has_loaded_rows(transaction, target)
        and FILE_ID not in destination_of(target, transaction).describe().lineage
    ):
        raise ConfigError(
            f"the table {target.name} has lost its column _file_id, so a correction would double its rows. Put it "
            "back from a backup, or empty it and run `bucketload reload SOURCE.yaml --all`"
        )


def _check_rows_are_known(transaction: Transaction, target: Target) -> None:
    """Refuse a table whose rows the ledger cannot trace, such as a renamed one. Loading would double them."""
    destination = destination_of(target, transaction)
    if targets.has_ever_had_rows(transaction, target):
        return
    # The ledger is asked again, because another loader may be committing the table's first rows.
    has_rows = destination.describe().has_lineage and destination.count_rows(at_most=1, loaded_only=True)
    if has_rows and not targets.has_ever_had_rows(transaction, target):
        raise ConfigError(
            f"the table {target.name} has loaded rows that the ledger does not know, so loading could double them. "
            "If it was renamed, give it its old name. Otherwise empty it, or set its _file_id to null and "
            "`adopt` its files"
            + (
                ". If the ledger was restored, run `bucketload reconcile SOURCE.yaml`"
                if target.destination
                else ""
            )
        )
