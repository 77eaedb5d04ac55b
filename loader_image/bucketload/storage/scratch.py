"""Temporary storage for a file between S3 and the warehouse: in memory while it is small, then in $TMPDIR."""

import errno
import io
import math
import shutil
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any

from bucketload.config.settings import LoaderSettings
from bucketload.errors import BadFile, TransientError
from bucketload.errors.causes import Kind
from bucketload.storage.seeking import Seeking

IN_MEMORY_BYTES = 1 << 20


class NoRoom(BadFile):
    """Something that has to wait on the scratch disk is larger than its share."""


def share() -> int:
    """Return how many bytes one temporary file may have. A pod that overfills its scratch disk is evicted.

    Each thread needs two shares, for a file and for that file's rows, and the next download needs one.
    """
    settings = LoaderSettings.read()
    disk = int(settings.scratch_mb * 1_000_000) or shutil.disk_usage(gettempdir()).total
    return max(disk // (2 * max(settings.threads, 2) + 1), IN_MEMORY_BYTES)


def has_room_for(size: int) -> bool:
    return size <= IN_MEMORY_BYTES or size <= share()


def within_share(size: int) -> int:
    """For what a destination gathers on the scratch disk before it sends it: that size, or less on a small disk."""
    return min(size, share() // 4)


class Scratch(SpooledTemporaryFile[bytes]):
    """A temporary file. It raises NoRoom past its share of the disk, unless its writer `keeps_own_limit`."""

    def __init__(self, keeps_own_limit: bool = False) -> None:
        super().__init__(IN_MEMORY_BYTES)
        self._room = math.inf if keeps_own_limit else IN_MEMORY_BYTES

    def write(self, data: Any) -> int:
        if (size := self.tell() + len(data)) > self._room and size > (room := self._ask_for_room()):
            raise NoRoom(
                Kind.LIMIT,
                f"it needs more than {room // 1_000_000:,} MB of the scratch disk at once, the limit for one file",
                remedy="Split it, or raise `pod.scratch_size` and retry it",
            )
        try:
            if len(data) > IN_MEMORY_BYTES:
                self.rollover()
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise TransientError("the scratch disk is full: give $TMPDIR more room") from error

    def _ask_for_room(self) -> int:
        self._room = room = share()
        return room


def window(file: IO[bytes], start: int, size: int) -> IO[bytes]:
    """Return a read-only view of part of a file."""
    return io.BufferedReader(_Window(file, start, size))


class _Window(Seeking, io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self.size, self._position = file, start, size, 0

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._position)
        data = self._file.read(max(min(len(buffer), self.size - self._position), 0))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
