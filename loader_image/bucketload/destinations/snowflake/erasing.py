"""Making an `Erase`. Snowflake finds the values that may match, and `Erasure` says which do."""

from contextlib import suppress

from bucketload.destinations.changes import Committed, Erase, Erased
from bucketload.destinations.interface import Purged
from bucketload.destinations.snowflake import deleted_keys, side_tables
from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.failures import Missing
from bucketload.destinations.snowflake.rows import FILE_ID, ROW_NUMBER, Rows
from bucketload.destinations.snowflake.session import Session
from bucketload.destinations.snowflake.sql import listed, literal
from bucketload.destinations.snowflake.types import Column
from bucketload.destinations.snowflake.version import Version
from bucketload.errors.wording import plural
from bucketload.schema import names
from bucketload.schema.erasures import Erasure, plain_number

_NOTHING = "false"


def count(version: Version, erasure: Erasure) -> int:
    session = version.tables.session
    return version.rows.where(_matching(session, version.rows, erasure)).count(session)


def erase(draft: Draft, change: Erase) -> Committed:
    session, erased, rule = draft.session, Erased(), change.buries_keys
    places = [(draft.version.rows, erased.rows)]
    for name in draft.notes.side_tables:
        if rows := side_tables.read(draft.tables, name):
            places.append(
                (rows, erased.deleted_keys if name == draft.notes.deleted_keys else erased.replaced_rows)
            )
    conditions = [_matching(session, rows, change.erasure) for rows, _ in places]
    buried = (
        deleted_keys.table_for(draft, rule, is_needed=True) if rule and conditions[0] != _NOTHING else None
    )
    draft.lock()
    if buried:
        loaded = draft.version.rows.where(f"{FILE_ID} is not null and {conditions[0]}")
        draft.insert(loaded.as_columns(buried.columns.values()), buried)
    for (rows, found), which in zip(places, conditions, strict=True):
        if which != _NOTHING:
            lineage = f"{FILE_ID}, {ROW_NUMBER}" if names.FILE_ID in rows.columns else "null, null"
            pairs = session.rows(f"select {lineage} from {rows.sql} where {which}")
            found += [(file_id and int(file_id), number and int(number)) for file_id, number in pairs]
            session.write(f"delete from {rows.sql} where {which}")
    return Committed(left_empty=not draft.version.rows.count(session), erased=erased)


def purge(version: Version, erasure: Erasure) -> Purged:
    """Of the side tables that no commit uses: rows that were set aside, and what loaders have left behind."""
    tables, session, count = version.tables, version.tables.session, 0
    shown = (it["name"] for it in tables.show(tables.side_schema, f"{tables.prefix}%$%"))
    unused = [it for it in shown if it.startswith(tables.prefix) and it not in version.notes.side_tables]
    has_uploads = False
    for name in unused:
        rows = side_tables.read(tables, name)
        has_uploads |= rows is not None and "c0" in rows.columns
        try:
            with suppress(Missing):  # Its loader has dropped it meanwhile.
                if rows and (which := _matching(session, rows, erasure)) != _NOTHING:
                    count += session.write(f"delete from {rows.sql} where {which}")
                    session.commit()
        finally:
            session.roll_back()
    days = int((version.properties or {}).get("retention_time", 1))
    left = [f"Snowflake's Time Travel, for {plural(days, 'day')}, and then its Fail-safe, for up to 7 more"]
    if has_uploads:
        left.append(
            f"loaders' scratch tables in {tables.side_schema}, until they end or `maintain` drops them"
        )
    return Purged(
        [f"{plural(count, 'row')} of tables that were set aside or left behind"] if count else [], left
    )


def _matching(session: Session, rows: Rows, erasure: Erasure) -> str:
    """A condition that has only hashes, since Snowflake keeps every statement for a year."""
    tests = []
    for column in (it for it in rows.columns.values() if erasure.may_be_in(it.name)):
        text, paths = _as_text(column), erasure.paths_in(column.name)
        hinted = " or ".join(f"contains(lower({text}), {literal(it)})" for it in erasure.hints)
        query = f"select distinct {text}, sha2({text}) from {rows.sql} where {hinted}"
        is_number = column.stored_as.startswith(("NUMBER", "FLOAT"))
        found = [
            literal(digest)
            for chunk in session.chunks(query, 10_000)
            for cell, digest in chunk
            if erasure.matches(plain_number(cell) if is_number else cell, paths)
        ]
        tests += [f"sha2({text}) in ({listed(found)})"] if found else []
    return f"coalesce({' or '.join(tests)}, false)" if tests else _NOTHING


def _as_text(column: Column) -> str:
    if column.stored_as == "VARIANT":  # In a list, even a string alone is read as JSON.
        return f"('[' || to_json({column.sql}) || ']')"
    return f"collate({column.sql}, '')" if column.collation else f"{column.sql}::varchar"
