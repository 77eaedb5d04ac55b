"""Keeping no copy of the rows that a version shares with its successor, and finding them again for a restore."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import UTC
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bucketload.destinations.changes import Restore, StagedFile
from bucketload.destinations.columnar.staging import ArrowSink
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.rows import FILE_ID, ROW_NUMBER, Rows
from bucketload.destinations.snowflake.sql import listed, literal, number_pairs
from bucketload.errors import BadFile
from bucketload.ledger.shared_rows import MOST_SPANS, Shared, Span
from bucketload.schema import names
from bucketload.schema.types import BIGINT
from bucketload.storage.spools import Spool

_PAIRS = """
    with both_sides as (
        select "#old", true as "#is_old", {number} as "#number", {loaded_at} as "#at", {content}
        from {old} old_rows join {successors} pairs on pairs."#old" = {file}
        union all
        select "#old", false, {number}, null, {content}
        from {new} new_rows join {successors} pairs on pairs."#new" = {file}
    ), counted as (
        select *, row_number() over (partition by "#old", "#is_old", {content} order by "#number") as "#nth"
        from both_sides
    ), paired as (
        select "#old", min(iff("#is_old", "#number", null)) as "#own",
               min(iff("#is_old", null, "#number")) as "#holders", min("#at") as "#at"
        from counted group by "#old", "#nth", {content} having count("#number") = 2
    ), placed as (
        select *, "#own" - row_number() over (partition by "#old", "#holders" - "#own" order by "#own") as "#span"
        from paired
    ), measured as (
        select *, min("#own") over (partition by "#old", "#holders" - "#own", "#span") as "#start",
                  count(*) over (partition by "#old", "#holders" - "#own", "#span") as "#length"
        from placed
    )
    select * from measured qualify dense_rank() over (partition by "#old" order by "#length" desc, "#start") <= {most}
"""


class Sharing(NamedTuple):
    shared: Sequence[Shared] = ()
    is_kept: str = "true"
    """A condition on the old versions' rows."""


def between(draft: Draft, successors: Mapping[int, int], new: Rows) -> Sharing:
    """Where Snowflake's own comparison could take two values for one, or could not be made, every row is kept."""
    old = draft.old_rows
    columns = [it for it in old.columns.values() if it.name not in names.LINEAGE]
    is_comparable = all(it.type and not it.collation and it == draft.columns.get(it.name) for it in columns)
    if not (successors and columns and is_comparable):
        return Sharing()
    pairs = draft.keep_result(
        _PAIRS.format(
            old=old.sql,
            new=new.as_columns(old.columns.values()).sql,
            successors=number_pairs("#old", "#new", successors.items()),
            content=listed(it.sql for it in columns),
            file=FILE_ID,
            number=ROW_NUMBER,
            loaded_at=old.columns[names.LOADED_AT].sql,
            most=MOST_SPANS,
        )
    )
    spans, loaded_at = defaultdict(list), {}
    query = f'select "#old", "#at", "#own", "#holders", "#length" from {pairs} where "#own" = "#start" order by "#own"'
    for old_id, at, *span in draft.session.rows(query):
        spans[int(old_id)].append(Span(*map(int, span)))
        loaded_at[int(old_id)] = at and at.replace(tzinfo=at.tzinfo or UTC).isoformat()
    return Sharing(
        [Shared(old_id, successors[old_id], loaded_at[old_id], own) for old_id, own in spans.items()],
        f"""not exists (
            select 1 from {pairs} pairs where pairs."#old" = {FILE_ID} and pairs."#own" = {ROW_NUMBER}
        )""",
    )


def as_own_rows(draft: Draft, shared: Sequence[Shared], holders: Sequence[Rows]) -> list[Rows]:
    """Those of the holders' rows that other files share, with the lineage that they had in those."""
    if not shared:
        return []
    links = _upload_links(draft, shared)
    times = {it.file_id: it.loaded_at for it in shared}
    time = " ".join(f"when {file_id:d} then {literal(at)}" for file_id, at in times.items())
    link = {name: f"link.{column.sql}" for name, column in links.columns.items()}
    found = []
    for rows in holders:
        lineage = {
            names.FILE_ID: link["own_file"],
            names.ROW_NUMBER: link["own_row"],
            names.LOADED_AT: f"cast(case {link['own_file']} {time} end as {rows.columns[names.LOADED_AT].stored_as})",
        }
        values = (f"{lineage.get(it.name, f'holder.{it.sql}')} as {it.sql}" for it in rows.columns.values())
        on = f"holder.{FILE_ID} = {link['holder_file']} and holder.{ROW_NUMBER} = {link['holder_row']}"
        found.append(
            Rows(
                f"(select {listed(values)} from {rows.sql} holder join {links.sql} link on {on})",
                rows.columns,
            )
        )
    counts = [rows.count_by_file(draft.session) for rows in found]
    for it in shared:
        if sum(own.get(it.file_id, 0) for own in counts) != sum(
            own.rows for own in shared if own.file_id == it.file_id
        ):
            raise BadFile.of(Restore.lacks_rows(it))
    return [rows for rows, count in zip(found, counts, strict=True) if count]


def _upload_links(draft: Draft, shared: Sequence[Shared]) -> Rows:
    """One for each row, since a statement has no room for many spans."""
    columns = dict.fromkeys(("own_file", "own_row", "holder_file", "holder_row"), BIGINT)
    with closing(Spool()) as spool:
        sink = ArrowSink(file := StagedFile(0, columns, spool))
        for it in shared:
            own = np.concatenate([np.arange(span.start, span.start + span.length) for span in it.spans])
            holders = np.concatenate([np.arange(span.holder_start, span.holder_end) for span in it.spans])
            arrays = [np.full(len(own), it.file_id), own, np.full(len(own), it.holder_id), holders]
            sink.write(pa.record_batch(arrays, names=list(columns)))
        return draft.upload([file])
