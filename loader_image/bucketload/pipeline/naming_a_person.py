"""What `erase --where` means: which column or field, under which other names, and in which spellings."""

from collections.abc import Sequence
from dataclasses import replace

from bucketload.config import Source
from bucketload.config.drops import before_flattening
from bucketload.errors import Refused
from bucketload.errors.wording import listed, printable
from bucketload.ledger import erasures, targets
from bucketload.ledger.connection import Transaction
from bucketload.pipeline import changing, tables
from bucketload.schema.deletion_marks import typed_marks
from bucketload.schema.erasures import Erasure, Name, plain_number
from bucketload.schema.names import column_name, match_key, path_below
from bucketload.schema.table import Table, type_in
from bucketload.schema.types import INTEGERS, TEXTS, ColumnType
from bucketload.validate.header_names import column_finder

_NUMBERS = (*INTEGERS, "numeric")
_MAY_NAME_A_PERSON = (*TEXTS, *_NUMBERS, "uuid", "inet", "json", "jsonb")


def erasure_for(transaction: Transaction, source: Source, where: str, values: Sequence[str]) -> Erasure:
    """`where` is a column, or a dotted path into one. Raises Refused if it cannot be what the person means."""
    target = targets.find_or_add(transaction, source)
    changing.lock_if_remote(transaction, target)
    table = tables.current(transaction, target).columns
    if not (name := _name_of(where, source, table)):
        raise Refused(
            f"nothing was erased: {target.name} has no column {printable(where)}. It has {listed(table, 30)}"
        )
    column, *path = name
    if type := type_in(table, column):
        values = _with_typed_spellings(column, type, bool(path), values)
    if source.declared(column).drop or any(path_below(it, name) is not None for it in source.dropped_fields):
        raise Refused(
            f"nothing was erased: the source drops {printable(where)}, so no row can be found by it. Erase by an id"
        )
    return replace(
        Erasure.of(name, values, erasures.salt_of(transaction, target)),
        names=(name, *_before_flattening(name, source)),
        former_names=tuple((it, *path) for it in _former_names(column, source, table)),
    )


def _name_of(where: str, source: Source, table: Table) -> Name | None:
    """Unless the source flattens it, `user.id` is inside a JSON column `user`, even beside a column `user_id`."""
    steps, column_of = where.split("."), column_finder(source.named_columns, table)
    names = [
        (column_of(".".join(steps[:at])), *map(column_name, steps[at:])) for at in range(len(steps), 0, -1)
    ]
    outermost = type_in(table, names[-1][0])
    if outermost and outermost.name in ("json", "jsonb") and not source.json_.flatten:
        return names[-1]
    known = (it for it in names if it[0] in table or it[0] in source.named_columns)
    return next(known, None if table else names[-1])


def _before_flattening(name: Name, source: Source) -> list[Name]:
    """But for those that an alias gives to another column."""
    others = (it for own, it in source.columns.items() if own != column_name(name[0]))
    taken = {tuple(map(match_key, alias.split("."))) for it in others for alias in it.aliases}
    return [
        it for it in before_flattening(name, source.json_.flatten) if tuple(map(match_key, it)) not in taken
    ]


def _former_names(column: str, source: Source, table: Table) -> list[str]:
    """Its aliases, but for those that are a column in their own right, such as an `id` that the table fills itself."""
    column_of = column_finder(source.named_columns, table)
    own = {match_key(name) for name, it in table.items() if not it.from_files or column_of(name) != column}
    return [it for it in source.declared(column).aliases if match_key(it) not in own]


def _with_typed_spellings(column: str, type: ColumnType, has_path: bool, values: Sequence[str]) -> list[str]:
    if type.name not in _MAY_NAME_A_PERSON or (has_path and type.name not in (*TEXTS, "json", "jsonb")):
        what = "has no fields" if has_path else "cannot name a person exactly"
        raise Refused(f"nothing was erased: {column} is {type}, which {what}. Erase by an id or an address")
    if type.name not in (*_NUMBERS, "inet"):
        return list(values)
    if len(typed := typed_marks(values, type)) < len(values):
        raise Refused(f"nothing was erased: {column} is {type}, and a value is not")
    return [*values, *map(plain_number, typed)]
