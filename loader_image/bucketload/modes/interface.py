"""The questions that the pipeline asks a mode. A mode inherits the answers given here, as defaults."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from bucketload.config import Source
from bucketload.destinations.changes import Load, Retype, UnmetCondition
from bucketload.errors.causes import Cause
from bucketload.ledger import versions
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.runs import Job
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict
from bucketload.ledger.versions import Replacement
from bucketload.modes.prepared import Prepared
from bucketload.schema.table import Table
from bucketload.storage.s3 import S3

ENOUGH_ROWS_TO_COMPARE = 20  # A correction to fewer rows than this may well change them all.

Doubts = Iterator[tuple[Entry, Cause]]


class Effect(NamedTuple):
    """What loading some files does."""

    change: Load | None
    """None if the table stays as it is."""
    successors: Mapping[int, int]
    """The entries that are replaced, each with the id of the one that replaces it."""


class Mode(Protocol):
    commits_concurrently: bool = False
    """Otherwise loaders read their files side by side, and take turns to commit."""
    one_file_per_commit: bool = False
    """Each file is judged against the one before it, so one pod loads them all, in order."""
    resend_is_new: bool = False
    """Whether the same bytes, sent again, are a new delivery."""
    adds_every_row: bool = True
    """Otherwise only the commit can tell which of a file's rows go into the table."""
    keeps_replaced_rows: bool = False
    """Whether `restore` can bring an earlier version back."""

    def check_table(self, transaction: Transaction, target: Target, source: Source) -> None:
        """Raise ConfigError if the source must not load into this table."""
        return

    def doubts_before_reading(
        self, waiting: Sequence[Entry], source: Source, target: Target, ledger: Ledger, s3: S3
    ) -> Doubts:
        """The files to hold before they are read, because their names or times show that they may not stand alone."""
        return iter(())

    def load_order(self, pending: Sequence[Entry], source: Source) -> list[list[Entry]]:
        """A batch's files in the order of loading: every object's first version, then the second ones, and so on."""
        seen: Counter[str] = Counter()
        turn_of = {}
        for entry in sorted(pending, key=lambda entry: entry.id):
            turn_of[entry.id] = seen[entry.uri]
            seen[entry.uri] += 1
        turns = defaultdict(list)
        for entry in pending:
            turns[turn_of[entry.id]].append(entry)
        return [turns[turn] for turn in sorted(turns)]

    def other_entries_to_lock(self, transaction: Transaction, target: Target) -> list[int]:
        """Those of other objects that a commit may replace."""
        return []

    def displaced_by_return(
        self, transaction: Transaction, target: Target, source: Source, replaced_ids: Collection[int]
    ) -> list[Replacement]:
        """For each replaced entry whose rows a rollback has brought back, the loaded one whose place it has taken."""
        return versions.to_replace(transaction, source, replaced_ids)

    def displaced_by_upload(
        self, transaction: Transaction, target: Target, source: Source, uri: str
    ) -> list[int]:
        """For a preview: the loaded entries whose rows would all leave the table, if that file loaded."""
        return []

    def judge(self, transaction: Transaction, job: Job, files: Sequence[Prepared]) -> list[Verdict]:
        """A verdict for each file, in order. An empty version does not replace one that has rows."""
        empty = versions.that_would_replace_rows(
            transaction, job.source, [it.id for it in files if not it.rows]
        )
        return [file.ignored_as_empty() if file.id in empty else file.loaded() for file in files]

    def effect_of(
        self,
        transaction: Transaction,
        job: Job,
        files: Sequence[Prepared],
        table: Table,
        retypes: Sequence[Retype],
    ) -> Effect:
        """For the files that were judged to load. `table` is as it will be once `retypes` are done."""

    def explain(self, transaction: Transaction, job: Job, unmet: UnmetCondition) -> Cause:
        """Why a file is held, when the destination has found that a condition in its effect is not met."""
