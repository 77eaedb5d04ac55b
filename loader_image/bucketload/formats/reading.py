"""Reading an object of any format: unpacking it, calling its reader, and adding the columns of its path."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pkgutil import resolve_name
from typing import IO

import pyarrow as pa

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.wording import listed, printable, quote
from bucketload.formats.chunk import BLOCK_BYTES, Chunk, only_notes
from bucketload.formats.containers import Member, members
from bucketload.formats.memory import release_now_and_then
from bucketload.formats.path_columns import path_columns
from bucketload.schema.cells import ONLY_TEXT, Cells
from bucketload.schema.names import match_key
from bucketload.storage.downloads import Download
from bucketload.storage.scratch import window

Reader = Callable[[Member, Source, int], Iterator[Chunk]]
"""Gives a file's rows in chunks of about so many bytes, or raises BadFile."""


def read_download(download: Download, source: Source) -> Iterator[Chunk]:
    """A file's chunks, or those of a folder's parts, one after another."""
    if download.parts is None:
        yield from read_file(download.file, download.uri, source)
    start = 0
    for key, _, size in download.parts or ():
        yield from read_file(window(download.file, start, size), download.uri + key, source, name=key)
        start += size


def read_file(
    file: IO[bytes], uri: str, source: Source, block_bytes: int = BLOCK_BYTES, name: str = ""
) -> Iterator[Chunk]:
    """A local copy of an object, from its start, in chunks of bounded size. Raises BadFile.

    `name` is for messages, where the object is only a part of what is being loaded.
    """
    with _naming_in_errors(name):
        from_path = path_columns(uri.removeprefix(source.path), source.path_pattern)
        left_out: list[str] = []
        for member in members(file, uri, source, left_out):
            within = "/".join(filter(None, (printable(name), member.name)))
            with _naming_in_errors(member.name):
                reader: Reader = resolve_name(member.format.reader)
                for chunk in reader(member, source, block_bytes):
                    notes = tuple(f"in {within}, {note}" for note in chunk.notes) if within else chunk.notes
                    yield _with_constants(replace(chunk, member=within, notes=notes), from_path)
                    release_now_and_then(chunk.size * len(chunk.columns))
        if left_out:
            yield only_notes(f"skipped {listed(map(quote, left_out), 50)} in the archive")


@contextmanager
def _naming_in_errors(name: str) -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        raise BadFile.of(*(it.within(printable(name)) for it in error.causes)) if name else error from None


def _with_constants(chunk: Chunk, constants: dict[str, str | None]) -> Chunk:
    """A column of the file's own comes before the path's."""
    if not constants or not (chunk.size or chunk.headers):
        return chunk
    own = set(map(match_key, chunk.headers))
    added = {}
    for header, value in constants.items():
        if match_key(header) not in own:
            values = pa.repeat(pa.scalar(value, pa.string()), chunk.size)
            # month=12 says nothing of whether January is 1 or 01, and text keeps either.
            added[header] = Cells(values, ONLY_TEXT) if re.fullmatch(r"\d\d", value or "") else Cells(values)
    headers, columns = [*chunk.headers, *added], [*chunk.columns, *added.values()]
    return replace(chunk, headers=headers, columns=columns, from_path=len(added))
