"""Giving a stored column another type, provided that no value changes on the way."""

from collections.abc import Sequence

import psycopg
from psycopg import sql

from bucketload.destinations.changes import Retype
from bucketload.destinations.postgres import altering, deleted_keys
from bucketload.destinations.postgres.tables import identifier
from bucketload.errors import BadFile
from bucketload.errors.wording import quote
from bucketload.ledger.connection import Transaction, is_transient
from bucketload.ledger.targets import Target
from bucketload.schema.reading import NULL_WORDS
from bucketload.schema.types import BIGINT, FLOATS, INTEGERS, NUMBERS, NUMERIC, TEXT, TEXTS, ColumnType

_EXACT_NUMBERS = (*INTEGERS, "numeric")


def try_before_deleting(transaction: Transaction, target: Target, retypes: Sequence[Retype]) -> bool:
    """Convert the columns now, so that the rows which are about to be replaced are kept in the new types too.

    False if some value would change. It may be among those rows, so `after_deleting` is to try again.
    """
    if not retypes:
        return True
    altering.lock_out_readers(transaction, target)
    altering.check_no_view_reads(transaction, target, [it.column for it in retypes])
    transaction.execute("savepoint unconverted")
    try:
        _convert(transaction, target, retypes, has_deleted=False)
    except BadFile:
        transaction.execute("rollback to unconverted")
        return False
    return True


def after_deleting(transaction: Transaction, target: Target, retypes: Sequence[Retype]) -> None:
    _convert(transaction, target, retypes, has_deleted=True)


def _convert(transaction: Transaction, target: Target, retypes: Sequence[Retype], has_deleted: bool) -> None:
    conversions = list(map(_Conversion, retypes))
    for conversion in conversions:
        conversion.check_values_survive(transaction, target)
    if has_deleted:  # PostgreSQL alters no table that has deferred checks outstanding.
        transaction.execute("set constraints all immediate")
    altering.alter_table(transaction, target, [conversion.clause for conversion in conversions])
    for retype in (it for it in retypes if it.timezone):
        _add_zone_to_replaced_rows(transaction, target, retype)
    convert_deleted_keys(transaction, target, retypes)


def convert_deleted_keys(transaction: Transaction, target: Target, retypes: Sequence[Retype]) -> None:
    for retype in retypes:
        deleted_keys.convert(transaction, target, retype, _Conversion(retype).result)


def _add_zone_to_replaced_rows(transaction: Transaction, target: Target, retype: Retype) -> None:
    """They have the column as JSON, where a time without a zone would be taken for UTC."""
    update = """
        update bucketload.kept_rows
        set "row" = jsonb_set("row", array[%(name)s], to_jsonb(("row" ->> %(name)s)::timestamp at time zone %(zone)s))
        where "row" ->> %(name)s !~ '[+-][0-9][0-9]:[0-9][0-9]$' -- It may have got one in an earlier change.
          and file_id in (select id from bucketload.entries where target_id = %(target)s)
    """
    transaction.execute(update, {"name": retype.column, "zone": retype.timezone, "target": target.id})


class _Conversion:
    """The SQL that converts one column, and that finds a value which would not survive."""

    def __init__(self, retype: Retype) -> None:
        self._retype, self._old, self._new, self._zone = retype, retype.old, retype.new, retype.timezone
        self._value: sql.Composable = sql.Identifier(retype.column)
        if retype.old.name in TEXTS and retype.new.name not in TEXTS:
            words = sql.SQL(", ").join(map(sql.Literal, ("", *NULL_WORDS)))
            self._value = sql.SQL("(case when trim({0}) not in ({1}) then trim({0}) end)").format(
                self._value, words
            )
        self.result = self._cast(self._value, retype.old, retype.new)
        self.clause = sql.SQL("alter {} type {} using {}").format(
            sql.Identifier(retype.column), sql.SQL(str(retype.new)), self.result
        )

    def check_values_survive(self, transaction: Transaction, target: Target) -> None:
        old, new = self._old, self._new
        if (new == TEXT and old.name != "bytea") or (old, new) == (BIGINT, NUMERIC):
            return
        query = sql.SQL("select {}::text from {} where {} limit 1").format(
            self._value, identifier(target), self._would_change()
        )
        try:
            found = transaction.execute(query).fetchone()
        except psycopg.Error as error:
            if is_transient(error):
                raise
            raise self._refusal("PostgreSQL cannot convert the stored values without changing one") from error
        if found and "timestamptz" in (old.name, new.name):
            raise self._refusal(f"nothing says which zone or hour the stored value {quote(found[0])} is in")
        if found:
            raise self._refusal(f"the stored value {quote(found[0])} would change")

    def _would_change(self) -> sql.Composable:
        """A value survives if converting it back gives what was stored, and a file's cell would be read so too."""
        old, new = self._old, self._new
        has_a_value = sql.SQL("{} is not null").format(self._value)
        differs = sql.SQL("{} is distinct from {}").format(self._cast(self.result, new, old), self._value)
        if self._zone:  # An hour that happens twice converts back just as well from either.
            twice = sql.SQL("{} or ({} - interval '1 hour') at time zone {} = {}")
            return twice.format(differs, self.result, self._zone, self._value)
        if "timestamptz" in (old.name, new.name) and old.name != new.name:
            return has_a_value
        if old.name in TEXTS and self._retype.has_days_before_months:
            return has_a_value
        if old.name in TEXTS and new.name in NUMBERS and self._retype.has_decimal_commas:
            return sql.SQL("{} or strpos({}, '.') > 0").format(differs, self._value)
        return differs

    def _cast(self, value: sql.Composable, old: ColumnType, new: ColumnType) -> sql.Composable:
        """Text comes out as a file of that column would now be read."""
        if self._zone:
            template = "({value} at time zone {zone})"
        elif old.name == "bytea" and new.name in TEXTS:
            template = "convert_from({value}, 'UTF8')"
        elif old.name in TEXTS and new.name == self._old.name == "bytea":
            template = "convert_to({value}, 'UTF8')"
        elif old.name == self._old.name in FLOATS and new == TEXT:
            is_whole = "abs({value}) between 1e6 and 9e18 and {value} = trunc({value})"
            template = f"(case when {is_whole} then {{value}}::bigint::text else {{value}}::text end)"
        elif old.name == "inet":  # A cast would add /32 to every address.
            template = "abbrev({value})"
        elif old.name == self._old.name == "jsonb" and new == TEXT:
            template = "({value} #>> array[]::text[])"
        else:
            template = (
                "{value}" if old.name in _EXACT_NUMBERS and new.name in _EXACT_NUMBERS else "{value}::text"
            )
        return sql.SQL(template + "::{type}").format(value=value, zone=self._zone, type=sql.SQL(str(new)))

    def _refusal(self, why: str) -> BadFile:
        return BadFile.of(self._retype.refusal(why))
