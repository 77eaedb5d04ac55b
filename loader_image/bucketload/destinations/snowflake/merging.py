"""Making a `Merge`: one query picks the incoming rows that win their keys, and one MERGE applies them."""

from collections import Counter
from collections.abc import Callable
from itertools import dropwhile

from bucketload.destinations.changes import Committed, Merge, Outranked
from bucketload.destinations.columnar.comparing import check_can_compare
from bucketload.destinations.snowflake import columns, deleted_keys, writing
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.rows import FILE_ID, ROW_NUMBER, Rows, union
from bucketload.destinations.snowflake.sql import is_among, listed, number_pairs
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind

# No column of a file has a # in its name.
_WINNERS = """
    with contenders as (
        select *, true as "#new", false as "#stored" from {incoming}
        union all select *, false, true from {stored}
        union all select *, false, false from {deleted}
    ), placed as (
        select contenders.*, row_number() over (
            partition by {keys} order by {greatest_first} files."#rank" desc nulls last, {row} desc nulls last
        ) as "#place"
        from contenders left join {ranks} files on files."#file" = {file}
    ), compared as (
        select *, max(iff("#place" = 1, {file}, null)) over (partition by {keys}) as "#deciding",
                  sum(iff("#stored", 1, 0)) over (partition by {keys}) as "#displaced"
        from placed
    )
    select {file}, {row}, "#place", "#displaced"
    from compared left join {corrections} pairs on pairs."#later" = {file} and pairs."#earlier" = "#deciding"
    where "#new" and ("#place" = 1 or pairs."#later" is not null)
    qualify row_number() over (partition by {keys} order by "#place") = 1
"""

InOrder = Callable[[list[int]], list[int]]
"""Sorts file ids so that a later one's rows beat an earlier one's."""


def merge(draft: Draft, change: Merge, in_order: InOrder) -> Committed | Outranked:
    rule, session = change.rule, draft.session
    read_again = {it.old_id: it.new_id for it in change.read_again if change.retypes}
    leaving = is_among(FILE_ID, read_again)
    staying = columns.fit_columns(draft, change.files, change.retypes, leaving, rule.keys)
    check_can_compare(draft.types, rule, "Snowflake")
    removed: Counter[int] = Counter()
    for old_id, rows in (draft.old_rows.where(leaving).count_by_file(session) if read_again else {}).items():
        removed[read_again[old_id or 0]] += rows

    incoming = draft.incoming(change.files)
    deleted = deleted_keys.table_for(
        draft, rule, [it.old_id for it in change.read_again], is_needed=bool(change.stand_ins)
    )
    places = draft.keep_result(_winners(draft, change, incoming, staying, deleted, in_order))
    by_file = f'select {FILE_ID}, max("#place"), max("#displaced"), sum("#displaced") from {places} group by {FILE_ID}'
    overruling_ids = set()
    for file_id, worst_place, most_displaced, displaced in session.rows(by_file):
        if most_displaced > 1:
            problem = "the table already has two rows with one `merge_key`"
            raise BadFile(Kind.TABLE, problem, remedy="Remove one, then retry the file")
        if worst_place > 1:
            overruling_ids.add(int(file_id))
        removed[int(file_id)] += int(displaced)
    if not overruling_ids.issubset(change.may_overrule):
        return Outranked()

    draft.begin(staying)
    if read_again:
        draft.remove(leaving)
    winners = incoming.where(f"({FILE_ID}, {ROW_NUMBER}) in (select {FILE_ID}, {ROW_NUMBER} from {places})")
    _apply(draft, change, winners, deleted)
    return Committed(removed, not draft.table.count(session), overruling_ids)


def _winners(
    draft: Draft, change: Merge, incoming: Rows, stored: Rows, deleted: Rows | None, in_order: InOrder
) -> str:
    """The query. A row that loses to its own file's earlier version wins too, with a "#place" above 1."""
    compared = deleted_keys.compared_columns(draft, change.rule)
    keys = listed(draft.columns[name].sql for name in change.rule.keys)
    incoming = incoming.as_columns(compared)
    is_at_stake = f"({keys}) in (select {keys} from {incoming.sql})"
    stored, deleted = (union([it] if it else [], compared).where(is_at_stake) for it in (stored, deleted))

    own = {file.id for file in change.files}
    others = [it for it in union([stored, deleted], compared).count_by_file(draft.session) if it is not None]
    ranked = dropwhile(
        lambda it: it not in own, in_order([*own, *others])
    )  # An earlier file needs no rank to lose.
    pairs = [(new_id, old_id) for new_id, old_ids in change.earlier_versions.items() for old_id in old_ids]
    return _WINNERS.format(
        incoming=incoming.sql,
        stored=stored.sql,
        deleted=deleted.sql,
        keys=keys,
        greatest_first=" ".join(
            f"{draft.columns[name].sql} desc nulls last," for name in change.rule.order_by
        ),
        file=FILE_ID,
        row=ROW_NUMBER,
        ranks=number_pairs("#rank", "#file", enumerate(ranked)),
        corrections=number_pairs("#later", "#earlier", pairs or [(0, 0)]),
    )


def _apply(draft: Draft, change: Merge, winners: Rows, deleted: Rows | None) -> None:
    rule = change.rule
    deletes = deleted_keys.is_deletion(draft, rule, winners.columns)
    if change.stand_ins:
        tests = (
            f"{FILE_ID} = {file_id:d} and {is_among(ROW_NUMBER, own)}"
            for file_id, own in change.stand_ins.items()
        )
        deletes = f"({' or '.join((deletes, *tests))})"
    same_key = " and ".join(
        f"stored.{draft.columns[it].sql} = winner.{draft.columns[it].sql}" for it in rule.keys
    )
    # A file leaves alone a column that it lacks and that only people have filled so far.
    optional = {name for name, it in winners.columns.items() if it.default or name not in change.file_columns}
    for rows, own in writing.in_parts(draft, change.files, winners, optional):
        written = [it.sql for it in own]
        lacking = [draft.columns[name] for name in change.file_columns if draft.columns[name] not in own]
        assignments = [f"{it.sql} = winner.{it.sql}" for it in own if it.name not in rule.keys] + [
            f"{it.sql} = {it.default or 'null'}" for it in lacking if not it.is_identity
        ]
        draft.session.write(f"""
            merge into {draft.table.sql} stored
            using (select *, {deletes} as "#deletes" from {rows.sql}) winner on {same_key}
            when matched and winner."#deletes" then delete
            when matched then update set {listed(assignments)}
            when not matched and not winner."#deletes" then
            insert ({listed(written)}) values ({listed(f"winner.{it}" for it in written)})
        """)
    writing.check_written(draft, change.files, winners.where(f"not {deletes}"), optional)
    if deleted:
        keys = listed(draft.columns[name].sql for name in rule.keys)
        draft.session.write(f"delete from {deleted.sql} where ({keys}) in (select {keys} from {winners.sql})")
        draft.insert(winners.where(deletes).as_columns(deleted.columns.values()), deleted)
