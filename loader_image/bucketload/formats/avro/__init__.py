"""Reads Avro's container files. fastavro decodes the records, and `schema` gives their values their types."""

import io
import json
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import fastavro
from fastavro.schema import SchemaParseException

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats import typed_values
from bucketload.formats.avro.blocks import DAMAGE_ERRORS, Container
from bucketload.formats.avro.schema import Schema
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT, Chunk
from bucketload.formats.containers import Member
from bucketload.formats.nested.fields import Fields
from bucketload.formats.nested.rows import unwrapped
from bucketload.formats.parquet.calendars import Calendars, calendars_of

_CHUNK_ROWS = 20_000
_ERRORS = (*DAMAGE_ERRORS, SchemaParseException, LookupError, TypeError, ArithmeticError, struct.error)


def read_avro(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    try:
        container = Container(file.stream)
        schema, done = Schema(json.loads(container.keys["avro.schema"])), 0
        for records in _batches(container, schema, block_bytes // 2):
            rows = schema.rows(records)
            for chunk in typed_values.chunks_of(
                rows, done, block_bytes, _calendars(container), schema.text_types
            ):
                yield _with_branches_as_one(chunk) if schema.branches else chunk
            done += len(rows)
    except RecursionError as error:
        raise BadFile(Kind.LIMIT, "its values are nested too deep") from error
    except _ERRORS as error:
        problem = f"it cannot be read as Avro, so it is damaged or cut short ({type(error).__name__})"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again") from error


def _batches(container: Container, schema: Schema, batch_bytes: int) -> Iterator[list[Any]]:
    records: list[Any] = []
    size = 0
    for count, data in container.blocks():
        block = io.BytesIO(data)
        for _ in range(count):
            start = block.tell()
            record = fastavro.schemaless_reader(block, schema.for_decoding, None)
            if block.tell() - start > MAX_RECORD_BYTES:
                raise BadFile(
                    Kind.LIMIT, f"it has a row past {RECORD_LIMIT}", remedy="Write it with smaller rows"
                )
            size += block.tell() - start
            records += [] if record is None else [record]  # Kafka's tombstones are nulls.
            if records and (size >= batch_bytes or len(records) == _CHUNK_ROWS):
                yield records
                records, size = [], 0
        if block.read(1):
            raise ValueError("a block has more bytes than records")
    if records:
        yield records


def _with_branches_as_one(chunk: Chunk) -> Chunk:
    """Records of several kinds share their columns, as JSON's objects do."""
    rows, _ = unwrapped(chunk, Fields.of(chunk, chunk.headers), chunk.headers, {})
    return replace(rows, named_by="keys")


def _calendars(container: Container) -> Calendars:
    """Spark leaves the same keys as in Parquet. Its times without a zone are always in today's calendar."""
    keys = {key.encode(): value for key, value in container.keys.items()}
    return calendars_of(keys, created_by="parquet-mr")._replace(int96=None)
