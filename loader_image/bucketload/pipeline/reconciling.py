"""Going on from a remote table as it is, after it or the ledger has been set back in time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bucketload.config import Source
from bucketload.destinations import remote_destination
from bucketload.destinations.changes import Disown
from bucketload.errors import Refused
from bucketload.errors.wording import plural
from bucketload.ledger import audit, columns, commits, entries, locks, picks, targets, transitions, versions
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline import changing, tables


@dataclass(frozen=True)
class Differences:
    """Between a table and the ledger."""

    target: Target
    strays: Mapping[int, int]
    """By `_file_id`, the rows that the ledger does not count as loaded."""
    sets_strays_aside: bool
    """Where a key or a new dump does not displace them, their files would double them by loading again."""
    to_reload: list[Entry]
    absent: list[int]
    """Those of the files to reload that have no row in the table, although they should."""
    undone: Mapping[int, int]
    """The others that have none, each with the version that the table has instead, which counts as loaded again."""
    rows_of_no_file: int
    is_out_of_step: bool

    def lines(self) -> list[str]:
        fate = "will be set aside" if self.sets_strays_aside else "will stay, without a _file_id"
        lines = [
            f"{plural(sum(self.strays.values()), 'row')} that the ledger does not count as loaded {fate}",
            f"{plural(len(self.to_reload), 'file')} will be loaded again, as far as S3 still has them",
        ]
        if self.rows_of_no_file:
            lines.append(f"{plural(self.rows_of_no_file, 'row')} without a _file_id will be left alone")
        return lines


def compare(transaction: Transaction, source: Source) -> Differences:
    if not source.destination:
        raise Refused(f"{source.table} is in the ledger's own database, so the two cannot be out of step")
    target = targets.find_or_add(transaction, source)
    changing.lock_table(transaction, target)
    destination = remote_destination(target, transaction)
    if not destination.describe().exists:
        raise Refused(
            f"there is no table {target.name}. To load it anew, run `bucketload reload SOURCE.yaml --all`"
        )
    tables.check_has_file_ids(transaction, target)
    counts = destination.rows_by_file()
    present = {file_id: rows for file_id, rows in counts.items() if file_id is not None}
    loaded = entries.with_rows(transaction, target)
    marker, head = destination.marker(), commits.head(transaction, target)
    lacks_commits = bool(destination.rolled_back_from()) or (marker != head and marker.number <= head.number)
    mode = mode_of(source)
    only_adds = mode.keeps_replaced_rows  # Only a file's own new version takes its rows out.
    loaded_ids = {entry.id for entry in loaded}
    undone = _undone(transaction, target, source, loaded_ids, present) if only_adds or lacks_commits else {}
    if only_adds:
        known = {*loaded_ids, *undone.values()}
        to_reload = [entry for entry in loaded if not 0 < present.get(entry.id, 0) <= entry.rows]
    else:
        known = set(entries.ids_that_had_rows(transaction, target))
        to_reload = loaded if lacks_commits else []
    return Differences(
        target,
        {file_id: rows for file_id, rows in present.items() if file_id not in known},
        only_adds,
        to_reload,
        [
            entry.id
            for entry in to_reload
            if mode.adds_every_row and entry.id not in present and entry.id not in undone
        ],
        undone,
        counts.get(None, 0),
        lacks_commits or marker != head,
    )


def reconcile(transaction: Transaction, source: Source, who: str) -> str:
    """It is safe to repeat. Gives what the destination has to say, such as where it has set rows aside."""
    found = compare(transaction, source)
    target = found.target
    locks.lock_all_objects(transaction, target)
    transitions.mark_rows_lost(
        transaction, found.absent, f"its rows were not in the table when {who} reconciled it"
    )
    reloads = versions.to_read_again(transaction, [entry.id for entry in found.to_reload])
    transitions.add_reloads(transaction, source, reloads)
    picks.record_action(transaction, reloads, "reload", who)
    audit.record(transaction, target, "reconcile", who)

    destination = remote_destination(target, transaction)
    if found.is_out_of_step:
        table = destination.describe()
        names = table.added | (columns.ever_inferred(transaction, target) & table.columns.keys())
        inferred = {name: str(table.columns[name].type) for name in names if not source.declared(name).type}
        columns.record_inferred(transaction, target, inferred)

    back = sorted(set(found.undone.values()))
    known_ids = entries.ids_that_had_rows(transaction, target)
    undone_ids = list(found.undone) if mode_of(source).keeps_replaced_rows else []
    change = Disown(found.strays, found.sets_strays_aside, known_ids, back, undone_ids, found.is_out_of_step)
    is_empty = not destination.count_rows(at_most=1)
    settlement = Settlement(successors=found.undone, restored=back, who=who, left_empty=is_empty)
    return changing.change_as_asked(transaction, target, change, lambda _: settlement, "reconciled").report


def _undone(
    transaction: Transaction, target: Target, source: Source, loaded_ids: set[int], present: Collection[int]
) -> dict[int, int]:
    others = entries.with_ids(transaction, set(present) - loaded_ids)
    back_ids = [entry.id for entry in others if entry.state == State.REPLACED and entry.rows]
    pairs = mode_of(source).displaced_by_return(transaction, target, source, back_ids)
    beside_its_successor = {it.new_id for it in pairs if it.old_id in present}
    return {
        it.old_id: it.new_id
        for it in pairs
        if it.old_id in loaded_ids and it.new_id not in beside_its_successor
    }
