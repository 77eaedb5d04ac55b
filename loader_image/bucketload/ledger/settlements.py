"""All that the ledger records when a table takes a change. It is data, so that it can wait in an intent."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from bucketload.ledger import columns, picks, shared_rows, spellings, targets, transitions
from bucketload.ledger.columns import ColumnChange
from bucketload.ledger.connection import Transaction
from bucketload.ledger.shared_rows import Shared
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
    undone: Sequence[int] = ()
    """The entries that the restored ones replace. Any reload of them is called off."""
    unloaded: Sequence[int] = ()
    reloads: Sequence[int] = ()
    """The entries that are to load again, to fill the gap that the unloaded ones leave."""
    erased: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """By entry, the numbers of the rows that it has no more."""
    who: str = ""
    """The person who asked for one of those."""
    shared: Sequence[Shared] = ()
    restated: Mapping[int, int] = field(default_factory=dict)
    """By entry, how many of its rows a newer delivery of their periods replaces."""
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
        asked_for = [*self.restored, *self.unloaded, *self.reloads, *self.erased, *self.restated]
        return [*(verdict.entry_id for verdict in self.verdicts), *self.successors, *asked_for]

    def as_json(self) -> str:
        return json.dumps(vars(self) | {"verdicts": [verdict.as_data() for verdict in self.verdicts]})

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        typed = {
            "verdicts": list(map(Verdict.from_data, data["verdicts"])),
            "successors": {int(old_id): new_id for old_id, new_id in data["successors"].items()},
            "column_changes": list(map(ColumnChange._make, data["column_changes"])),
            "erased": {int(entry_id): numbers for entry_id, numbers in data.get("erased", {}).items()},
            "restated": {int(entry_id): rows for entry_id, rows in data.get("restated", {}).items()},
            "shared": tuple(map(Shared.from_data, data.get("shared", ()))),
            "spellings": list(map(Learned._make, data["spellings"])),
        }
        return cls(**data | typed)


def record(transaction: Transaction, target: Target, it: Settlement, at: datetime | None = None) -> bool:
    """The caller has locked the entries. `at` is when it was decided, if that was in an earlier transaction.

    False if another loader has meanwhile found a column spelled otherwise. The caller must then roll back.
    """
    transitions.settle(transaction, it.verdicts, it.run_id, it.batch_id)
    transitions.replace_with(transaction, it.successors)
    if it.restored:
        transitions.restore(transaction, it.restored, it.who)
        picks.record_action(transaction, it.restored, "restore", it.who, at)
        transitions.skip_reloads_of(transaction, it.undone, it.who)
        shared_rows.forget(transaction, it.restored)
    if it.unloaded:
        transitions.unload(transaction, it.unloaded, it.who)
        picks.record_action(transaction, it.unloaded, "unload", it.who, at)
        transitions.add_reloads(transaction, None, it.reloads)
    if it.erased:
        transitions.subtract_rows(transaction, shared_rows.cut_out(transaction, it.erased))
    if it.restated:
        transitions.count_restated(transaction, it.restated)
    shared_rows.add(transaction, it.shared)
    if it.left_empty is not None:
        targets.set_left_empty(transaction, target, it.left_empty)
    if it.contract is not None:
        targets.set_contract(transaction, target, it.contract)
    transitions.forget_proven_copies(
        transaction, [own.entry_id for own in it.verdicts if own.is_resend and own.sha256]
    )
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
