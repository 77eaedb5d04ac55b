"""What `helm test` and maintenance do. Snowflake itself compacts a table and expires its history."""

from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pyarrow as pa

from bucketload.destinations.changes import StagedFile
from bucketload.destinations.columnar.staging import ArrowSink
from bucketload.destinations.snowflake import side_tables, uploading
from bucketload.destinations.snowflake.failures import NotAllowed
from bucketload.destinations.snowflake.sql import quoted, stored_name
from bucketload.destinations.snowflake.tables import SCRATCH
from bucketload.destinations.snowflake.version import Version
from bucketload.errors import ConfigError
from bucketload.errors.wording import plural
from bucketload.schema.types import BIGINT
from bucketload.storage.spools import Spool

_LEFT_BEHIND_AFTER = timedelta(days=1)


def try_every_right(version: Version) -> str:
    tables, session, table = version.tables, version.tables.session, version.tables.target
    with closing(Spool()) as spool:
        probe = StagedFile(0, {"probe": BIGINT}, spool)
        ArrowSink(probe).write(pa.record_batch({"probe": [0]}))
        tables.drop(uploading.upload(tables, [probe]).table)
    role, warehouse = session.row("select current_role(), current_warehouse()")
    tried = f"as {role} on {warehouse}, loaded a row into a scratch table in {tables.side_schema}"
    if not version.properties:
        name = quoted(tables.schema, tables.new_name(SCRATCH))
        tables.create(f"create transient table {name} (probe boolean)", tables.schema)
        session.define(f"drop table if exists {name}")
        return f"{tried}, and made one in {tables.schema}"
    column = next(it.sql for it in version.stored.values() if not it.is_virtual)
    try:
        session.write(f"insert into {table} ({column}) select {column} from {table} where false")
        session.write(f"update {table} set {column} = {column} where false")
        session.write(f"delete from {table} where false")
    finally:
        session.roll_back()
    return f"{tried}, and may read and write {tables.schema}.{tables.name}"


def grant_select(version: Version, role: str) -> None:
    """The role needs USAGE on the database and the schema too, which the loader's own role may not be able to give."""
    tables, grantee = version.tables, quoted(stored_name(role.lower()) if role.isidentifier() else role)
    if not version.properties:  # Its columns are only promised so far.
        return
    try:
        tables.session.define(f"grant select on table {tables.target} to role {grantee}")
    except ConfigError as error:
        raise ConfigError(f"`grant_select`: {error}") from error
    with suppress(NotAllowed):
        tables.session.define(f"grant usage on schema {quoted(tables.schema)} to role {grantee}")


def drop_what_was_left(version: Version) -> list[str]:
    """The caller has the table's lock, so the notes name every side table that a commit needs."""
    tables, long_ago = version.tables, datetime.now(UTC) - _LEFT_BEHIND_AFTER
    left = [
        it["name"]
        for it in tables.show(tables.side_schema, f"{tables.prefix}%")
        if it["name"].startswith(tables.prefix)
        and it["created_on"] < long_ago
        and side_tables.is_unused(it["name"], version.notes)
    ]
    for name in left:
        tables.drop(name)
    return [f"dropped {plural(len(left), 'table')} that loaders had left behind"] if left else []
