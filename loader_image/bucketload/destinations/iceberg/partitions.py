"""A table's partitioning: setting it from `partition_by`, and dividing rows by it."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.transforms import parse_transform
from pyiceberg.typedef import Record

from bucketload.config import Partition
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import as_numbers_or_bytes, one_per_row
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.schema.arrays import numpy_view, to_mask
from bucketload.schema.names import LINEAGE, column_name

_TIME_UNITS = {"year": "Y", "month": "M", "day": "D", "hour": "h"}


def set_partitioning(draft: Draft, wanted: Sequence[Partition]) -> None:
    """For the rows that are written from now on. A source without `partition_by` leaves the table's own."""
    if not wanted:
        return
    metadata = draft.metadata
    earlier = {(it.source_id, it.transform): it for spec in metadata.partition_specs for it in spec.fields}
    ids = count(max(metadata.last_partition_id or 0, PARTITION_FIELD_ID_START - 1) + 1)
    taken = {*draft.columns, *(it.name for it in earlier.values())}
    fields = []
    for partition in wanted:
        column, transform = _source_of(draft, partition), parse_transform(partition.transform)
        name = column.name
        if partition.transform != "identity":
            stem = f"{column.name}_{partition.transform}"
            name = next(it for it in (stem + "_" * length for length in count()) if it not in taken)
        fields.append(
            earlier.get((column.id, transform)) or PartitionField(column.id, next(ids), transform, name)
        )
    same = (spec for spec in metadata.partition_specs if list(spec.fields) == fields)
    draft.spec = next(same, None) or PartitionSpec(*fields, spec_id=max(metadata.specs()) + 1)


def by_partition(rows: pa.RecordBatch, draft: Draft) -> Iterator[tuple[Any, Record, pa.RecordBatch]]:
    """Each partition's rows in their order, with a key for it and its values."""
    by_id = {column.id: column for column in draft.columns.values()}
    values = [_partition_values(rows, field, by_id.get(field.source_id)) for field in draft.spec.fields]
    # Some engines take a column's values from its partition, so 0.0 and -0.0 cannot share one.
    keys = one_per_row([it.cast(pa.string()) if pa.types.is_floating(it.type) else it for it in values])
    numbers = pc.dictionary_encode(keys, null_encoding="encode").indices.to_numpy()
    order = np.argsort(numbers, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        first = positions[0]
        yield repr(keys[first].as_py()), Record(*(it[first].as_py() for it in values)), rows.take(positions)


def _source_of(draft: Draft, partition: Partition) -> Column:
    named = (
        it
        for name, it in draft.columns.items()
        if name not in LINEAGE and column_name(name) == partition.column
    )
    if not (column := next(named, None)):
        problem = (
            f"`partition_by` names the column {partition.column}, which has no values in it or in the table"
        )
        raise BadFile(
            Kind.TABLE, problem, remedy="Correct the name, or declare the column's type under `columns`"
        )
    if not parse_transform(partition.transform).can_transform(column.field.field_type):
        type = column.type or column.field.field_type
        problem = f"`partition_by` has {partition}, but the column {column.name} is {type}"
        raise BadFile(
            Kind.TABLE, problem, remedy="Declare its `type` and any `format`, or partition it otherwise"
        )
    return column


def _partition_values(rows: pa.RecordBatch, field: PartitionField, column: Column | None) -> pa.Array:
    transform = str(field.transform)
    if transform == "void":
        return pa.nulls(len(rows), pa.int32())
    if not column:
        problem = f"the table's partition {field.name} comes from inside a nested column, which bucketload cannot fill"
        raise BadFile(Kind.TABLE, problem, remedy="Set `partition_by`")
    values = as_numbers_or_bytes(rows[column.name])
    if transform == "identity":
        return values
    if unit := _TIME_UNITS.get(transform):
        own_unit = "D" if column.arrow.type == pa.date32() else "us"
        times = numpy_view(values.cast(pa.int64()).fill_null(0), f"M8[{own_unit}]")
        return pa.array(times.astype(f"M8[{unit}]").astype(np.int32), mask=to_mask(values.is_null()))
    distinct = pc.dictionary_encode(values)  # A person has given the table buckets or truncation.
    apply = field.transform.transform(column.field.field_type)
    result = pa.int32() if transform.startswith("bucket") else values.type
    return pa.array(map(apply, distinct.dictionary.to_pylist()), result).take(distinct.indices)
