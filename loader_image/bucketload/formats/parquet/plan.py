"""Plans how to read a row group in a fixed amount of memory: how many rows at a time, and which columns together."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import IO, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import quote
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT
from bucketload.formats.memory import release_memory
from bucketload.formats.parquet.footer import Footer
from bucketload.formats.parquet.nesting import ColumnPart
from bucketload.formats.parquet.sizes import BATCH_ROWS, VALUE_BYTES, ColumnChunkSizes, value_bytes
from bucketload.schema.arrays import Numbers
from bucketload.storage.scratch import has_room_for

MAX_PAGE_MEMORY = 210 << 20
"""The most memory for the pages of one column part, together with the footer."""
MAX_BATCH_BYTES = 32 << 20
HUGE_PAGE_MEMORY = 100 << 20
"""A column part whose pages need more than this is read by itself."""

_LEAST_BAND_MEMORY = 16 << 20
_LEAST_WORKING_MEMORY = 48 << 20
_SMALL_GROUP_BYTES = 1 << 20
# How many copies exist at once, from Arrow's arrays to the bytes of a COPY. Both were measured.
_COPIES_OF_A_ROW, _COPIES_OF_A_CHUNK = 10, 6


class MemoryBudget:
    """Memory that all of a process's readers share. No reader waits for it: with less, it uses the disk more."""

    def __init__(self, size: int) -> None:
        self.size, self.left, self._lock = size, size, RLock()

    @contextmanager
    def using(self, size: int) -> Iterator[None]:
        with self._lock:
            self.left -= size
        try:
            yield
        finally:
            with self._lock:
                self.left += size


MEMORY = MemoryBudget(240 << 20)


class ColumnGroup(NamedTuple):
    """Neighbouring column parts that are read together, and the memory that their pages take."""

    parts: list[ColumnPart]
    memory: int


class Plan(NamedTuple):
    """How to read one row group."""

    group: int
    batch_rows: int
    spilled: list[ColumnGroup]
    """The column groups that are decoded first, one after another, and wait on the scratch disk."""
    streamed: ColumnGroup
    """The remaining parts, whose pages stay open while the rows are used."""


