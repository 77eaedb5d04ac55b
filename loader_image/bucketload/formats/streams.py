"""Streams of bytes that are being unpacked."""

import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import pyarrow as pa
from isal import isal_zlib

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT
from bucketload.storage.unpacking import UnpackBudget

_MOST_STARTS = 20
_DAMAGE_ERRORS: tuple[Any, ...] = (
    OSError,
    EOFError,
    OverflowError,  # from isal, for a gzip header of over 512 kB
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    pa.ArrowException,
)


def unpacking(stream: IO[bytes], budget: UnpackBudget | None = None) -> IO[bytes]:
    """Return a view of a stream that counts its bytes against the budget, and reports damage as BadFile."""
    return io.BufferedReader(_UnpackedStream(stream, budget))


@contextmanager
def damage_as_bad_file() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE_ERRORS, NotImplementedError) as error:
        problem = f"it cannot be unpacked, so it is damaged or cut short ({error})"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again") from error


class NonClosingStream(io.RawIOBase):
    """A view of a stream that can be closed without closing the stream."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _UnpackedStream(NonClosingStream):
    def __init__(self, stream: IO[bytes], budget: UnpackBudget | None) -> None:
        super().__init__(stream)
        self._budget = budget

    def readinto(self, buffer: Any) -> int:
        with damage_as_bad_file():
            count = super().readinto(buffer)
        if self._budget:
            self._budget.spend(count)
        return count


class RewindingStream(io.BufferedIOBase):
    """Seeks in a stream that is being unpacked: forward by reading on, and backward by starting again."""

    def __init__(self, unpack: Callable[[ExitStack], IO[bytes]]) -> None:
        """`unpack` opens the stream at its start, and leaves the stack to close whatever that takes."""
        self._unpack, self._stack, self._starts = unpack, ExitStack(), 0
        self._start()

    def read(self, size: int | None = -1) -> bytes:
        data = self._stream.read(-1 if size is None else size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = (
            offset
            if whence == io.SEEK_SET
            else self._position + offset
            if whence == io.SEEK_CUR
            else sys.maxsize
        )
        if target < self._position:
            self._start()
        while self.read(min(target - self._position, 1 << 20)):
            pass
        return self._position

    def close(self) -> None:
        self._stack.close()
        super().close()

    def _start(self) -> None:
        if self._starts == _MOST_STARTS:
            problem = "it is compressed as a whole, and its parts are too large for the scratch disk"
            raise BadFile(
                Kind.LIMIT, problem, remedy="Send it unpacked, or raise `pod.scratch_size` and retry it"
            )
        self._stack.close()
        self._stream, self._position, self._starts = self._unpack(self._stack), 0, self._starts + 1


class RowByRowStream(io.RawIOBase):
    """Gives no more than one row's worth of bytes at a stretch, since an XML parser would keep them all."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._count = stream, 0

    def start_next_row(self) -> None:
        self._count = 0

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._count += len(data)
        if self._count > MAX_RECORD_BYTES:
            raise BadFile(Kind.LIMIT, f"it has an element past {RECORD_LIMIT}")
        return data
