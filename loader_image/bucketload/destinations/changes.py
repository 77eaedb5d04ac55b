"""What a destination is asked to commit, and how it answers. These are plain data: the modes make the decisions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from bucketload.config import Partition
from bucketload.errors.causes import Cause, Kind, Suggestion
from bucketload.ledger.shared_rows import Shared
from bucketload.ledger.versions import Replacement
from bucketload.schema.erasures import Erasure
from bucketload.schema.names import column_name
from bucketload.schema.types import ColumnType
from bucketload.storage.spools import Spool


@dataclass(frozen=True)
class StagedFile:
    """A file's valid rows, which wait on the scratch disk for their commit."""

    id: int
    columns: Mapping[str, ColumnType]
    """`_file_id`, `_row_number`, and then the file's own. The table's other columns get their defaults."""
    spool: Spool
    memo: dict[str, Any] = field(default_factory=dict)
    """For the destination: what it has learned or made of the rows, between their staging and their commit."""


@dataclass(frozen=True)
class Retype:
    """Give a stored column another type, but only if every value keeps its meaning.

    The rows that the same commit removes do not count.
    """

    column: str
    old: ColumnType
    new: ColumnType
    timezone: str | None = None
    """For a timestamp that becomes a timestamptz, the zone of the stored values. Without it, none converts."""
    has_decimal_commas: bool = False
    """Stored text has the source's spelling, in which a point is no decimal mark."""
    has_days_before_months: bool = False
    """Stored text such as 2031-03-04 only looks like an ISO date."""

    def refusal(self, why: str, otherwise: str = "use ALTER TABLE") -> Cause:
        as_it_is = {column_name(self.column): {"type": str(self.old), "format": None}}
        return Cause(
            Kind.TABLE,
            f"the column {self.column} is {self.old} and is to be {self.new}, but {why}",
            (Suggestion({"columns": as_it_is}, "to leave it"),),
            remedy="To change it, run `bucketload reload SOURCE.yaml --all`, then retry what is still held. That needs "
            f"every row of the table to be in a file of this source that S3 still has. Otherwise {otherwise}",
            column=self.column,
        )


@dataclass(frozen=True)
class Overlap:
    """A condition: the file must have a row in common with each of those that it replaces.

    Of the columns, only those count that both have values in, so that a correction may add one or fill one.
    """

    file_id: int
    replaced: Sequence[Replacement]
    columns: Collection[str]


@dataclass(frozen=True)
class DeletionMark:
    column: str
    type: ColumnType
    values: Sequence[str]
    """In the type's standard spelling. They are compared as that type, so that 1 is 1.0."""


@dataclass(frozen=True)
class MergeRule:
    """One row per key: the greatest by `order_by`, then by its file's time and URI, then by its place in the file.

    A deletion competes like any other row, and is remembered, so the order of loading never shows.
    A stored row may be from any file, so the destination looks up the files' times and URIs in the ledger.
    """

    keys: Sequence[str]
    order_by: Sequence[str]
    deletion_marks: Sequence[DeletionMark]
    """A row is a deletion if it has all of them. With none, no row is."""


@dataclass(frozen=True)
class Append:
    """Add the files' rows, and take out those of the versions that they replace.

    Of those, the ones that the new version lacks go to the replaced rows. The others are `Committed.shared`.
    """

    files: Sequence[StagedFile]
    row_counts: Mapping[int, int]
    replaced: Sequence[Replacement]
    overlaps: Sequence[Overlap] = ()
    retypes: Sequence[Retype] = ()
    partitions: Sequence[Partition] = ()


