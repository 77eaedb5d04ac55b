"""Erasing a person. The values are barred first, so that no load brings them back while the rest is done.

Every step can be repeated, so an erasure that was cut short is finished by running it again.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.changes import Committed, Erase, Erased
from bucketload.destinations.interface import Purged
from bucketload.errors import BadFile, Refused
from bucketload.errors.wording import plural
from bucketload.ledger import entries, erasures, locks, picks, requests, sources, targets
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.modes.merge import merge_rule
from bucketload.pipeline import changing, tables
from bucketload.pipeline.searching import Search
from bucketload.schema.erasures import Erasure

_IN_POSTGRESQL = (
    "PostgreSQL's own files until it has vacuumed them, its write-ahead log, its replicas and its backups"
)


@dataclass
class Report:
    erased: Erased
    rejects: int = 0
    messages: int = 0
    purged: Purged = field(default_factory=lambda: Purged([], []))
    former_tables: list[str] = field(default_factory=list)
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
        former = (
            f"the source's former table {it}, and what is kept beside it. Erase again with that `table`"
            for it in self.former_tables
        )
        return [*former, *self.purged.left, _IN_POSTGRESQL]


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
    report.former_tables = list(ledger.run(sources.former_tables, target, source).values())
    ledger.run(picks.record_action, sorted(report.file_ids), "erase", who)
    return report


def _bar(transaction: Transaction, target: Target, erasure: Erasure, who: str) -> None:
    """With the lock, every load has either committed, or will find that it must read its files again."""
    changing.lock_table(transaction, target)
    erasures.add(transaction, target, erasure, who)
    requests.forget_tries(transaction, target)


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
