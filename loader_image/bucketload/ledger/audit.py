"""The record of what people did to a table as a whole. `picks` records what they did to single files."""

from bucketload.errors.wording import printable
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target


def record(
    transaction: Transaction, target: Target, action: str, who: str, detail: str | None = None
) -> None:
    statement = """
        insert into bucketload.table_actions (target_id, source, action, actor, detail) values (%s, %s, %s, %s, %s)
    """
    transaction.execute(statement, [target.id, target.source_name, action, who, detail and printable(detail)])


def last_detail(transaction: Transaction, target: Target, action: str) -> str | None:
    """Of the last time that it was done for the target's source."""
    query = """
        select detail from bucketload.table_actions where (target_id, source, action) = (%s, %s, %s)
        order by id desc limit 1
    """
    found = transaction.execute(query, [target.id, target.source_name, action]).fetchone()
    return found.detail if found else None
