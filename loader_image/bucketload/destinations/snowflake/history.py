"""What the pipeline may ask about a table's replaced rows, outside a commit."""

from collections.abc import Collection
from contextlib import closing

import pyarrow as pa

from bucketload.destinations.changes import Retype
from bucketload.destinations.interface import Drops
from bucketload.destinations.snowflake import converting, overlap, replaced_rows
from bucketload.destinations.snowflake.access import TableAccess
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.rows import FILE_ID, ROW_NUMBER, Rows
from bucketload.destinations.snowflake.sql import is_among
from bucketload.destinations.snowflake.types import Column
from bucketload.ledger.commits import Marker
from bucketload.schema.names import LINEAGE
from bucketload.schema.types import TEXTS


class History:
    def __init__(self, table: TableAccess) -> None:
        self._table = table

    def files_among(self, file_ids: Collection[int]) -> set[int]:
        if not file_ids:
            return set()
        with self._table.current() as version:
            return {
                file_id for _, _, counts in replaced_rows.of_files(version, file_ids) for file_id in counts
            }

    def drop_values(self, file_ids: Collection[int], drops: Drops) -> None:
        """It only ever updates, so a loader that wakes from a freeze cannot bring a row back."""
        with self._table.current() as version, closing(Draft(version, Marker())) as draft:
            for _, rows, counts in list(replaced_rows.of_files(version, file_ids)):
                own = is_among(FILE_ID, counts)
                for name in rows.where(own).with_values(draft.session, rows.columns.keys() - LINEAGE):
                    if statement := _dropping(draft, rows, own, rows.columns[name], drops):
                        draft.session.write(statement)
                        draft.session.commit()

    def overlap(self, old_id: int, new_id: int, columns: Collection[str]) -> bool:
        with self._table.current() as version, closing(Draft(version, Marker())) as draft:
            return any(
                overlap.have_a_row_in_common(
                    draft, old, draft.old_rows.where(is_among(FILE_ID, [new_id])), columns
                )
                for old in self._rows_of([old_id])
            )

    def delete(self, file_ids: Collection[int]) -> int:
        if not file_ids:
            return 0
        with self._table.current() as version:
            session, found = version.tables.session, list(replaced_rows.of_files(version, file_ids))
            try:
                for _, rows, counts in found:
                    session.write(f"delete from {rows.sql} where {is_among(FILE_ID, counts)}")
                session.commit()
            finally:
                session.roll_back()
            return sum(sum(counts.values()) for _, _, counts in found)

    def _rows_of(self, file_ids: Collection[int]) -> list[Rows]:
        with self._table.current() as version:
            found = replaced_rows.of_files(version, file_ids)
            return [rows.where(is_among(FILE_ID, counts)) for _, rows, counts in found]


def _dropping(draft: Draft, rows: Rows, which: str, column: Column, drops: Drops) -> str | None:
    if drops.is_dropped(column.name):
        return f"update {rows.sql} set {column.sql} = null where {which}"
    if not (
        drops.has_dropped_fields(column.name)
        and column.type
        and column.type.name in (*TEXTS, "json", "jsonb")
    ):
        return None

    def without_fields(texts: pa.Array) -> pa.Array:
        return pa.array([drops.without_fields(column.name, it) for it in texts.to_pylist()], pa.string())

    same_type = Retype(column.name, column.type, column.type)
    edited = converting.looked_up(draft, rows.where(which), same_type, without_fields)
    if not edited.is_respelled:
        return None
    values = draft.keep_result(f"select {FILE_ID}, {ROW_NUMBER}, {column.sql} from {edited.rows.sql}")
    return f"""
        merge into {rows.sql} stored using {values} edited
        on stored.{FILE_ID} = edited.{FILE_ID} and stored.{ROW_NUMBER} = edited.{ROW_NUMBER}
        when matched then update set {column.sql} = edited.{column.sql}
    """
