"""Works out the memory that reading a column chunk takes, before Arrow reads it.

A few bytes can stand for a long value repeated, or for a very long list, so a file's size says little.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import IO

import numpy as np
import pyarrow.parquet as pq

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import quote
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT
from bucketload.formats.parquet import encodings
from bucketload.formats.parquet.pages import DICTIONARY_PAGE, Encoding, Page, PageContents, pages, read_page
from bucketload.schema.arrays import Mask, Numbers

BATCH_ROWS = 2 ** np.arange(16)
VALUE_BYTES = 8
BUFFER_BYTES = 1 << 16

_READER_BYTES = 1 << 13
_ENTRY_BYTES = 20  # Arrow's pointer to each text in a dictionary
_INDEXED = (Encoding.PLAIN_DICTIONARY, Encoding.RLE_DICTIONARY)
_DELTAS = (Encoding.DELTA_LENGTH_BYTE_ARRAY, Encoding.DELTA_BYTE_ARRAY)


def value_bytes(leaf: pq.ColumnSchema) -> int:
    """Return the bytes that each value takes, even a null, besides its text."""
    return max(VALUE_BYTES, int(leaf.length) if leaf.physical_type == "FIXED_LEN_BYTE_ARRAY" else 0)


class ColumnChunkSizes:
    """Bounds the memory for one leaf of one row group. It reads page headers at once, and contents only on demand."""

    def __init__(self, stream: IO[bytes], leaf: pq.ColumnSchema, chunk: pq.ColumnChunkMetaData) -> None:
        self._stream, self.leaf, self.chunk = stream, leaf, chunk
        self._is_text = leaf.physical_type == "BYTE_ARRAY"
        self._dictionary: Page | None = None
        self._values = self._largest_page = 0
        self._stored_text = self._largest_text_page = self._widest_average = self._longest_delta = 0
        for page in pages(stream, chunk):
            self._add(page)
        self._longest_entry = self._dictionary.size if self._dictionary and self._is_text else 0
        # Only its levels show how a list's values fall into rows, so any row might have them all.
        most = np.full(len(BATCH_ROWS), self._values, float)
        self._batch_values = most if leaf.max_repetition_level else np.minimum(most, BATCH_ROWS)
        self.batch_bytes = self._upper_bound()
        """For each of BATCH_ROWS, the most that a batch of that many rows decodes to."""

    @property
    def memory(self) -> int:
        """The bytes that Arrow holds while the chunk is open: a page, both packed and unpacked, and the dictionary."""
        memory = _READER_BYTES + min(BUFFER_BYTES, self._largest_page) + 2 * self._largest_page
        if self._dictionary:
            memory += self._dictionary.size + self._dictionary.values * _ENTRY_BYTES * self._is_text
        return memory

    def read_dictionary(self) -> None:
        """Tighten `batch_bytes` by finding the dictionary's longest entry, which takes reading one page."""
        if self._longest_entry:
            self._longest_entry = int(self._entry_lengths().max(initial=0))
            self.batch_bytes = self._upper_bound()

    def read_levels(self) -> None:
        """Tighten `batch_bytes` by reading the lengths of the lists."""
        if self.leaf.max_repetition_level:
            self._batch_values = self._largest_batches(self._blocks(None)) / value_bytes(self.leaf)
            self.batch_bytes = self._upper_bound()

    def read_lengths(self) -> None:
        """Make `batch_bytes` exact by reading the length of every text."""
        if self._is_text:
            self.batch_bytes = self._largest_batches(self._blocks(self._entry_lengths()))

    def _add(self, page: Page) -> None:
        lengths = 4 * page.values if page.encoding in _DELTAS else 0  # Arrow decodes them all at once.
        self._largest_page = max(self._largest_page, page.size + lengths, page.packed_size)
        if page.type == DICTIONARY_PAGE:
            self._dictionary = page
            return
        self._values += page.values
        if not self._is_text or page.encoding in _INDEXED:
            return
        if page.encoding == Encoding.DELTA_BYTE_ARRAY:  # Each value could be as long as the whole page.
            self._longest_delta = max(self._longest_delta, page.size)
        else:
            self._stored_text += page.size
            self._largest_text_page = max(self._largest_text_page, page.size)
            self._widest_average = max(self._widest_average, page.size // max(page.values, 1) + 1)

    def _upper_bound(self) -> Numbers:
        values = self._batch_values
        # A batch has whole pages, and a part of one more at either end.
        stored = values * self._widest_average + np.minimum(values, 2) * self._largest_text_page
        repeated = values * (value_bytes(self.leaf) + max(self._longest_entry, self._longest_delta))
        bound: Numbers = repeated + np.minimum(stored, self._stored_text)
        return bound

    def _entry_lengths(self) -> Numbers:
        if not self._dictionary or not self._dictionary.values:
            return np.zeros(0, np.int32)
        data = self._contents(self._dictionary).values
        return np.concatenate([*encodings.lengths(data, self._dictionary.values, Encoding.PLAIN)])

    def _contents(self, page: Page) -> PageContents:
        return read_page(self._stream, page, self.leaf, self.chunk.compression)

    def _blocks(self, entry_lengths: Numbers | None) -> Iterator[tuple[Numbers, Numbers]]:
        """Yield, for each block of values, their sizes and the positions of those that start a row.

        The sizes leave out the text, unless the lengths of the dictionary's entries are given.
        """
        for page in pages(self._stream, self.chunk):
            if page.type != DICTIONARY_PAGE and page.values:
                yield from self._blocks_of(page, entry_lengths)

    def _blocks_of(self, page: Page, entry_lengths: Numbers | None) -> Iterator[tuple[Numbers, Numbers]]:
        parts = self._contents(page)
        text = repeat(0) if entry_lengths is None else self._text_lengths(page, parts, entry_lengths)
        repetition = encodings.levels(parts.repetition, page.values, self.leaf.max_repetition_level)
        for levels, lengths in zip(repetition, text, strict=False):
            yield np.full(len(levels), value_bytes(self.leaf)) + lengths, np.flatnonzero(levels == 0)

    def _text_lengths(self, page: Page, parts: PageContents, entry_lengths: Numbers) -> Iterator[Numbers]:
        """Yield each value's length, in the same blocks as the levels.

        A null gets 0, as a page stores no length for it.
        """

        def presence() -> Iterator[Mask]:
            highest = self.leaf.max_definition_level
            return (levels == highest for levels in encodings.levels(parts.definition, page.values, highest))

        count = int(sum(map(np.count_nonzero, presence())))
        stored: Iterator[Numbers] = iter(())
        if count and page.encoding in _INDEXED:
            stored = encodings.look_up(parts.values, count, entry_lengths)
        elif count:
            stored = encodings.lengths(parts.values, count, page.encoding)
        waiting: Numbers = np.zeros(0, np.int32)
        for present in presence():
            needed, lengths = np.count_nonzero(present), np.zeros(len(present), np.int64)
            if len(waiting) < needed:
                waiting = np.concatenate([waiting, next(stored, [])])
            lengths[present], waiting = waiting[:needed], waiting[needed:]
            yield lengths

    def _largest_batches(self, blocks: Iterable[tuple[Numbers, Numbers]]) -> Numbers:
        """Return the size of the largest batch, for each of BATCH_ROWS. Raises BadFile if a row is too long."""
        largest = np.zeros(len(BATCH_ROWS))
        opened_at = np.zeros(len(BATCH_ROWS))  # the bytes before the latest batch of each size
        total = rows = 0
        for sizes, row_starts in blocks:
            ends = total + np.cumsum(sizes)
            before_rows = ends[row_starts] - sizes[row_starts]
            for index, batch_rows in enumerate(BATCH_ROWS.tolist()):
                if len(before := before_rows[-rows % batch_rows :: batch_rows]):
                    widest = (before[1:] - before[:-1]).max(initial=int(before[0] - opened_at[index]))
                    largest[index], opened_at[index] = max(largest[index], widest), before[-1]
            total, rows = ends[-1], rows + len(row_starts)
            largest = np.maximum(largest, total - opened_at)
            if largest[0] > MAX_RECORD_BYTES:
                problem = f"in one row, {quote(self.leaf.path)} is past {RECORD_LIMIT}"
                raise BadFile(Kind.LIMIT, problem, remedy="Write it with smaller rows")
        return largest
