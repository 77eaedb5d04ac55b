"""Data files that have a column in a former type, which other engines read as null.

They come back with a rollback, or from a writer that began before the type changed.
"""

from bucketload.destinations.iceberg import markers
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.writing import Writer


def convert(draft: Draft) -> int:
    """Write them again in the table's types. Gives how many there were."""
    retyped = [column for column in draft.columns.values() if column.former_ids]
    is_as_we_left_it = markers.is_ours(draft.metadata.current_snapshot()) and not markers.undone_snapshot(
        draft.metadata
    )
    if not retyped or is_as_we_left_it:
        return 0
    files = [
        file
        for file in draft.files()
        if any(file.may_have_former_field(it) and draft.has_former_field(file, it) for it in retyped)
    ]
    with Writer(draft) as writer:
        for file in files:
            draft.remove(file)
            for rows in draft.rows(file):
                writer.write(rows)
    return len(files)
