"""Data files that have a column in a former type, which other engines read as null.

They come back with a rollback, or from a writer that began before the type changed.
"""

from collections import deque
from collections.abc import Iterable

from pyiceberg.types import NestedField

from bucketload.destinations.iceberg import markers
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.reading import StoredFile
from bucketload.destinations.iceberg.types import Column, column_of
from bucketload.destinations.iceberg.writing import Writer
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind


def convert(draft: Draft, may_undo: bool) -> int:
    """Write them again in the table's types. Gives how many there were.

    If some value does not convert, a column that has values in no other file `may_undo` its change of type.
    """
    is_as_we_left_it = markers.is_ours(draft.metadata.current_snapshot()) and not markers.undone_snapshot(
        draft.metadata
    )
    to_write: dict[StoredFile, None] = {}
    for column in [it for it in draft.columns.values() if it.former_ids and not is_as_we_left_it]:
        files = _stragglers(draft, column)
        if not _all_convert(draft, files, column):
            if not may_undo or any(draft.has_values(it, column) for it in draft.files() if it not in files):
                raise BadFile(
                    Kind.TABLE,
                    f"another writer added rows with {column.name} in its former type, and one does not convert",
                    remedy="They show null there. Delete them, and then retry the file",
                    column=column.name,
                )
            column = _undo(draft, column, set(files.values()))
            files = _stragglers(draft, column)
        to_write |= dict.fromkeys(files)
    with Writer(draft) as writer:
        for file in to_write:
            draft.remove(file)
            for rows in draft.rows(file):
                writer.write(rows)
    return len(to_write)


def _stragglers(draft: Draft, column: Column) -> dict[StoredFile, NestedField]:
    fields = (
        (file, draft.former_field(file, column))
        for file in draft.files()
        if file.may_have_former_field(column)
    )
    return {file: field for file, field in fields if field}


def _all_convert(draft: Draft, files: Iterable[StoredFile], column: Column) -> bool:
    try:
        for file in files:
            deque(draft.rows(file, [column]), maxlen=0)
    except BadFile:
        return False
    return True


def _undo(draft: Draft, column: Column, fields: set[NestedField]) -> Column:
    latest = max(fields, key=lambda field: field.field_id)
    field = column.field.model_copy(update={"field_id": latest.field_id, "field_type": latest.field_type})
    draft.columns[column.name] = column_of(field, draft.properties)
    return draft.columns[column.name]
