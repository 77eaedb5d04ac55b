"""What a manifest says of a data file's columns, by which engines and merges pass over files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow.parquet as pq
from pyiceberg.io import pyarrow as iceberg
from pyiceberg.schema import Schema
from pyiceberg.types import DateType, TimestampType, TimestamptzType

_COUNTS = iceberg.MetricsMode(iceberg.MetricModeTypes.COUNTS)
_WITH_BOUNDS = (iceberg.MetricModeTypes.FULL, iceberg.MetricModeTypes.TRUNCATE)


def statistics_of(metadata: pq.FileMetaData, schema: Schema, properties: Mapping[str, Any]) -> dict[str, Any]:
    ids, plan = (
        iceberg.parquet_path_to_id_mapping(schema),
        iceberg.compute_statistics_plan(schema, dict(properties)),
    )
    # PyIceberg would make Python's own dates of these bounds, and fail on any outside the years 1 to 9999.
    times = {
        id: it
        for id, it in plan.items()
        if isinstance(it.iceberg_type, DateType | TimestampType | TimestamptzType)
        and it.mode.type in _WITH_BOUNDS
    }
    plan |= {id: replace(it, mode=_COUNTS) for id, it in times.items()}
    statistics = iceberg.data_file_statistics_from_parquet_metadata(metadata, plan, ids)

    bounds, unbounded = statistics.column_aggregates, set()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(metadata.num_columns)):
            id, own = ids[chunk.path_in_schema], chunk.statistics
            if own is None or (own.num_values and not own.has_min_max):
                unbounded.add(
                    id
                )  # Parquet does this for a long text. The other groups' bounds would hide its rows.
            elif id in times and own.has_min_max:
                bounds.setdefault(id, iceberg.StatsAggregator(times[id].iceberg_type, own.physical_type))
                bounds[id].update_min(own.min_raw)
                bounds[id].update_max(own.max_raw)
    for id in unbounded:
        bounds.pop(id, None)
    return statistics.to_serialized_dict()
