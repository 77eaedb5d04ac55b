"""Every file's rows are added, and a new version's take the place of the old."""

from collections.abc import Sequence

from bucketload.config import Source
from bucketload.destinations.changes import Append, NoRowInCommon, Overlap, Retype, UnmetCondition
from bucketload.errors.causes import Cause, Kind, Suggestion
from bucketload.errors.wording import plural, printable
from bucketload.ledger import duplicates, versions
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict, held
from bucketload.ledger.versions import Replacement
from bucketload.modes import listed_twice, repeats, spark_parts
from bucketload.modes.interface import ENOUGH_ROWS_TO_COMPARE, Doubts, Effect, Mode
from bucketload.modes.prepared import Prepared
from bucketload.schema.table import Table
from bucketload.storage.s3 import S3


class AppendMode(Mode):
    commits_concurrently = True
    keeps_replaced_rows = True

    def doubts_before_reading(
        self, waiting: Sequence[Entry], source: Source, target: Target, ledger: Ledger, s3: S3
    ) -> Doubts:
        return spark_parts.rewritten(
            [entry for entry in waiting if not entry.forced], source, target, ledger, s3
        )

    def displaced_by_upload(
        self, transaction: Transaction, target: Target, source: Source, uri: str
    ) -> list[int]:
        return [] if source.keeps_versions else versions.loaded_as(transaction, target, uri)

    def judge(self, transaction: Transaction, job: Job, files: Sequence[Prepared]) -> list[Verdict]:
        verdicts = {verdict.entry_id: verdict for verdict in super().judge(transaction, job, files)}
        checked = [file for file in files if file.rows and job.source.duplicates != "load"]
        loaded_as = duplicates.lock_and_find(transaction, job.target, [file.sha256 for file in checked])
        for file in files if job.source.by_folder else ():
            if folder := versions.loaded_folder_above(transaction, job.target, file.entry.uri):
                problem = f"it is inside {printable(folder)}, which is loaded as a whole"
                verdicts[file.id] = held(
                    file.entry, Cause(Kind.TABLE, problem, remedy="Write that folder's marker again")
                )
        for file in (file for file in checked if not verdicts[file.id].causes):
            uris = loaded_as[file.sha256]
            if uris and file.entry.uri not in uris and not file.entry.has_accepted(Kind.DUPLICATE):
                verdicts[file.id] = repeats.duplicate(file, uris[0], "is loaded", job.source)
            else:
                uris.append(file.entry.uri)
        return listed_twice.judged(transaction, job, files, list(verdicts.values()))

    def effect_of(
        self,
        transaction: Transaction,
        job: Job,
        files: Sequence[Prepared],
        table: Table,
        retypes: Sequence[Retype],
    ) -> Effect:
        replaced = versions.to_replace(transaction, job.source, [file.id for file in files])
        with_rows = [file for file in files if file.rows]
        overlaps = [it for file in with_rows if (it := _required_overlap(file, replaced, job.source))]
        staged, counts = [file.staged for file in with_rows], {file.id: file.rows for file in with_rows}
        change = (
            Append(staged, counts, replaced, overlaps, retypes, job.source.partitions) if staged else None
        )
        return Effect(change, {it.old_id: it.new_id for it in replaced})

    def explain(self, transaction: Transaction, job: Job, unmet: UnmetCondition) -> Cause:
        assert isinstance(unmet, NoRowInCommon)
        rows = sum(it.rows for it in unmet.replaced)
        keep_both = Suggestion({"on_overwrite": "keep_both"}, "if each version is new data")
        replace_it = Suggestion({"on_overwrite": "replace"}, "if each takes the place of the last")
        return Cause(
            Kind.UNRELATED_VERSION,
            f"it has no row in common with the {plural(rows, 'row')} of the version that it would replace",
            (replace_it,) if job.source.by_folder else (keep_both, replace_it),
            remedy="To have just this one replace them, accept it",
        )


def _required_overlap(file: Prepared, replaced: Sequence[Replacement], source: Source) -> Overlap | None:
    """A new version must share a row with the old, because some senders reuse one name for each day's new rows."""
    if source.on_overwrite or source.by_manifest or file.entry.has_accepted(Kind.UNRELATED_VERSION):
        return None
    # A folder may take the place of several files, and each must be among its rows. If `after_load` has emptied it,
    # its sender may only have added parts.
    old = [
        it
        for it in replaced
        if it.new_id == file.id
        and it.rows >= (1 if it.is_cleared and source.by_folder else ENOUGH_ROWS_TO_COMPARE)
        and it.sha256 != file.sha256
    ]
    return Overlap(file.id, old, file.validated.comparable_columns) if old else None
