"""Reads JSON Lines, arrays of objects and concatenated objects.

`bulk` parses blocks of valid JSON Lines quickly. From the first block that is anything else, `scanner` takes over.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from bucketload.config import Source
from bucketload.errors.wording import listed, quote
from bucketload.formats.chunk import Chunk, Fault, Place, check_column_count, notes_chunk
from bucketload.formats.containers import Member
from bucketload.formats.json.bulk import parse_in_bulk
from bucketload.formats.json.scanner import ScannedRow, Scanner, list_paths
from bucketload.formats.json.values import DUPLICATE_KEY, cells_of
from bucketload.formats.text import utf8_blocks
from bucketload.schema.names import column_name

_BLOCK_BYTES = 1 << 20  # Bulk parsing takes many times the memory of the text.
_MAX_CELLS = 200_000  # in one chunk of the scanner's
_MIN_ROWS = 3000  # Each column of a chunk has a cost of its own, so many keys must not make chunks short.


def read_json(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    settings, block_bytes = source.json_, min(block_bytes, _BLOCK_BYTES)
    blocks = utf8_blocks(file.stream, settings.encoding, block_bytes, "json")
    if settings.records:
        scanner = Scanner(blocks, 1)
        yield from _chunks_from_rows(scanner.rows(settings.records.split(".")), block_bytes)
        if scanner.skipped_keys:
            yield notes_chunk(
                f"skipped what lies beside its rows: {listed(map(quote, scanner.skipped_keys))}"
            )
        return
    first = next(blocks)
    chunks = _chunks(chain([first], blocks), block_bytes)
    start = list(islice(chunks, 2))
    if start and not first.lstrip().startswith(b"["):
        start[0] = replace(start[0], possible_records=_possible_records(start[0], len(start) == 1))
    while start:
        yield start.pop(0)
    yield from chunks


def _possible_records(chunk: Chunk, is_whole_file: bool) -> tuple[str, ...]:
    """Return the paths of lists that may be the file's real rows.

    An object may be only a wrapper around them if it is alone in its file and has no id, or if it has just one key.
    """
    has_id = any(
        re.fullmatch("(?!(request|trace|batch|job)_)(.*_)?id", column_name(header))
        for header in chunk.headers
    )
    has_one_key = len(chunk.headers) == 1
    if not (has_one_key or (is_whole_file and chunk.size == 1)):
        return ()
    paths = []
    for header, cells in zip(chunk.headers, chunk.columns, strict=True):
        text = (cells.text_at(0) or "") if cells.has_nested_values else ""
        is_usual_wrapper = column_name(header) in ("records", "data", "results", "result", "response", "rows")
        if has_id and not is_usual_wrapper:
            continue
        if text.startswith("[{") or (text == "[]" and has_one_key):
            paths.append(header)
        elif (
            not has_id
            and text.startswith("{")
            and (is_usual_wrapper or all(it.has_nested_values for it in chunk.columns))
        ):
            paths += [f"{header}.{inner}" for inner in list_paths(text[:10_000])]
    return tuple(paths)


def _chunks(blocks: Iterator[bytes], block_bytes: int) -> Iterator[Chunk]:
    """Parse in bulk for as long as that works, and scan the rest."""
    unread, line = b"", 1
    following: bytes | None = next(blocks)
    while following is not None:
        unread, following = unread + following, next(blocks, None)
        end = len(unread) if following is None else unread.rfind(b"\n") + 1
        if not end or not (chunk := parse_in_bulk(unread[:end], line)):
            break
        yield chunk
        unread, line = unread[end:], line + unread.count(b"\n", 0, end)
    yield from _chunks_from_rows(
        Scanner(chain([unread, following or b""], blocks), line).rows(()), block_bytes
    )


def _chunks_from_rows(scanned: Iterator[ScannedRow], block_bytes: int) -> Iterator[Chunk]:
    rows: list[ScannedRow] = []
    headers: dict[str, Any] = {}
    size = 0
    for row in scanned:
        rows.append(row)
        size += block_bytes if row.raw is None else len(row.raw)
        if type(row.value) is tuple:
            headers.update(row.value)
            check_column_count(len(headers))
        if size >= block_bytes or (len(rows) >= _MIN_ROWS and len(rows) * len(headers) >= _MAX_CELLS):
            yield _chunk(rows)
            rows, headers, size = [], {}, 0
    if rows:
        yield _chunk(rows)


def _chunk(rows: list[ScannedRow]) -> Chunk:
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
