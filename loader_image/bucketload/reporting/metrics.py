"""Prometheus metrics, read from the ledger at each scrape."""

import logging
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bucketload.config import Source, read_source, source_files
from bucketload.errors import BucketloadError, ConfigError
from bucketload.ledger import reports
from bucketload.ledger.connection import Ledger
from bucketload.reporting.health import Health, health_of

log = logging.getLogger(__name__)


def _age(moment: datetime | None) -> float | None:
    return (datetime.now(UTC) - moment).total_seconds() if moment else None


_GAUGES: dict[str, tuple[str, Callable[[Health], float | None]]] = {
    "backlog_files": ("Files that wait for a loader", lambda it: it.pending_files),
    "backlog_bytes": ("The size of those files", lambda it: it.pending_bytes),
    "backlog_age_seconds": (
        "How long the oldest of them has waited",
        lambda it: _age(it.oldest_pending) or 0,
    ),
    "held_files": ("Files that wait for a person", lambda it: it.held_files),
    "last_load_age_seconds": ("The time since a new file loaded", lambda it: _age(it.last_load)),
    "late": ("1 if nothing has loaded within expect_every", lambda it: it.late),
}


class LedgerCollector(Collector):
    """Collects the metrics of every source in a folder."""

    def __init__(self, sources_dir: Path) -> None:
        self._sources_dir = sources_dir

    def collect(self) -> Iterator[Metric]:
        sources, broken = self._read_sources()
        yield _gauge("source_broken", "1 if the source's file is not valid", broken)
        try:
            with Ledger() as ledger:
                healths = health_of(sources, ledger)
                rows = ledger.run(reports.rows_ever_loaded)
        except BucketloadError as error:
            log.error("no metrics: %s", error)
            yield GaugeMetricFamily("bucketload_warehouse_up", "1 if the ledger could be read", 0)
            return
        yield GaugeMetricFamily("bucketload_warehouse_up", "1 if the ledger could be read", 1)
        for name, (meaning, read) in _GAUGES.items():
            yield _gauge(name, meaning, {health.source.name: read(health) for health in healths})
        counter = CounterMetricFamily(
            "bucketload_loaded_rows", "Rows loaded, replaced ones included", labels=["source"]
        )
        for source in sources:
            counter.add_metric([source.name], rows.get(source.name, 0))
        yield counter

    def _read_sources(self) -> tuple[list[Source], dict[str, float | None]]:
        sources: list[Source] = []
        broken: dict[str, float | None] = {}
        for file in source_files(self._sources_dir):
            try:
                sources.append(read_source(file))
                broken[sources[-1].name] = 0
            except ConfigError:
                broken[file.stem] = 1
        return sources, broken


def _gauge(name: str, meaning: str, by_source: dict[str, float | None]) -> Metric:
    gauge = GaugeMetricFamily(f"bucketload_{name}", meaning, labels=["source"])
    for source, value in by_source.items():
        if value is not None:
            gauge.add_metric([source], value)
    return gauge
