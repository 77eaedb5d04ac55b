"""Dividing a run's files among pods, and a pod's files among commits."""

import heapq
import math
from collections.abc import Iterator, Sequence

from bucketload.config import Batching
from bucketload.formats.registry import format_by_extension
from bucketload.ledger.entries import Entry
from bucketload.storage.keys import is_packed
from bucketload.storage.scratch import within_share

MB = 1_000_000
FILE_COST = MB // 2  # A file's requests and bookkeeping take about as long as this many bytes.
EXPANSION = 4  # A compressed byte is worth about this many plain ones.
GROUP_FILES = 100
_GROUP_BYTES = 16 << 20


def cost(key: str, size: int) -> int:
    format = format_by_extension(key)
    packed = is_packed(key) or (format and not format.is_text)
    return FILE_COST + size * (EXPANSION if packed else 1)


def entry_cost(entry: Entry) -> int:
    return (
        sum(cost(part.key, part.size) for part in entry.parts) if entry.parts else cost(entry.uri, entry.size)
    )


def is_large(entry: Entry) -> bool:
    """Whether the file is worth a commit of its own."""
    return entry_cost(entry) - FILE_COST > _GROUP_BYTES


def divide(costs: Sequence[int], limits: Batching, slots: int, max_batches: int) -> list[list[int]]:
    """Positions in `costs`, in batches of about equal cost, the dearest batch first."""
    total = sum(costs)
    worth_starting = min(slots, math.ceil(total / (limits.min_mb * MB)))
    needed = max(math.ceil(total / (limits.max_mb * MB)), math.ceil(len(costs) / limits.max_files))
    count = min(max(worth_starting, needed), max_batches, len(costs))
    if not count:
        return []
    max_files = max(limits.max_files, math.ceil(len(costs) / count))

    batches: list[list[int]] = [[] for _ in range(count)]
    lightest = [(0, index) for index in range(count)]
    for position in sorted(range(len(costs)), key=lambda position: -costs[position]):
        load, index = heapq.heappop(lightest)
        batches[index].append(position)
        if len(batches[index]) < max_files:
            heapq.heappush(lightest, (load + costs[position], index))
    batches.sort(key=lambda batch: -sum(costs[position] for position in batch))
    return [sorted(batch) for batch in batches]


def in_groups(entries: Sequence[Entry], most_files: int = GROUP_FILES) -> Iterator[list[Entry]]:
    """Small files share a commit, and a large one has its own."""
    group: list[Entry] = []
    size, most_bytes = 0, within_share(_GROUP_BYTES)
    for entry in entries:
        work = entry_cost(entry) - FILE_COST
        if group and (len(group) == most_files or size + work > most_bytes):
            yield group
            group, size = [], 0
        group.append(entry)
        size += work
    if group:
        yield group
