"""The keys whose winning row is a deletion. They are remembered, so that an older row cannot bring one back."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import ApplyDeletions, Committed, DeletionMark, HasDeletedKeys, MergeRule
from bucketload.destinations.columnar.comparing import values_of
from bucketload.destinations.columnar.values import as_stored, shortest_text
from bucketload.destinations.iceberg import converting, removing
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.side_files import SideFile, SideFiles
from bucketload.destinations.iceberg.types import Column
from bucketload.destinations.iceberg.values import as_rows, without_negative_zero
from bucketload.destinations.iceberg.writing import Writer
from bucketload.schema.arrays import Mask, Numbers, to_mask
from bucketload.schema.names import FILE_ID, ROW_NUMBER

FOLDER = "deleted-keys"
_FEW_KEYS = 100_000  # A file with fewer is joined with the next.


def compared_columns(draft: Draft, rule: MergeRule) -> list[Column]:
    """All that a row competes by."""
    return [draft.columns[name] for name in (*rule.keys, *rule.order_by, FILE_ID, ROW_NUMBER)]


def is_deletion(rows: pa.RecordBatch, rule: MergeRule) -> Mask:
    has_marks = [_has_mark(rows[mark.column], mark) for mark in rule.deletion_marks]
    is_marked: Mask = np.logical_and.reduce(has_marks) if has_marks else np.zeros(len(rows), bool)
    return is_marked


class DeletedKeys:
    """Each is the deletion's row, in the compared columns. Those of the `forgotten` files do not count."""

    def __init__(
        self, draft: Draft, side: SideFiles, rule: MergeRule, forgotten: Collection[int] = ()
    ) -> None:
        self._draft, self._side, self._columns = draft, side, compared_columns(draft, rule)
        self._forgotten = pa.array(forgotten, pa.int64())
        self.files = side.deleted_keys_so_far()

    def rows(self, file: SideFile) -> Iterator[pa.RecordBatch]:
        for rows, types in self._side.read(file.location):
            rows = rows.filter(pc.invert(pc.is_in(rows[FILE_ID], self._forgotten)))
            arrays = {
                it.name: converting.as_column(rows[it.name], types[it.name], it, self._draft.properties)
                for it in self._columns
                if it.name in types
            }
            yield as_rows(pa.record_batch(arrays), self._columns)

    def change(self, outdated: Mapping[SideFile, Numbers], new: Iterable[pa.RecordBatch]) -> None:
        new = filter(len, new)
        if (first := next(new, None)) is None and not outdated and not len(self._forgotten):
            return
        rewritten = [it for it in self.files if it in outdated or it.rows < _FEW_KEYS or len(self._forgotten)]
        staying = (
            rows.filter(~is_outdated)
            for file in rewritten
            for rows, is_outdated in removing.with_masks(
                self.rows(file), outdated.get(file, np.zeros(0, int))
            )
        )
        added = (as_rows(rows, self._columns) for rows in chain([] if first is None else [first], new))
        written = self._side.write(chain(staying, added), self._columns, FOLDER)
        self._side.added += [SideFile(location, None, counts.total()) for location, counts in written.items()]
        self._side.remove(rewritten)


def apply_deletions(draft: Draft, side: SideFiles, change: ApplyDeletions) -> Committed | HasDeletedKeys:
    """Delete the rows that have the rule's marks. Each has already won its key, so no other row comes back."""
    rule, deleted = change.rule, DeletedKeys(draft, side, change.rule)
    if change.only_if_none_yet and deleted.files:
        return HasDeletedKeys()
    read = [draft.columns[name] for name in (FILE_ID, *(mark.column for mark in rule.deletion_marks))]
    picked = removing.pick(
        draft, draft.files(), read, lambda rows: to_mask(rows[0].is_valid()) & is_deletion(rows, rule)
    )
    removed: Counter[int] = Counter()

    def counted(rows: pa.RecordBatch) -> pa.RecordBatch:
        removed.update(rows[FILE_ID].to_pylist())
        return rows

    with Writer(draft) as writer:
        deleted.change({}, map(counted, removing.take_out(draft, picked, writer)))
    return Committed(removed, left_empty=not draft.count_rows(at_most=1))


def _has_mark(values: pa.Array, mark: DeletionMark) -> Mask:
    marks = values_of(mark)
    if pa.types.is_decimal(
        values.type
    ):  # A mark that the column has no room for must not be rounded into one.
        marks = marks.cast(pa.decimal256(76, 38))
    else:
        marks = as_stored(marks, mark.type, values.type)
    return to_mask(
        pc.is_in(*(shortest_text(without_negative_zero(it)) for it in (values, marks.drop_null())))
    )
