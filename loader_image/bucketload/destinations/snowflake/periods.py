"""Making an `OverwritePeriods`."""

from bucketload.destinations.changes import Committed, NoRowInCommon, OverwritePeriods, SmallPeriod
from bucketload.destinations.periods import MAX_PERIODS, Period, Plan, check_count
from bucketload.destinations.snowflake import columns, writing
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.overlap import have_a_row_in_common
from bucketload.destinations.snowflake.rows import FILE_ID, ROW_NUMBER
from bucketload.destinations.snowflake.sql import is_among, listed

_NUMBER, _ROWS = '"its number"', '"its rows"'  # No file's column can have a name with a space.


def overwrite_periods(draft: Draft, change: OverwritePeriods) -> Committed | NoRowInCommon | SmallPeriod:
    session, read_again = draft.session, is_among(FILE_ID, change.read_again_ids)
    read_again_rows = draft.old_rows.where(read_again).count(session) if change.read_again_ids else 0
    old = columns.fit_columns(draft, change.files, change.retypes, read_again)
    incoming = draft.incoming(change.files)
    aliases = {draft.columns[name].sql: f'"its value {number}"' for number, name in enumerate(change.columns)}
    found = draft.keep_result(f"""
        select {listed(f"{column} as {alias}" for column, alias in aliases.items())}, count(*) as {_ROWS},
               row_number() over (order by {listed(aliases)}) as {_NUMBER}
        from {incoming.sql} group by {listed(aliases)}
    """)
    texts = listed(f"{alias}::varchar" for alias in aliases.values())
    periods = {
        int(number): Period(", ".join(values), int(rows))
        for number, rows, *values in session.rows(
            f"select {_NUMBER}, {_ROWS}, {texts} from {found} limit {MAX_PERIODS + 1}"
        )
    }
    check_count(len(periods))
    is_same = " and ".join(f"{column} = {alias}" for column, alias in aliases.items())
    grouped = f"{_NUMBER}, {FILE_ID}"
    counts = f"select {grouped}, count(*) from {old.sql} join {found} on {is_same} group by {grouped}"
    for number, file_id, rows in session.rows(counts):
        periods[int(number)].stored[None if file_id is None else int(file_id)] = int(rows)
    plan = Plan(change, periods)

    def has_a_row_in_common(old_id: int) -> bool:
        own = draft.old_rows.where(is_among(FILE_ID, [old_id]))
        return have_a_row_in_common(draft, own, incoming, change.overlap.columns)

    if unmet := plan.unmet(has_a_row_in_common):
        return unmet
    is_taken = f"exists (select 1 from {found} where {is_same} and {is_among(_NUMBER, plan.taken)})"
    staying = old.where(f"not {is_taken}")
    left = staying.where(is_among(FILE_ID, plan.losing_ids)).count_by_file(session) if plan.losing_ids else {}
    draft.begin(staying)
    if read_again_rows:
        draft.remove(read_again)
    if any(period.stored for period in plan.taken.values()):
        draft.remove(is_taken)
    if change.stand_ins:
        incoming = incoming.where(f"not {is_among(ROW_NUMBER, change.stand_ins)}")
    if plan.taken:
        writing.add_rows(draft, change.files, incoming.where(is_taken) if plan.outdated_rows else incoming)
    return plan.committed(read_again_rows, left, lambda: draft.table.count(session))