@dataclass(frozen=True)
class Merge:
    files: Sequence[StagedFile]
    rule: MergeRule
    file_columns: Collection[str]
    """A winning row is taken whole, so those of these that its file lacks become null. People fill the others."""
    earlier_versions: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """By file, the files that it corrects. Its rows beat theirs, whatever `order_by` says."""
    may_overrule: Collection[int] = ()
    """The files that may do so. For any other that would have to, the outcome is `Outranked`."""
    read_again: Sequence[Replacement] = ()
    """Versions with the same bytes. Their rows and deletions may go first, if `retypes` need that."""
    retypes: Sequence[Retype] = ()
    partitions: Sequence[Partition] = ()
    by_hand: Sequence[Retype] = ()
    """For each column, how the source would convert values to it, in case a person has changed its type."""
    stand_ins: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """By file, the `_row_number`s of erased rows. Each is a deletion."""


@dataclass(frozen=True)
class Overwrite:
    """Make one file's rows the whole table. A file that has no rows is not among `files`."""

    file_id: int
    files: Sequence[StagedFile]
    overlap: Overlap | None = None
    """With the rows that the table has now."""
    retypes: Sequence[Retype] = ()
    partitions: Sequence[Partition] = ()


@dataclass(frozen=True)
class OverwritePeriods:
    """Make one file's rows the only ones of their periods. `periods.Plan` says which periods it gets."""

    file: StagedFile
    columns: Sequence[str]
    """Those that say a row's period."""
    newer_ids: Collection[int]
    """The files whose periods stay as they are."""
    read_again_ids: Collection[int]
    """Earlier readings of the same bytes. All their rows go first, as they may have given other periods."""
    min_share: Fraction
    """Of the rows that a period has now, the least that the file must have."""
    overlap: Overlap
    """It applies to those of its files that have one of the same periods."""
    retypes: Sequence[Retype] = ()
    partitions: Sequence[Partition] = ()
    stand_ins: Sequence[int] = ()
    """Erased rows, by `_row_number`. They count for their periods, but are not stored."""
    takes_empty_periods: bool = True

    @property
    def files(self) -> Sequence[StagedFile]:
        return [self.file]


@dataclass(frozen=True)
class Restore:
    """Put these files' replaced rows back, in place of the rows of the versions that they replace in turn."""

    file_ids: Sequence[int]
    replaced: Sequence[Replacement]
    shared: Sequence[Shared] = ()
    """Their other rows. Each holder has them among its replaced rows, or is one of those that are replaced now."""
    by_hand: Sequence[Retype] = ()
    """As in `Merge`."""

    @staticmethod
    def lacks_rows(shared: Shared) -> Cause:
        return Cause(
            Kind.TABLE,
            f"file {shared.file_id} has rows in common with file {shared.holder_id}, and some of those have been "
            "deleted from the table, or were lost with it",
            remedy="Send that version again",
        )

    @staticmethod
    def refusal(column: str) -> Cause:
        """Kept rows go back by their columns' names, as their file's would."""
        return Cause(
            Kind.TABLE,
            f"the column {column} is gone, or can no longer hold the old values",
            remedy="Give it its old name and type for the restore, or send that version again",
        )


@dataclass(frozen=True)
class Unload:
    """Move these files' rows to the replaced rows, and forget the keys that they have deleted."""

    files: Sequence[Replacement]
    """Each is its own successor."""
    rule: MergeRule | None

    @property
    def file_ids(self) -> list[int]:
        return [it.old_id for it in self.files]


@dataclass(frozen=True)
class Erase:
    """Delete the matching rows from the table, from its replaced rows and from its deleted keys."""

    erasure: Erasure
    buries_keys: MergeRule | None
    """With this, the loaded rows' keys count as deleted, so that no older row of one takes its place."""


@dataclass
class Erased:
    rows: list[tuple[int | None, int | None]] = field(default_factory=list)
    """Of the table, each as its `_file_id` and `_row_number`."""
    replaced_rows: list[tuple[int | None, int | None]] = field(default_factory=list)
    deleted_keys: list[tuple[int | None, int | None]] = field(default_factory=list)


@dataclass(frozen=True)
class ApplyDeletions:
    """Delete the loaded rows that are deletions under a corrected rule, and remember their keys."""

    rule: MergeRule
    only_if_none_yet: bool
    """If a key was deleted under the old rule, the outcome is `HasDeletedKeys`."""


