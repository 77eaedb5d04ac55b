"""The rows that a replaced version has in common with its successor. They never left, so no copy of them is kept.

The ledger only notes which they are, by their `_row_number`s. The successor, their *holder*, may in turn share them
with its own, so a version is put together by following those notes.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from psycopg.types.json import Jsonb

from bucketload.ledger.connection import Transaction

MOST_SPANS = 100_000  # for one version. The rows of its shortest ones are kept like any others.


class Span(NamedTuple):
    """Rows that follow each other in both versions."""

    start: int
    holder_start: int
    length: int

    def part(self, first: int, end: int) -> "Span":
        """From one number in the holder up to another."""
        return Span(self.start + first - self.holder_start, first, end - first)

    @property
    def holder_end(self) -> int:
        return self.holder_start + self.length


class Shared(NamedTuple):
    file_id: int
    holder_id: int
    loaded_at: str | None
    """The `_loaded_at` that they had as the file's own, in ISO 8601."""
    spans: Sequence[Span]

    @classmethod
    def from_data(cls, data: Sequence[Any]) -> Self:
        file_id, holder_id, loaded_at, spans = data
        return cls(file_id, holder_id, loaded_at, list(map(Span._make, spans)))

    @property
    def rows(self) -> int:
        return sum(span.length for span in self.spans)


def add(transaction: Transaction, shared: Sequence[Shared]) -> None:
    statement = """
        insert into bucketload.shared_rows values (%s, %s, %s, %s) on conflict (file_id) do update
        set holder_id = excluded.holder_id, loaded_at = excluded.loaded_at, spans = excluded.spans
    """
    if shared:
        transaction.cursor().executemany(statement, [(*it[:3], Jsonb(it.spans)) for it in shared])


def forget(transaction: Transaction, file_ids: Collection[int]) -> None:
    transaction.execute(
        "delete from bucketload.shared_rows where file_id = any(%s::bigint[])", [list(file_ids)]
    )


def files_among(transaction: Transaction, file_ids: Collection[int]) -> set[int]:
    query = "select file_id from bucketload.shared_rows where file_id = any(%s::bigint[])"
    return {row.file_id for row in transaction.execute(query, [list(file_ids)])}


def where_stored(transaction: Transaction, file_id: int) -> Iterator[Shared]:
    """A version's shared rows, by the later versions that store them now."""
    shared = _of(transaction, file_id)
    while shared and shared.spans:
        holder_id = _read_again_as(transaction, shared.holder_id)
        onward = _of(transaction, holder_id)
        stored, passed_on = _split(shared.spans, onward.spans if onward else ())
        if stored:
            yield shared._replace(holder_id=holder_id, spans=stored)
        shared = onward and shared._replace(holder_id=onward.holder_id, spans=passed_on)


def cut_out(transaction: Transaction, erased: Mapping[int, Collection[int]]) -> dict[int, int]:
    """Take erased rows, given by file and number, from every version that shares them. Gives how many each lost."""
    lost = dict.fromkeys(erased, 0)
    waiting = list(erased.items())
    query = """
        select * from bucketload.shared_rows where holder_id = any(array(
            select other.id from bucketload.entries own join bucketload.entries other using (object_id)
            where own.id = %s and (other.id = own.id or other.rows_lost)
        ))
    """
    while waiting:
        holder_id, numbers = waiting.pop()
        lost[holder_id] = lost.get(holder_id, 0) + len(numbers)
        for shared in map(Shared.from_data, transaction.execute(query, [holder_id]).fetchall()):
            staying, gone = _split(shared.spans, [Span(it, it, 1) for it in numbers])
            if gone and _read_again_as(transaction, shared.holder_id) == holder_id:
                add(transaction, [shared._replace(spans=staying)])
                waiting.append((shared.file_id, [span.start for span in gone]))
    return lost


def _of(transaction: Transaction, file_id: int) -> Shared | None:
    found = transaction.execute(
        "select * from bucketload.shared_rows where file_id = %s", [file_id]
    ).fetchone()
    return Shared.from_data(found) if found else None


def _read_again_as(transaction: Transaction, holder_id: int) -> int:
    """If a holder's rows were lost with the table, the same file under the same settings has given them again."""
    query = """
        select again.id from bucketload.entries lost
        join bucketload.entries again using (object_id, etag, config_digest)
        where lost.id = %s and lost.rows_lost and again.id > lost.id and again.rows > 0 and not again.is_pruned
          and again.own_settings is not distinct from lost.own_settings
        order by again.id limit 1
    """
    found = transaction.execute(query, [holder_id]).fetchone()
    return int(found.id) if found else holder_id


def _split(spans: Sequence[Span], onward: Sequence[Span]) -> tuple[list[Span], list[Span]]:
    """`onward` are spans of the holder's own. Gives the rows that are not in them, and where the others lead."""
    onward = sorted(onward)
    starts = [it.start for it in onward]
    stored, passed_on = [], []
    for span in spans:
        at, index = span.holder_start, max(bisect_right(starts, span.holder_start) - 1, 0)
        while index < len(onward) and (link := onward[index]).start < span.holder_end:
            first, end = max(at, link.start), min(span.holder_end, link.start + link.length)
            if first < end:
                stored += [span.part(at, first)] * (at < first)
                passed_on.append(
                    span.part(first, end)._replace(holder_start=link.holder_start + first - link.start)
                )
                at = end
            index += 1
        stored += [span.part(at, span.holder_end)] * (at < span.holder_end)
    return stored, passed_on
