"""Streams of bytes that are being unpacked."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT
from bucketload.storage.unpacking import UnpackBudget

_DAMAGE_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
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
