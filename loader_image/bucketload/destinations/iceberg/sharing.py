"""Keeping no copy of the rows that a version shares with its successor, and finding them again for a restore."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.destinations.columnar.values import shortest_text
from bucketload.destinations.iceberg.values import one_per_row
from bucketload.errors import BadFile
from bucketload.ledger.shared_rows import MOST_SPANS, Shared, Span
from bucketload.schema.arrays import Mask, Numbers
from bucketload.schema.names import FILE_ID, LINEAGE, LOADED_AT, ROW_NUMBER

_MOST_ROWS = 1_500_000  # of each version, whose hashes are compared in memory
_HASHED = np.dtype([("content", "S16"), ("number", "i8")])


def shared_between(
    old_id: int,
    old: Iterable[pa.RecordBatch],
    new_id: int,
    new: Iterable[pa.RecordBatch],
    columns: Iterable[str],
) -> Shared | None:
    """Of rows that are all alike, the first old one goes with the first new one, and so on."""
    names, loaded_at = [name for name in columns if name not in LINEAGE], []

    def noting_time(rows: pa.RecordBatch) -> pa.RecordBatch:
        loaded_at.append(rows[LOADED_AT][0].as_py())
        return rows

    try:
        ours, theirs = _hashed(map(noting_time, filter(len, old)), names), _hashed(new, names)
    except BadFile:  # A person's column has a value that cannot be written as text.
        return None
    nth = np.arange(len(ours)) - np.searchsorted(ours["content"], ours["content"])
    partners = np.searchsorted(theirs["content"], ours["content"]) + nth
    ours, partners = ours[partners < len(theirs)], theirs[partners[partners < len(theirs)]]
    is_equal = ours["content"] == partners["content"]
    if not is_equal.any():
        return None
    spans = _longest_spans(ours["number"][is_equal], partners["number"][is_equal])
    return Shared(old_id, new_id, loaded_at[0] and loaded_at[0].isoformat(), spans)


def is_shared(rows: pa.RecordBatch, shared: Sequence[Shared]) -> Mask:
    """Which of the old versions' rows need not be kept."""
    found = np.zeros(len(rows), bool)
    file_ids = _numbers(rows, FILE_ID)
    for it in (it for it in shared if it.file_id in file_ids):
        starts, _, lengths = np.array(sorted(it.spans)).T
        found |= (file_ids == it.file_id) & (_span_of(_numbers(rows, ROW_NUMBER), starts, lengths) >= 0)
    return found


def as_own_rows(rows: pa.RecordBatch, shared: Shared) -> pa.RecordBatch:
    """Those of the holder's rows that the file shares, with the lineage that they had in the file."""
    starts, holder_starts, lengths = np.array(sorted(shared.spans, key=lambda span: span.holder_start)).T
    numbers = _numbers(rows, ROW_NUMBER)
    spans = _span_of(numbers, holder_starts, lengths)
    rows = rows.filter(spans >= 0)
    lineage = {
        FILE_ID: pa.repeat(shared.file_id, len(rows)),
        ROW_NUMBER: pa.array((numbers + (starts - holder_starts)[spans])[spans >= 0]),
        LOADED_AT: pa.repeat(shared.loaded_at and datetime.fromisoformat(shared.loaded_at), len(rows)),
    }
    arrays = [lineage[it.name].cast(it.type) if it.name in lineage else rows[it.name] for it in rows.schema]
    return pa.record_batch(arrays, schema=rows.schema)


def _hashed(batches: Iterable[pa.RecordBatch], names: Sequence[str]) -> npt.NDArray[Any]:
    """In order of content. It is the rows' text that is hashed, as a column may just have got a wider type."""

    def parts() -> Iterator[npt.NDArray[Any]]:
        count = 0
        for rows in filter(len, batches):
            rows = rows.filter(pc.is_valid(rows[ROW_NUMBER]))
            texts = [
                shortest_text(rows[it]) if it in rows.schema.names else pa.nulls(len(rows), pa.string())
                for it in names
            ]
            part = np.empty(len(rows), _HASHED)
            padding = [pa.repeat("", len(rows))] * 2  # With fewer columns, a null would stay null.
            contents = one_per_row([*padding, *texts]).to_pylist()
            part["content"] = [hashlib.blake2b(it, digest_size=16).digest() for it in contents]
            part["number"] = _numbers(rows, ROW_NUMBER)
            yield part
            if (count := count + len(rows)) >= _MOST_ROWS:
                return

    hashed = np.concatenate([np.empty(0, _HASHED), *parts()])
    return hashed[np.lexsort((hashed["number"], hashed["content"]))]


def _longest_spans(own: Numbers, holders: Numbers) -> list[Span]:
    order = np.argsort(own)
    own, holders = own[order], holders[order]
    firsts = np.flatnonzero(np.concatenate([[True], (np.diff(own) != 1) | (np.diff(holders) != 1)]))
    lengths = np.diff(firsts, append=len(own))
    longest = np.sort(np.argsort(-lengths, kind="stable")[:MOST_SPANS])
    return list(map(Span, *(it[longest].tolist() for it in (own[firsts], holders[firsts], lengths))))


def _span_of(numbers: Numbers, starts: Numbers, lengths: Numbers) -> Numbers:
    """For each number, the index of the span that it is in, or -1."""
    spans = np.searchsorted(starts, numbers, side="right") - 1
    return np.where(numbers < (starts + lengths)[spans], spans, -1)


def _numbers(rows: pa.RecordBatch, name: str) -> Numbers:
    numbers: Numbers = rows[name].fill_null(0).to_numpy()
    return numbers
