"""A table as the destination and the ledger know it together, and whether the two still agree."""

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.errors import ConfigError
from bucketload.ledger import (
    columns,
    spellings,
    targets,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.names import FILE_ID
from bucketload.schema.table import Table


def current(transaction: Transaction, target: Target) -> Table:
    """Empty if there is no table yet."""
    description = destination_of(target, transaction).describe()
    return columns.with_headers(transaction, target, description.columns) if description.exists else {}


def for_validation(transaction: Transaction, source: Source) -> Table:
    """With the spellings of the source's files. The ledger may not know the table yet, and need not learn of it."""
    target = targets.find(transaction, source.table) or Target(0, source.table)
    return spellings.with_spellings(transaction, target, source, current(transaction, target))


def is_intact(transaction: Transaction, target: Target) -> bool:
    """False if the ledger says that the table has rows, and it has none."""
    destination = destination_of(target, transaction)

    def agrees() -> bool:
        if not targets.has_loaded_rows(transaction, target) or destination.count_rows(at_most=1):
            return True
        return targets.was_left_empty(transaction, target) and destination.describe().exists

    # Without a lock, a loader's commit can fall between those questions, so a mismatch is looked at twice.
    return agrees() or agrees()


def check_intact(transaction: Transaction, target: Target) -> None:
    if not is_intact(transaction, target):
        raise ConfigError(
            f"the table {target.name} was dropped or emptied, but the ledger says that it has rows. Put it back "
            "from a backup, or run `bucketload reload SOURCE.yaml --all` to load what S3 still has, or "
            "`bucketload accept SOURCE.yaml --empty-table` to go on without its rows"
        )


def check_rows_are_known(transaction: Transaction, target: Target) -> None:
    """Refuse a table whose rows the ledger cannot trace, such as a renamed one. Loading would double them."""
    destination = destination_of(target, transaction)
    if targets.has_loaded_rows(transaction, target):
        if FILE_ID not in destination.describe().lineage:
            raise ConfigError(
                f"the table {target.name} has lost its column _file_id, so a correction would double its rows. Put it "
                "back from a backup, or empty it and run `bucketload reload SOURCE.yaml --all`"
            )
        return
    # The ledger is asked last, because another loader may be committing the table's first rows.
    has_rows = destination.describe().has_lineage and destination.count_rows(at_most=1, loaded_only=True)
    if has_rows and not targets.has_ever_had_rows(transaction, target):
        raise ConfigError(
            f"the table {target.name} has loaded rows that the ledger does not know, so loading could double them. "
            "If it was renamed, give it its old name. Otherwise empty it, or set its _file_id to null to add to it"
        )
