"""The statements that make, change and describe tables. They keep the catalog and DuckDB in step."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from duckdb import DuckDBPyConnection
from sqlglot import exp, parse_one

from sandbox.snowflake.catalog import Catalog, Column, Name, Table, quoted
from sandbox.snowflake.errors import missing, refusal

Records = list[dict[str, Any]]


class Definitions:
    """For one session."""

    def __init__(
        self,
        catalog: Catalog,
        duckdb: DuckDBPyConnection,
        database: str,
        role: str,
        translate: Callable[[exp.Expr], str],
    ) -> None:
        self._catalog, self._duckdb, self._database, self._role = catalog, duckdb, database, role
        self._translate = translate

    def name(self, table: exp.Table | str) -> Name:
        return Name.of(
            exp.to_table(table, dialect="snowflake") if isinstance(table, str) else table, self._database
        )

    def describe(self, sql: str) -> Records | None:
        """None if it is no DESCRIBE or SHOW that is answered here."""
        if found := re.fullmatch(r"(?is)describe table (.*)", sql):
            return [column.described() for column in self._catalog[self.name(found[1])].columns]
        if found := re.fullmatch(r"(?is)show grants on table (.*)", sql):
            grants = self._catalog[self.name(found[1])].grants
            return [{"privilege": privilege, "grantee_name": role} for privilege, role in grants]
        if not (found := re.fullmatch(r"(?is)show tables like '(.*)' in schema (.*)", sql)):
            return None
        place = self.name(f"{found[2]}.any")
        self._check_schema(place)
        like = re.compile(re.escape(found[1]).replace("%", ".*").replace("_", "."), re.IGNORECASE)
        return [
            it.shown(name) | {"rows": self._count(name)}
            for name, it in self._catalog.items()
            if name[:2] == place[:2] and like.fullmatch(name[2])
        ]

    def with_functions_answered(self, sql: str) -> str:
        def answer(call: re.Match[str]) -> str:
            table = self._catalog[name := self.name(call[2])]
            return exp.convert(table.definition(name) if "get_ddl" in call[1] else table.changes).sql(
                "snowflake"
            )

        return re.sub(r"(get_ddl\('table', |system\$last_change_commit_time\()'([^']*)'\)", answer, sql)

    def grant(self, sql: str) -> None:
        if sql.startswith("grant usage on schema"):  # No right is enforced here.
            return
        found = re.fullmatch(r'(?is)grant (\w+) on table (.*) to role "?(\w+)"?', sql)
        assert found, sql
        table, privilege, role = self._catalog[self.name(found[2])], found[1].upper(), found[3].upper()
        if privilege == "OWNERSHIP":
            table.owner = role
        elif (privilege, role) not in table.grants:
            table.grants.append((privilege, role))

    def create(self, statement: exp.Create) -> None:
        name = self.name(statement.this.this if isinstance(statement.this, exp.Schema) else statement.this)
        self._check_schema(name)
        if (old := self._catalog.get(name)) and not statement.args.get("replace"):
            raise refusal(2002, "42710", f"SQL compilation error: Object '{name.table}' already exists.")
        query = statement.expression and self._translate(statement.expression)
        model = statement.find(exp.LikeProperty, exp.Clone)
        if model:
            table = self._catalog[self.name(model.this)].like(self._role)
            query = isinstance(model, exp.Clone) and f"from {self.name(model.this).sql}"
        else:
            table = Table(self._columns(statement, query), self._role)
        if statement.find(exp.CopyGrantsProperty) and (
            giver := old or (model and self._catalog[self.name(model.this)])
        ):
            table.grants = list(giver.grants)
        table.set_properties(statement.args.get("properties") or exp.Properties())
        with self._at_once():
            self._store(name, table, query)
        self._catalog[name] = table

    def alter(self, statement: exp.Alter) -> None:
        table = self._owned(name := self.name(statement.this))
        for action in statement.args["actions"]:
            match action:
                case exp.ColumnDef():
                    if (column := Column.of(action)).name in (it.name for it in table.columns):
                        raise refusal(
                            1430, "42601", f"SQL compilation error: column '{column.name}' already exists"
                        )
                    self._duckdb.execute(f"alter table {name.sql} add {column.in_duckdb}")
                    table.columns.append(column)
                case exp.Drop():
                    column = _find(table, action.find(exp.Identifier))
                    self._duckdb.execute(f"alter table {name.sql} drop {quoted(column.name)}")
                    table.columns.remove(column)
                case exp.RenameColumn():
                    column, new = _find(table, action.this.this), action.args["to"].name.upper()
                    self._duckdb.execute(
                        f"alter table {name.sql} rename {quoted(column.name)} to {quoted(new)}"
                    )
                    column.name = new
                case exp.AlterRename():
                    self._move({name: self.name(action.this)})
                case exp.SwapTable():
                    self._owned(other := self.name(action.this))
                    self._move({name: other, other: name})
                case _:
                    table.set_properties(action)

    def drop(self, statement: exp.Drop) -> None:
        name = self.name(next(statement.find_all(exp.Table)))
        if name in self._catalog or not statement.args.get("exists"):
            self._owned(name)
            self._duckdb.execute(f"drop table {name.sql}")
            del self._catalog[name]

    def _columns(self, statement: exp.Create, query: str | None) -> list[Column]:
        if isinstance(statement.this, exp.Schema):
            return list(map(Column.of, statement.this.expressions))
        described = self._duckdb.execute(f"describe {query}").fetchall()
        listed = ", ".join(f"{quoted(name)} {type.replace('HUGEINT', 'INT')}" for name, type, *_ in described)
        return list(map(Column.of, parse_one(f"create table t ({listed})", read="duckdb").this.expressions))

    def _store(self, name: Name, table: Table, query: str | None) -> None:
        self._duckdb.execute(f"create or replace temporary table arriving as {query or 'select 1'}")
        self._duckdb.execute(
            f"create or replace table {name.sql} ({', '.join(it.in_duckdb for it in table.columns)})"
        )
        if query:
            self._duckdb.execute(f"insert into {name.sql} from temp.arriving")

    def _move(self, new_names: dict[Name, Name]) -> None:
        """DuckDB renames a table only within its schema."""
        with self._at_once():
            for number, old in enumerate(new_names):
                self._duckdb.execute(f"create or replace temporary table moving_{number} as from {old.sql}")
                self._duckdb.execute(f"drop table {old.sql}")
            for number, (old, new) in enumerate(new_names.items()):
                self._store(new, self._catalog[old], f"from temp.moving_{number}")
        self._catalog.update({new: self._catalog.pop(old) for old, new in new_names.items()})

    def _count(self, name: Name) -> int:
        with self._duckdb.cursor() as outside:
            return int(outside.execute(f"select count(*) from {name.sql}").fetchall()[0][0])

    def _owned(self, name: Name) -> Table:
        if self._catalog[name].owner != self._role:
            raise refusal(
                3001, "42501", f"SQL access control error: Insufficient privileges on '{name.table}'"
            )
        return self._catalog[name]

    def _check_schema(self, name: Name) -> None:
        query = "select 1 from duckdb_schemas() where database_name = ? and schema_name = ?"
        with self._duckdb.cursor() as outside:  # of the session's transaction
            if not outside.execute(query, name[:2]).fetchall():
                raise missing("Schema", name.schema)

    @contextmanager
    def _at_once(self) -> Iterator[None]:
        self._duckdb.begin()
        try:
            yield
        except BaseException:
            self._duckdb.rollback()
            raise
        self._duckdb.commit()


def _find(table: Table, name: Any) -> Column:
    return next(it for it in table.columns if it.name == (name.name if name.quoted else name.name.upper()))
