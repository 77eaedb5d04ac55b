"""What may be wrong with a source, in words for the person who is told."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from bucketload.config import Source
from bucketload.errors import BucketloadError
from bucketload.errors.wording import plural, printable
from bucketload.ledger.states import State
from bucketload_airflow.settings.connections import Connections

if TYPE_CHECKING:
    from bucketload.ledger.reports import FileStatus
    from bucketload.reporting.health import Health

log = logging.getLogger(__name__)

TroubleKind = Literal["failed", "held", "late"]

_MOST_NAMED = 5


@dataclass(frozen=True)
class Trouble:
    """One thing that is wrong with a source."""

    headline: str
    """The words after the source's name in the title. They hold no user's text, so they are safe in any markup."""
    lines: Sequence[str]
    mark: int = 0
    """A trouble is reported again when this rises. For held files it is the newest one's id."""


def failure(reason: str | None) -> dict[TroubleKind, Trouble | None]:
    """Return the finding that a run failed, or, without a reason, that it did not."""
    return {"failed": Trouble("failed", [printable(reason)]) if reason else None}


def in_ledger(source: Source, connections: Connections, file_pages: str) -> dict[TroubleKind, Trouble | None]:
    """Find out whether the source holds files or is late. Returns no findings if the ledger cannot be read."""
    from bucketload.ledger import reports
    from bucketload.reporting.health import health_of

    try:
        with connections.ledger() as ledger:
            (health,) = health_of([source], ledger)
            scope = reports.Scope(source.full_table, source=source.name)
            newest = ledger.run(reports.files, scope, State.HELD, _MOST_NAMED) if health.held_files else []
    except BucketloadError as error:
        log.warning("Cannot tell whether files are held or late: %s", error)
        return {}
    return {"held": _held(health.held_files, newest, file_pages) if newest else None, **lateness(health)}


def lateness(health: "Health") -> dict[TroubleKind, Trouble | None]:
    return {"late": _late(health) if health.late else None}


def _held(count: int, newest: Sequence["FileStatus"], file_pages: str) -> Trouble:
    """Describe the held files, with links to their pages. Their values must not go to Slack or into mail."""
    lines = [
        printable(f"{file.uri}: {file.why_without_values}. See {file_pages}{file.id}") for file in newest
    ]
    if count > len(newest):
        lines.append(f"And {plural(count - len(newest), 'older file')}.")
    return Trouble(f"holds {plural(count, 'file')}", lines, mark=newest[0].id)


def _late(health: "Health") -> Trouble:
    last = (
        f"The last loaded at {health.last_load:%Y-%m-%d %H:%M} UTC" if health.last_load else "None has loaded"
    )
    expected = f"A file is expected in {printable(health.source.path)} every {health.source.expect_every}"
    return Trouble("is late", [f"{expected}. {last}."])
