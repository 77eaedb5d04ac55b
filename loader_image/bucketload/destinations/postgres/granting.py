"""`grant_select`."""

from typing import Any

from psycopg import sql

from bucketload.destinations.postgres.tables import identifier
from bucketload.errors import ConfigError
from bucketload.errors.wording import printable
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target

_LOCK = 0x626C6F646772616E  # "blodgran". Two grants on one schema at once would fail.


def grant_select(transaction: Transaction, target: Target, role: str) -> None:
    schema, table = target.name.partition(".")[0], identifier(target)
    known = "select from pg_roles where rolname = %s"
    if role != "public" and not transaction.execute(known, [role]).rowcount:
        raise ConfigError(f"`grant_select`: the warehouse has no role {printable(role)}")

    def rights() -> Any:
        query = """
            select has_schema_privilege(%s, %s, 'usage') as may_use, has_table_privilege(%s, %s, 'select') as may_read
        """
        return transaction.execute(query, [role, schema, role, table.as_string()]).fetchall()[0]

    if not rights().may_use:
        transaction.execute("select pg_advisory_xact_lock(%s)", [_LOCK])
        transaction.execute(
            sql.SQL("grant usage on schema {} to {}").format(*map(sql.Identifier, (schema, role)))
        )
    if not rights().may_read:
        transaction.execute(sql.SQL("grant select on {} to {}").format(table, sql.Identifier(role)))
    if not all(rights()):  # Without the right to grant, PostgreSQL only warns.
        raise ConfigError(
            f"`grant_select`: only the owners of {target.name} and of its schema can let {printable(role)} read it. "
            f"Have them grant USAGE on {schema}, and SELECT on the table"
        )
