"""Trying a file's types and layout on a draft that is never written."""

from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.table import Table

from bucketload.destinations.changes import Trial
from bucketload.destinations.iceberg import columns, merging
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.partitions import set_partitioning
from bucketload.destinations.iceberg.reading import StoredFile
from bucketload.destinations.iceberg.types import Column
from bucketload.schema.names import FILE_ID


def rehearse(table: Table, trial: Trial) -> None:
    draft = _DraftWithout(table, trial.displaced_ids)
    columns.change_columns(draft, trial.new_columns)
    columns.set_types(draft, [trial.file], trial.retypes)
    set_partitioning(draft, trial.partitions)
    if trial.rule:
        merging.check_can_compare(draft, trial.rule)


class _DraftWithout(Draft):
    """It hides some files' rows, where a commit would write their data files again."""

    def __init__(self, table: Table, file_ids: Collection[int]) -> None:
        super().__init__(table)
        self._hidden = pa.array(file_ids, pa.int64())

    def rows(self, file: StoredFile, columns: Sequence[Column] | None = None) -> Iterator[pa.RecordBatch]:
        wanted = columns or list(self.columns.values())
        for rows in super().rows(file, [self.columns[FILE_ID], *wanted]):
            yield rows.filter(pc.invert(pc.is_in(rows[0], self._hidden))).remove_column(0)

    def has_values(self, file: StoredFile, column: Column) -> bool:
        """The file's statistics count the hidden rows too."""
        return any(rows[0].null_count < len(rows) for rows in self.rows(file, [column]))
