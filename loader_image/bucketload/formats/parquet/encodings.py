"""Decodes a page's levels and the lengths of its values, a block at a time and without building the values.

Arrow decodes only whole files, so each run of encoded numbers is handed to it as a file of one column.
"""

import struct
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bucketload.formats.parquet import thrift
from bucketload.formats.parquet.footer import as_parquet_file
from bucketload.formats.parquet.pages import DATA_PAGE, DICTIONARY_PAGE, Encoding
from bucketload.formats.parquet.thrift import Long
from bucketload.schema.arrays import Numbers, numpy_view

_BLOCK = 1 << 16
_INT32, _BYTE_ARRAY = 1, 6
_FEW_VALUES = 500
_SMALL_PAGE_BYTES = 8 << 20


def levels(data: memoryview, count: int, highest: int) -> Iterator[Numbers]:
    """Decode a page's repetition or definition levels."""
    if not highest:
        return (np.zeros(min(_BLOCK, count - start), np.int8) for start in range(0, count, _BLOCK))
    return look_up(bytes([highest.bit_length()]) + data, count, np.arange(highest + 1))


def look_up(indices: bytes | memoryview, count: int, table: Numbers) -> Iterator[Numbers]:
    """Decode run-length encoded indices, and yield the entries of `table` that they point to."""
    dictionary = _page(DICTIONARY_PAGE, table.astype("<i4").tobytes(), len(table), Encoding.PLAIN)
    pages = dictionary + _page(DATA_PAGE, indices, count, Encoding.RLE_DICTIONARY)
    return (numpy_view(block, np.int32) for block in _decode_with_arrow(pages, count, _INT32))


def lengths(data: memoryview, count: int, encoding: int) -> Iterator[Numbers]:
    """Decode the lengths of a page's byte arrays, in any encoding but a dictionary's."""
    if encoding == Encoding.DELTA_LENGTH_BYTE_ARRAY:
        return _deltas(data[: _end_of_deltas(data)], count)
    if encoding == Encoding.DELTA_BYTE_ARRAY:  # Each value repeats the start of the one before it.
        end = _end_of_deltas(data)
        added = lengths(data[end:], count, Encoding.DELTA_LENGTH_BYTE_ARRAY)
        return map(np.add, _deltas(data[:end], count), added)
    if count <= _FEW_VALUES or len(data) > _SMALL_PAGE_BYTES:  # Arrow would be slower, or copy too much.
        return _plain_lengths(data, count)
    blocks = _decode_with_arrow(_page(DATA_PAGE, data, count, Encoding.PLAIN), count, _BYTE_ARRAY)
    return (numpy_view(pc.binary_length(block), np.int32) for block in blocks)


def _plain_lengths(data: memoryview, count: int) -> Iterator[Numbers]:
    length_at, position = struct.Struct("<I").unpack_from, 0
    for start in range(0, count, _BLOCK):
        block = []
        for _ in range(min(_BLOCK, count - start)):
            (length,) = length_at(data, position)
            block.append(length)
            position += 4 + length
        if position > len(data):
            raise EOFError("a page is cut short")
        yield np.array(block, np.int32)


def _deltas(data: memoryview, count: int) -> Iterator[Numbers]:
    page = _page(DATA_PAGE, data, count, Encoding.DELTA_BINARY_PACKED)
    return (numpy_view(block, np.int32) for block in _decode_with_arrow(page, count, _INT32))


def _end_of_deltas(data: memoryview) -> int:
    """Return where a run of delta-encoded numbers ends.

    After a header and the first number, each block has a minimum, bit widths, and a miniblock of each width.
    """
    reader = thrift.Reader(data)
    block_size, miniblocks, count, _ = (reader.varint() for _ in range(4))
    if not 0 < miniblocks <= block_size:
        raise ValueError("a page is damaged")
    miniblock_size = block_size // miniblocks
    for left in range(count - 1, 0, -block_size):
        reader.varint()
        widths = reader.take(miniblocks)[: -(-left // miniblock_size)]
        reader.position += sum(widths) * miniblock_size // 8
    return reader.position


def _page(type: int, data: bytes | memoryview, count: int, encoding: Encoding) -> bytes:
    details = {1: count, 2: int(encoding), 3: 0, 4: 0} if type == DATA_PAGE else {1: count, 2: 0}
    return thrift.encode({1: type, 2: len(data), 3: len(data), 5 + type: details}) + data


def _decode_with_arrow(pages: bytes, count: int, type: int) -> Iterator[pa.Array]:
    # A ColumnMetaData, two SchemaElements and a FileMetaData, for one required and uncompressed column.
    rows, size = Long(count), Long(len(pages))
    chunk = {1: type, 2: [0], 3: [b"v"], 4: 0, 5: rows, 6: size, 7: size, 9: Long(4)}
    schema = [{4: b"root", 5: 1}, {1: type, 3: 0, 4: b"v"}]
    footer = {1: 1, 2: schema, 3: rows, 4: [{1: [{2: Long(4), 3: chunk}], 2: size, 3: rows}]}
    reader = pq.ParquetReader()
    reader.open(pa.BufferReader(as_parquet_file(pages, thrift.encode(footer))), pre_buffer=False)
    for batch in reader.iter_batches(_BLOCK, [0], use_threads=False):
        yield batch.column(0)
