"""Which row wins each key in a merge. Only the compared columns are read, for some of the keys at a time."""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.changes import Merge, Outranked
from bucketload.destinations.iceberg import removing
from bucketload.destinations.iceberg.deleted_keys import DeletedKeys, compared_columns
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.reading import StoredFile
from bucketload.destinations.iceberg.side_files import SideFile
from bucketload.destinations.iceberg.values import as_numbers_or_bytes, one_per_row, staged_rows
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.schema.arrays import Mask, Numbers
from bucketload.storage.spools import RepeatableSpool

ROWS_AT_ONCE = 400_000
_INCOMING, _NO_FILE = -1, -1
_PACKING = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)

Place = StoredFile | SideFile


@dataclass
class Result:
    wins: Mask
    """For each incoming row, in order."""
    losers: dict[Place, list[Numbers]] = field(default_factory=lambda: defaultdict(list))
    """The positions of the stored rows and the deleted keys that have been beaten."""
    displaced: Counter[int] = field(default_factory=Counter)
    """By incoming file, how many rows of the table it has beaten."""
    overruling_ids: set[int] = field(default_factory=set)


class Contest:
    """A contender is a row with these columns.

    key         its key's number among those at stake
    order N     its value in the Nth `order_by` column
    file, row   its `_file_id` and `_row_number`
    place       the number of its data file or side file in `_places`, or _INCOMING
    position    among the rows there
    """

    def __init__(
        self, draft: Draft, deleted: DeletedKeys, change: Merge, in_order: Callable[[list[int]], list[int]]
    ) -> None:
        """`in_order` sorts file ids so that a later one's rows beat an earlier one's."""
        self._draft, self._deleted, self._change, self._in_order = draft, deleted, change, in_order
        self._columns, self._key_count = compared_columns(draft, change.rule), len(change.rule.keys)
        self._places: list[Place] = []
        self._compared = RepeatableSpool(self._packed_compared_columns)

    def decide(self) -> Result | Outranked:
        with closing(self._compared):
            for piece in self._packed_compared_columns():
                self._compared.write(piece)
            count = sum(map(len, self._incoming()))
            result, is_decided = Result(np.zeros(count, bool)), np.zeros(count, bool)
            while not is_decided.all():
                if outranked := self._decide_some(result, is_decided):
                    return outranked
        return result

    def _decide_some(self, result: Result, is_decided: Mask) -> Outranked | None:
        at_stake = np.flatnonzero(~is_decided)[:ROWS_AT_ONCE]
        sample = pa.concat_batches(
            [rows.filter(mask) for rows, mask in removing.with_masks(self._incoming(), at_stake)]
        )
        keys = one_per_row(sample.columns[: self._key_count]).unique()
        stored = self._stored_contenders(sample, keys)
        is_row = np.array([isinstance(it, StoredFile) for it in self._places], bool)[
            _numbers(stored, "place")
        ]
        rows_by_key = np.bincount(_numbers(stored, "key")[is_row], minlength=len(keys))
        if rows_by_key.max() > 1:
            problem = "the table already has two rows with one `merge_key`"
            raise BadFile(Kind.TABLE, problem, remedy="Remove one, then retry the file")

        standing = self._best(stored)
        challengers, corrections = self._incoming_contenders(keys, standing, is_decided)
        winners = self._best(
            pa.concat_tables([standing, challengers])
        )  # One for each key, in the keys' order.
        outranked = corrections.filter(_numbers(winners, "place")[_numbers(corrections, "key")] != _INCOMING)
        result.overruling_ids.update(outranked["file"].unique().to_pylist())
        if not result.overruling_ids.issubset(self._change.may_overrule):
            return Outranked()
        order = np.arange(len(keys))
        order[_numbers(outranked, "key")] = len(keys) + np.arange(len(outranked))
        winners = pa.concat_tables([winners, outranked]).take(order)

        places, positions = _numbers(winners, "place"), _numbers(winners, "position")
        is_new = places == _INCOMING
        result.wins[positions[is_new]] = True
        result.displaced.update(_numbers(winners, "file")[is_new & (rows_by_key > 0)].tolist())
        key, place, position = (_numbers(stored, name) for name in ("key", "place", "position"))
        has_lost = (places[key] != place) | (positions[key] != position)
        for number in np.unique(place[has_lost]):
            result.losers[self._places[number]].append(
                position[has_lost & (place == number)].astype(np.uint32)
            )
        return None

    def _incoming(self) -> Iterator[pa.RecordBatch]:
        yield from pa.ipc.open_stream(self._compared.opened())

    def _packed_compared_columns(self) -> Iterator[bytes]:
        """They are read many times, and may fit on the scratch disk where whole rows do not."""
        buffer, schema = io.BytesIO(), pa.schema([it.arrow for it in self._columns])
        with pa.ipc.new_stream(buffer, schema, options=_PACKING) as writer:
            for rows in staged_rows(self._change.files, self._columns):
                writer.write_batch(rows)
                yield buffer.getvalue()
                buffer.truncate(buffer.seek(0))
        yield buffer.getvalue()

    def _stored_contenders(self, sample: pa.RecordBatch, keys: pa.Array) -> pa.Table:
        wanted = list(zip(self._columns[: self._key_count], sample.columns, strict=False))
        self._places = [*removing.files_that_may_have(self._draft, wanted), *self._deleted.files]

        def all_rows() -> Iterator[pa.RecordBatch]:
            yield from self._as_contenders([sample[:0]], _INCOMING)
            for number, it in enumerate(self._places):
                rows = (
                    self._draft.rows(it, self._columns)
                    if isinstance(it, StoredFile)
                    else self._deleted.rows(it)
                )
                yield from self._as_contenders(rows, number)

        return pa.concat_tables(_with_these_keys(all_rows(), keys))

    def _incoming_contenders(
        self, keys: pa.Array, standing: pa.Table, is_decided: Mask
    ) -> tuple[pa.Table, pa.Table]:
        """The best for each key, and the best of those that would correct an earlier version of their own file."""
        deciding_file = np.full(len(keys), _NO_FILE)
        deciding_file[_numbers(standing, "key")] = _numbers(standing, "file")
        best = corrections = standing[:0]
        for rows in _with_these_keys(self._as_contenders(self._incoming(), _INCOMING), keys):
            is_decided[_numbers(rows, "position")] = True
            files, deciding = _numbers(rows, "file"), deciding_file[_numbers(rows, "key")]
            corrects = np.zeros(len(rows), bool)
            for file_id in self._change.earlier_versions.keys() & np.unique(files).tolist():
                corrects |= (files == file_id) & np.isin(deciding, self._change.earlier_versions[file_id])
            if len(rows):
                best = self._best(pa.concat_tables([best, rows]))
                corrections = self._best(pa.concat_tables([corrections, rows.filter(corrects)]))
        return best, corrections

    def _as_contenders(self, batches: Iterable[pa.RecordBatch], place: int) -> Iterator[pa.RecordBatch]:
        """As yet, `key` is the key itself."""
        start = 0
        for rows in batches:
            *order_by, file_ids, row_numbers = rows.columns[self._key_count :]
            yield pa.record_batch(
                {
                    "key": one_per_row(rows.columns[: self._key_count]),
                    **{f"order {number}": as_numbers_or_bytes(it) for number, it in enumerate(order_by)},
                    "file": file_ids.fill_null(_NO_FILE),
                    "row": row_numbers,
                    "place": np.full(len(rows), place, np.int32),
                    "position": np.arange(start, start := start + len(rows)),
                }
            )

    def _best(self, contenders: pa.Table) -> pa.Table:
        """One for each key that they have, in the keys' order. A null loses, and so does a file that is not known."""
        if not len(contenders):
            return contenders
        known = pa.array(self._in_order(contenders["file"].unique().to_pylist()), contenders["file"].type)
        ranked = contenders.append_column("rank", pc.index_in(contenders["file"], known))
        by: Sequence[str] = [
            *(name for name in ranked.column_names if name.startswith("order ")),
            "rank",
            "row",
        ]
        order = pc.sort_indices(
            ranked, [("key", "ascending"), *((name, "descending") for name in by)]
        ).to_numpy()
        return contenders.take(order[np.flatnonzero(np.diff(_numbers(contenders, "key")[order], prepend=-1))])


def _with_these_keys(contenders: Iterable[pa.RecordBatch], keys: pa.Array) -> Iterator[pa.Table]:
    """Many batches are searched together, because each search begins by hashing all the keys."""

    def matching(batches: list[pa.RecordBatch]) -> pa.Table:
        rows = pa.Table.from_batches(batches)
        numbers = pc.index_in(rows["key"], keys)
        return rows.set_column(0, "key", numbers).filter(numbers.is_valid())

    waiting: list[pa.RecordBatch] = []
    count = 0
    for rows in contenders:
        if count >= ROWS_AT_ONCE:
            yield matching(waiting)
            waiting, count = [], 0
        waiting.append(rows)
        count += len(rows)
    yield matching(waiting)


def _numbers(contenders: pa.Table, name: str) -> Numbers:
    numbers: Numbers = contenders[name].to_numpy()
    return numbers
