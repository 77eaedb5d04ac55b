"""Opens a stored object: decompresses it, or goes through the files of a zip."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import printable, quote
from bucketload.formats import unsupported
from bucketload.formats.registry import Format, format_of
from bucketload.storage import keys
from bucketload.storage.scratch import Scratch

MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 64 << 20  # Any archive may unpack to this much, however small it is.
MAX_MEMBERS = 10_000

_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): lambda stream: gzip.GzipFile(fileobj=stream, mode="rb"),
    tuple(
        b"BZh%d%s" % (level, block) for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P\x90")
    ): bz2.open,
    # Parallel compressors start with a frame that is to be skipped.
    (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % first for first in range(0x50, 0x60))): lambda stream: (
        pa.CompressedInputStream(_NonClosingStream(stream), "zstd")
    ),
}
_SYSTEM_FILES = re.compile(r"(^|/)(__MACOSX/|\._|\.DS_Store$|~\$|Thumbs\.db$|desktop\.ini$)")
_DAMAGE_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@dataclass(frozen=True)
class Member:
    """A plain file: the object itself, unpacked, or one of the files in its archive."""

    name: str  # empty unless it is in a zip
    extension: str
    format: Format
    stream: IO[bytes]


class UnpackBudget:
    """Counts the bytes that one object unpacks to, and refuses it past a limit, in case it is a zip bomb."""

    def __init__(self, packed_bytes: int) -> None:
        self._left = max(FREE_EXPANSION_BYTES, packed_bytes * MAX_EXPANSION)

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            problem = f"it unpacks to over {MAX_EXPANSION} times its size, the limit"
            raise BadFile(Kind.LIMIT, problem, remedy="Send it unpacked")


def members(file: IO[bytes], key: str, source: Source, left_out: list[str]) -> Iterator[Member]:
    """Yield each data file in an object, unpacked. The names of a zip's other files are added to `left_out`."""
    size = file.seek(0, io.SEEK_END)
    budget = UnpackBudget(size)
    file.seek(0)
    if not size:
        return
    if not keys.is_zip(key):
        with _open_member(file, "", key, source, budget) as member:
            yield member
        return
    _check_is_readable(file.read(unsupported.START_BYTES), is_text=False)
    with _damage_as_bad_file(), zipfile.ZipFile(file) as archive:
        for entry in _data_entries(archive, source, budget, left_out):
            with (
                archive.open(entry) as packed,
                _open_member(packed, printable(entry.filename), entry.filename, source, budget) as member,
            ):
                yield member


def _data_entries(
    archive: zipfile.ZipFile, source: Source, budget: UnpackBudget, left_out: list[str]
) -> list[zipfile.ZipInfo]:
    """Return the zip's entries that are to be loaded. Raises BadFile if one of them cannot be read."""
    if len(archive.infolist()) > MAX_MEMBERS:
        raise BadFile(Kind.LIMIT, f"it holds more than {MAX_MEMBERS:,} files, the limit")
    selection = keys.Selection(source)
    entries = []
    for entry in archive.infolist():
        name = entry.filename.removeprefix("./")
        if not entry.file_size or _SYSTEM_FILES.search(name):
            continue
        if not keys.is_data(name) or selection.excludes(name):
            left_out.append(name)
            continue
        budget.spend(entry.file_size)
        if entry.flag_bits & 1:
            raise BadFile(Kind.FORMAT, "it is protected by a password", remedy="Send it without one")
        if keys.is_zip(name) or not format_of(name, source):
            what = "another zip" if keys.is_zip(name) else unsupported.by_name(name)
            remedy = "To load the rest, leave it out with `exclude`"
            raise BadFile(Kind.FORMAT, f"it holds {quote(name)}, which is {what}", remedy=remedy)
        entries.append(entry)
    return entries


def _check_is_readable(start: bytes, is_text: bool) -> None:
    if what := unsupported.by_content(start, is_text):
        raise BadFile(Kind.FORMAT, f"it is {what}")


@contextmanager
def _open_member(
    stream: IO[bytes], name: str, key: str, source: Source, budget: UnpackBudget
) -> Iterator[Member]:
    """Open one file for its reader. A packed binary format is copied to scratch first, as its reader must seek."""
    format = format_of(key, source)
    if not format:
        raise BadFile(Kind.FORMAT, f"it is {unsupported.by_name(key)}")
    magic = stream.read(10)
    stream.seek(0)
    with ExitStack() as stack:
        packed = bool(name)
        for signatures, decompressor in _DECOMPRESSORS.items():
            if magic.startswith(signatures):
                stream = io.BufferedReader(_UnpackedStream(stack.enter_context(decompressor(stream)), budget))
                packed = True
        if packed and not format.is_text:
            copy = stack.enter_context(Scratch())
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            stream = copy
        elif name:
            stream = io.BufferedReader(_UnpackedStream(stream, None))
        if isinstance(stream, io.BufferedReader):
            start = stream.peek(unsupported.START_BYTES)
        else:
            start = stream.read(unsupported.START_BYTES)
            stream.seek(0)
        _check_is_readable(start, format.is_text)
        yield Member(name, keys.extension(key), format, stream)


@contextmanager
def _damage_as_bad_file() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE_ERRORS, NotImplementedError) as error:
        problem = f"it cannot be unpacked, so it is damaged or cut short ({error})"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again") from error


class _NonClosingStream(io.RawIOBase):
    """A view of a stream that can be closed without closing the stream."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _UnpackedStream(_NonClosingStream):
    """Reads unpacked bytes, counts them against the budget, and reports damage as BadFile."""

    def __init__(self, stream: IO[bytes], budget: UnpackBudget | None) -> None:
        super().__init__(stream)
        self._budget = budget

    def readinto(self, buffer: Any) -> int:
        with _damage_as_bad_file():
            count = super().readinto(buffer)
        if self._budget:
            self._budget.spend(count)
        return count
