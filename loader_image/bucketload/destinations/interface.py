"""What bucketload needs of a warehouse. tests/conformance checks it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from bucketload.config import Partition, Source
from bucketload.destinations.changes import (
    Change,
    Committed,
    Outcome,
    Refusal,
    StagedFile,
    Trial,
    Upkeep,
)
from bucketload.ledger.commits import Marker
from bucketload.schema.capabilities import Capabilities
from bucketload.schema.erasures import Erasure
from bucketload.schema.names import LINEAGE
from bucketload.schema.table import Table

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class TableDescription:
    columns: Table
    """In order and in logical types, without the lineage columns."""
    lineage: frozenset[str]
    """Those of the lineage columns that the table has."""
    added: frozenset[str] = frozenset()
    """The columns that bucketload made. A remote table remembers that, for a ledger that is restored."""

    @property
    def exists(self) -> bool:
        return bool(self.columns or self.lineage)

    @property
    def has_lineage(self) -> bool:
        return self.lineage >= set(LINEAGE)


class Purged(NamedTuple):
    """In words."""

    done: list[str]
    left: list[str]
    """Where the warehouse may still have the values."""


class Sink(Protocol):
    """Arrow's own Parquet and IPC writers are such sinks."""

    def write(self, rows: "pa.RecordBatch", /) -> None:
        """They have the staged file's columns, each in the Arrow type that `schema.arrow_types` gives.

        Every value fits its type, except that a numeric with more decimals than its scale is to be rounded,
        half away from zero. Only a column with `round: true` has any.
        """

    def close(self) -> None: ...


class Drops(Protocol):
    """What a source stores nowhere."""

    def is_dropped(self, column: str) -> bool: ...

    def has_dropped_fields(self, column: str) -> bool: ...

    def without_fields(self, column: str, text: str) -> str | None:
        """A cell that is not JSON stays as it is. One that only starts like JSON becomes null."""


class ReplacedRows(Protocol):
    """The rows that an `Append` took out of the table. They are kept, so that a `Restore` can put them back."""

    def files_among(self, file_ids: Collection[int]) -> set[int]:
        """Those that still have some."""

    def drop_values(self, file_ids: Collection[int], drops: Drops) -> None:
        """Take the dropped columns and fields out of those files' rows. The caller has the table's lock."""

    def overlap(self, old_id: int, new_id: int, columns: Collection[str]) -> bool:
        """Whether one of the old file's equals one of the new file's rows in the table, as in `changes.Overlap`."""

    def delete(self, file_ids: Collection[int]) -> int:
        """Gives how many rows."""


class Destination(Protocol):
    """One table in one warehouse.

    It is a `LocalDestination` or a `RemoteDestination`.
    Any member may raise TransientError if trying again could help, and ConfigError if no file could load.
    """

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def replaced_rows(self) -> ReplacedRows: ...

    def check(self, source: Source) -> None:
        """Raise ConfigError if the warehouse cannot do what the source asks, as when a right is missing."""

    def describe(self) -> TableDescription: ...

    def count_rows(self, at_most: int | None = None, loaded_only: bool = False) -> int:
        """0 if there is no table. `loaded_only` leaves out the rows that have no `_file_id`."""

    def rows_by_file(self) -> Mapping[int | None, int]:
        """How many rows the table has with each `_file_id`."""

    def count_erasable(self, erasure: Erasure) -> int:
        """How many of the table's rows an `Erase` would delete."""

    def purge(self, erasure: Erasure) -> Purged:
        """After an `Erase`, take the values out of the table's history too. The caller has the table's lock."""

    def grant_select(self, role: str) -> None:
        """Let the role read the table, which exists. The caller has its lock."""

    def stage(self, file: StagedFile) -> Sink:
        """A sink that writes to the file's spool, in whichever form loads quickest. No reader sees those rows."""

    def reset(self, new_merge_key: bool) -> None:
        """The table has no loaded rows. Forget the keys that merges deleted, and any index on an old merge key."""


class LocalDestination(Destination, Protocol):
    """A table in the ledger's own database."""

    def commit(self, change: Change) -> Outcome:
        """Make the whole change visible at once. Unless the outcome is `Committed`, nothing has changed.

        It is called within the ledger's transaction, and must commit or roll back with it.
        """

    def make_schema(self) -> None:
        """Make the schema that the table will be in, if it is not there. Until that is committed, others wait."""

    def stage_in_table(self, file: StagedFile) -> AbstractContextManager[Sink]:
        """A sink that adds the rows to the table at once, within the ledger's transaction.

        That transaction then commits an `Append` of the file, or is rolled back.
        """


@dataclass
class Proposal:
    """A commit that is ready to be sent, and that no reader can see yet."""

    data: str
    """All that any process needs to finish it. It is stored in the ledger, so it has no secret."""
    outcome: Committed
    """What it does, if it lands."""

    def release(self) -> None:
        """The ledger has it now. One that is an open transaction, which no other process can send, commits here."""

    def close(self) -> None:
        """Give up whatever it holds, whether or not it was released."""


class RemoteDestination(Destination, Protocol):
    """A table elsewhere, which takes numbered commits. `pipeline.changing` has the protocol."""

    def check_access(self) -> str:
        """Try the rights that a load needs, as far as that changes no row. Gives what was tried, in words."""

    def rehearse(self, trial: Trial) -> None:
        """Raise BadFile if the table could not get the types and the layout that the file needs. Write nothing."""

    def marker(self) -> Marker:
        """The last commit that it took. This changes at the same instant as the rows."""

    def rolled_back_from(self) -> str | None:
        """If somebody has undone that commit, what they would have to go back to, such as "snapshot 123"."""

    def written_ahead(
        self, files: Sequence[StagedFile], partitions: Sequence[Partition], adds_every_row: bool
    ) -> AbstractContextManager[object]:
        """These files will probably be committed within the block. Do the slow part now, while no lock is held."""

    def propose(self, change: Change | Upkeep, marker: Marker) -> Proposal | Refusal:
        """Prepare a commit that makes the whole change and sets the marker, if the table is still as it is now."""

    def send(self, proposal: str, marker: Marker, is_fresh: bool) -> bool:
        """True if the commit has landed, now or earlier. False only if it never can, whoever sends it later.

        One that is no longer fresh is not sent, because a clean-up may have taken its files.
        It is called within the ledger's transaction that records the answer.
        """

    def expire(self) -> list[str]:
        """Let old versions of the table go. The caller has the table's lock. Gives what was done, in words."""

    def sweep(self) -> list[str]:
        """Delete those of our files that nothing has needed for long. It needs no lock. Gives what was done."""
