"""Tables in the ledger's own database, which is where a source that names no destination loads."""

import re
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

import psycopg
from psycopg import sql
from psycopg.adapt import Loader
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from tests.destinations.base import Destination, Locked
from tests.destinations.values import Interval, parse_json

_SHORT_NAMES = {
    "character varying": "varchar",
    "character": "char",
    r"(time|timestamp)(\(\d\))? without time zone": r"\1\2",
    r"timestamp(\(\d\))? with time zone": r"timestamptz\1",
}


class PostgresDestination(Destination):
    def __enter__(self):
        self._connection = None
        return self

    def __exit__(self, *_):
        if self._connection:
            self._connection.close()

    def types(self, table):
        query = """
            select attname, format_type(atttypid, atttypmod) from pg_attribute
            where attrelid = to_regclass({}) and attnum > 0 and not attisdropped order by attnum
        """
        return {name: _short_name(type) for name, type in self._run(query, table)}

    def rows(self, table, columns, wait=True):
        query = "set local lock_timeout = {}; select {} from {}"
        names = _listed(map(sql.Identifier, columns))
        try:
            cursor = self._run(query, "60s" if wait else "20ms", names, _quoted(table))
        except psycopg.errors.UndefinedTable:
            return []
        except psycopg.errors.UndefinedColumn:
            if wait:
                raise
            # A new table's columns are taken back if its first file is overwritten before it commits.
            raise Locked(table) from None
        except psycopg.errors.LockNotAvailable:
            raise Locked(table) from None
        cursor.nextset()
        return cursor.fetchall()

    def replaced_rows(self, table):
        query = """
            select "row" from bucketload.replaced_rows join bucketload.files on id = file_id
            where table_name = {}
        """
        return [row for (row,) in self._run(query, table)]

    def traces_of(self, table, text):
        query = "select from {} it where strpos(lower(it::text), {}) > 0"
        return [table] if self.types(table) and self._run(query, _quoted(table), text).rowcount else []

    def create(self, table, types, rows=(), required=()):
        columns = (_column(name, type + " not null" * (name in required)) for name, type in types.items())
        self._run("create table {} ({})", _quoted(table), _listed(columns))
        for row in rows:
            self._run("insert into {} values ({})", _quoted(table), _listed(map(sql.Literal, row)))

    def add_column(self, table, name, type, value=None):
        statements = "alter table {0} add {1}; update {0} set {2} = {3}"
        self._run(statements, _quoted(table), _column(name, type), sql.Identifier(name), value)

    def drop_column(self, table, name):
        self._run("alter table {} drop {}", _quoted(table), sql.Identifier(name))

    def rename(self, table, new_table):
        self._run("alter table {} rename to {}", _quoted(table), sql.Identifier(new_table.partition(".")[2]))

    def empty(self, table):
        self._run("truncate {}", _quoted(table))

    def drop(self, table):
        self._run("drop table {}", _quoted(table))

    def _run(self, statement, *parts):
        return self._connected().execute(sql.SQL(statement).format(*parts))

    def _connected(self):
        if self._connection:
            with suppress(psycopg.OperationalError):  # The fault harness restarts the server.
                self._connection.execute("")
                return self._connection
        self._connection = psycopg.connect(self.ledger_url, autocommit=True, prepare_threshold=None)
        self._connection.adapters.register_loader("interval", _IntervalLoader)
        self._connection.adapters.register_loader("inet", TextLoader)
        set_json_loads(parse_json, self._connection)
        return self._connection


class _IntervalLoader(Loader):
    """psycopg's own takes a month for 30 days."""

    def load(self, data):
        text = bytes(data).decode()
        counts = {unit: int(count) for count, unit in re.findall(r"(-?\d+) (year|mon|day)", text)}
        time = timedelta()
        if clock := re.search(r"(-?)(\d+):(\d+):([\d.]+)", text):
            microseconds = int(Decimal(clock[4]) * 1_000_000)
            time = timedelta(hours=int(clock[2]), minutes=int(clock[3]), microseconds=microseconds)
            time = -time if clock[1] else time
        months = 12 * counts.get("year", 0) + counts.get("mon", 0)
        return Interval(months, counts.get("day", 0), time) if counts else time


def _short_name(type):
    for long, short in _SHORT_NAMES.items():
        type = re.sub(f"^{long}", short, type)
    return type


def _quoted(table):
    return sql.Identifier(*table.split("."))


def _column(name, type):
    return sql.SQL("{} {}").format(sql.Identifier(name), sql.SQL(type))


def _listed(parts):
    return sql.SQL(", ").join(parts)
