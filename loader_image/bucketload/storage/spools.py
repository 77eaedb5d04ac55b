"""Where a file's rows wait between their validation and their commit."""

import io
import shutil
from collections.abc import Callable, Iterator
from typing import IO, Any

from bucketload.storage.scratch import NoRoom, Scratch, has_room_for, window


class Spool:
    """Bytes that are written once, and wait on the scratch disk to be sent."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self._file = file or Scratch()
        self.size = 0

    def write(self, data: bytes | memoryview) -> None:
        self.size += self._file.write(data)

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


class RepeatableSpool(Spool):
    """A spool of any size. Bytes that outgrow their share are dropped, and are made again each time they are read."""

    def __init__(self, make_again: Callable[[], Iterator[bytes]]) -> None:
        super().__init__()
        self._make_again, self._has_overflowed = make_again, False

    def write(self, data: bytes | memoryview) -> None:
        if self._has_overflowed:
            return
        try:
            super().write(data)
        except NoRoom:
            self._drop()

    def opened(self) -> IO[bytes]:
        return io.BufferedReader(_Pieces(self._make_again())) if self._has_overflowed else super().opened()

    def move_to(self, shared: Scratch) -> None:
        if self._has_overflowed or not has_room_for(shared.seek(0, io.SEEK_END) + self.size):
            self._drop()
        else:
            super().move_to(shared)

    def _drop(self) -> None:
        self._has_overflowed, self.size = True, 0
        self.close()


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(piece))
        buffer[:size], self._piece = piece[:size], piece[size:]
        return size
