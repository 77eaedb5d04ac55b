"""The table is the newest delivery."""

from collections.abc import Collection, Sequence

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.changes import NoRowInCommon, Overlap, Overwrite, Retype, UnmetCondition
from bucketload.errors import ConfigError
from bucketload.errors.causes import Cause, Kind, suggest
from bucketload.errors.wording import plural, printable
from bucketload.ledger import entries, targets
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict, held
from bucketload.ledger.versions import Replacement
from bucketload.modes import dump_parts
from bucketload.modes.interface import ENOUGH_ROWS_TO_COMPARE, Doubts, Effect, Mode
from bucketload.modes.prepared import Prepared
from bucketload.schema.table import Table
from bucketload.storage.keys import Selection
from bucketload.storage.s3 import S3


class SnapshotMode(Mode):
    one_file_per_commit = True
    resend_is_new = True

    def check_table(self, transaction: Transaction, target: Target, source: Source) -> None:
        """No other source may have rows in it. One with the same path and globs is this source, renamed."""
        own = source.model_dump(exclude_defaults=True)
        for name, settings in targets.settings_of_other_sources(transaction, target, source.name):
            if any(settings.get(key) != own.get(key) for key in ("path", "include", "exclude")):
                raise ConfigError(
                    f"{target.name} has the rows of the source {name}, and a snapshot would erase them. Give "
                    f"{source.name} a `table` of its own. To rename a source, leave its `path` and globs as they are"
                )

    def doubts_before_reading(
        self, waiting: Sequence[Entry], source: Source, target: Target, ledger: Ledger, s3: S3
    ) -> Doubts:
        if waiting and not source.has_parts:
            held_parts = ledger.run(entries.held_for, target, Kind.PART_OF_A_DUMP)
            yield from dump_parts.doubts([entry for entry in waiting if not entry.forced], held_parts, source)

    def load_order(self, pending: Sequence[Entry], source: Source) -> list[list[Entry]]:
        return [[entry] for entry in sorted(pending, key=lambda entry: newness(entry, source))]

    def other_entries_to_lock(self, transaction: Transaction, target: Target) -> list[int]:
        return [entry.id for entry in entries.loaded_or_held(transaction, target)]

    def displaced_by_return(
        self, transaction: Transaction, target: Target, source: Source, replaced_ids: Collection[int]
    ) -> list[Replacement]:
        loaded = entries.with_rows(transaction, target)
        return [Replacement(back_id, it.id, it.rows) for back_id in replaced_ids for it in loaded]

    def displaced_by_upload(
        self, transaction: Transaction, target: Target, source: Source, uri: str
    ) -> list[int]:
        return [entry.id for entry in entries.with_rows(transaction, target)]

    def judge(self, transaction: Transaction, job: Job, files: Sequence[Prepared]) -> list[Verdict]:
        (file,), source = files, job.source
        loaded = [it for it in entries.loaded_or_held(transaction, job.target) if it.state == State.LOADED]
        for current in loaded:
            stands = not current.rows_lost and not is_excluded(current, source)
            if stands and newness(current, source) > newness(file.entry, source):
                return [_outdated(file.entry, current, source)]
        for adopted in (
            entries.adopted(transaction, job.target) if not loaded and not file.entry.reload_of else ()
        ):
            if newness(adopted, source) > newness(file.entry, source) and not is_excluded(adopted, source):
                return [_outdated(file.entry, adopted, source)]
        is_stray = any(is_excluded(entry, source) for entry in loaded)
        present = 0 if is_stray else destination_of(job.target, transaction).count_rows()
        cause = _too_small(file, present, source)
        return [held(file.entry, cause) if cause else file.loaded()]

    def effect_of(
        self,
        transaction: Transaction,
        job: Job,
        files: Sequence[Prepared],
        table: Table,
        retypes: Sequence[Retype],
    ) -> Effect:
        (file,), source = files, job.source
        others = entries.loaded_or_held(transaction, job.target)
        outdated = [
            it
            for it in others
            if it.state == State.LOADED or newness(it, source) < newness(file.entry, source)
        ]
        change = Overwrite(
            file.id,
            [file.staged] if file.rows else [],
            _required_overlap(file, others, source),
            retypes,
            source.partitions,
        )
        return Effect(change, {entry.id: file.id for entry in outdated})

    def explain(self, transaction: Transaction, job: Job, unmet: UnmetCondition) -> Cause:
        assert isinstance(unmet, NoRowInCommon)
        (other,) = entries.with_ids(transaction, [unmet.replaced[0].old_id])
        return dump_parts.may_be_a_part(
            f"no date tells it from {printable(other.uri)}, and they have no row in common"
        )


def newness(entry: Entry, source: Source) -> tuple[object, ...]:
    if source.snapshot.order == "name":
        return entry.uri, entry.modified_at, entry.id
    return entry.modified_at, entry.uri, entry.id


def _outdated(entry: Entry, newer: Entry, source: Source) -> Verdict:
    if may_be_parts(entry, newer, source) and dump_parts.part_number(entry):
        return held(entry, dump_parts.may_be_a_part(f"its name is like {printable(newer.uri)}"))
    return Verdict(entry.id, State.REPLACED, f"a newer delivery is in the table: {printable(newer.uri)}")


def _too_small(file: Prepared, present: int, source: Source) -> Cause | None:
    """`present` is how many rows the table has."""
    share = source.snapshot.min_size
    if not source.snapshot.min_share or file.entry.has_accepted(Kind.SMALL_SNAPSHOT):
        return None
    if file.rows and file.rows >= present * source.snapshot.min_share:
        return None
    size = (
        f"has {plural(file.rows, 'row')}, under {share} of the table's {present:,}"
        if file.rows
        else "is empty"
    )
    lower = suggest(
        "snapshot", "if dumps may shrink so much", min_size=f"{file.rows * 100 // max(present, 1)}%"
    )
    return Cause(Kind.SMALL_SNAPSHOT, f"it {size}", (lower,), "If it is right this once, accept it")


def _required_overlap(file: Prepared, others: Sequence[Entry], source: Source) -> Overlap | None:
    """If the file and the delivery in the table may be two parts of one dump, they must have a row in common."""
    enough = 1 if dump_parts.part_number(file.entry) else ENOUGH_ROWS_TO_COMPARE
    for other in others if file.rows else ():
        if other.state == State.LOADED and other.rows >= enough and may_be_parts(file.entry, other, source):
            return Overlap(
                file.id, [Replacement(file.id, other.id, other.rows)], file.validated.comparable_columns
            )
    return None


def may_be_parts(entry: Entry, loaded: Entry, source: Source) -> bool:
    is_settled = source.delivery or entry.has_accepted(Kind.PART_OF_A_DUMP) or is_excluded(loaded, source)
    return not is_settled and dump_parts.may_be_parts(entry, loaded, source.path)


def is_excluded(entry: Entry, source: Source) -> bool:
    """Whether the source now excludes it. Excluding a stray file that became the table lets real deliveries in."""
    return Selection(source).excludes(entry.uri.removeprefix(source.path))
