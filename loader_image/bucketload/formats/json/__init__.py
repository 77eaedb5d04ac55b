"""Reads JSON Lines, arrays of objects and concatenated objects.

`bulk` parses blocks of valid JSON Lines quickly. From the first block that is anything else, `scanner` takes over.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from bucketload.config import Source
from bucketload.formats.chunk import MAX_RECORD_BYTES, Chunk, beside_the_rows
from bucketload.formats.containers import Member
from bucketload.formats.json import dynamodb
from bucketload.formats.json.bulk import parse_in_bulk
from bucketload.formats.json.rows import chunks_of
from bucketload.formats.json.scanner import Scanner, list_paths
from bucketload.formats.text import utf8_blocks
from bucketload.schema.names import column_name

_SCANNED_BYTES = 1 << 20  # in one chunk. As Python objects, values take many times the memory of their text.


def read_json(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    settings = source.json_
    blocks = utf8_blocks(file.stream, settings.encoding, block_bytes, "json")
    if settings.records or settings.typed:
        scanner = Scanner(blocks, 1)
        rows = scanner.rows(settings.records.split(".") if settings.records else ())
        if settings.typed:
            rows = (row._replace(value=dynamodb.plain_row(row.value, settings.unwrap)) for row in rows)
        yield from chunks_of(rows, min(block_bytes, _SCANNED_BYTES))
        yield from beside_the_rows(scanner.skipped_keys)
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
    while unread or following is not None:
        while following is not None and b"\n" not in unread and len(unread) <= MAX_RECORD_BYTES:
            unread, following = unread + following, next(blocks, None)
        end = len(unread) if following is None else unread.rfind(b"\n") + 1
        if not 0 < end <= MAX_RECORD_BYTES or not (parsed := parse_in_bulk(memoryview(unread)[:end], line)):
            break
        chunk, size, lines = parsed
        yield chunk
        unread, line = unread[size:], line + lines
    scanner = Scanner(chain([unread, following or b""], blocks), line)
    yield from chunks_of(scanner.rows(()), min(block_bytes, _SCANNED_BYTES))
