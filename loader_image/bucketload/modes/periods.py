"""`snapshot.per`: each period of the table is from the newest delivery that holds it."""

from collections.abc import Collection, Sequence
from fractions import Fraction

from bucketload.config import Source
from bucketload.destinations.changes import Overlap, OverwritePeriods, Retype, SmallPeriod, UnmetCondition
from bucketload.errors.causes import Cause, Kind, suggest
from bucketload.errors.wording import plural, quote
from bucketload.ledger import entries, erasures, versions
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict
from bucketload.ledger.versions import Replacement
from bucketload.modes import dump_parts
from bucketload.modes.interface import ENOUGH_ROWS_TO_COMPARE, Doubts, Effect
from bucketload.modes.prepared import Prepared
from bucketload.modes.snapshot import SnapshotMode, is_excluded, may_be_parts, newness
from bucketload.schema.names import column_name
from bucketload.schema.table import Table
from bucketload.storage.s3 import S3


class PeriodsMode(SnapshotMode):
    """Only a file's rows say which deliveries it replaces, so the destination finds that out as it commits."""

    def doubts_before_reading(
        self, waiting: Sequence[Entry], source: Source, target: Target, ledger: Ledger, s3: S3
    ) -> Doubts:
        return dump_parts.named_as_by_spark([it for it in waiting if not it.forced and not it.parts], source)

    def displaced_by_return(
        self, transaction: Transaction, target: Target, source: Source, replaced_ids: Collection[int]
    ) -> list[Replacement]:
        return []

    def displaced_by_upload(
        self, transaction: Transaction, target: Target, source: Source, uri: str
    ) -> list[int]:
        return []

    def judge(self, transaction: Transaction, job: Job, files: Sequence[Prepared]) -> list[Verdict]:
        return [file.loaded() for file in files]

    def effect_of(
        self,
        transaction: Transaction,
        job: Job,
        files: Sequence[Prepared],
        table: Table,
        retypes: Sequence[Retype],
    ) -> Effect:
        (file,), source = files, job.source
        earlier = versions.to_replace(transaction, source, [file.id])
        # A period that is empty may be one that a newer delivery has, whose rows were all erased.
        emptied_by = (
            erasures.files_that_may_have_emptied_periods(transaction, job.target, file.id)
            if file.entry.forced
            else []
        )
        keeps_to_its_own = any(newness(it, source) > newness(file.entry, source) for it in emptied_by)
        gone = [
            it.old_id
            for it in earlier
            if not it.rows or (file.rows and it.sha256 == file.sha256 and not keeps_to_its_own)
        ]
        successors = dict.fromkeys(gone, file.id)
        if not file.rows:
            return Effect(None, successors)
        others = [it for it in entries.with_rows(transaction, job.target) if it.id not in gone]
        stored = {column_name(name): name for name in table}
        change = OverwritePeriods(
            file.staged,
            [stored[name] for name in source.snapshot.per],
            newer_ids={
                it.id
                for it in others
                if newness(it, source) > newness(file.entry, source) and not is_excluded(it, source)
            },
            read_again_ids=gone,
            min_share=Fraction()
            if file.entry.has_accepted(Kind.SMALL_SNAPSHOT)
            else source.snapshot.min_share,
            overlap=_required_overlap(transaction, job, file, others),
            retypes=retypes,
            partitions=source.partitions,
            stand_ins=file.validated.stand_ins,
            takes_empty_periods=not keeps_to_its_own,
        )
        return Effect(change, successors)

    def explain(self, transaction: Transaction, job: Job, unmet: UnmetCondition) -> Cause:
        if not isinstance(unmet, SmallPeriod):
            return super().explain(transaction, job, unmet)
        share = f"{unmet.rows * 100 // unmet.stored_rows}%"
        return Cause(
            Kind.SMALL_SNAPSHOT,
            f"it has {plural(unmet.rows, 'row')} for the period {quote(unmet.name)}, under "
            f"{job.source.snapshot.min_size} of the {unmet.stored_rows:,} that they would replace",
            (suggest("snapshot", "if a period may shrink so much", min_size=share),),
            "If it is right this once, accept it",
        )


def _required_overlap(transaction: Transaction, job: Job, file: Prepared, others: Sequence[Entry]) -> Overlap:
    """If two files with one period may be two parts of it, they must have a row in common."""
    suspects = [] if file.entry.forced else [it for it in others if may_be_parts(file.entry, it, job.source)]
    if suspects and not dump_parts.part_number(file.entry):
        came_with_it = entries.loaded_since_listing_of(transaction, job.target, file.id)
        suspects = [it for it in suspects if it.rows >= ENOUGH_ROWS_TO_COMPARE or it in came_with_it]
    rivals = [Replacement(file.id, it.id, it.rows) for it in suspects]
    return Overlap(file.id, rivals, file.validated.comparable_columns)
