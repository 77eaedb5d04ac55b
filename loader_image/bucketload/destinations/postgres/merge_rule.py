"""A merge's rule as pieces of SQL, each of which speaks of a row called `it`."""

from collections.abc import Iterable, Sequence

from psycopg import sql

from bucketload.destinations.changes import DeletionMark, MergeRule
from bucketload.schema.types import TEXTS


def for_each(template: str, names: Iterable[str], separator: str = ", ") -> sql.Composable:
    """In the template, {0} is the column and {1} its name as a string."""
    return sql.SQL(separator).join(sql.SQL(template).format(sql.Identifier(name), name) for name in names)


def key_as_json(rule: MergeRule) -> sql.Composable:
    return _as_json(rule.keys)


def compared_as_json(rule: MergeRule) -> sql.Composable:
    """All that a row competes by."""
    return _as_json([*rule.keys, *rule.order_by])


def is_deletion(rule: MergeRule, stand_ins: Iterable[tuple[int, Sequence[int]]] = ()) -> sql.Composable:
    tests = list(map(_has_mark, rule.deletion_marks)) or [sql.SQL("false")]
    stands_in = sql.SQL(" or it._file_id = {} and it._row_number = any({}::bigint[])")
    others = sql.Composed([stands_in.format(file_id, list(numbers)) for file_id, numbers in stand_ins])
    return sql.SQL("(({}) is true{})").format(sql.SQL(" and ").join(tests), others)


def _as_json(names: Iterable[str]) -> sql.Composable:
    return sql.SQL("jsonb_build_object({})").format(for_each("{1}, it.{0}", names))


def _has_mark(mark: DeletionMark) -> sql.Composable:
    type = "text" if mark.type.name in TEXTS else "jsonb" if mark.type.name == "json" else mark.type.name
    test = sql.SQL("it.{0}::{1} = any({2}::text[]::{1}[])")
    return test.format(sql.Identifier(mark.column), sql.SQL(type), list(mark.values))
