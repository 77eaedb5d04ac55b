"""How each column's values have been spelled. It is remembered per source, as each has its own senders."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import NamedTuple

from bucketload.config import Source
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.schema.reading import UNKNOWN, Spelling
from bucketload.schema.table import Table


class Learned(NamedTuple):
    """A column's spelling as a file has shown it, and as it was known when the file was read."""

    source: str
    column: str
    files: str
    new: Sequence[object]
    old: Sequence[object]


def with_spellings(transaction: Transaction, target: Target, source: Source, table: Table) -> Table:
    """The table, with each column's spellings. A renamed source is known again by its path and globs."""
    query = """
        select column_name, source = %(name)s or files = %(files)s as is_own,
               decimal_mark, thousands_marks, day_first, seen_with
        from bucketload.spellings where target_id = %(target)s order by source = %(name)s
    """
    own: dict[str, Spelling] = {}
    others: dict[str, list[Spelling]] = defaultdict(list)
    values = {"name": source.name, "files": _files_of(source), "target": target.id}
    for name, is_own, *spelling in transaction.execute(query, values):
        if is_own:
            own[name] = Spelling(*spelling)
        else:
            others[name].append(Spelling(*spelling))
    return {
        name: replace(column, spelling=own.get(name, UNKNOWN), other_spellings=tuple(others[name]))
        for name, column in table.items()
    }


def learned_from(source: Source, new: Mapping[str, Spelling], before: Table) -> list[Learned]:
    """They are always in one order, so that no two transactions wait for each other."""
    return [
        Learned(
            source.name,
            name,
            _files_of(source),
            astuple(new[name]),
            astuple(before[name].spelling if name in before else UNKNOWN),
        )
        for name in sorted(new)
    ]


def remember(transaction: Transaction, target: Target, learned: Sequence[Learned]) -> bool:
    """False if another loader has meanwhile found a column spelled otherwise."""
    upsert = """
        insert into bucketload.spellings as known values (%s, %s, %s, %s, %s, %s, %s, %s)
        on conflict (target_id, source, column_name) do update
        set files = excluded.files, decimal_mark = excluded.decimal_mark, thousands_marks = excluded.thousands_marks,
            day_first = excluded.day_first, seen_with = excluded.seen_with
        where known is not distinct from excluded
           or (known.decimal_mark, known.thousands_marks, known.day_first, known.seen_with)
              is not distinct from (%s, %s, %s::boolean, %s)
    """
    return all(
        transaction.execute(upsert, [target.id, it.source, it.column, it.files, *it.new, *it.old]).rowcount
        for it in learned
    )


def _files_of(source: Source) -> str:
    return json.dumps([source.path, source.include, source.exclude])
