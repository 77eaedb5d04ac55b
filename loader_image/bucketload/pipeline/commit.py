"""Decide, commit, settle: the only way by which a file's rows enter a table.

decide  locks the entries that are still pending, and has the mode say what becomes of each
commit  has the destination make the change
settle  records the verdicts, and what the files have shown about the table

All three share one transaction of the ledger's, so rows and their entries commit together or not at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bucketload.destinations import destination_of
from bucketload.destinations.changes import Committed, TableChanged, TableRefused
from bucketload.ledger import (
    columns,
    locks,
    rejects,
    spellings,
    targets,
    transitions,
    versions,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict, resend
from bucketload.modes import mode_of
from bucketload.modes.interface import Effect
from bucketload.modes.prepared import ROWS_STAY, Prepared
from bucketload.pipeline import contract, schema_changes, tables
from bucketload.schema.table import Table


@dataclass(frozen=True)
class Decision:
    verdicts: Sequence[Verdict]
    files: Sequence[Prepared] = ()
    """Those that the mode has judged."""
    loading: Sequence[Prepared] = ()
    """Those whose rows go into the table."""
    effect: Effect = field(default_factory=lambda: Effect(None, {}))
    table: Table = field(default_factory=dict)
    """As it is before the change."""
    retyped: Table = field(default_factory=dict)


def commit_files(
    transaction: Transaction, job: Job, files: Sequence[Prepared], verdicts: Sequence[Verdict]
) -> list[Verdict] | TableChanged | TableRefused:
    """Load the files and record the other verdicts, as far as they are still pending. Gives what was recorded."""
    decision = decide(transaction, job, files, verdicts)
    if isinstance(decision, TableChanged):
        return decision
    change = decision.effect.change
    outcome = destination_of(job.target, transaction).commit(change) if change else Committed({})
    if isinstance(outcome, Committed):
        return settle(transaction, job, decision, outcome)
    if isinstance(outcome, TableChanged | TableRefused):
        return outcome
    return TableRefused((mode_of(job.source).explain(transaction, job, outcome),))


def decide(
    transaction: Transaction, job: Job, files: Sequence[Prepared], early_verdicts: Sequence[Verdict]
) -> Decision | TableChanged:
    """It takes locks, and writes nothing. `early_verdicts` are for the files that did not get as far as rows."""
    mode = mode_of(job.source)
    claimed = _lock_and_claim(transaction, job, files, early_verdicts)
    files = [file for file in files if file.id in claimed]
    adjacent_hashes = versions.adjacent_hashes(transaction, [file.id for file in files])
    resent = {it.id: it.entry for it in files if is_resend(job, it.entry, it.sha256, adjacent_hashes[it.id])}
    verdicts = [*(it for it in early_verdicts if it.entry_id in claimed), *map(resend, resent.values())]
    if not (files := [file for file in files if file.id not in resent]):
        return Decision(verdicts)

    contract.check(transaction, job.target, job.source)
    judged = mode.judge(transaction, job, files)
    verdicts += judged
    if not (accepted := [file for file, it in zip(files, judged, strict=True) if it.state == State.LOADED]):
        return Decision(verdicts, files)

    table: Table = {}
    if loading := [file for file in accepted if file.rows]:
        tables.check_intact(transaction, job.target)
        if not (current := tables.current(transaction, job.target)).has_lineage:
            return TableChanged()
        table = current.columns
    retyped = {name: it for file in loading for name, it in file.validated.retyped_columns(table).items()}
    if not all(file.validated.rows_fit(table, retyped) for file in loading):
        return TableChanged()
    converted = {**table, **{name: replace(table[name], type=it.type) for name, it in retyped.items()}}
    retypes = schema_changes.retypes(transaction, job, table, retyped)
    effect = mode.effect_of(transaction, job, accepted, converted, retypes)
    return Decision(verdicts, files, loading, effect, table, retyped)


def settle(
    transaction: Transaction, job: Job, decision: Decision, committed: Committed
) -> list[Verdict] | TableChanged:
    target = job.target
    transitions.replace_with(transaction, decision.effect.successors)
    if committed.left_empty is not None:
        targets.set_left_empty(transaction, target, committed.left_empty)
    if decision.retyped:
        columns.record_changes(transaction, target, decision.table, decision.retyped, decision.loading[-1].id)
    # These come after the rows, because loaders that have learned the same things wait here for each other.
    for validated in (file.validated for file in decision.loading):
        columns.record_headers(transaction, target, validated.changes, validated.signs)
        if not spellings.remember(transaction, target, job.source, validated.spellings, validated.table):
            transaction.rollback()
            return TableChanged()
    with_rejects = {verdict.entry_id for verdict in decision.verdicts if verdict.rejected_rows}
    rejects.add(transaction, [file.rejects for file in decision.files if file.id in with_rejects])

    held_ids = [verdict.entry_id for verdict in decision.verdicts if verdict.state == State.HELD]
    with_older_rows = versions.that_would_replace_rows(transaction, job.source, held_ids)
    verdicts = [
        replace(
            verdict,
            removed_rows=committed.removed_rows.get(verdict.entry_id, 0),
            message=f"{verdict.message}. Meanwhile {ROWS_STAY}"
            if verdict.entry_id in with_older_rows
            else verdict.message,
        )
        for verdict in decision.verdicts
    ]
    transitions.settle(transaction, verdicts, job.run_id, job.batch_id)
    return verdicts


def is_resend(job: Job, entry: Entry, sha256: bytes, adjacent_hashes: Sequence[bytes | None]) -> bool:
    """Whether the file only repeats the version before or after it, whose hashes are given."""
    return sha256 in adjacent_hashes and not entry.forced and not mode_of(job.source).resend_is_new


def _lock_and_claim(
    transaction: Transaction, job: Job, files: Sequence[Prepared], early_verdicts: Sequence[Verdict]
) -> set[int]:
    mode = mode_of(job.source)
    changes_types = any(file.validated.retyped_columns(file.validated.table) for file in files)
    lock = (
        targets.lock_shared if mode.commits_concurrently and not changes_types else targets.lock_exclusively
    )
    lock(transaction, job.target)
    own = [*(file.id for file in files), *(verdict.entry_id for verdict in early_verdicts)]
    return locks.claim(transaction, [*own, *mode.other_entries_to_lock(transaction, job.target)], job.digest)
