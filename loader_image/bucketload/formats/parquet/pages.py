"""Reads a column chunk's pages, to size them. The footer gives only their total, but Arrow unpacks each one whole."""

from collections.abc import Iterator
from enum import IntEnum
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from bucketload.formats.parquet import thrift

DATA_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = 0, 2, 3
_DETAILS = {DATA_PAGE: 5, DICTIONARY_PAGE: 7, DATA_PAGE_V2: 8}  # fields of PageHeader
# Fields of the pages' own headers.
_DEFINITION_ENCODING, _REPETITION_ENCODING = 3, 4
_V2_ENCODING, _V2_DEFINITION_BYTES, _V2_REPETITION_BYTES, _V2_IS_COMPRESSED = 4, 5, 6, 7
_HEADER_BYTES = (1 << 8, 1 << 14, 16 << 20)  # Statistics can make a header long. The last is Arrow's limit.


class Encoding(IntEnum):
    PLAIN = 0
    PLAIN_DICTIONARY = 2
    BIT_PACKED = 4
    DELTA_BINARY_PACKED = 5
    DELTA_LENGTH_BYTE_ARRAY = 6
    DELTA_BYTE_ARRAY = 7
    RLE_DICTIONARY = 8


class Page(NamedTuple):
    """What a page's header says."""

    type: int
    start: int
    packed_size: int
    size: int
    values: int
    """How many values it has, nulls and empty lists included."""
    encoding: int
    details: thrift.Struct


class PageContents(NamedTuple):
    """The three sections of a page, decompressed but still encoded."""

    repetition: memoryview
    """For each value, a level that is 0 if it starts a row."""
    definition: memoryview
    """For each value, a level that is the leaf's highest unless it is null."""
    values: memoryview


def pages(stream: IO[bytes], chunk: pq.ColumnChunkMetaData) -> Iterator[Page]:
    """Yield a column chunk's pages, reading only their headers."""
    position, left = chunk_start(chunk), chunk.num_values
    while left > 0:
        header, position = _header(stream, position)
        match header:
            case {1: int(type), 2: int(size), 3: int(packed_size)} if min(size, packed_size) >= 0:
                start, position = position, position + packed_size
            case _:
                raise ValueError("a page's header is damaged")
        match details := header.get(_DETAILS.get(type, 0), {}):
            case {1: int(values), 2: int()} if values >= 0:
                encoding = details.get(_V2_ENCODING if type == DATA_PAGE_V2 else 2, 0)
                yield Page(type, start, packed_size, size, values, encoding, details)
                left -= 0 if type == DICTIONARY_PAGE else values
            case _ if type in _DETAILS:
                raise ValueError("a page's header is damaged")


def chunk_start(chunk: pq.ColumnChunkMetaData) -> int:
    return int(min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset))


def read_page(stream: IO[bytes], page: Page, leaf: pq.ColumnSchema, compression: str) -> PageContents:
    stream.seek(page.start)
    data = memoryview(stream.read(page.packed_size))
    if page.type == DATA_PAGE_V2:  # Its levels are not compressed.
        reader = thrift.Reader(data)
        levels = [
            memoryview(reader.take(thrift.field(page.details, it, 0)))
            for it in (_V2_REPETITION_BYTES, _V2_DEFINITION_BYTES)
        ]
        values = data[reader.position :]
        if page.details.get(_V2_IS_COMPRESSED, True):
            values = _decompress(values, page.size - reader.position, compression)
        return PageContents(levels[0], levels[1], values)
    data = _decompress(data, page.size, compression)
    if page.type == DICTIONARY_PAGE:
        return PageContents(data[:0], data[:0], data)
    reader = thrift.Reader(data)
    repetition = _levels(
        reader, page.values, leaf.max_repetition_level, page.details.get(_REPETITION_ENCODING)
    )
    definition = _levels(
        reader, page.values, leaf.max_definition_level, page.details.get(_DEFINITION_ENCODING)
    )
    return PageContents(repetition, definition, data[reader.position :])


def _header(stream: IO[bytes], position: int) -> tuple[thrift.Struct, int]:
    for size in _HEADER_BYTES:
        stream.seek(position)
        reader = thrift.Reader(stream.read(size))
        try:
            return reader.struct(), position + reader.position
        except EOFError:
            continue
    raise EOFError("a page's header is cut short")


def _levels(reader: thrift.Reader, count: int, highest: int, encoding: int | None) -> memoryview:
    if not highest:
        return memoryview(b"")
    if encoding == Encoding.BIT_PACKED:  # Arrow reads this old encoding as one run of the usual one.
        run = thrift.varint((count + 7) // 8 << 1 | 1)
        packed = reader.take((count * highest.bit_length() + 7) // 8)
        return memoryview(run + packed + bytes(highest.bit_length()))
    return memoryview(reader.take(int.from_bytes(reader.take(4), "little")))


def _decompress(data: memoryview, size: int, compression: str) -> memoryview:
    if compression == "UNCOMPRESSED" or not size:
        return data
    if compression == "UNKNOWN":  # PyArrow has no name for Hadoop's LZ4.
        return _from_hadoop_lz4(data, size)
    codec = "lz4_raw" if compression == "LZ4" else compression
    return memoryview(pa.decompress(data, size, codec)).cast("B")


def _from_hadoop_lz4(data: memoryview, size: int) -> memoryview:
    """Decompress Hadoop's LZ4, whose blocks each start with their two sizes.

    Some writers put one bare block under the same codec's name.
    """
    reader, unpacked = thrift.Reader(data), bytearray()
    while reader.position < len(data):
        header = data[reader.position :][:8]
        block_size, packed_size = int.from_bytes(header[:4]), int.from_bytes(header[4:])
        if len(unpacked) + block_size > size or reader.position + 8 + packed_size > len(data):
            return _decompress(data, size, "LZ4")
        unpacked += _decompress(memoryview(reader.take(8 + packed_size))[8:], block_size, "LZ4")
    return memoryview(unpacked)
