"""Decide, commit, settle: the only way by which a file's rows enter a table.

decide  locks the entries that are still pending, and has the mode say what becomes of each
commit  has the destination make the change
settle  records the verdicts, and what the files have shown about the table

`changing` sees to it that the last two happen together or not at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bucketload.destinations.changes import (
    Committed,
    Merge,
    NothingToDo,
    TableChanged,
    TableRefused,
    UnmetCondition,
)
from bucketload.errors.wording import plural
from bucketload.ledger import (
    columns,
    erasures,
    locks,
    spellings,
    versions,
)
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.spellings import Learned
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict, resend
from bucketload.modes import mode_of, repeats
from bucketload.modes.interface import Effect
from bucketload.modes.prepared import ROWS_STAY, Prepared
from bucketload.pipeline import changing, contract, schema_changes, tables
from bucketload.schema.erasures import Erasures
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
    with_rejects = {verdict.entry_id for verdict in decision.verdicts if verdict.rejected_rows}
    bad_rows = [file.rejects for file in decision.files if file.id in with_rejects]
    settlement_of = partial(settlement, job, decision)
    outcome = changing.change_table(transaction, job.target, decision.effect.change, settlement_of, bad_rows)
    if isinstance(outcome, Committed):
        return list(settlement_of(outcome).verdicts)
    if isinstance(outcome, UnmetCondition):
        return TableRefused((mode_of(job.source).explain(transaction, job, outcome),))
    assert not isinstance(outcome, NothingToDo)
    return outcome


def decide(
    transaction: Transaction, job: Job, files: Sequence[Prepared], early_verdicts: Sequence[Verdict]
) -> Decision | TableChanged:
    """It takes locks, and writes nothing. `early_verdicts` are for the files that did not get as far as rows."""
    mode = mode_of(job.source)
    claimed = _lock_and_claim(transaction, job, files, early_verdicts)
    files = [file for file in files if file.id in claimed]
    erased = erasures.of(transaction, job.target)
    if any(file.validated.last_erasure_id != erased.last_id for file in files):
        return TableChanged()
    adjacent_hashes = versions.adjacent_hashes(transaction, [file.id for file in files])
    kept_out = {
        it.id: resend(it.entry, it.sha256)
        for it in files
        if is_resend(job, it.entry, it.sha256, adjacent_hashes[it.id])
    }
    if new := [file for file in files if file.id not in kept_out]:
        kept_out |= repeats.kept_out(transaction, job, new)
    verdicts = [*(it for it in early_verdicts if it.entry_id in claimed), *kept_out.values()]
    if not (files := [file for file in files if file.id not in kept_out]):
        return Decision(_as_recorded(transaction, job, verdicts, erased))

    contract.check(transaction, job.target, job.source)
    judged = mode.judge(transaction, job, files)
    verdicts = _as_recorded(transaction, job, verdicts + judged, erased)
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
    retypes = schema_changes.retypes(transaction, job.target, job.source, table, retyped)
    effect = mode.effect_of(transaction, job, accepted, converted, retypes)
    if isinstance(effect.change, Merge):
        by_hand = schema_changes.retypes_by_hand(transaction, job.target, job.source, table)
        effect = Effect(replace(effect.change, by_hand=by_hand), effect.successors)
    return Decision(verdicts, files, loading, effect, table, retyped)


def settlement(job: Job, decision: Decision, committed: Committed) -> Settlement:
    """What the ledger records, once the table has taken the decision's change."""
    headers: dict[str, str] = {}
    learned: list[Learned] = []
    for validated in (file.validated for file in decision.loading):
        shown = {name: "" for name, it in validated.changes.items() if it.from_files} | validated.signs
        headers |= {name: headers.get(name) or signs for name, signs in shown.items()}
        learned += spellings.learned_from(job.source, validated.spellings, validated.table)
    return Settlement(
        [_as_committed(it, committed) for it in decision.verdicts],
        job.run_id,
        job.batch_id,
        {old_id: file.id for file in decision.loading for old_id in committed.emptied_ids}
        | dict(decision.effect.successors),
        left_empty=False if committed.left_empty is None and decision.loading else committed.left_empty,
        shared=committed.shared,
        restated=committed.restated_rows,
        column_changes=columns.changes_by(decision.loading[-1].id, decision.table, decision.retyped)
        if decision.retyped
        else (),
        headers=headers,
        spellings=learned,
    )


def _as_committed(verdict: Verdict, committed: Committed) -> Verdict:
    verdict = replace(
        verdict,
        removed_rows=committed.removed_rows.get(verdict.entry_id, 0),
        has_overruled=verdict.entry_id in committed.overruling_ids,
    )
    if not committed.outdated_rows or verdict.state != State.LOADED:
        return verdict
    rows = verdict.rows - committed.outdated_rows
    note = f"skipped {plural(committed.outdated_rows, 'row')} of periods that a newer delivery has"
    message = "; ".join(filter(None, (note, verdict.message)))
    return replace(verdict, state=State.LOADED if rows else State.REPLACED, rows=rows, message=message)


def _as_recorded(
    transaction: Transaction, job: Job, verdicts: list[Verdict], erased: Erasures
) -> list[Verdict]:
    """Quote no erased value, and say of each held correction that the table still has its earlier version's rows."""
    verdicts = [erasures.without_mentions(it, erased) for it in verdicts]
    held_ids = [verdict.entry_id for verdict in verdicts if verdict.state == State.HELD]
    with_older_rows = versions.that_would_replace_rows(transaction, job.source, held_ids)
    return [
        replace(it, message=f"{it.message}. Meanwhile {ROWS_STAY}") if it.entry_id in with_older_rows else it
        for it in verdicts
    ]


def is_resend(job: Job, entry: Entry, sha256: bytes, adjacent_hashes: Sequence[bytes | None]) -> bool:
    """Whether the file only repeats the version before or after it, whose hashes are given."""
    if sha256 == entry.hash_before_move:
        return True
    return sha256 in adjacent_hashes and not entry.forced and not mode_of(job.source).resend_is_new


def _lock_and_claim(
    transaction: Transaction, job: Job, files: Sequence[Prepared], early_verdicts: Sequence[Verdict]
) -> set[int]:
    mode = mode_of(job.source)
    changes_types = any(file.validated.retyped_columns(file.validated.table) for file in files)
    # Two manifests may list one file, which only shows if they take turns.
    is_shared = mode.commits_concurrently and not changes_types and not job.source.by_manifest
    changing.lock_table(transaction, job.target, shared=is_shared)
    own = [*(file.id for file in files), *(verdict.entry_id for verdict in early_verdicts)]
    return locks.claim(transaction, [*own, *mode.other_entries_to_lock(transaction, job.target)], job.digest)
