"""Gives freed memory back to the system. The C library would keep it, in holes that later blocks may not fit."""

import resource
from itertools import count

import pyarrow as pa

_LARGE_CHUNK_CELLS = 20_000
_CHUNKS_PER_RELEASE = 8
_MUCH_KILOBYTES = 250_000
_large_chunks = count(1)  # of all files and threads


def release_memory() -> None:
    pa.default_memory_pool().release_unused()


def release_memory_periodically(cells: int) -> None:
    """Count a chunk, and release memory after every few large ones.

    Otherwise a wide CSV file takes more memory the longer it is. Getting memory back takes time, so a process that
    has never had much keeps it.
    """
    is_due = cells > _LARGE_CHUNK_CELLS and next(_large_chunks) % _CHUNKS_PER_RELEASE == 0
    if is_due and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _MUCH_KILOBYTES:
        release_memory()
