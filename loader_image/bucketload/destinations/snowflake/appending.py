"""Making an `Append` or an `Overwrite`."""

from bucketload.destinations.changes import Append, Committed, NoRowInCommon, Overwrite
from bucketload.destinations.snowflake import columns, replaced_rows, writing
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.overlap import have_a_row_in_common
from bucketload.destinations.snowflake.rows import FILE_ID
from bucketload.destinations.snowflake.sql import is_among


def append(draft: Draft, change: Append) -> Committed | NoRowInCommon:
    leaving = is_among(FILE_ID, [it.old_id for it in change.replaced])
    staying = columns.fit_columns(draft, change.files, change.retypes, leaving)
    incoming = draft.incoming(change.files)
    for condition in change.overlaps:
        new = incoming.where(is_among(FILE_ID, [condition.file_id]))
        old = {it: draft.old_rows.where(is_among(FILE_ID, [it.old_id])) for it in condition.replaced}
        if unrelated := [
            it for it in old if not have_a_row_in_common(draft, old[it], new, condition.columns)
        ]:
            return NoRowInCommon(unrelated)
    move = replaced_rows.Move(draft, change.replaced, incoming)
    draft.begin(staying)
    move.make()
    writing.add_rows(draft, change.files, incoming)
    return Committed(move.counts, shared=move.shared)


def overwrite(draft: Draft, change: Overwrite) -> Committed | NoRowInCommon:
    """Unlike a swap of tables, deleting and inserting in one transaction leaves streams and policies alone."""
    if not draft.columns:  # An empty dump, and no table yet.
        return Committed()
    staying = columns.fit_columns(draft, change.files, change.retypes, leaving="true")
    incoming = draft.incoming(change.files) if change.files else None
    if (
        change.overlap
        and incoming
        and not have_a_row_in_common(draft, draft.old_rows, incoming, change.overlap.columns)
    ):
        return NoRowInCommon(change.overlap.replaced)
    removed, _ = draft.version.counts
    draft.begin(staying)
    draft.remove("true")
    if incoming:
        writing.add_rows(draft, change.files, incoming)
    return Committed({change.file_id: removed})
