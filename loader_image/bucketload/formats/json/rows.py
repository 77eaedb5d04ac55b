"""Gathers decoded objects into chunks, with a column for each key."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from bucketload.formats.chunk import Chunk, Fault, Place, check_column_count
from bucketload.formats.json.scanner import ScannedRow
from bucketload.formats.json.values import DUPLICATE_KEY, cells_of

_MAX_CELLS = 200_000  # in one chunk
_MIN_ROWS = 3000  # Each column of a chunk has a cost of its own, so many keys must not make chunks short.


def chunks_of(scanned: Iterator[ScannedRow], block_bytes: int) -> Iterator[Chunk]:
    rows: list[ScannedRow] = []
    headers: dict[str, Any] = {}
    size = 0
    for row in (it for it in scanned if it.value is not None):  # Kafka's tombstones are nulls.
        rows.append(row)
        size += block_bytes if row.raw is None else len(row.raw)
        if type(row.value) is tuple:
            headers.update(row.value)
            check_column_count(len(headers))
        if size >= block_bytes or (len(rows) >= _MIN_ROWS and len(rows) * len(headers) >= _MAX_CELLS):
            yield chunk_of(rows)
            rows, headers, size = [], {}, 0
    if rows:
        yield chunk_of(rows)


def chunk_of(rows: list[ScannedRow]) -> Chunk:
    faults: dict[int, Fault] = {}
    by_key: dict[str, dict[int, Any]] = defaultdict(dict)
    for index, (value, _, _) in enumerate(rows):
        if type(value) is not tuple:
            faults[index] = value if isinstance(value, Fault) else Fault("it is not a JSON object")
        elif len(dict(value)) < len(value):
            faults[index] = Fault(DUPLICATE_KEY)
        else:
            for key, member in value:
                by_key[key][index] = member

    check_column_count(len(by_key))
    columns, cell_faults = [], {}
    for key, members in by_key.items():
        own_faults: dict[int, Fault] = {}
        cells, indices = cells_of(list(members.values()), own_faults), list(members)
        if len(indices) < len(rows):
            positions = np.full(len(rows), -1, np.int32)
            positions[indices] = np.arange(len(indices))
            cells = cells.take(pa.array(positions, mask=positions < 0))
        columns.append(cells)
        cell_faults[key] = {indices[at]: fault for at, fault in own_faults.items()}
    places = [Place(row.line, row.raw) for row in rows]
    return Chunk(list(by_key), columns, len(rows), places.__getitem__, faults, cell_faults, named_by="keys")
