"""Making a `Merge`. Only the data files with a row that has lost its key are written again."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import Committed, Merge, MergeRule, Outranked
from bucketload.destinations.columnar import comparing, conversions
from bucketload.destinations.iceberg import columns, removing
from bucketload.destinations.iceberg.contest import Contest
from bucketload.destinations.iceberg.deleted_keys import DeletedKeys, is_deletion
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.partitions import set_partitioning
from bucketload.destinations.iceberg.reading import StoredFile
from bucketload.destinations.iceberg.side_files import SideFile, SideFiles
from bucketload.destinations.iceberg.values import one_per_row, staged_rows
from bucketload.destinations.iceberg.writing import Writer
from bucketload.schema.arrays import Mask
from bucketload.schema.names import FILE_ID, LINEAGE, ROW_NUMBER
from bucketload.schema.types import TEXTS


def merge(
    draft: Draft, side: SideFiles, change: Merge, in_order: Callable[[list[int]], list[int]]
) -> Committed | Outranked:
    read_again = {it.old_id: it.new_id for it in change.read_again if change.retypes}
    removed = _take_back(draft, read_again)
    _check_keys_stay_apart(draft, change)
    columns.fit_columns(draft, change.files, change.retypes)
    set_partitioning(draft, change.partitions)
    check_can_compare(draft, change.rule)

    deleted = DeletedKeys(draft, side, change.rule, forgotten=list(read_again))
    if isinstance(result := Contest(draft, deleted, change, in_order).decide(), Outranked):
        return result
    losers = {place: np.concatenate(positions) for place, positions in result.losers.items()}

    with Writer(draft) as writer:
        beaten = removing.take_out(
            draft, {it: losers[it] for it in losers if isinstance(it, StoredFile)}, writer
        )
        with_peoples_values = _keep_peoples_columns(draft, change, beaten)

        def deletions() -> Iterator[pa.RecordBatch]:
            """It writes the other winners on the way."""
            incoming = staged_rows(change.files, list(draft.columns.values()))
            for rows, wins in removing.with_masks(incoming, np.flatnonzero(result.wins)):
                deletes = is_deletion(rows, change.rule) | _stands_in(rows, change)
                writer.write(with_peoples_values(rows.filter(wins & ~deletes)))
                yield rows.filter(wins & deletes)

        deleted.change({it: losers[it] for it in losers if isinstance(it, SideFile)}, deletions())
    return Committed(removed + result.displaced, not draft.count_rows(at_most=1), result.overruling_ids)


def _stands_in(rows: pa.RecordBatch, change: Merge) -> Mask:
    found = np.zeros(len(rows), bool)
    for file_id, numbers in change.stand_ins.items():
        found |= np.equal(rows[FILE_ID], file_id) & np.isin(rows[ROW_NUMBER], numbers)
    return found


def _take_back(draft: Draft, successors: dict[int, int]) -> Counter[int]:
    """Remove the rows of files that are being read again under another type, which need then not convert."""
    removed: Counter[int] = Counter()
    with Writer(draft) as writer:
        for rows in removing.take_out(draft, removing.pick_by_file_id(draft, successors), writer):
            removed.update(map(successors.__getitem__, rows[FILE_ID].to_pylist()))
    return removed


def _keep_peoples_columns(
    draft: Draft, change: Merge, beaten: Iterator[pa.RecordBatch]
) -> Callable[[pa.RecordBatch], pa.RecordBatch]:
    """Gives what fills a winner's columns that no file has, from the row that it has beaten."""
    from_files = {*change.file_columns, *LINEAGE, *(name for file in change.files for name in file.columns)}
    peoples = [name for name in draft.columns if name not in from_files]

    def keys_of(rows: pa.RecordBatch) -> pa.Array:
        return one_per_row([rows[name] for name in change.rule.keys])

    kept = [(keys_of(rows), rows.select(peoples)) for rows in beaten if peoples]
    if not kept:
        return lambda winners: winners
    keys, values = pa.concat_arrays([it for it, _ in kept]), pa.concat_batches([it for _, it in kept])

    def filled(winners: pa.RecordBatch) -> pa.RecordBatch:
        own = values.take(pc.index_in(keys_of(winners), keys))
        arrays = [(own if name in peoples else winners)[name] for name in winners.schema.names]
        return pa.record_batch(arrays, schema=winners.schema)

    return filled


def check_can_compare(draft: Draft, rule: MergeRule) -> None:
    comparing.check_can_compare({name: it.type for name, it in draft.columns.items()}, rule, "Iceberg")


def _check_keys_stay_apart(draft: Draft, change: Merge) -> None:
    for retype in change.retypes:
        if retype.column in change.rule.keys and retype.old.name in TEXTS:
            for file in draft.files():
                for rows in draft.rows(file, [draft.columns[retype.column]]):
                    conversions.check_keys_stay_apart(rows[0], retype)
