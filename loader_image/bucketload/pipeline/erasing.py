"""Erasing a person. The values are barred first, so that no load brings them back while the rest is done.

Every step can be repeated, so an erasure that was cut short is finished by running it again.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.changes import Committed, Erase, Erased
from bucketload.destinations.interface import Purged
from bucketload.errors import BadFile, Refused
from bucketload.errors.wording import listed, plural, printable
from bucketload.ledger import entries, erasures, locks, picks, targets
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.modes.merge import merge_rule
from bucketload.pipeline import changing, tables
from bucketload.pipeline.searching import Search
from bucketload.schema.deletion_marks import typed_marks
from bucketload.schema.erasures import Erasure, plain_number
from bucketload.schema.names import column_name, path_below
from bucketload.schema.types import INTEGERS, TEXTS, ColumnType
from bucketload.validate.header_names import match_headers

_NUMBERS = (*INTEGERS, "numeric")
_MAY_NAME_A_PERSON = (*TEXTS, *_NUMBERS, "uuid", "inet", "json", "jsonb")
_IN_POSTGRESQL = (
    "PostgreSQL's own files until it has vacuumed them, its write-ahead log, its replicas and its backups"
)


@dataclass
class Report:
    erased: Erased
    rejects: int = 0
    messages: int = 0
    purged: Purged = field(default_factory=lambda: Purged([], []))
    file_ids: set[int] = field(default_factory=set)
    """The files that are known to have had the person."""

    def removed(self) -> list[str]:
        counts = {
            "row": len(self.erased.rows),
            "replaced row": len(self.erased.replaced_rows),
            "deleted key": len(self.erased.deleted_keys),
            "reject": self.rejects,
            "message": self.messages,
        }
        return [*(plural(count, noun) for noun, count in counts.items()), *self.purged.done]

    def left(self) -> list[str]:
        return [*self.purged.left, _IN_POSTGRESQL]


def erasure_for(transaction: Transaction, source: Source, name: str, values: Sequence[str]) -> Erasure:
    """`name` is a column, or a dotted path into one. Raises Refused if it cannot be what the person means."""
    target = targets.find_or_add(transaction, source)
    changing.lock_if_remote(transaction, target)
    table, steps = tables.current(transaction, target).columns, name.split(".")
    known = {*table, *source.named_columns}
    starts = [".".join(steps[:count]) for count in range(len(steps), 0, -1)]
    columns = [match_headers([start], source.named_columns, table)[0] for start in starts]
    if (found := next((at for at, it in enumerate(columns) if it in known), None)) is None and table:
        raise Refused(
            f"nothing was erased: {target.name} has no column {printable(name)}. It has {listed(table, 30)}"
        )
    # Before a table exists, a dotted name is taken for a path.
    found = len(steps) - 1 if found is None else found
    column, path = columns[found], steps[len(steps) - found :]
    if column in table and (type := table[column].type):
        values = _with_typed_spellings(column, type, bool(path), values)
    if source.declared(column).drop or any(
        path_below(it, (column, *path)) is not None for it in source.dropped_fields
    ):
        raise Refused(
            f"nothing was erased: the source drops {printable(name)}, so no row can be found by it. Erase by an id"
        )
    erasure = Erasure.of((column, *map(column_name, path)), values, erasures.salt_of(transaction, target))
    return erasure.with_synonyms(source.synonyms)


def count_rows(source: Source, erasure: Erasure, ledger: Ledger) -> int:
    try:
        return destination_of(ledger.run(targets.find_or_add, source), ledger).count_erasable(erasure)
    except BadFile as error:
        raise Refused(f"nothing was erased: {error}") from error


def erase(source: Source, erasure: Erasure, ledger: Ledger, search: Search, who: str) -> Report:
    target = ledger.run(targets.find_or_add, source)
    ledger.run(_bar, target, erasure, who)
    report = Report(ledger.run(_erase_rows, target, source, erasure))
    rows = (*report.erased.rows, *report.erased.replaced_rows, *report.erased.deleted_keys)
    report.file_ids = {file_id for file_id, _ in rows if file_id}

    rejects = [
        it
        for file_id in ledger.run(erasures.files_with_rejects, target)
        for it in search.theirs_among(file_id, ledger.run(erasures.rejects_of, file_id))
    ]
    report.rejects = ledger.run(erasures.delete_rejects, rejects)
    messages = [
        it
        for it in ledger.run(lambda it: list(erasures.messages(it, target)))
        if _quotes(it, erasure, search)
    ]
    ledger.run(erasures.withhold, messages)
    report.messages = len(messages)
    report.file_ids |= {*(it.file_id for it in rejects), *(it.file_id for it in messages)}

    report.purged = ledger.run(_purge, target, erasure)
    ledger.run(picks.record_action, sorted(report.file_ids), "erase", who)
    return report


def _with_typed_spellings(column: str, type: ColumnType, has_path: bool, values: Sequence[str]) -> list[str]:
    if type.name not in _MAY_NAME_A_PERSON or (has_path and type.name not in (*TEXTS, "json", "jsonb")):
        what = "has no fields" if has_path else "cannot name a person exactly"
        raise Refused(f"nothing was erased: {column} is {type}, which {what}. Erase by an id or an address")
    if type.name not in (*_NUMBERS, "inet"):
        return list(values)
    if len(typed := typed_marks(values, type)) < len(values):
        raise Refused(f"nothing was erased: {column} is {type}, and a value is not")
    return [*values, *map(plain_number, typed)]


def _bar(transaction: Transaction, target: Target, erasure: Erasure, who: str) -> None:
    """With the lock, every load has either committed, or will find that it must read its files again."""
    changing.lock_table(transaction, target)
    erasures.add(transaction, target, erasure, who)


def _erase_rows(transaction: Transaction, target: Target, source: Source, erasure: Erasure) -> Erased:
    changing.lock_table(transaction, target)
    locks.lock_all_objects(transaction, target)
    table, was_intact = tables.current(transaction, target), tables.is_intact(transaction, target)
    if target.destination and not table.exists:
        if entries.ids_that_had_rows(transaction, target):
            raise Refused(
                f"{target.name} has been dropped, and what is kept beside it cannot be reached without it. Those "
                "values can no longer load. Run `reload --all`, and then erase again"
            )
        return Erased()
    rule = merge_rule(source, table.columns) if source.merge_key and table.has_lineage else None
    if rule and any(map(erasure.is_column, (*rule.keys, *rule.order_by))):
        rule = None  # Its key must not be kept, and need not be, as no row with it can load.

    def settlement(committed: Committed) -> Settlement:
        numbers = defaultdict(list)
        for file_id, number in (*committed.erased.rows, *committed.erased.replaced_rows):
            if file_id and number and mode_of(source).adds_every_row:
                numbers[file_id].append(number)
        return Settlement(erased=numbers, left_empty=committed.left_empty if was_intact else None)

    deed = "erased from the table yet, though those values can no longer load"
    return changing.change_as_asked(transaction, target, Erase(erasure, rule), settlement, deed).erased


def _purge(transaction: Transaction, target: Target, erasure: Erasure) -> Purged:
    changing.lock_table(transaction, target)
    return destination_of(target, transaction).purge(erasure)


def _quotes(message: erasures.Message, erasure: Erasure, search: Search) -> bool:
    """It may quote another of the person's values."""
    lines = {it.line for it in message.causes if it.line and it.problem != it.without_values}
    return erasure.is_mentioned_in(message.text) or bool(
        lines and lines & {line for _, line in search.lines_in(message.file_id) or ()}
    )
