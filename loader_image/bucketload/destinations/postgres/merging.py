"""Committing a `Merge`: the files are copied to a temporary table, and one statement picks and applies the winners."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from psycopg import errors, sql

from bucketload.destinations.changes import Committed, Merge, Outranked
from bucketload.destinations.postgres import converting, deleted_keys, deleting, merge_rule, tables
from bucketload.destinations.postgres.merge_rule import for_each
from bucketload.destinations.postgres.tables import identifier
from bucketload.errors import BadFile, ConfigError
from bucketload.errors.causes import Kind
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.names import LINEAGE

_INCOMING = sql.Identifier("pg_temp", "incoming")
_MERGE = """
    with keys as (select distinct {keys} from {incoming}),
    contenders as (
        select {compared}, _file_id, _row_number from {incoming}
        union all
        select {compared}, _file_id, _row_number from {table} stored join keys using ({keys})
        where (_file_id <> all({overruled}::bigint[])) is not false
        union all
        select {compared_as_deleted}, gone.file_id, gone.row_number
        from keys it join bucketload.deleted_keys gone on gone.target_id = {target} and gone.key = {key_as_json},
             -- Filled into a real row, since a column's domain may refuse a null.
             jsonb_populate_record((select row(one.*)::{incoming} from {incoming} one limit 1), gone.compared) deleted
        where gone.file_id <> all({overruled}::bigint[])
    ), best as (
        select distinct on ({its_keys}) it._file_id, it._row_number
        from contenders it
        left join bucketload.entries entry on entry.id = it._file_id
        left join bucketload.objects object on object.id = entry.object_id
        order by {its_keys}, {greatest_first} entry.modified_at desc nulls last, object.uri desc,
                 coalesce(entry.reload_of, entry.id) desc, entry.id desc, it._row_number desc
    ), winners as (
        select * from {incoming} join best using (_file_id, _row_number)
    ), deleting as (
        delete from {table} stored where ({keys}) in (select {keys} from winners it where {is_deletion}) returning 1
    ), remembering as (
        insert into bucketload.deleted_keys
        select {target}, {key_as_json}, {compared_as_json}, _file_id, _row_number from winners it where {is_deletion}
        on conflict (target_id, key) do update
        set compared = excluded.compared, file_id = excluded.file_id, row_number = excluded.row_number
    ), forgetting as (
        delete from bucketload.deleted_keys
        where target_id = {target} and key in (select {key_as_json} from winners it where not {is_deletion})
    ), writing as (
        insert into {table} as stored ({written}) overriding system value
        select {written} from winners it where not {is_deletion}
        on conflict ({keys}) do update set {assignments}
    )
    -- The table is seen as it was before this statement, so these are the rows that lost their places.
    select it._file_id as file_id, count(*) as lost, count(*) filter (where {is_deletion}) as to_delete,
           (select count(*) from deleting) as deleted
    from winners it join {table} stored using ({keys}) group by it._file_id
"""
# The incoming rows whose key is still decided by an earlier version of their own file.
_OUTRANKED = """
    create temporary table outranked as
    select * from (
        select it._file_id as file_id, it._row_number as row_number,
               coalesce(stored._file_id, gone.file_id) as deciding_id
        from {incoming} it left join {table} stored using ({keys})
        left join bucketload.deleted_keys gone on gone.target_id = {target} and gone.key = {key_as_json}
    ) deciding
    where (file_id, deciding_id) in (select * from unnest({new_ids}::bigint[], {old_ids}::bigint[]))
