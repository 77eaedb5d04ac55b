"""Snowflake's tables: in the emulator, or in scratch schemas of an account that TEST_SNOWFLAKE_CONNECTION names."""

import gzip
import json
import os
import re
import uuid
from contextlib import ExitStack
from datetime import UTC
from decimal import Context, Decimal
from pathlib import Path

import numpy as np
import snowflake.connector
import yaml
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from sandbox.s3_proxy import S3Proxy
from sandbox.snowflake import ENVIRONMENT, FakeSnowflake
from tests.chaos.faults import Step
from tests.destinations.base import Destination, Locked
from tests.destinations.values import parse_interval, parse_json

NAME = "snow"
ACCOUNT = yaml.safe_load(os.environ.get("TEST_SNOWFLAKE_CONNECTION", ""))
_TYPES = {"text": "varchar", "bytea": "binary", "jsonb": "variant", "timestamp": "timestamp_ntz(6)"}
_NAMES = {
    r"NUMBER": "numeric",
    r"VARCHAR\((16777216|134217728)\).*": "text",
    r"BINARY.*": "bytea",
    r"FLOAT": "double precision",
    r"VARIANT": "jsonb",
    r"TIME\([69]\)": "time",
    r"TIMESTAMP_NTZ(\([69]\))?": "timestamp",
    r"TIMESTAMP_L?TZ(\([69]\))?": "timestamptz",
}


class SnowflakeDestination(Destination):
    keeps_scale = False
    keeps_zeros_in_json = False
    nine_digits = "numeric(9,0)"

    def __enter__(self):
        self.schema = f"bucketload_test_{uuid.uuid4().hex[:12]}"
        self.side_schema = f"{self.schema}_side"
        with ExitStack() as cleanup:
            self.emulator = None if ACCOUNT else cleanup.enter_context(FakeSnowflake())
            self.connection = ACCOUNT or self.emulator.connection
            self.settings, self.environment = {"destination": NAME}, self.variables()
            self._session = cleanup.enter_context(log_in(self.connection))
            for schema in (self.schema, self.side_schema):
                self.sql(f"create schema {schema}")
                if ACCOUNT:
                    cleanup.callback(self.sql, f"drop schema {schema}")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def variables(self, **connection):
        """For a loader, with those changes to the connection."""
        settings = {
            "type": "snowflake",
            "connection": self.connection | connection,
            "side_schema": self.side_schema,
        }
        return ENVIRONMENT | {f"BUCKETLOAD_DESTINATION_{NAME.upper()}": json.dumps(settings)}

    def sql(self, statement, *values):
        with self._session.cursor(snowflake.connector.DictCursor) as cursor:
            return cursor.execute(statement, values or None).fetchall()

    def side_tables(self, table):
        """Their names, without the part that the table's name gives."""
        prefix = table.upper().replace(".", "$") + "$"
        shown = self.sql(f"show tables like '{prefix}%' in schema {self.side_schema}")
        return sorted(it["name"].removeprefix(prefix) for it in shown)

    def side_table(self, table, name):
        return f'{self.side_schema}."{table.upper().replace(".", "$")}${name}"'

    def types(self, table):
        return {name: type for name, (_, type) in self._columns(table).items()}

    def rows(self, table, columns, wait=True):
        known = self._columns(table)
        if not set(columns) <= known.keys():
            return []
        values = ", ".join(f"{known[name][0]} as c{number}" for number, name in enumerate(columns))
        rows = self.sql(f"select {values} from {table}")
        if not wait and self._columns(table) != known:
            raise Locked(table)
        return [
            tuple(_plain(value, known[name][1]) for name, value in zip(columns, row.values(), strict=True))
            for row in rows
        ]

    def replaced_rows(self, table):
        names = self._notes(table).get("replaced_rows", ())
        rows = [
            row
            for name in names
            for row in self._unless_missing(f'select * from {self.side_schema}."{name}"')
        ]
        return [{_logical(name): value for name, value in row.items()} for row in rows]

    def traces_of(self, table, text):
        names = [table, *(self.side_table(table, name) for name in self.side_tables(table))]
        return [name for name in names if text in repr(self._unless_missing(f"select * from {name}")).lower()]

    def create(self, table, types, rows=(), required=()):
        columns = (
            f"{_stored(name)} {_TYPES.get(type, type)}{' not null' * (name in required)}"
            for name, type in types.items()
        )
        self.sql(f"create table {table} ({', '.join(columns)})")
        for row in rows:
            self.sql(f"insert into {table} values ({', '.join(['%s'] * len(row))})", *row)

    def add_column(self, table, name, type, value=None):
        self.sql(f"alter table {table} add column {_stored(name)} {_TYPES.get(type, type)}")
        self.sql(f"update {table} set {_stored(name)} = %s", value)

    def drop_column(self, table, name):
        self.sql(f"alter table {table} drop column {_stored(name)}")

    def rename(self, table, new_table):
        self.sql(f"alter table {table} rename to {new_table}")

    def empty(self, table):
        self.sql(f"truncate table {table}")

    def drop(self, table):
        self.sql(f"drop table {table}")

    def behind_proxies(self, interfere, cleanup):
        """Sessions also see as little of each other as Snowflake allows."""
        if ACCOUNT:  # Its connections are encrypted, so only the ledger's and S3's are interfered with.
            return {}
        proxy = cleanup.enter_context(self.proxy(lambda request: interfere(step_of(request))))
        return self.variables(port=proxy.port, session_parameters={"SANDBOX_STALE_READS": True})

    def proxy(self, interfere):
        return S3Proxy(f"http://{self.emulator.host}:{self.emulator.port}", interfere)

    def _columns(self, table):
        """Each one's name in SQL, and its type. The marker's notes tell apart types that are stored alike."""
        described = self._unless_missing(f"describe table {table}")
        noted = self._notes(table).get("types", {}) if described else {}
        return {
            (name := _logical(it["name"])): (_quoted(it["name"]), _type_of(it["type"], noted.get(name)))
            for it in described
        }

    def _notes(self, table):
        rows = self._unless_missing(f"select notes from {self.side_table(table, 'MARKER')}")
        return json.loads(rows[0]["NOTES"]) if rows else {}

    def _unless_missing(self, query):
        try:
            return self.sql(query)
        except snowflake.connector.ProgrammingError as error:
            if error.errno != 2003:
                raise
            return []


