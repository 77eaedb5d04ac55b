"""Random access to a stream that is too large for the scratch disk, and slow to seek in."""

import io
from collections import OrderedDict
from typing import IO, Any

from bucketload.storage.scratch import Scratch, share
from bucketload.storage.seeking import Seeking

_FEWEST_BLOCKS = 128
_MOST_BLOCK_BYTES = 4 << 20


def cached(stream: IO[bytes], size: int, keeps_skipped: bool = False) -> IO[bytes]:
    """Return a view of the stream that keeps its most recently used blocks in one share of the scratch disk.

    With `keeps_skipped`, a short jump forward keeps what it passes. That is for a stream that reads it anyway, and
    cannot go back. In Parquet, it is the other columns of the same rows.
    """
    return io.BufferedReader(_BlockCache(stream, size, keeps_skipped))


class _BlockCache(Seeking, io.RawIOBase):
    def __init__(self, stream: IO[bytes], size: int, keeps_skipped: bool) -> None:
        self._stream, self.size, self._position = stream, size, 0
        self._disk, room = Scratch(keeps_own_limit=True), share()
        self._block_bytes = min(room // _FEWEST_BLOCKS, _MOST_BLOCK_BYTES)
        self._capacity = room // self._block_bytes
        self._slots: OrderedDict[int, int] = OrderedDict()  # by block, the least recently used first
        self._next_block, self._most_skipped = 0, self._capacity // 2 if keeps_skipped else 1
        stream.seek(0)

    def readinto(self, buffer: Any) -> int:
        if self._position >= self.size:
            return 0
        block, within = divmod(self._position, self._block_bytes)
        if block not in self._slots:
            self._fetch(block)
        self._slots.move_to_end(block)
        self._disk.seek(self._slots[block] * self._block_bytes + within)
        data = self._disk.read(min(len(buffer), self._block_bytes - within, self.size - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._disk.close()
        super().close()

    def _fetch(self, wanted: int) -> None:
        first = self._next_block if 0 <= wanted - self._next_block <= self._most_skipped else wanted
        for block in range(first, wanted + 1):
            self._stream.seek(block * self._block_bytes)
            data = self._stream.read(self._block_bytes)
            if block not in self._slots:
                is_full = len(self._slots) == self._capacity
                slot = self._slots.popitem(last=False)[1] if is_full else len(self._slots)
                self._disk.seek(slot * self._block_bytes)
                self._disk.write(data)
                self._slots[block] = slot
        self._next_block = wanted + 1
