"""Reads a file's footer. It is checked against the limits first, because Arrow parses all of it into memory."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import check_column_count
from bucketload.formats.parquet import thrift

MAX_FOOTER_BYTES = 16 << 20
MAX_FIELDS = 10_000
MAX_COLUMN_CHUNKS = 100_000
_PARSED_CHUNK_BYTES = 1000

# Arrow would rebuild the writer's own types, such as dictionaries, which it lets grow without bound.
# Under another key it leaves them alone, and `meanings` takes from them what changes a value.
_ARROW_SCHEMA, STORED_SCHEMA = b"ARROW:schema", b"arrow:stored"

_SCHEMA, _ROW_GROUPS = 2, 4  # fields of FileMetaData
_CHILDREN, _LOGICAL_TYPE = 5, 10  # fields of SchemaElement


@dataclass(frozen=True)
class Footer:
    """A file's parsed metadata."""

    metadata: pq.FileMetaData
    leaves: list[pq.ColumnSchema]
    """The fields that hold values. A nested column has one or more."""
    logical_types: list[tuple[int, ...]]
    """For each leaf, the numbers of its logical type and those of the groups around it."""
    _reader: pq.ParquetReader

    def row_group(self, number: int) -> pq.RowGroupMetaData:
        """Return a row group's metadata, having checked it by reading no rows.

        That raises if a column chunk is damaged, whereas asking PyArrow about such a chunk aborts the process.
        """
        next(self._reader.iter_batches(0, [number], use_threads=False), None)
        return self.metadata.row_group(number)

    @property
    def memory(self) -> int:
        """About how many bytes the parsed footer takes."""
        chunks: int = self.metadata.num_row_groups * len(self.leaves)
        return max(chunks * _PARSED_CHUNK_BYTES, int(self.metadata.serialized_size))


def read_footer(stream: IO[bytes]) -> Footer:
    footer = _footer_bytes(stream)
    elements, row_groups = _schema_and_group_count(footer)
    check_column_count(thrift.field(elements[0], _CHILDREN, 0))
    logical_types = list(_logical_types(iter(elements)))
    if (chunks := row_groups * len(logical_types)) > MAX_COLUMN_CHUNKS:
        raise BadFile(
            Kind.LIMIT,
            f"its {row_groups:,} row groups have {chunks:,} column chunks, and the limit is {MAX_COLUMN_CHUNKS:,}",
            remedy="Write it with larger row groups, or split it",
        )
    before, found, after = footer.rpartition(_as_key(_ARROW_SCHEMA))
    footer = b"".join([before, found and _as_key(STORED_SCHEMA), after])
    metadata = pq.read_metadata(pa.BufferReader(as_parquet_file(b"", footer)))
    reader = pq.ParquetReader()
    reader.open(stream, metadata=metadata, buffer_size=1, pre_buffer=False)
    # `metadata.schema` would make a cycle, which keeps the footer in memory until a collection.
    return Footer(metadata, list(pq.ParquetSchema(metadata)), logical_types, reader)


def as_parquet_file(pages: bytes, footer: bytes) -> bytes:
    return b"".join([b"PAR1", pages, footer, len(footer).to_bytes(4, "little"), b"PAR1"])


def _footer_bytes(stream: IO[bytes]) -> bytes:
    end = stream.seek(max(stream.seek(0, io.SEEK_END) - 8, 0))
    size, magic = int.from_bytes(stream.read(4), "little"), stream.read(4)
    if magic == b"PARE":
        raise BadFile(Kind.FORMAT, "it is an encrypted Parquet file", remedy="Send it without encryption")
    if magic != b"PAR1" or size > end:
        raise ValueError("it has no footer, so it is cut short or of another format")
    if size > MAX_FOOTER_BYTES:
        raise BadFile(
            Kind.LIMIT,
            f"its footer takes {size / (1 << 20):,.1f} MB, and the limit is {MAX_FOOTER_BYTES >> 20} MB",
            remedy="Write it with larger row groups, or with fewer statistics and less metadata",
        )
    stream.seek(end - size)
    return stream.read(size)


def _schema_and_group_count(footer: bytes) -> tuple[list[thrift.Struct], int]:
    """Return the schema's elements and the number of row groups, without parsing the groups."""
    reader = thrift.Reader(footer)
    elements: list[thrift.Struct] = []
    for field, type in reader.fields():
        if field == _SCHEMA:
            count, _ = reader.list_header()
            if count - 1 > MAX_FIELDS:
                raise BadFile(
                    Kind.LIMIT,
                    f"its schema has {count - 1:,} fields, nested ones included, and the limit is {MAX_FIELDS:,}",
                    remedy="Write it with fewer, or with its nested columns as JSON text",
                )
            elements = [reader.struct() for _ in range(count)]
        elif field == _ROW_GROUPS and elements:
            return elements, reader.list_header()[0]
        else:
            reader.value(type)
    raise ValueError("its footer lacks the schema or the row groups")


def _logical_types(elements: Iterator[thrift.Struct]) -> Iterator[tuple[int, ...]]:
    """Yield the logical types of each leaf and the groups around it. The schema is a tree, written depth first."""
    if (element := next(elements, None)) is None:
        raise ValueError("its schema is cut short")
    own: tuple[int, ...] = tuple(thrift.field(element, _LOGICAL_TYPE, {}))
    if not (children := thrift.field(element, _CHILDREN, 0)):
        yield own
    for _ in range(children):
        yield from (inner + own for inner in _logical_types(elements))


def _as_key(name: bytes) -> bytes:
    """Return the bytes of a key in the footer's metadata, between the marks that start it and its value."""
    return b"\x18" + thrift.encode(name) + b"\x18"
