"""All that the ledger records when a table takes a change. It is data, so that it can wait in an intent."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from bucketload.ledger import columns, picks, spellings, targets, transitions
from bucketload.ledger.columns import ColumnChange
from bucketload.ledger.connection import Transaction
from bucketload.ledger.spellings import Learned
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict


@dataclass(frozen=True)
class Settlement:
    """A later release must be able to read its JSON, so a new field needs a default, and none may be renamed."""

    verdicts: Sequence[Verdict] = ()
    run_id: int | None = None
    batch_id: int | None = None
    successors: Mapping[int, int] = field(default_factory=dict)
    """The entries that are replaced, each with the id of the one that replaces it."""
    restored: Sequence[int] = ()
    who: str = ""
    """The person who asked for the restore."""
    left_empty: bool | None = None
    contract: dict[str, Any] | None = None
    column_changes: Sequence[ColumnChange] = ()
    taken_back: Mapping[str, int] = field(default_factory=dict)
    """The columns that were dropped, each with the file that it had been added for."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The columns that files have newly shown, each with the signs in its header."""
    spellings: Sequence[Learned] = ()

    @property
    def entry_ids(self) -> list[int]:
        return [*(verdict.entry_id for verdict in self.verdicts), *self.successors, *self.restored]

    def as_json(self) -> str:
        return json.dumps(vars(self) | {"verdicts": [verdict.as_data() for verdict in self.verdicts]})

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        typed = {
            "verdicts": list(map(Verdict.from_data, data["verdicts"])),
            "successors": {int(old_id): new_id for old_id, new_id in data["successors"].items()},
            "column_changes": list(map(ColumnChange._make, data["column_changes"])),
            "spellings": list(map(Learned._make, data["spellings"])),
        }
        return cls(**data | typed)


def record(transaction: Transaction, target: Target, it: Settlement, at: datetime | None = None) -> bool:
    """The caller has locked the entries. `at` is when it was decided, if that was in an earlier transaction.

    False if another loader has meanwhile found a column spelled otherwise. The caller must then roll back.
    """
    transitions.replace_with(transaction, it.successors)
    if it.restored:
        transitions.restore(transaction, it.restored, it.who)
        picks.record_action(transaction, it.restored, "restore", it.who, at)
    if it.left_empty is not None:
        targets.set_left_empty(transaction, target, it.left_empty)
    if it.contract is not None:
        targets.set_contract(transaction, target, it.contract)
    transitions.settle(transaction, it.verdicts, it.run_id, it.batch_id)
    # These come last, because loaders that have learned the same things wait here for each other.
    columns.record_changes(transaction, target, it.column_changes)
    columns.forget_added(transaction, target, it.taken_back)
    columns.record_headers(transaction, target, it.headers)
    return spellings.remember(transaction, target, it.spellings)


def can_record(transaction: Transaction, target: Target, settlement: Settlement) -> bool:
    """Try it and undo it. Once its commit has landed, a settlement that failed would stop the table for good."""
    transaction.execute("savepoint trial")
    works = record(transaction, target, settlement)
    transaction.execute("rollback to trial")
    return works
