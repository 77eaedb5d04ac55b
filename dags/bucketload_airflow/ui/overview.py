"""The data for the overview: each source's status, from the ledger and from Airflow together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from bucketload.errors import BucketloadError
from bucketload.ledger import browsing
from bucketload.ledger.browsing import FileRecord, Search
from bucketload.ledger.connection import Ledger
from bucketload.ledger.states import State
from bucketload.reporting.health import Health, health_of
from bucketload_airflow.ui import runs
from bucketload_airflow.ui.catalog import Catalog, by_warehouse
from bucketload_airflow.ui.prose import links_in
from bucketload_airflow.ui.source_dags import SourceDag

DAYS = 14
_HELD_SHOWN = 4
_TROUBLE = ("broken", "held", "late", "warning", "failed", "unknown")
_WORST_FIRST = (*_TROUBLE, "paused", "loading", "waiting", "healthy", "empty", "removed")


@dataclass
class SourceStatus:
    """One source's row in the overview."""

    dag: SourceDag
    failed_run: str | None
    is_running: bool
    health: Health | None = None
    """None if its warehouse cannot be read, or if it is broken and has never run."""
    daily_rows: Sequence[int] = ()

    @property
    def flags(self) -> list[str]:
        """The source's badges, worst first. There is always at least one."""
        health, dag = self.health, self.dag
        is_behind = health and health.pending_files and dag.can_run
        raised = {
            "broken": dag.problem,
            "held": health and health.held_files,
            "late": health and health.late and not dag.is_removed,
            "warning": health and health.concerns and not dag.is_removed,
            "failed": self.failed_run and dag.can_run,
            "unknown": not health and dag.can_run,
            "paused": dag.paused,
            "loading": is_behind and self.is_running,
            "waiting": is_behind and not self.is_running and not dag.paused,
            "removed": dag.is_removed,
        }
        default = "healthy" if health and health.last_load else "empty"
        return [flag for flag in _WORST_FIRST if raised.get(flag)] or [default]

    @property
    def needs_attention(self) -> bool:
        return self.flags[0] in _TROUBLE

    @property
    def has_files(self) -> bool:
        return bool(
            self.health and (self.health.last_load or self.health.held_files or self.health.pending_files)
        )


@dataclass
class Overview:
    """The status of some sources, and their totals."""

    days: list[date]
    statuses: list[SourceStatus]
    """Each source's status, worst first."""
    held: list[FileRecord] = field(default_factory=list)
    """The newest few held files."""
    links: dict[str, str] = field(default_factory=dict)
    errors: list[BucketloadError] = field(default_factory=list)
    """One for each warehouse that cannot be read."""

    @property
    def daily_rows(self) -> list[int]:
        known = [it.daily_rows for it in self.statuses if it.daily_rows]
        return [sum(rows[day] for rows in known) for day in range(len(self.days))]

    @property
    def unknown_backlogs(self) -> int:
        return sum(not (it.dag.keeps_listing and it.health) for it in self.statuses if not it.dag.is_removed)

    def total(self, measure: str) -> int:
        return sum(getattr(it.health, measure) for it in self.statuses if it.health)


def overview_of(dags: Sequence[SourceDag], catalog: Catalog, days: int = DAYS) -> Overview:
    today, dag_ids = datetime.now(UTC).date(), [dag.id for dag in dags]
    failed = {id: page for id, page in runs.last_run_failures(dag_ids).items() if catalog.may_see_runs(id)}
    running = runs.with_a_run_under_way(dag_ids)
    statuses = {dag.id: SourceStatus(dag, failed.get(dag.id), dag.id in running) for dag in dags}
    overview = Overview([today - timedelta(ago) for ago in reversed(range(days))], list(statuses.values()))
    for connections, group in by_warehouse(dags):
        try:
            _fill_in(
                overview, [statuses[it.id] for it in group if it.source], catalog.ledger(connections), catalog
            )
        except BucketloadError as error:
            overview.errors.append(error)
    overview.statuses.sort(key=lambda it: _WORST_FIRST.index(it.flags[0]))
    return overview


def _fill_in(overview: Overview, statuses: Sequence[SourceStatus], ledger: Ledger, catalog: Catalog) -> None:
    names = list({name for it in statuses for name in it.dag.names})
    healths = health_of([it.dag.source for it in statuses if it.dag.source], ledger)
    rows = ledger.run(browsing.rows_per_day, names, overview.days[0])
    held = ledger.run(browsing.find, Search(names, State.HELD), _HELD_SHOWN)
    overview.links |= links_in([it.message for it in held], ledger, catalog)
    overview.held += catalog.as_named_now(held)
    for status, health in zip(statuses, healths, strict=True):
        status.health = health
        status.daily_rows = [
            sum(rows[name].get(day, 0) for name in status.dag.names) for day in overview.days
        ]
