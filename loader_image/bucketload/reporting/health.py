"""How each source is doing now, whether or not its last run succeeded."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bucketload.config import Source
from bucketload.ledger import reports
from bucketload.ledger.connection import Ledger
from bucketload.ledger.sources import names_of


@dataclass(frozen=True)
class Health:
    """A source's backlog, held files, lateness and warnings."""

    source: Source
    last_load: datetime | None
    """When a new file last loaded. A reload does not count."""
    pending_files: int
    pending_bytes: int
    oldest_pending: datetime | None
    held_files: int
    late: bool
    concerns: list[str]


def health_of(sources: Sequence[Source], ledger: Ledger) -> list[Health]:
    healths = []
    concerns = ledger.run(reports.concerns, [source.full_table for source in sources])
    names = ledger.run(names_of, sources)
    for source, own, it in zip(sources, names, ledger.run(reports.backlogs, sources, names), strict=True):
        # A source that has never loaded is given its first interval from its first run.
        since = it.last_load or it.first_run
        late = bool(source.expected_interval and since and it.now - since > source.expected_interval)
        healths.append(
            Health(
                source,
                it.last_load,
                it.pending_files,
                it.pending_bytes,
                it.oldest_pending,
                it.held_files,
                late,
                [it.text for it in concerns if it.table == source.full_table and it.source in own],
            )
        )
    return healths