def log_in(connection):
    arguments = dict(connection)
    pem = arguments.pop("private_key", None) or Path(arguments.pop("private_key_file")).read_text()
    key = load_pem_private_key(pem.encode(), arguments.pop("private_key_file_pwd", "").encode() or None)
    os.environ.update(ENVIRONMENT)
    return snowflake.connector.connect(**arguments, private_key=key, timezone="UTC")


def statement_of(request):
    """In lower case, or "" for a login or a file."""
    return (
        json.loads(gzip.decompress(request.body))["sqlText"].strip().lower()
        if "query-request" in request.path
        else ""
    )


def step_of(request):
    statement = statement_of(request)
    if statement == "commit" or " swap with " in statement:
        return Step.CATALOG_COMMIT
    is_read = statement.startswith(("select", "show", "describe")) or request.path.startswith("/session")
    return Step.CATALOG_READ if is_read else Step.LAKE_WRITE


def _logical(stored):
    return (
        re.sub(r"^(current_\w+|constraint)_$", r"\1", stored.lower())
        if re.fullmatch("[A-Z0-9_]+", stored)
        else stored
    )


def _stored(name):
    return _quoted(name.upper() if re.fullmatch("[a-z0-9_]+", name) else name)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _type_of(stored, noted):
    plain = next(
        (re.sub(sign, name, stored) for sign, name in _NAMES.items() if re.match(sign, stored)), stored
    ).lower()
    is_outdated = noted in ("bigint", "integer", "smallint") and plain != "numeric(38,0)"
    return noted if noted and not is_outdated else plain


def _plain(value, type):
    read = _READERS.get(type) or _READERS.get(type.partition("(")[0] + "(")
    return value if value is None or not read else read(value)


_READERS = {
    **dict.fromkeys(("smallint", "integer", "bigint"), int),
    "numeric": lambda number: Decimal(f"{Decimal(number).normalize(Context(prec=38)):f}"),
    "numeric(": Decimal,
    "real": lambda number: float(np.float32(number)),
    "bytea": bytes,
    **dict.fromkeys(("timestamptz", "timestamptz("), lambda moment: moment.astimezone(UTC)),
    "uuid": uuid.UUID,
    "interval": parse_interval,
    "json": parse_json,
    "jsonb": parse_json,
}