class Planner:
    """Plans each row group of a file, and raises BadFile for one that cannot be read within the limits."""

    def __init__(self, stream: IO[bytes], footer: Footer, parts: list[ColumnPart]) -> None:
        self._stream, self._footer, self._parts = stream, footer, parts

    def check_large_groups(self) -> None:
        """Check the large row groups' pages first, so that a file is not read for minutes and then refused."""
        for number in range(self._footer.metadata.num_row_groups):
            if self._footer.metadata.row_group(number).total_byte_size > MAX_PAGE_MEMORY // 4:
                self._page_memory(self._sizes(self._footer.row_group(number)))

    def plan(self, number: int, target_bytes: int) -> Plan:
        group = self._footer.row_group(number)
        if self._is_small(group):
            return Plan(number, int(BATCH_ROWS[-1]), [], ColumnGroup(self._parts, group.total_byte_size))
        sizes = self._sizes(group)
        memory = self._page_memory(sizes)
        if max(memory) > HUGE_PAGE_MEMORY:
            release_memory()
        group_bytes = max(group.total_byte_size, VALUE_BYTES * sum(it.chunk.num_values for it in sizes), 1)
        wanted = np.count_nonzero(BATCH_ROWS[1:] <= 1.5 * target_bytes * group.num_rows / group_bytes)
        # Whether a file loads must not depend on what else is loading, so one that cannot spill takes what it needs.
        may_spill = has_room_for(group_bytes)
        left = (
            MEMORY.left if may_spill else MEMORY.size - self._footer.memory
        ) - _COPIES_OF_A_CHUNK * target_bytes
        batch_bytes = _batch_bytes(sizes, int(wanted), max(left - sum(memory), _LEAST_WORKING_MEMORY))
        if batch_bytes[0] > MAX_BATCH_BYTES:
            raise BadFile(
                Kind.LIMIT,
                f"in row group {number + 1:,}, the largest values of all the columns add up to "
                f"{_megabytes(batch_bytes[0])}, and the limit is {_megabytes(MAX_BATCH_BYTES)}",
                remedy=f"Write it with fewer rows in a row group, and none past {RECORD_LIMIT}",
            )
        if batch_bytes[-1] > MAX_BATCH_BYTES:  # Rows are larger than the footer made them look.
            batch_bytes = batch_bytes[batch_bytes <= batch_bytes[0] + target_bytes]
        spilled, streamed = self._column_groups(memory, left - _working_memory(batch_bytes))
        return Plan(number, int(BATCH_ROWS[len(batch_bytes) - 1]), spilled, streamed)

    def _is_small(self, group: pq.RowGroupMetaData) -> bool:
        """Whether the footer alone shows that the group fits in one batch, even if each text fills its chunk."""
        if group.total_byte_size > _SMALL_GROUP_BYTES:
            return False
        most = 0
        for index, leaf in enumerate(self._footer.leaves):
            chunk = group.column(index)
            text_bytes = chunk.total_uncompressed_size if leaf.physical_type == "BYTE_ARRAY" else 0
            most += chunk.num_values * (value_bytes(leaf) + text_bytes)
        return most <= MAX_BATCH_BYTES

    def _sizes(self, group: pq.RowGroupMetaData) -> list[ColumnChunkSizes]:
        return [
            ColumnChunkSizes(self._stream, leaf, group.column(it))
            for it, leaf in enumerate(self._footer.leaves)
        ]

    def _page_memory(self, sizes: list[ColumnChunkSizes]) -> list[int]:
        """Return the memory that each part's pages take. Raises BadFile if one is past the limit."""
        memory = []
        for part in self._parts:
            chunks = [sizes[leaf] for leaf in part.leaves]
            readings = 2 if any(it.leaf.physical_type == "INT96" for it in chunks) else 1
            memory.append(readings * sum(it.memory for it in chunks))
            if (needed := memory[-1] + self._footer.memory) > MAX_PAGE_MEMORY:
                raise BadFile(
                    Kind.LIMIT,
                    f"the pages of {quote(chunks[-1].leaf.path)} are so large that reading them takes "
                    f"{_megabytes(needed)}, and the limit is {_megabytes(MAX_PAGE_MEMORY)}",
                    remedy="Write it with smaller pages and dictionaries, or with fewer rows in a row group",
                )
        return memory

    def _column_groups(self, memory: list[int], room: int) -> tuple[list[ColumnGroup], ColumnGroup]:
        """Divide the parts into the spilled column groups and the streamed one.

        The last parts are streamed, as many as there is room for. A part with huge pages counts as too large for
        any room.
        """
        room = max(room, _LEAST_BAND_MEMORY)
        memory = [max(it, room + 1) if it > HUGE_PAGE_MEMORY else it for it in memory]
        first_streamed = int(np.count_nonzero(np.cumsum(memory[::-1]) > room))
        spilled, start, used = [], 0, 0
        for end in range(1, first_streamed + 1):
            used += memory[end - 1]
            if end == first_streamed or used + memory[end] > room:
                spilled.append(ColumnGroup(self._parts[start:end], used))
                start, used = end, 0
        return spilled, ColumnGroup(self._parts[first_streamed:], sum(memory[first_streamed:]))


def _batch_bytes(sizes: list[ColumnChunkSizes], wanted: int, room: int) -> Numbers:
    """Return the most bytes that a batch can take, for each of BATCH_ROWS up to index `wanted`.

    It starts from rough bounds, and reads only as many column chunks as it takes to show that the batch fits.
    """
    total: Numbers = np.sum([it.batch_bytes for it in sizes], axis=0)
    up_to_wanted = total[: wanted + 1]
    for tighten in (
        ColumnChunkSizes.read_dictionary,
        ColumnChunkSizes.read_levels,
        ColumnChunkSizes.read_lengths,
    ):
        for chunk in sorted(sizes, key=lambda it: -it.batch_bytes[wanted]):
            if total[wanted] <= MAX_BATCH_BYTES and _working_memory(up_to_wanted) <= room:
                return up_to_wanted
            total -= chunk.batch_bytes
            tighten(chunk)
            total += chunk.batch_bytes
    return up_to_wanted


def _working_memory(batch_bytes: Numbers) -> int:
    """Return the memory that the largest row and the largest batch take on their way to the warehouse."""
    return int(_COPIES_OF_A_ROW * min(batch_bytes[0], MAX_RECORD_BYTES) + 2 * batch_bytes[-1])


def _megabytes(size: float) -> str:
    return f"{math.ceil(size / (1 << 20)):,} MB"
