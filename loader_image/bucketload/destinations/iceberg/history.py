"""What the pipeline may ask about a table's replaced rows, outside a commit."""

from collections.abc import Collection, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.iceberg import (
    removing,
    replaced_rows,
    side_files,
)
from bucketload.destinations.iceberg.access import TableAccess
from bucketload.destinations.iceberg.overlap import have_a_row_in_common
from bucketload.destinations.iceberg.version import Version
from bucketload.destinations.interface import Drops
from bucketload.errors import BadFile
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.arrays import null_unless
from bucketload.schema.names import FILE_ID, LINEAGE


class History:
    def __init__(self, table: TableAccess, target: Target, ledger: Ledger | Transaction) -> None:
        self._table, self._target, self._ledger = table, target, ledger

    def files_among(self, file_ids: Collection[int]) -> set[int]:
        return {
            it.file_id
            for it in self._ledger.run(side_files.of_replaced_rows, self._target, file_ids)
            if it.file_id
        }

    def drop_values(self, file_ids: Collection[int], drops: Drops) -> None:
        """The old files wait for a sweep."""

        def without(rows: pa.RecordBatch) -> pa.RecordBatch:
            is_own = pc.is_in(rows[FILE_ID], pa.array(file_ids, rows[FILE_ID].type))
            arrays = [_without(rows[name], name, is_own, drops) for name in rows.schema.names]
            return pa.record_batch(arrays, schema=rows.schema)

        def has_any(location: str) -> bool:
            pairs = ((rows, without(rows)) for rows, _ in side.read(location))
            return any(
                old[it] != new[it] for old, new in pairs for it in old.schema.names if _may_change(it, drops)
            )

        with self._table.current() as version:
            if version:
                side = self._table.side_files(version)
                locations = set(filter(has_any, {it.location for it in side.of_replaced_rows(file_ids)}))
                side.rewrite(
                    [it for it in side.all() if it.location in locations], replaced_rows.FOLDER, without
                )
                self._ledger.run(side_files.record, self._target, side.added, side.removed)

    def overlap(self, old_id: int, new_id: int, columns: Collection[str]) -> bool:
        with self._table.current() as version:
            if not version:
                return False
            read = [version.columns[name] for name in (FILE_ID, *columns)]

            def new() -> Iterator[pa.RecordBatch]:
                for file, positions in removing.pick_by_file_id(version, [new_id]).items():
                    yield from (
                        rows.filter(mask)
                        for rows, mask in removing.with_masks(version.rows(file, read), positions)
                    )

            try:
                return have_a_row_in_common(partial(self._rows_of, version, [old_id]), new, columns)
            except BadFile:  # Where that cannot be told, it is safer to keep a copy out.
                return True

    def delete(self, file_ids: Collection[int]) -> int:
        files = self._ledger.run(side_files.of_replaced_rows, self._target, file_ids)
        self._ledger.run(side_files.record, self._target, [], files)
        return sum(file.rows for file in files)

    def _rows_of(self, version: Version | None, file_ids: Collection[int]) -> Iterator[pa.RecordBatch]:
        if version:
            side = self._table.side_files(version)
            yield from (rows for rows, _ in replaced_rows.read(side, side.of_replaced_rows(file_ids)))


def _may_change(name: str, drops: Drops) -> bool:
    return name not in LINEAGE and (drops.is_dropped(name) or drops.has_dropped_fields(name))


def _without(values: pa.Array, name: str, is_own: pa.Array, drops: Drops) -> pa.Array:
    if not _may_change(name, drops):
        return values
    if drops.is_dropped(name):
        return null_unless(values, pc.invert(is_own))
    if values.type != pa.string():
        return values
    edited = [text and drops.without_fields(name, text) for text in values.to_pylist()]
    return pc.if_else(is_own, pa.array(edited, pa.string()), values)
