"""The keys whose winning row is a deletion. They are remembered, so that an older row cannot bring one back."""

from collections.abc import Collection
from decimal import Decimal

import pyarrow as pa

from bucketload.destinations.changes import ApplyDeletions, Committed, DeletionMark, HasDeletedKeys, MergeRule
from bucketload.destinations.columnar.comparing import values_of
from bucketload.destinations.columnar.values import Digits, as_stored, parquet_type, shortest_text
from bucketload.destinations.snowflake import converting, side_tables
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.rows import FILE_ID, Rows
from bucketload.destinations.snowflake.sql import is_among, listed, literal
from bucketload.destinations.snowflake.types import EXACT_NUMBERS, Column
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.schema import names


def compared_columns(draft: Draft, rule: MergeRule) -> list[Column]:
    return [draft.columns[name] for name in (*rule.keys, *rule.order_by, names.FILE_ID, names.ROW_NUMBER)]


def table_for(
    draft: Draft, rule: MergeRule, read_again: Collection[int] = (), is_needed: bool = False
) -> Rows | None:
    """The side table that has them in the draft's types, which may be a new one. None if no key can be deleted.

    The deletions of files that are `read_again` need not convert, as they are about to come again.
    """
    columns = compared_columns(draft, rule)
    old = side_tables.read(draft.tables, draft.notes.deleted_keys)
    if not (old or rule.deletion_marks or is_needed):
        return None
    is_usable = old and side_tables.digest_of(old.columns.values()) == side_tables.digest_of(columns)
    # A rebuild commits its DML before it lands, so it can share no table with the present version.
    if not is_usable or draft.rebuild:
        old = old and _converted(draft, old.where(f"not {is_among(FILE_ID, read_again)}"), columns)
        draft.notes.deleted_keys = draft.create_side_table(side_tables.DELETED, columns, old)
    return Rows(draft.tables.side(draft.notes.deleted_keys or ""), {it.name: it for it in columns})


def check_convert(draft: Draft, rule: MergeRule) -> None:
    if old := side_tables.read(draft.tables, draft.notes.deleted_keys):
        _converted(draft, old, compared_columns(draft, rule))


def is_deletion(draft: Draft, rule: MergeRule, columns: Collection[str]) -> str:
    """For rows with those columns, as SQL that is never null."""
    if not rule.deletion_marks or any(mark.column not in columns for mark in rule.deletion_marks):
        return "false"
    tests = [_has_mark(draft.columns[mark.column], mark) for mark in rule.deletion_marks]
    return f"coalesce({' and '.join(tests)}, false)"


def apply_deletions(draft: Draft, change: ApplyDeletions) -> Committed | HasDeletedKeys:
    """Delete the rows that have the rule's marks. Each has already won its key, so no other row comes back."""
    deleted = table_for(draft, change.rule)
    if deleted and change.only_if_none_yet and deleted.count(draft.session):
        return HasDeletedKeys()
    if not deleted:
        return Committed()
    is_marked = f"{FILE_ID} is not null and {is_deletion(draft, change.rule, draft.columns)}"
    draft.begin()
    marked = draft.table.where(is_marked)
    counts = marked.count_by_file(draft.session)
    draft.insert(marked.as_columns(deleted.columns.values()), deleted)
    draft.remove(is_marked)
    removed = {file_id or 0: rows for file_id, rows in counts.items()}
    return Committed(removed, left_empty=not draft.table.count(draft.session))


def _converted(draft: Draft, old: Rows, columns: list[Column]) -> Rows:
    def refusal(name: str) -> BadFile:
        return BadFile(
            Kind.TABLE,
            f"a key that was deleted has a value in {name} that would change as {draft.columns[name].stored_as}",
            remedy="Declare a type that holds it, or run `bucketload reload SOURCE.yaml --all`, or correct or delete "
            f"its row in {draft.tables.side_schema}.{draft.version.notes.deleted_keys}. Then retry",
            column=name,
        )

    compared = old.as_columns(old.columns[it.name] for it in columns if it.name in old.columns)
    return converting.in_present_types(draft, compared, refusal)


def _has_mark(column: Column, mark: DeletionMark) -> str:
    if mark.type.name in EXACT_NUMBERS:  # One that the column has no room for must not be rounded into one.
        values = [f"{Decimal(it):f}" for it in mark.values if Decimal(it).is_finite() and _fits(it, column)]
    elif column.stored_as == "VARIANT":
        values = [f"parse_json({literal(it)})" for it in mark.values]
    else:
        texts = shortest_text(as_stored(values_of(mark), mark.type, parquet_type(mark.type))).to_pylist()
        values = [_constant(it, column) for it in texts]
    return f"{column.sql} in ({listed(values)})" if values else "false"


def _fits(number: str, column: Column) -> bool:
    return Digits.of(pa.array([number])).fit(column.scale)


def _constant(text: str, column: Column) -> str:
    if column.stored_as.startswith("BINARY"):
        return f"hex_decode_binary({literal(text[2:])})"
    return literal(text) if column.stored_as.startswith("VARCHAR") else f"{literal(text)}::{column.stored_as}"
