"""Temporary storage for a file between S3 and the warehouse: in memory while it is small, then in $TMPDIR."""

import errno
import io
import shutil
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any

from bucketload.config.settings import LoaderSettings
from bucketload.errors import BadFile, TransientError
from bucketload.errors.causes import Kind

IN_MEMORY_BYTES = 1 << 20


def check_room(size: int) -> int:
    """Refuse a file that would take more than its share of the scratch disk. A pod that overfills it is evicted.

    Each thread needs two shares, for a file and for that file's rows, and the next download needs one.
    Gives the size up to which there is no need to ask again.
    """
    if size <= IN_MEMORY_BYTES:
        return IN_MEMORY_BYTES
    settings = LoaderSettings.read()
    disk = int(settings.scratch_mb * 1_000_000) or shutil.disk_usage(gettempdir()).total
    shares = 2 * max(settings.threads, 2) + 1
    if size > (limit := disk // shares):
        raise BadFile(
            Kind.LIMIT,
            f"it takes more than {limit // 1_000_000:,} MB, packed or as rows, and the limit is 1/{shares} of the "
            "scratch disk",
            remedy="Split it, or raise `pod.scratch_size` and retry it",
        )
    return limit


class Scratch(SpooledTemporaryFile[bytes]):
    """A temporary file that keeps to its share of the disk."""

    def __init__(self) -> None:
        super().__init__(IN_MEMORY_BYTES)
        self._room = IN_MEMORY_BYTES

    def write(self, data: Any) -> int:
        if (size := self.tell() + len(data)) > self._room:
            self._room = check_room(size)
        try:
            if len(data) > IN_MEMORY_BYTES:
                self.rollover()
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise TransientError("the scratch disk is full: give $TMPDIR more room") from error


class Spool:
    """Bytes that are written once, and wait on the scratch disk to be sent."""

    def __init__(self) -> None:
        self._file: IO[bytes] = Scratch()

    def write(self, data: bytes | memoryview) -> None:
        self._file.write(data)

    def opened(self) -> IO[bytes]:
        """Return the file, positioned at its start. The caller must not close it."""
        self._file.seek(0)
        return self._file

    def move_to(self, shared: Scratch) -> None:
        """Move the bytes to the end of a shared file, and close the spool's own.

        Any number of spools can then wait for one commit.
        """
        start = shared.seek(0, io.SEEK_END)
        shutil.copyfileobj(self.opened(), shared)
        self._file.close()
        self._file = window(shared, start, shared.tell() - start)

    def close(self) -> None:
        self._file.close()


def window(file: IO[bytes], start: int, size: int) -> IO[bytes]:
    """Return a read-only view of part of a file."""
    return io.BufferedReader(_Window(file, start, size))


class _Window(io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._position = file, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._position)
        data = self._file.read(max(min(len(buffer), self._size - self._position), 0))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
