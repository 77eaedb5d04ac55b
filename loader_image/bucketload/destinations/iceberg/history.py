"""What the pipeline may ask about a table's replaced rows, outside a commit."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import pyarrow as pa

from bucketload.destinations.iceberg import (
    removing,
    replaced_rows,
    side_files,
)
from bucketload.destinations.iceberg.access import TableAccess
from bucketload.destinations.iceberg.overlap import have_a_row_in_common
from bucketload.destinations.iceberg.version import Version
from bucketload.errors import BadFile, Refused
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.names import FILE_ID
from bucketload.schema.render import as_text


class History:
    def __init__(self, table: TableAccess, target: Target, ledger: Ledger | Transaction) -> None:
        self._table, self._target, self._ledger = table, target, ledger

    def files_among(self, file_ids: Collection[int]) -> set[int]:
        return {
            it.file_id
            for it in self._ledger.run(side_files.of_replaced_rows, self._target, file_ids)
            if it.file_id
        }

    def find_cell(self, file_ids: Collection[int], is_wanted: Callable[[str, str], bool]) -> str | None:
        with self._table.current() as version:
            try:
                for rows in self._rows_of(version, file_ids):
                    for name in rows.schema.names:
                        if any(
                            is_wanted(name, it) for it in as_text(rows[name]).unique().drop_null().to_pylist()
                        ):
                            return str(name)
            except BadFile as error:
                raise Refused(f"nothing was restored: {error}") from error
        return None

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
