"""Reads an object of any format: unpacks it, calls its format's reader, and adds the columns of its path."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pkgutil import resolve_name
from typing import IO

import pyarrow as pa

from bucketload.config import Source
from bucketload.errors import errors_within
from bucketload.errors.wording import listed, printable, quote
from bucketload.formats.cell_rules import with_cell_rules
from bucketload.formats.chunk import BLOCK_BYTES, Chunk, notes_chunk
from bucketload.formats.containers import Member, members
from bucketload.formats.memory import release_memory_periodically
from bucketload.formats.nested import reshaped
from bucketload.formats.path_columns import path_columns
from bucketload.schema.cells import ONLY_TEXT, Cells
from bucketload.schema.names import match_key
from bucketload.storage.downloads import Download

Reader = Callable[[Member, Source, int], Iterator[Chunk]]
"""Yields a file's rows in chunks of about the given number of bytes, or raises BadFile."""


def read_download(download: Download, source: Source) -> Iterator[Chunk]:
    """Yield a file's chunks, or those of a folder's or a manifest's parts, one after another."""
    if download.parts is None:
        with download.open(0) as file:
            yield from read_file(file, download.uri, source)
        return
    manifest, counts = download.manifest, []
    if manifest and manifest.columns and not source.csv.names:
        source = source.model_copy(update={"csv": source.csv.model_copy(update={"names": manifest.columns})})
    for index, part in enumerate(download.parts):
        uri, rows, has_header = part.uri_within(download.uri), 0, False
        with download.open(index) as file:
            for chunk in read_file(file, uri, source, name=part.key.removeprefix(source.path)):
                rows += chunk.size
                has_header |= chunk.has_header_row and not chunk.may_lack_header
                yield chunk
        if manifest:
            counts.append(manifest.files[uri].checked_rows(rows, has_header))
    if manifest:
        manifest.check_total(sum(counts))


def read_file(
    file: IO[bytes], uri: str, source: Source, block_bytes: int = BLOCK_BYTES, name: str = ""
) -> Iterator[Chunk]:
    """Yield the chunks of an object, from its start. Raises BadFile.

    `name` is for messages, where the object is only a part of what is being loaded.
    """
    with errors_within(printable(name)):
        from_path = path_columns(uri.removeprefix(source.path), source.path_patterns)
        left_out: list[str] = []
        for member in members(file, uri, source, left_out):
            within = "/".join(filter(None, (printable(name), member.name)))
            with errors_within(printable(member.name)):
                reader: Reader = resolve_name(member.format.reader)
                for chunk in reshaped(reader(member, source, block_bytes), source):
                    notes = tuple(f"in {within}, {note}" for note in chunk.notes) if within else chunk.notes
                    chunk = replace(chunk, member=" ".join(filter(None, (within, chunk.member))), notes=notes)
                    yield _with_path_columns(with_cell_rules(chunk, source), from_path, source)
                    release_memory_periodically(chunk.size * len(chunk.columns))
        if left_out:
            yield notes_chunk(f"skipped {listed(map(quote, left_out), 50)} in the archive")


def _with_path_columns(chunk: Chunk, constants: dict[str, str | None], source: Source) -> Chunk:
    """Add the path's columns to a chunk, except those that the file has itself."""
    if not constants or not (chunk.size or chunk.headers):
        return chunk
    own = set(map(match_key, chunk.headers))
    added = {}
    for header, value in constants.items():
        if match_key(header) not in own:
            values = pa.repeat(pa.scalar(value, pa.string()), chunk.size)
            # month=12 says nothing of whether January is 1 or 01, and text keeps either.
            is_text = re.fullmatch(r"\d\d", value or "") or not source.infer_types
            added[header] = Cells(values, ONLY_TEXT) if is_text else Cells(values)
    return chunk.with_added_columns(added)
