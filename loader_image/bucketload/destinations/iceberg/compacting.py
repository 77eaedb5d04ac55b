"""Joining small data files, of which a source that loads every few minutes makes hundreds a day."""

from collections import defaultdict
from typing import Any

from bucketload.destinations.changes import Committed, NothingToDo
from bucketload.destinations.iceberg import stragglers
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.parquet import FILE_BYTES
from bucketload.destinations.iceberg.reading import StoredFile
from bucketload.destinations.iceberg.snapshots import worth_joining
from bucketload.destinations.iceberg.writing import Writer
from bucketload.errors.wording import plural
from bucketload.schema.names import FILE_ID

_FEWEST_FILES = 4
_CHEAP_BYTES = 1 << 20
_MOST_BYTES, _MOST_FILES = 2 * FILE_BYTES, 500  # in one commit, for which loaders wait


def compact(draft: Draft, may_join: bool) -> Committed | NothingToDo:
    """Files in a former type come first, in a commit of their own, since other engines then see other values."""
    if converted := stragglers.convert(draft, may_undo=False):
        return Committed(report=f"converted {plural(converted, 'data file')} to the table's types")
    return _join(draft) if may_join else NothingToDo()


def _join(draft: Draft) -> Committed | NothingToDo:
    draft.changes_rows = False
    by_partition: dict[Any, list[StoredFile]] = defaultdict(list)
    for file in draft.files():
        if file.size < FILE_BYTES // 2 and file.data.spec_id == draft.spec.spec_id and file.is_readable:
            by_partition[repr(file.data.partition)].append(file)

    size = 0
    with Writer(draft) as writer:
        for files in by_partition.values():
            chosen = worth_joining(files, lambda file: file.size, _CHEAP_BYTES, _FEWEST_FILES)
            # In the order of loading, so that a correction still finds a file's rows by the bounds of `_file_id`.
            for count, file in enumerate(
                sorted(chosen, key=lambda it: it.bounds(draft.columns[FILE_ID]) or (0, 0))
            ):
                if (size >= _MOST_BYTES or len(draft.removed) >= _MOST_FILES) and (
                    not count or count >= _FEWEST_FILES
                ):
                    break
                draft.remove(file)
                size += file.size
                for rows in draft.rows(file):
                    writer.write(rows)
            writer.end_files()
    if len(draft.added) >= len(draft.removed):
        return NothingToDo()
    return Committed(report=f"joined {plural(len(draft.removed), 'data file')} into {len(draft.added):,}")
