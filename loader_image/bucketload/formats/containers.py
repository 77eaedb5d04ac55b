"""Opens a stored object: decrypts and decompresses it, and goes through the files of an archive."""

import bz2
import io
import lzma
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import pyarrow as pa
from isal import igzip

from bucketload.config import Decrypt, Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import printable
from bucketload.formats import archives, unsupported
from bucketload.formats.registry import Format, format_of
from bucketload.formats.streams import NonClosingStream, RewindingStream, unpacking
from bucketload.storage import keys, pgp
from bucketload.storage.block_cache import cached
from bucketload.storage.object_stream import ObjectStream
from bucketload.storage.scratch import NoRoom, Scratch
from bucketload.storage.unpacking import UnpackBudget

MAX_LAYERS = 3  # of compression and encryption, around one file

_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): lambda stream: igzip.IGzipFile(fileobj=stream, mode="rb"),  # type: ignore[no-untyped-call]
    tuple(
        b"BZh%d%s" % (level, block) for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P\x90")
    ): bz2.open,
    (b"\xfd7zXZ\0",): lzma.open,
    # Parallel compressors start with a frame that is to be skipped.
    (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % first for first in range(0x50, 0x60))): lambda stream: (
        pa.CompressedInputStream(NonClosingStream(stream), "zstd")
    ),
}


@dataclass(frozen=True)
class Member:
    """A plain file: the object itself, unpacked, or one of the files in its archive."""

    name: str  # empty unless it is in an archive
    extension: str
    format: Format
    stream: IO[bytes]


def members(file: IO[bytes], key: str, source: Source, left_out: list[str]) -> Iterator[Member]:
    """Yield each data file in an object, unpacked. The names of an archive's other files are added to `left_out`."""
    size = file.seek(0, io.SEEK_END)
    budget = UnpackBudget(size)
    file.seek(0)
    if not size and not source.trailer:  # An empty file lacks its trailer.
        return
    with ExitStack() as stack:
        if not keys.is_archive(key):
            yield _member(file, "", key, source, budget, stack)
            return
        stream = _unwrapped(file, source.decrypt, budget, stack)
        _check_is_readable(stream, None)
        choice = archives.Choice(source, left_out)
        if keys.is_zip(key):
            files = archives.files_in_zip(_seekable(stream, file, source, stack), choice, budget)
        else:  # What a compressed tar unpacks to has been counted, and its holes have not.
            files = archives.files_in_tar(stream, choice, UnpackBudget(size))
        for name, packed in files:
            with ExitStack() as own:
                yield _member(unpacking(packed), printable(name), name, source, budget, own)
        choice.check_found_some()


def unpacked_start(file: IO[bytes], size: int) -> bytes:
    budget = UnpackBudget(0)
    file.seek(0)
    with ExitStack() as stack:
        return _unwrapped(file, None, budget, stack).read(size)


def _member(
    stream: IO[bytes], name: str, key: str, source: Source, budget: UnpackBudget, stack: ExitStack
) -> Member:
    """Open one file for its reader. `stack` closes whatever that takes."""
    packed, stream = stream, _unwrapped(stream, source.decrypt, budget, stack)
    if not (format := format_of(key, source)):
        raise BadFile(Kind.FORMAT, f"it is {unsupported.by_name(key, source)}")
    _check_is_readable(stream, format)
    return Member(
        name,
        keys.extension(key),
        format,
        stream if format.is_text else _seekable(stream, packed, source, stack),
    )


def _unwrapped(
    stream: IO[bytes], decrypt: Decrypt | None, budget: UnpackBudget, stack: ExitStack
) -> IO[bytes]:
    """Take off the layers that its first bytes show, whatever its name says."""
    for _ in range(MAX_LAYERS + 1):
        start = _start_of(stream)
        if decompress := next((it for signs, it in _DECOMPRESSORS.items() if start.startswith(signs)), None):
            stream = unpacking(stack.enter_context(decompress(stream)), budget)
        elif decrypt and pgp.SIGNATURE.match(start):
            stream = stack.enter_context(pgp.decrypted(stream, decrypt, budget))
        else:
            return stream
    raise BadFile(Kind.LIMIT, f"it is compressed or encrypted more than {MAX_LAYERS} times over, the limit")


def _start_of(stream: IO[bytes]) -> bytes:
    if isinstance(stream, io.BufferedReader):
        return stream.peek(unsupported.START_BYTES)
    start = stream.read(unsupported.START_BYTES)
    stream.seek(0)
    return start


def _seekable(stream: IO[bytes], packed: IO[bytes], source: Source, stack: ExitStack) -> IO[bytes]:
    """Return the same bytes for a reader that jumps about in them. `packed` is what they are unpacked from."""
    if isinstance(stream, ObjectStream):
        return stack.enter_context(cached(stream, stream.size))
    if stream.seekable():
        return stream
    copy = stack.enter_context(Scratch())
    try:
        shutil.copyfileobj(stream, copy)
    except NoRoom:
        if not packed.seekable() or source.decrypt:
            raise
        copy.close()
        again: Any = stack.enter_context(RewindingStream(partial(_unpacked_again, packed)))
        return stack.enter_context(cached(again, again.seek(0, io.SEEK_END), keeps_skipped=True))
    copy.seek(0)
    return copy


def _unpacked_again(packed: IO[bytes], stack: ExitStack) -> IO[bytes]:
    budget = UnpackBudget(packed.seek(0, io.SEEK_END))
    packed.seek(0)
    return _unwrapped(packed, None, budget, stack)


def _check_is_readable(stream: IO[bytes], format: Format | None) -> None:
    if what := unsupported.by_content(_start_of(stream), format):
        raise BadFile(Kind.FORMAT, f"it is {what}")
