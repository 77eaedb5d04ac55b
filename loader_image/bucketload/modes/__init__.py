"""How a file's rows join a table. A mode makes decisions, and leaves the SQL to the ledger and the destination."""

from bucketload.config import ModeName, Source
from bucketload.modes.append import AppendMode
from bucketload.modes.interface import Mode
from bucketload.modes.merge import MergeMode
from bucketload.modes.periods import PeriodsMode
from bucketload.modes.snapshot import SnapshotMode

_MODES: dict[ModeName, Mode] = {"append": AppendMode(), "merge": MergeMode(), "snapshot": SnapshotMode()}


def mode_of(source: Source) -> Mode:
    return PeriodsMode() if source.snapshot.per else _MODES[source.mode]
