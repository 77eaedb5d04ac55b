"""Giving stored values another type. The loader converts each distinct one, by the rules that it reads files by."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa

from bucketload.destinations.changes import Retype, StagedFile
from bucketload.destinations.columnar import conversions
from bucketload.destinations.columnar.staging import ArrowSink, digits_in
from bucketload.destinations.columnar.values import Digits, as_stored, parquet_type, shortest_text
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.rows import NO_ROWS, Rows
from bucketload.destinations.snowflake.sql import listed
from bucketload.destinations.snowflake.types import EXACT_NUMBERS, Column, plain_type
from bucketload.errors import BadFile
from bucketload.schema.types import NUMERIC
from bucketload.storage.spools import Spool

_VALUES_AT_ONCE = 50_000

Convert = Callable[[pa.Array], pa.Array]


class Converted(NamedTuple):
    rows: Rows
    digits: Digits = Digits()
    """That the column needs, if it is a numeric."""
    is_respelled: bool = False
    """Whether its values take more than a cast."""


def converted(draft: Draft, rows: Rows, retype: Retype, convert: Convert) -> Converted:
    """Raises BadFile if a value would change."""
    names = {retype.old.name, retype.new.name}
    if names <= set(EXACT_NUMBERS):
        numbers = convert(_extremes(draft, rows, rows.columns[retype.column]))
        return Converted(rows, Digits.of(numbers) if retype.new == NUMERIC else Digits())
    if retype.old == retype.new or names <= {"json", "jsonb"}:
        return Converted(rows)
    return looked_up(draft, rows, retype, convert)


def in_present_types(draft: Draft, rows: Rows, refusal: Callable[[str], BadFile]) -> Rows:
    """Rows from a side table, as they would be had they stayed in the table. Columns without values are left out."""
    names = rows.with_values(draft.session, rows.columns)
    for name in names:
        try:
            rows = in_present_type(draft, rows, rows.columns[name])
        except (BadFile, LookupError) as error:
            raise refusal(name) from error
    return rows.as_columns(draft.columns[name] for name in names) if names else NO_ROWS


def in_present_type(draft: Draft, rows: Rows, old: Column) -> Rows:
    """With that one column converted. Raises LookupError if the table has none that could take its values."""
    new = draft.columns[old.name]
    if (old.type, old.kind) == (new.type, new.kind):
        return rows
    if not old.type or not new.type:
        raise LookupError(old.name)
    jump = replace(
        draft.by_hand.get(old.name) or Retype(old.name, old.type, new.type), old=old.type, new=new.type
    )
    history = conversions.from_json(old.name, draft.notes.history.get(old.name, ()))
    rows, digits, _ = converted(
        draft, rows, jump, lambda values: conversions.by_history(values, jump, history)
    )
    if new.type == NUMERIC and not digits.fit(new.scale):
        raise conversions.refusal(jump, conversions.TOO_MANY_DIGITS)
    return rows


def _extremes(draft: Draft, rows: Rows, column: Column) -> pa.Array:
    """If the least, the greatest and the one with the most decimals fit a type, so does every number."""
    decimals = f"length(rtrim(split_part({column.sql}::varchar, '.', 2), '0'))"
    picks = (f"min({column.sql})", f"max({column.sql})", f"max_by({column.sql}, {decimals})")
    texts = draft.session.row(f"select {listed(f'{it}::varchar' for it in picks)} from {rows.sql}")
    return pa.array([text and Decimal(text) for text in texts], pa.decimal128(38, column.scale))


def looked_up(draft: Draft, rows: Rows, retype: Retype, convert: Convert) -> Converted:
    """Upload each distinct value beside what it becomes, and join the rows to those pairs."""
    column, plain = rows.columns[retype.column], plain_type(rows.columns[retype.column].stored_as)
    assert plain
    if column.collation:
        raise conversions.refusal(retype, "its collation may take two values for one")
    value = f"to_json({column.sql})" if column.stored_as == "VARIANT" else column.sql
    distinct = f"select distinct {value} from {rows.sql} where {column.sql} is not null"
    with closing(Spool()) as spool:
        file = StagedFile(0, {"old": plain, "new": retype.new}, spool)
        sink, has_values = ArrowSink(file), False
        is_respelled = not column.can_be(retype.new)
        for chunk in draft.session.chunks(distinct, _VALUES_AT_ONCE):
            old = _as_arrow([value for (value,) in chunk], parquet_type(plain))
            new = convert(old.cast(pa.float32()) if retype.old.name == "real" else old)
            sink.write(pa.record_batch([old, new], names=["old", "new"]))
            has_values, is_respelled = True, is_respelled or not _are_spelled_alike(old, new, retype)
        digits = digits_in([file]).get("new", Digits())
        if not is_respelled:
            return Converted(rows, digits)
        if not has_values or draft.is_trial:
            return Converted(
                rows.as_columns(it for it in rows.columns.values() if it is not column), digits, True
            )
        pairs = draft.upload([file])
    old_sql, new_column = pairs.columns["old"].sql, pairs.columns["new"]
    joined = f"{rows.sql} stored left join {pairs.sql} pair on stored.{column.sql} = pair.{old_sql}"
    check = (
        f"count(*) = (select count(*) from {rows.sql}) and count(stored.{column.sql}) = count(pair.{old_sql})"
    )
    if not draft.session.row(f"select {check} from {joined}")[0]:
        raise conversions.refusal(
            retype, "a stored value is finer than bucketload can read, as with nanoseconds"
        )
    values = (
        f"pair.{new_column.sql} as {it.sql}" if it is column else f"stored.{it.sql}"
        for it in rows.columns.values()
    )
    columns = {**rows.columns, column.name: replace(column, stored_as=new_column.stored_as, type=retype.new)}
    return Converted(Rows(f"(select {listed(values)} from {joined})", columns), digits, True)


def _are_spelled_alike(old: pa.Array, new: pa.Array, retype: Retype) -> bool:
    return bool(shortest_text(old) == shortest_text(as_stored(new, retype.new, parquet_type(retype.new))))


def _as_arrow(values: Sequence[object], type: pa.DataType) -> pa.Array:
    return pa.array([bytes(it) if isinstance(it, bytearray) else it for it in values], type)