@dataclass(frozen=True)
class ChangeColumns:
    """Add the columns that the table lacks, and the table and its lineage columns if need be."""

    add: Mapping[str, ColumnType] = field(default_factory=dict)
    drop_if_empty: Collection[str] = ()


@dataclass(frozen=True)
class Compact:
    """Join some of the table's small data files, as many as take a few seconds. No row changes."""


@dataclass(frozen=True)
class Disown:
    """Deal with rows whose files the ledger does not know as loaded, so that their ids cannot be mistaken."""

    file_ids: Collection[int]
    set_aside: bool
    """Move them out of the table, to where a person can still get them. Otherwise they only lose their `_file_id`."""
    known_ids: Collection[int]
    """The files that the ledger has ever counted as loaded."""
    restored_ids: Collection[int]
    """The replaced files whose rows are in the table again, and so need no longer be kept beside it."""
    undone_ids: Collection[int]
    """The files whose place those have taken. Their rows are to be kept for a `Restore`, if they can still be found."""
    is_out_of_step: bool
    """Whether the table or the ledger has been set back, so that the ledger's lists of side files are wrong too."""


@dataclass(frozen=True)
class Trial:
    """What a preview asks a `RemoteDestination` about."""

    new_columns: ChangeColumns
    file: StagedFile
    displaced_ids: Collection[int]
    """The files whose rows would leave the table, and so need not fit a new type."""
    retypes: Sequence[Retype]
    partitions: Sequence[Partition]
    rule: MergeRule | None


Load = Append | Merge | Overwrite | OverwritePeriods
Change = Load | Restore | Unload | Erase | ApplyDeletions | ChangeColumns
Upkeep = Compact | Disown
"""What only a `RemoteDestination` is asked for."""


@dataclass(frozen=True)
class Committed:
    removed_rows: Mapping[int, int] = field(default_factory=dict)
    """By file, how many rows it took out of the table. For `ApplyDeletions`, how many of its own rows went."""
    left_empty: bool | None = None
    """After a change that can delete by key, whether the table has no rows."""
    overruling_ids: Collection[int] = ()
    """After a `Merge`, the files that have used `may_overrule`."""
    dropped_columns: Collection[str] = ()
    emptied_ids: Collection[int] = ()
    """After `OverwritePeriods`, the files that have lost their last row."""
    restated_rows: Mapping[int, int] = field(default_factory=dict)
    """By older file, how many rows it has lost."""
    outdated_rows: int = 0
    """And how many of its own rows stayed out, because newer files have their periods."""
    report: str = ""
    """For `Upkeep`, what was done, in words."""
    shared: Sequence[Shared] = ()
    """The replaced versions' rows that their successors have too, and of which no copy was kept."""
    erased: Erased = field(default_factory=Erased)


@dataclass(frozen=True)
class NothingToDo:
    """A `Compact` found no files that are worth joining."""


@dataclass(frozen=True)
class TableChanged:
    """The table is no longer as the change assumed, so its files must be read and judged again."""


@dataclass(frozen=True)
class TableRefused:
    """The table would not take the change, as when a row breaks a constraint."""

    causes: tuple[Cause, ...]


@dataclass(frozen=True)
class NoRowInCommon:
    """An `Overlap` was not met, with these replaced files."""

    replaced: Sequence[Replacement]


@dataclass(frozen=True)
class SmallPeriod:
    """A file has too few rows for one of its periods."""

    name: str
    rows: int
    stored_rows: int


@dataclass(frozen=True)
class Outranked:
    """By `order_by`, some of a file's rows lose to those of its own earlier version."""


@dataclass(frozen=True)
class HasDeletedKeys:
    """Rows that the old rule deleted cannot be brought back."""


UnmetCondition = NoRowInCommon | SmallPeriod | Outranked | HasDeletedKeys
Refusal = TableChanged | TableRefused | UnmetCondition | NothingToDo
Outcome = Committed | Refusal
