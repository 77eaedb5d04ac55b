"""The rows that a new version replaced: moving them to side tables, and putting them back."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from bucketload.destinations.changes import Committed, Restore, Unload
from bucketload.destinations.snowflake import converting, sharing, side_tables
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.rows import FILE_ID, Rows, union
from bucketload.destinations.snowflake.sql import is_among
from bucketload.destinations.snowflake.version import Version
from bucketload.errors import BadFile
from bucketload.ledger.versions import Replacement
from bucketload.schema import names


class Move:
    """Of the old files' rows out of the table. Make it before the draft begins, and call `make` after."""

    def __init__(self, draft: Draft, replaced: Sequence[Replacement], new: Rows | None = None) -> None:
        """Those that are among the `new` rows of their successors are not kept."""
        successors = {it.old_id: it.new_id for it in replaced}
        self._draft = draft
        found = (
            draft.old_rows.where(is_among(FILE_ID, successors)).count_by_file(draft.session)
            if successors
            else {}
        )
        self.counts: Counter[int] = Counter()
        """By the file that replaces them."""
        for old_id, rows in found.items():
            self.counts[successors[old_id or 0]] += rows
        self._which = is_among(FILE_ID, [it or 0 for it in found])
        with_rows = {old_id: new_id for old_id, new_id in successors.items() if old_id in found}
        self.shared, self._is_kept = sharing.between(draft, with_rows, new) if new else sharing.Sharing()
        has_left = self.counts.total() > sum(it.rows for it in self.shared)
        self._side_table = self._table_for(draft) if has_left else None

    def make(self) -> None:
        if self._side_table:
            kept = self._draft.old_rows.where(f"{self._which} and {self._is_kept}")
            self._draft.copy(kept, self._side_table, self._which)
        if self.counts:
            self._draft.remove(self._which)

    @staticmethod
    def _table_for(draft: Draft) -> Rows:
        """A rebuild commits its DML before it lands, so it can share no table with the present version."""
        columns = draft.old_rows.columns
        digest, known = side_tables.digest_of(columns.values()), draft.notes.replaced_rows
        usable = (name for name in known if known[name] == digest and draft.tables.properties(name))
        if draft.rebuild or not (name := next(usable, None)):
            known[name := draft.create_side_table(side_tables.REPLACED, columns.values())] = digest
        return Rows(draft.tables.side(name), columns)


def of_files(
    version: Version, file_ids: Collection[int] | None
) -> Iterator[tuple[str, Rows, dict[int, int]]]:
    """Each side table that has some: its name, all its rows, and how many it has of each file. None is every file."""
    for name in version.notes.replaced_rows:
        if rows := side_tables.read(version.tables, name):
            wanted = rows if file_ids is None else rows.where(is_among(FILE_ID, file_ids))
            if counts := wanted.count_by_file(version.tables.session):
                yield name, rows, {file_id or 0: count for file_id, count in counts.items()}


def restore(draft: Draft, change: Restore) -> Committed:
    def refusal(column: str) -> BadFile:
        return BadFile.of(Restore.refusal(column))

    if names.FILE_ID not in draft.columns:
        raise refusal(names.FILE_ID)
    wanted = is_among(FILE_ID, change.file_ids)
    kept = [rows for _, rows, _ in of_files(draft.version, change.file_ids)]
    holder_ids = {it.holder_id for it in change.shared}
    holders = (
        [draft.old_rows, *(rows for _, rows, _ in of_files(draft.version, holder_ids))] if holder_ids else []
    )
    parts = [*(rows.where(wanted) for rows in kept), *sharing.as_own_rows(draft, change.shared, holders)]
    columns = [it for it in draft.columns.values() if not it.is_virtual]
    returning = union([converting.in_present_types(draft, rows, refusal) for rows in parts], columns)
    if change.shared:  # Some are read from rows that are about to leave the table.
        returning = Rows(draft.keep_result(f"select * from {returning.sql}"), returning.columns)
    move = Move(draft, change.replaced, returning)
    draft.begin()
    move.make()
    draft.copy(returning, draft.table, wanted)
    for rows in kept:
        draft.session.write(f"delete from {rows.sql} where {wanted}")
    return Committed(move.counts, shared=move.shared)


def unload(draft: Draft, change: Unload) -> Committed:
    move = Move(draft, change.files)
    deleted = side_tables.read(draft.tables, draft.notes.deleted_keys)
    draft.begin()
    move.make()
    if deleted:
        draft.session.write(f"delete from {deleted.sql} where {is_among(FILE_ID, change.file_ids)}")
    return Committed(move.counts, left_empty=not draft.table.count(draft.session))
