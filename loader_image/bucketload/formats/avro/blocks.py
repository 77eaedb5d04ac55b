"""The blocks of an Avro file. fastavro's own reader unpacks one of any size, and skips Snappy's checksum."""

import bz2
import io
import lzma
import zlib
from collections.abc import Iterator
from typing import IO, Any

import fastavro
import pyarrow as pa

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import quote
from bucketload.storage.unpacking import UnpackBudget

MAX_BLOCK_BYTES = 64 << 20
DAMAGE_ERRORS = (ValueError, EOFError, OSError, MemoryError, zlib.error, lzma.LZMAError, pa.ArrowException)

_MAGIC, _SYNC_BYTES = b"Obj\x01", 16
_DECOMPRESSORS: dict[str, Any] = {
    "deflate": lambda: zlib.decompressobj(-zlib.MAX_WBITS),
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
}
_CODECS = ("null", "snappy", "zstandard", *_DECOMPRESSORS)


class Container:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._size = stream, stream.seek(0, io.SEEK_END)
        stream.seek(0)
        if stream.read(len(_MAGIC)) != _MAGIC:
            problem = "it does not start as an Avro file does"
            raise BadFile(
                Kind.FORMAT, problem, remedy="Bare messages have no schema, so have them sent as a file"
            )
        self.keys: dict[str, bytes] = self._read({"type": "map", "values": "bytes"})
        self._sync = stream.read(_SYNC_BYTES)
        self._codec = self.keys.get("avro.codec", b"null").decode()
        if len(self._sync) < _SYNC_BYTES:
            raise EOFError
        if self._codec not in _CODECS:
            problem = f"it is compressed with {quote(self._codec)}, which is no part of Avro"
            raise BadFile(Kind.FORMAT, problem, remedy="Write it with Snappy, Deflate or Zstandard")

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Yield each block's number of records, and its unpacked bytes."""
        budget = UnpackBudget(self._size)
        while self._stream.tell() < self._size:
            count, size = self._read("long"), self._read("long")
            if count < 0 or not 0 <= size <= self._size - self._stream.tell():
                raise EOFError
            packed = self._stream.read(_within_limit(size))
            if self._stream.read(_SYNC_BYTES) != self._sync:
                raise ValueError("a block does not end in the file's marker")
            data = self._unpack(packed)
            budget.spend(max(_within_limit(len(data)), count))
            yield count, data

    def _read(self, schema: Any) -> Any:
        return fastavro.schemaless_reader(self._stream, schema, None)

    def _unpack(self, packed: bytes) -> bytes:
        data: bytes = packed
        if self._codec == "snappy":
            # Snappy starts with its length as a varint. Avro's long is the same, with the sign in its last bit.
            length: Any = fastavro.schemaless_reader(io.BytesIO(packed), "long", None)
            size = _within_limit((length << 1) ^ (length >> 63))
            data = pa.decompress(packed[:-4], size, "snappy", asbytes=True)
            if zlib.crc32(data) != int.from_bytes(packed[-4:]):
                raise ValueError("a block's checksum is wrong")
        elif self._codec == "zstandard":
            stream = pa.CompressedInputStream(pa.BufferReader(packed), "zstd")
            data = b""
            while len(data) <= MAX_BLOCK_BYTES and (more := stream.read(max(len(data), 1 << 16))):
                data += more
        elif self._codec in _DECOMPRESSORS:
            data = _DECOMPRESSORS[self._codec]().decompress(packed, MAX_BLOCK_BYTES + 1)
        return data


def _within_limit(size: int) -> int:
    if size > MAX_BLOCK_BYTES:
        problem = f"it has a block past the limit of {MAX_BLOCK_BYTES >> 20} MB"
        raise BadFile(Kind.LIMIT, problem, remedy="Write it with a smaller sync interval")
    return size
