"""What a person can do about held files. Like every operation, each is recorded with who did it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bucketload.config import Source
from bucketload.errors.causes import DOUBTS, SourceKeys
from bucketload.ledger import (
    picks,
    targets,
    transitions,
)
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.picks import Pick
from bucketload.ledger.states import State
from bucketload.pipeline import changing

Operation = Callable[[Transaction, Source, Pick, str], list[Entry]]
"""Takes the picked files and who asks, and gives the entries that it has acted on. Run one with `perform`."""


def perform(
    ledger: Ledger, operation: Operation, source: Source, pick: Pick, who: str, stamp: str | None = None
) -> list[Entry]:
    """Do it exactly once. A commit whose reply is lost is repeated, and a second restore would undo the first.

    With a `stamp`, the pick is one file's id, and that file must still have the stamp.
    """
    lock = secrets.randbits(63)
    attempts: list[datetime] = []

    def unless_done(transaction: Transaction) -> list[Entry]:
        # No commit that is on its way is about a held file, so these need not wait for one.
        is_about_held_files = operation in (retry, accept) or isinstance(operation, RetryWith)
        if not is_about_held_files and (target := targets.find(transaction, source)):
            changing.lock_if_remote(transaction, target)
        now = picks.begin_action(transaction, lock)
        if done := picks.acted_on(transaction, who, attempts):
            return done
        attempts.append(now)
        if stamp is not None:
            picks.check_unchanged(transaction, pick.ids[0], stamp)
        return operation(transaction, source, pick, who)

    return ledger.run(unless_done)


def retry(transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
    """Leave held files for the next run to try again."""
    picked = picks.find_and_lock(transaction, source, pick, State.HELD)
    transitions.reopen(transaction, [entry.id for entry in picked])
    picks.record_action(transaction, [entry.id for entry in picked], "retry", who)
    return picked


@dataclass(frozen=True, eq=False)
class RetryWith:
    """Retry held files, under settings of their own."""

    settings: SourceKeys

    def __call__(self, transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
        picked = picks.find_and_lock(transaction, source, pick, State.HELD)
        transitions.give_settings(transaction, entry_ids := [it.id for it in picked], self.settings)
        transitions.reopen(transaction, entry_ids)
        picks.record_action(transaction, entry_ids, "own settings", who)
        return picked


def accept(transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
    """Retry files that are held for a doubt, overruling that one doubt."""
    picked = [
        it for it in picks.find_and_lock(transaction, source, pick, State.HELD) if it.held_for in DOUBTS
    ]
    transitions.accept(transaction, [entry.id for entry in picked])
    picks.record_action(transaction, [entry.id for entry in picked], "accept", who)
    return picked


def skip(transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
    """Give up on this version of held or pending files. A new version still loads."""
    picked = picks.find_and_lock(transaction, source, pick, State.HELD, State.PENDING)
    transitions.skip(transaction, [entry.id for entry in picked], who)
    picks.record_action(transaction, [entry.id for entry in picked], "skip", who)
    return picked
