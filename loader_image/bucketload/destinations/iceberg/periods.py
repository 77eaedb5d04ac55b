"""Making an `OverwritePeriods`. Only the data files with a row of those periods are read, and written again."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import Committed, NoRowInCommon, OverwritePeriods, SmallPeriod
from bucketload.destinations.columnar.values import shortest_text
from bucketload.destinations.iceberg import appending, columns, removing
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.overlap import have_a_row_in_common
from bucketload.destinations.iceberg.partitions import set_partitioning
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import one_per_row, staged_rows, without_negative_zero
from bucketload.destinations.iceberg.writing import Writer, add_rows
from bucketload.destinations.periods import Period, Plan, check_count
from bucketload.schema.arrays import Mask, to_mask
from bucketload.schema.names import FILE_ID, ROW_NUMBER


def overwrite_periods(draft: Draft, change: OverwritePeriods) -> Committed | NoRowInCommon | SmallPeriod:
    read_again_rows = _remove(draft, removing.pick_by_file_id(draft, list(change.read_again_ids)))
    columns.fit_columns(draft, change.files, change.retypes)
    set_partitioning(draft, change.partitions)
    per = [draft.columns[name] for name in change.columns]
    periods, examples = _incoming_periods(change, per)
    files = list(removing.files_that_may_have(draft, list(zip(per, examples.columns, strict=True))))
    for rows in (it for file in files for it in draft.rows(file, [*per, draft.columns[FILE_ID]])):
        keyed = pa.table({"key": _keys(rows, per), FILE_ID: rows[FILE_ID]})
        for count in keyed.group_by(keyed.column_names).aggregate([([], "count_all")]).to_pylist():
            if period := periods.get(count["key"]):
                period.stored[count[FILE_ID]] += count["count_all"]
    plan = Plan(change, periods)
    if unmet := plan.unmet(partial(_has_a_row_in_common, draft, change)):
        return unmet

    taken = pa.array(plan.taken.keys(), pa.binary())

    def is_taken(rows: pa.RecordBatch) -> Mask:
        return to_mask(pc.is_in(_keys(rows, per), taken))

    _remove(draft, removing.pick(draft, files, per, is_taken))
    left = {
        id for rows in _rows_of(draft, list(plan.losing_ids), []) for id in rows[FILE_ID].unique().to_pylist()
    }
    if plan.outdated_rows or change.stand_ins:
        incoming = staged_rows(change.files, list(draft.columns.values()))
        add_rows(
            draft, (it.filter(is_taken(it) & ~np.isin(it[ROW_NUMBER], change.stand_ins)) for it in incoming)
        )
    else:
        appending.add_files(draft, change.files)
    return plan.committed(read_again_rows, left, partial(draft.count_rows, 1))


def _incoming_periods(
    change: OverwritePeriods, per: Sequence[Column]
) -> tuple[dict[bytes, Period], pa.RecordBatch]:
    """The file's periods by their keys, and a row of each."""
    periods: dict[bytes, Period] = {}
    examples = []
    for rows in staged_rows(change.files, per):
        counts = (keys := _keys(rows, per)).value_counts()
        firsts = pc.index_in(counts.field("values"), keys).to_pylist()
        for key, count, first in zip(*(it.to_pylist() for it in counts.flatten()), firsts, strict=True):
            if key not in periods:
                check_count(len(periods) + 1)
                examples.append(example := rows.take([first]))
                periods[key] = Period(", ".join(shortest_text(it)[0].as_py() for it in example.columns), 0)
            periods[key].rows += count
    return periods, pa.concat_batches(examples)


def _keys(rows: pa.RecordBatch, per: Sequence[Column]) -> pa.Array:
    return one_per_row([shortest_text(without_negative_zero(rows[it.name])) for it in per]).cast(pa.binary())


def _remove(draft: Draft, picked: removing.Picked) -> int:
    with Writer(draft) as writer:
        return sum(map(len, removing.take_out(draft, picked, writer)))


def _rows_of(draft: Draft, file_ids: list[int], others: Sequence[Column]) -> Iterator[pa.RecordBatch]:
    """Those files' rows, with their `_file_id` and the other columns."""
    column = draft.columns[FILE_ID]
    ids = pa.array(file_ids, column.arrow.type)
    for file in removing.files_that_may_have(draft, [(column, ids)]) if file_ids else ():
        yield from (rows.filter(pc.is_in(rows[FILE_ID], ids)) for rows in draft.rows(file, [column, *others]))


def _has_a_row_in_common(draft: Draft, change: OverwritePeriods, old_id: int) -> bool:
    compared = [draft.columns[name] for name in change.overlap.columns]
    old, new = partial(_rows_of, draft, [old_id], compared), partial(staged_rows, change.files, compared)
    return have_a_row_in_common(old, new, change.overlap.columns)
