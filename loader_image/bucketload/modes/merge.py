"""The table has one row per key. `changes.MergeRule` says which."""

from collections.abc import Sequence

from bucketload.config import Source
from bucketload.destinations.changes import DeletionMark, Merge, MergeRule, Retype, UnmetCondition
from bucketload.errors.causes import Cause, Kind, Suggestion
from bucketload.ledger import earlier_versions, versions
from bucketload.ledger.connection import Transaction
from bucketload.ledger.runs import Job
from bucketload.ledger.verdicts import Verdict
from bucketload.modes import listed_twice
from bucketload.modes.interface import Effect, Mode
from bucketload.modes.prepared import Prepared
from bucketload.schema.names import column_name
from bucketload.schema.table import Table


class MergeMode(Mode):
    adds_every_row = False

    def judge(self, transaction: Transaction, job: Job, files: Sequence[Prepared]) -> list[Verdict]:
        verdicts = super().judge(transaction, job, files)
        return verdicts if job.source.order_by else listed_twice.judged(transaction, job, files, verdicts)

    def effect_of(
        self,
        transaction: Transaction,
        job: Job,
        files: Sequence[Prepared],
        table: Table,
        retypes: Sequence[Retype],
    ) -> Effect:
        source, file_ids = job.source, [file.id for file in files]
        reload_ids = [it.id for it in files if it.entry.reload_of]
        overtaken = earlier_versions.overtaken(transaction, source, reload_ids)
        replaced = versions.to_replace(transaction, source, [it for it in file_ids if it not in overtaken])
        successors = {it.old_id: it.new_id for it in replaced} | overtaken
        if not (staged := [file.staged for file in files if file.rows]):
            return Effect(None, successors)
        hashes = {file.id: file.sha256 for file in files}
        # What people have put into columns of their own would not come back if the rows were read again.
        is_all_from_files = all(column.from_files for column in table.values())
        rule = merge_rule(source, table)
        assert rule, "every staged row has a key"
        change = Merge(
            staged,
            rule,
            file_columns=[
                name for name, it in table.items() if it.from_files and it.type and not it.unwritable
            ],
            # A wrong `order_by` value would otherwise outrank its own correction for good.
            earlier_versions=versions.to_correct(transaction, source, file_ids)
            if successors and source.order_by
            else {},
            may_overrule=versions.read_before(transaction, reload_ids)
            | {it.id for it in files if source.on_overwrite or it.entry.has_accepted(Kind.OUTRANKED_VERSION)},
            read_again=[it for it in replaced if is_all_from_files and it.sha256 == hashes[it.new_id]],
            retypes=retypes,
            partitions=source.partitions,
            stand_ins={file.id: own for file in files if (own := file.validated.stand_ins)},
        )
        return Effect(change, successors)

    def explain(self, transaction: Transaction, job: Job, unmet: UnmetCondition) -> Cause:
        replace_it = Suggestion({"on_overwrite": "replace"}, "if each version corrects the last")
        keep_both = Suggestion({"on_overwrite": "keep_both"}, "if each is more changes")
        return Cause(
            Kind.OUTRANKED_VERSION,
            "by `order_by`, some of its rows are older than those that its earlier version gave the same keys",
            (replace_it,) if job.source.has_parts else (replace_it, keep_both),
            remedy="To have just this one correct them, accept it",
        )


def merge_rule(source: Source, table: Table) -> MergeRule | None:
    """The source's rule, in the table's own names and types. None if the table lacks a column of the key."""
    from bucketload.schema.deletion_marks import typed_marks  # It imports Arrow, which planning seldom needs.

    stored = {column_name(name): (name, column.type) for name, column in table.items() if column.type}
    if not stored.keys() >= set(source.merge_key):
        return None
    # A column that has had no value yet is not in the table. It orders nothing, and no row has its mark.
    order_by = [
        stored[name][0] for name in source.order_by if name in stored and name not in source.merge_key
    ]
    marks = source.deletion_marks if source.deletion_marks.keys() <= stored.keys() else {}
    return MergeRule(
        [stored[name][0] for name in source.merge_key],
        order_by,
        [DeletionMark(*stored[name], typed_marks(values, stored[name][1])) for name, values in marks.items()],
    )