"""


def merge(transaction: Transaction, target: Target, change: Merge) -> Committed | Outranked:
    removed: Counter[int] = Counter()
    overruling_ids: set[int] = set()
    if by_hand := deleted_keys.changes_by_hand(transaction, target, change.by_hand):
        converting.convert_deleted_keys(transaction, target, by_hand)
    if not converting.try_before_deleting(transaction, target, change.retypes):
        for version in change.read_again:
            removed[version.new_id] += _take_back(transaction, target, version.old_id)
        converting.after_deleting(transaction, target, change.retypes)
    deleted_keys.note_types(transaction, target, change.rule)
    _ensure_key_index(transaction, target, change.rule.keys)
    for written, alike in groupby(change.files, lambda file: list(file.columns)):
        stage = "create temporary table {} as select * from {} with no data"
        transaction.execute(sql.SQL(stage).format(_INCOMING, identifier(target)))
        tables.copy(transaction, _INCOMING, list(alike))
        transaction.execute(sql.SQL("analyze {}").format(_INCOMING))
        removed.update(_merge_incoming(transaction, target, change, written))
        if outranked := _keep_only_outranked(transaction, target, change):
            overruling_ids |= {new_id for new_id, _ in outranked}
            if not overruling_ids.issubset(change.may_overrule):
                return Outranked()
            removed.update(
                _merge_incoming(transaction, target, change, written, [old_id for _, old_id in outranked])
            )
        transaction.execute(sql.SQL("drop table {}").format(_INCOMING))
    return Committed(removed, not tables.count_rows(transaction, target, at_most=1), overruling_ids)


def check_may_stage(transaction: Transaction) -> None:
    if not transaction.execute(
        "select where has_database_privilege(current_database(), 'temporary')"
    ).rowcount:
        raise ConfigError(
            "`mode: merge` and `snapshot.per` need temporary tables: grant the loader's role TEMPORARY on the database"
        )


def drop_key_index(transaction: Transaction, target: Target) -> None:
    index = sql.Identifier(target.name.partition(".")[0], _index_name(target))
    transaction.execute(sql.SQL("drop index if exists {}").format(index))


def _take_back(transaction: Transaction, target: Target, file_id: int) -> int:
    """Remove the rows and deletions of a file that is being read again under another type."""
    deleted_keys.forget(transaction, target, file_id)
    return deleting.delete(transaction, target, sql.SQL("stored._file_id = {}").format(file_id))


def _keep_only_outranked(transaction: Transaction, target: Target, change: Merge) -> list[tuple[int, int]]:
    """Reduce the incoming rows to those that lost to their file's earlier version. Gives those pairs of files."""
    pairs = [(new_id, old_id) for new_id, old_ids in change.earlier_versions.items() for old_id in old_ids]
    if not pairs:
        return []
    find = sql.SQL(_OUTRANKED).format(
        incoming=_INCOMING,
        table=identifier(target),
        target=target.id,
        keys=for_each("{0}", change.rule.keys),
        key_as_json=merge_rule.key_as_json(change.rule),
        new_ids=[new_id for new_id, _ in pairs],
        old_ids=[old_id for _, old_id in pairs],
    )
    transaction.execute(find)
    found = transaction.execute("select distinct file_id, deciding_id from pg_temp.outranked").fetchall()
    delete_others = """
        delete from {} it where not exists (
            select from pg_temp.outranked own where (own.file_id, own.row_number) = (it._file_id, it._row_number))
    """
    if found:
        transaction.execute(sql.SQL(delete_others).format(_INCOMING))
    transaction.execute("drop table pg_temp.outranked")
    return found


def _merge_incoming(
    transaction: Transaction, target: Target, change: Merge, written: list[str], overruled: Sequence[int] = ()
) -> dict[int, int]:
    """Gives how many stored rows each file replaced or deleted. Those of the `overruled` files do not compete."""
    rule = change.rule
    compared = [*rule.keys, *rule.order_by]
    assigned = [
        name for name in dict.fromkeys([*change.file_columns, *written, *LINEAGE]) if name not in rule.keys
    ]
    statement = sql.SQL(_MERGE).format(
        table=identifier(target),
        incoming=_INCOMING,
        target=target.id,
        keys=for_each("{0}", rule.keys),
        its_keys=for_each("it.{0}", rule.keys),
        compared=for_each("{0}", compared),
        compared_as_deleted=for_each("deleted.{0}", compared),
        key_as_json=merge_rule.key_as_json(rule),
        compared_as_json=merge_rule.compared_as_json(rule),
        greatest_first=for_each("it.{0} desc nulls last,", rule.order_by, " "),
        is_deletion=merge_rule.is_deletion(rule, change.stand_ins.items()),
        overruled=list(overruled),
        written=for_each("{0}", written),
        assignments=for_each("{0} = excluded.{0}", assigned),
    )
    counts = transaction.execute(statement).fetchall()
    if counts and sum(row.to_delete for row in counts) > counts[0].deleted:
        raise deleting.rows_were_not_deleted(target)
    return {row.file_id: row.lost for row in counts}


def _ensure_key_index(transaction: Transaction, target: Target, keys: Sequence[str]) -> None:
    """A unique index on just these columns. One that a person made will do."""
    existing = """
        select from pg_index where indrelid = %s::regclass and indisunique and indimmediate and indisvalid
        and indpred is null and indexprs is null
        and array(select attname::text from pg_attribute
                  where attrelid = indrelid and attnum = any(indkey[:indnkeyatts - 1]) order by attname) = %s
    """
    if transaction.execute(existing, [identifier(target).as_string(), sorted(keys)]).rowcount:
        return
    create = sql.SQL("create unique index {} on {} ({})")
    try:
        transaction.execute(
            create.format(sql.Identifier(_index_name(target)), identifier(target), for_each("{0}", keys))
        )
    except errors.UniqueViolation as error:
        problem = "the table already has two rows with one `merge_key`"
        raise BadFile(Kind.TABLE, problem, remedy="Remove one, then retry the file") from error


def _index_name(target: Target) -> str:
    return f"bucketload_merge_key_{target.id}"
