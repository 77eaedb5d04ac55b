"""The only way by which a table changes, together with the ledger's record of it.

A table in the ledger's database shares its transaction. Any other takes numbered commits:

1. Under the table's lock, the destination prepares a commit that can land only on the table as it is now.
2. The ledger stores that commit and its settlement as the table's one intent, durably. This gives up the lock.
3. Whoever gets the lock next sends the commit, and records the settlement if the table's marker shows that it landed.
   A commit that is an open transaction is sent by its own loader, and step 3 waits for that transaction to end.

Nobody decides anything about the table or its entries before step 3, so a settlement is still true however late it is.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import timedelta
from typing import Concatenate, ParamSpec, TypeVar
from uuid import uuid4

from bucketload.destinations import local_destination, remote_destination
from bucketload.destinations.changes import (
    Change,
    Committed,
    Disown,
    Outcome,
    TableChanged,
    TableRefused,
    Upkeep,
)
from bucketload.destinations.interface import Proposal
from bucketload.errors import ConfigError, Refused, TransientError
from bucketload.errors.causes import message_of
from bucketload.ledger import commits, locks, rejects, settlements, targets
from bucketload.ledger.commits import Intent, Marker
from bucketload.ledger.connection import Transaction
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.targets import Target
from bucketload.storage.spools import Spool

P = ParamSpec("P")
T = TypeVar("T")

FRESH_FOR = timedelta(hours=1)


def lock_table(transaction: Transaction, target: Target, shared: bool = False) -> None:
    """Take the table's lock. For a remote table that may commit the transaction, so nothing may be written before."""
    if not target.destination:
        (targets.lock_shared if shared else targets.lock_exclusively)(transaction, target)
        return
    targets.lock_exclusively(transaction, target)
    transaction.remote_tables.clear()
    while intent := commits.open_intent(transaction, target):
        _finish(transaction, target, intent)
        transaction.commit_and_begin()
        targets.lock_exclusively(transaction, target)


def lock_if_remote(transaction: Transaction, target: Target) -> None:
    """Before changing entries, which an intent may be about. For a local table, their objects' locks are enough."""
    if target.destination:
        lock_table(transaction, target)


def when_settled(
    target: Target, work: Callable[Concatenate[Transaction, P], T]
) -> Callable[Concatenate[Transaction, P], T]:
    """The same work for `Ledger.run`, but after `lock_if_remote`."""

    def run(transaction: Transaction, /, *args: P.args, **kwargs: P.kwargs) -> T:
        lock_if_remote(transaction, target)
        return work(transaction, *args, **kwargs)

    return run


def change_table(
    transaction: Transaction,
    target: Target,
    change: Change | Upkeep | None,
    settlement_of: Callable[[Committed], Settlement],
    bad_rows: Sequence[Spool] = (),
) -> Outcome:
    """Make the change and record its settlement, or do neither. The caller has the locks, and this is its last step."""
    if change and target.destination:
        return _commit_by_number(transaction, target, change, settlement_of, bad_rows)
    assert not isinstance(change, Upkeep)
    outcome = local_destination(target, transaction).commit(change) if change else Committed()
    if isinstance(outcome, Committed):
        rejects.add(transaction, bad_rows)
        if not settlements.record(transaction, target, settlement_of(outcome)):
            transaction.rollback()
            return TableChanged()
    return outcome


def change_as_asked(
    transaction: Transaction,
    target: Target,
    change: Change | Upkeep | None,
    settlement_of: Callable[[Committed], Settlement],
    deed: str,
) -> Committed:
    """`change_table`, for a person who is waiting for the answer. `deed` is a word such as "restored"."""
    outcome = change_table(transaction, target, change, settlement_of)
    if isinstance(outcome, TableRefused):
        raise Refused(f"nothing was {deed}: {message_of(outcome.causes)}")
    if not isinstance(outcome, Committed):
        raise TransientError(f"another writer changed {target.name} meanwhile")
    return outcome


def check_in_step(transaction: Transaction, target: Target) -> None:
    """Raise ConfigError unless a remote table has just the commits that the ledger knows. The caller has its lock."""
    destination, head = remote_destination(target, transaction), commits.head(transaction, target)
    marker, undone = destination.marker(), destination.rolled_back_from()
    if marker == head and not undone:
        return
    if not targets.has_loaded_rows(transaction, target) and not destination.count_rows(1, loaded_only=True):
        return  # There is nothing to disagree about.
    if marker == head:
        problem, undo = (
            "was rolled back, so it lacks rows that the ledger counts as loaded",
            f"Set it to {undone} again",
        )
    elif marker.number >= head.number:
        problem = "has commits that the ledger does not know, as when the ledger is restored from a backup"
        undo = "Go back to the ledger that made them"
    else:
        problem, undo = (
            "was replaced, or restored from a backup, so it lacks commits that the ledger has",
            "Put it back",
        )
    raise ConfigError(
        f"the table {target.name} {problem}. {undo}, or run `bucketload reconcile SOURCE.yaml` to go on from the "
        "table as it is"
    )


def _commit_by_number(
    transaction: Transaction,
    target: Target,
    change: Change | Upkeep,
    settlement_of: Callable[[Committed], Settlement],
    bad_rows: Sequence[Spool],
) -> Outcome:
    if not isinstance(change, Disown):  # That is what brings a table back into step.
        check_in_step(transaction, target)
    destination = remote_destination(target, transaction)
    marker = Marker(max(commits.head(transaction, target).number, destination.marker().number) + 1, uuid4())
    if not isinstance(proposal := destination.propose(change, marker), Proposal):
        return proposal
    with closing(proposal):
        settlement = settlement_of(proposal.outcome)
        if not settlements.can_record(transaction, target, settlement):
            return TableChanged()
        commits.add_intent(transaction, target, marker, proposal.data, settlement)
        rejects.add_intended(transaction, bad_rows)
        transaction.commit_and_begin()
        proposal.release()

    targets.lock_exclusively(transaction, target)
    if (intent := commits.open_intent(transaction, target)) and intent.marker == marker:
        _finish(transaction, target, intent)
    return proposal.outcome if commits.has_landed(transaction, target, marker) else TableChanged()


def _finish(transaction: Transaction, target: Target, intent: Intent) -> None:
    settlement = intent.settlement
    has_landed = remote_destination(target, transaction).send(
        intent.proposal, intent.marker, intent.age < FRESH_FOR
    )
    if has_landed:
        locks.lock_objects_of(transaction, settlement.entry_ids)
        settlements.record(transaction, target, settlement, intent.made_at)
    rejects.settle_intended(
        transaction, [it.entry_id for it in settlement.verdicts if it.rejected_rows], has_landed
    )
    commits.close_intent(transaction, target, has_landed)
