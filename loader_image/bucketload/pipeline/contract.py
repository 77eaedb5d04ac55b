"""A table's contract: the mode and keys that its rows were chosen by. It is fixed while it has loaded rows."""

from typing import Any

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.changes import ApplyDeletions, Committed, TableChanged, TableRefused
from bucketload.errors import ConfigError, TransientError
from bucketload.errors.wording import printable
from bucketload.ledger import targets
from bucketload.ledger.connection import Transaction
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.modes.merge import merge_rule
from bucketload.pipeline import changing, tables

# Ledgers of format 1 have these words of a source as the booleans that YAML 1.1 made of them.
_AS_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_REMEDY = (
    "Change it back, or give the source a new `table`, or drop the table and run "
    "`bucketload reload SOURCE.yaml --all` to build it again from what S3 still has"
)


def establish(transaction: Transaction, target: Target, source: Source) -> int:
    """Give a table that has no loaded rows the source's contract, and refuse another for one that has.

    Only `delete_when` can be corrected. Gives how many stored rows that deleted.
    """
    # A folder can take the place of its files, but any other change would add the same rows again.
    allowed = ["file", "folder"] if source.by_folder else [source.delivery or "file"]
    if other := targets.other_loaded_delivery(transaction, target, source.path, allowed):
        raise _cannot_change(target, "delivery", other)
    mode_of(source).check_table(transaction, target, source)
    if not _differences(transaction, target, source):
        return 0
    changing.lock_table(transaction, target)
    if not targets.has_loaded_rows(transaction, target):
        destination_of(target, transaction).reset(new_merge_key=True)
        targets.set_contract(transaction, target, source.contract)
    elif (removed := _correct_deletions(transaction, target, source)) is not None:
        return removed
    else:
        check(
            transaction, target, source
        )  # It passes if another planner has just given it this very contract.
    return 0


def check(transaction: Transaction, target: Target, source: Source) -> None:
    mode_of(source).check_table(transaction, target, source)
    for key, value in _differences(transaction, target, source).items():
        raise _cannot_change(target, key, value)


def _cannot_change(target: Target, key: str, value: object) -> ConfigError:
    return ConfigError(
        printable(f"{target.name} was loaded with `{key}: {value}`, which cannot change. {_REMEDY}")
    )


def _differences(transaction: Transaction, target: Target, source: Source) -> dict[str, Any]:
    """The table's value for each key where the source has another."""
    stored = targets.contract(transaction, target)
    return {key: stored.get(key) for key, value in source.contract.items() if stored.get(key) != value}


def _correct_deletions(transaction: Transaction, target: Target, source: Source) -> int | None:
    """Apply a new `delete_when` to the stored rows, and give how many went.

    None if more than that differs, or the table has lost its key, or the old one may have deleted too much.
    """
    differences = _differences(transaction, target, source)
    if differences.keys() != {"delete_when"} or source.name not in targets.sources_with_rows(
        transaction, target
    ):
        return None
    old, new = differences["delete_when"], source.deletion_marks
    only_adds_marks = old.keys() == new.keys() and all(
        {_AS_BOOLEANS.get(mark.lower(), mark) for mark in new[name]} | {*new[name]} >= {*old[name]}
        for name in old
    )
    if not (rule := merge_rule(source, tables.current(transaction, target).columns)):
        return None
    outcome = changing.change_table(
        transaction,
        target,
        ApplyDeletions(rule, only_if_none_yet=not only_adds_marks),
        lambda committed: Settlement(left_empty=committed.left_empty, contract=source.contract),
    )
    if isinstance(outcome, TableChanged):
        raise TransientError(f"another writer changed {target.name} meanwhile")
    if isinstance(outcome, TableRefused):
        raise ConfigError(
            f"the new `delete_when` cannot be applied to the rows of {target.name}, as the table keeps "
            "one that it matches, as a constraint or a trigger can. Delete those rows yourself, or change it back"
        )
    return sum(outcome.removed_rows.values()) if isinstance(outcome, Committed) else None
