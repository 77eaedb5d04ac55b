"""What an unloaded file takes with it, and which other files could fill its place. Nothing here writes."""

from collections.abc import Collection

from bucketload.ledger import entries
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target

# A delivery whose rows never went in, because newer ones were there first.
_CAME_TOO_LATE = (
    "({0}.state = 'replaced' and {0}.replaced_at is null and {0}.message not like '%%was held%%')"
)


def with_other_readings(transaction: Transaction, entry_ids: Collection[int]) -> list[Entry]:
    """With their objects' other entries that have loaded the same bytes, as before a reload or by one."""
    condition = f"""
        entry.id in (
            select other.id from bucketload.entries own join bucketload.entries other using (object_id)
            where own.id = any(%s::bigint[]) and (other.etag = own.etag or other.sha256 = own.sha256)
              and (other.state = 'loaded' or other.state = 'replaced' and (other.rows > 0 or other.rows_lost)
                   or {_CAME_TOO_LATE.format("other")})
        )
    """
    return entries.matching(transaction, condition, list(entry_ids))


def that_may_have_lost_to(
    transaction: Transaction, target: Target, entry_ids: Collection[int], is_by_period: bool
) -> list[Entry]:
    """The other versions with rows. If those entries took the place of none, only the ones that loaded after them.

    With periods, that includes those which came too late.
    """
    condition = f"""
        entry.id in (
            select distinct on (object_id, coalesce(sha256::text, etag)) id from bucketload.entries
            where target_id = %s and id <> all(%s::bigint[]) and state in ('loaded', 'replaced')
              and (rows > 0 or %s and {_CAME_TOO_LATE.format("entries")})
              and settled_at >= (
                  select case when bool_or(removed_rows > 0) then '-infinity' else min(settled_at) end
                  from bucketload.entries where id = any(%s::bigint[])
              )
            order by object_id, coalesce(sha256::text, etag), id desc
        )
    """
    return entries.matching(transaction, condition, target.id, list(entry_ids), is_by_period, list(entry_ids))


def has_replaced_rows(transaction: Transaction, entry_ids: Collection[int]) -> bool:
    query = "select from bucketload.entries where id = any(%s::bigint[]) and removed_rows > 0"
    return bool(transaction.execute(query, [list(entry_ids)]).rowcount)
