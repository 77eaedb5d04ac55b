"""The data for the overview: each source's status, from the ledger and from Airflow together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from bucketload.errors import BucketloadError
from bucketload.ledger import browsing
from bucketload.ledger.browsing import FileRecord, Search
from bucketload.ledger.states import State
from bucketload.reporting.health import Health, health_of
from bucketload_airflow.ui import runs
from bucketload_airflow.ui.catalog import Catalog, SourceDag, by_warehouse

_DAYS = 14
_HELD_SHOWN = 4
_TROUBLE = ("broken", "held", "late", "warning", "failed")
_WORST_FIRST = (*_TROUBLE, "unknown", "paused", "loading", "healthy", "empty")


@dataclass
class SourceStatus:
    """One source's row in the overview."""

    dag: SourceDag
    failed_run: str | None
    health: Health | None = None
    """None if the source is broken, or its warehouse cannot be read."""
    daily_rows: Sequence[int] = ()

    @property
    def flags(self) -> list[str]:
        """The source's badges, worst first. There is always at least one."""
        health = self.health
        raised = {
            "broken": self.dag.problem,
            "held": health and health.held_files,
            "late": health and health.late,
            "warning": health and health.concerns,
            "failed": self.failed_run and not self.dag.problem,
            "unknown": not health and not self.dag.problem,
            "paused": self.dag.paused,
            "loading": health and health.pending_files,
        }
        default = "healthy" if health and health.last_load else "empty"
        return [flag for flag in _WORST_FIRST if raised.get(flag)] or [default]

    @property
    def needs_attention(self) -> bool:
        return self.flags[0] in _TROUBLE


@dataclass
class Overview:
    """The status of some sources, and their totals."""

    days: list[date]
    statuses: list[SourceStatus]
    """Each source's status, worst first."""
    held: list[FileRecord] = field(default_factory=list)
    """The newest few held files."""
    errors: list[BucketloadError] = field(default_factory=list)
    """One for each warehouse that cannot be read."""

    @property
    def daily_rows(self) -> list[int]:
        known = [it.daily_rows for it in self.statuses if it.daily_rows]
        return [sum(rows[day] for rows in known) for day in range(len(self.days))]

    def total(self, measure: str) -> int:
        return sum(getattr(it.health, measure) for it in self.statuses if it.health)


def overview_of(dags: Sequence[SourceDag], catalog: Catalog) -> Overview:
    today = datetime.now(UTC).date()
    days = [today - timedelta(ago) for ago in reversed(range(_DAYS))]
    failed = runs.last_run_failures([dag.id for dag in dags])
    failed = {dag_id: page for dag_id, page in failed.items() if catalog.may_see_runs(dag_id)}
    overview = Overview(days, [SourceStatus(dag, failed.get(dag.id)) for dag in dags])
    by_name = {it.dag.name: it for it in overview.statuses if it.dag.info}

    for connections, infos in by_warehouse(dag.info for dag in dags if dag.info):
        names = [info.source.name for info in infos]
        try:
            with connections.ledger() as ledger:
                healths = health_of([info.source for info in infos], ledger)
                rows = ledger.run(browsing.rows_per_day, names, days[0])
                overview.held += ledger.run(browsing.find, Search(names, State.HELD), _HELD_SHOWN)
        except BucketloadError as error:
            overview.errors.append(error)
            continue
        for name, health in zip(names, healths, strict=True):
            by_name[name].health = health
            by_name[name].daily_rows = [rows[name].get(day, 0) for day in days]

    overview.statuses.sort(key=lambda it: _WORST_FIRST.index(it.flags[0]))
    return overview
