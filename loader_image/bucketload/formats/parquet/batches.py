"""Decodes a file's rows with Arrow, within a memory limit. Each batch is a struct of the columns."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from bucketload.formats.memory import release_memory
from bucketload.formats.parquet import int96, nesting
from bucketload.formats.parquet.footer import Footer
from bucketload.formats.parquet.nesting import ColumnPart
from bucketload.formats.parquet.pages import chunk_start
from bucketload.formats.parquet.plan import HUGE_PAGE_MEMORY, MEMORY, ColumnGroup, Plan, Planner
from bucketload.formats.parquet.sizes import BUFFER_BYTES
from bucketload.storage.scratch import Scratch, has_room_for, window

_SPILL_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class BatchReader:
    """Reads each row group in the way that `Planner` chooses for it."""

    def __init__(self, stream: IO[bytes], footer: Footer) -> None:
        self._stream, self._footer = stream, footer
        self._decoder = _Decoder(stream, footer)
        self.schema = self._decoder.schema

    def read(self, target_bytes: int) -> Iterator[pa.StructArray]:
        planner = Planner(self._stream, self._footer, list(nesting.parts(pa.struct(self.schema))))
        planner.check_large_groups()
        with MEMORY.using(self._footer.memory):
            for group in range(self._footer.metadata.num_row_groups if self.schema.names else 0):
                plan = planner.plan(group, target_bytes)
                yield from (
                    self._read_with_spilling(plan)
                    if plan.spilled
                    else self._decoder.read(plan, plan.streamed)
                )

    def _read_with_spilling(self, plan: Plan) -> Iterator[pa.StructArray]:
        """Read a row group that does not fit in memory.

        Each spilled column group is decoded to the scratch disk in turn. They are then read back together and joined
        into whole rows.
        """
        with Scratch() as scratch:
            readers = []
            for column_group in plan.spilled:
                release_memory()
                start = scratch.tell()
                with self._decoder_for(plan, column_group) as decoder:
                    _spill(decoder.read(plan, column_group), scratch, column_group.memory > HUGE_PAGE_MEMORY)
                readers.append(_read_spilled(window(scratch, start, scratch.tell() - start)))
            release_memory()
            column_groups = plan.spilled
            if plan.streamed.parts:
                column_groups = [*column_groups, plan.streamed]
                readers.append(self._decoder.read(plan, plan.streamed))
            depths = [nesting.shared_depth(a.parts[-1], b.parts[0]) for a, b in pairwise(column_groups)]
            for first, *others in zip(*readers, strict=True):
                yield nesting.join_parts(first, list(zip(others, depths, strict=True)))

    @contextmanager
    def _decoder_for(self, plan: Plan, column_group: ColumnGroup) -> Iterator["_Decoder"]:
        """Give a decoder for a column group, which reads from a real file if the pages are huge.

        Through a Python stream, Arrow would hold one more copy of each page.
        """
        chunks = list(map(self._footer.metadata.row_group(plan.group).column, _leaves(column_group.parts)))
        is_huge = len(column_group.parts) == 1 and column_group.memory > HUGE_PAGE_MEMORY
        if not is_huge or not has_room_for(sum(it.total_compressed_size for it in chunks)):
            yield self._decoder
            return
        with Scratch(keeps_own_limit=True) as copy:  # It has holes, where the file has its other columns.
            if not isinstance(file := self._stream, Scratch):
                file = copy
                copy.rollover()
                for chunk in chunks:
                    start = copy.seek(chunk_start(chunk))
                    shutil.copyfileobj(window(self._stream, start, chunk.total_compressed_size), copy)
            file.flush()
            with pa.OSFile(os.dup(file.fileno())) as native:
                yield _Decoder(native, self._footer)


class _Decoder:
    """Decodes some columns of a row group. It reads INT96 timestamps twice, for the reason that `int96` gives."""

    def __init__(self, file: IO[bytes], footer: Footer) -> None:
        self._int96 = {index for index, leaf in enumerate(footer.leaves) if leaf.physical_type == "INT96"}
        self._reader = _open(file, footer, "us")
        self._nanosecond_reader = _open(file, footer, "ns") if self._int96 else self._reader
        self.schema: pa.Schema = self._reader.schema_arrow

    def read(self, plan: Plan, column_group: ColumnGroup) -> Iterator[pa.StructArray]:
        with MEMORY.using(column_group.memory):
            yield from self._read(plan, column_group.parts)

    def _read(self, plan: Plan, parts: list[ColumnPart]) -> Iterator[pa.StructArray]:
        def batches(reader: pq.ParquetReader, leaves: list[int]) -> Iterator[pa.StructArray]:
            for batch in reader.iter_batches(plan.batch_rows, [plan.group], leaves, use_threads=False):
                yield batch.to_struct_array()

        leaves = _leaves(parts)
        twice = _leaves([part for part in parts if not self._int96.isdisjoint(part.leaves)])
        if not twice:
            yield from batches(self._reader, leaves)
            return
        pairs = zip(batches(self._reader, leaves), batches(self._nanosecond_reader, twice), strict=True)
        for rows, again in pairs:
            values = dict(zip(leaves, nesting.leaves(rows), strict=True))
            for leaf, nanoseconds in zip(twice, nesting.leaves(again), strict=True):
                if leaf in self._int96:
                    values[leaf] = int96.pack(values[leaf], nanoseconds)
            yield nesting.with_leaves(rows, iter(values.values()))


def _open(file: IO[bytes], footer: Footer, int96_unit: str) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    reader.open(
        file,
        metadata=footer.metadata,
        buffer_size=BUFFER_BYTES,
        pre_buffer=False,
        page_checksum_verification=True,
        arrow_extensions_enabled=True,
        coerce_int96_timestamp_unit=int96_unit,
    )
    return reader


def _leaves(parts: list[ColumnPart]) -> list[int]:
    return [leaf for part in parts for leaf in part.leaves]


def _spill(batches: Iterator[pa.StructArray], scratch: Scratch, release_after_each: bool) -> None:
    """Write batches to the scratch file, each compressed and preceded by its size."""
    for batch in map(pa.RecordBatch.from_struct_array, batches):
        packed = pa.BufferOutputStream()
        with pa.ipc.new_stream(packed, batch.schema, options=_SPILL_OPTIONS) as writer:
            writer.write_batch(batch)
        scratch.write(packed.tell().to_bytes(8))
        scratch.write(packed.getvalue())
        if release_after_each:
            del batch, packed, writer
            release_memory()


def _read_spilled(file: IO[bytes]) -> Iterator[pa.StructArray]:
    """Read back the batches that `_spill` wrote."""
    while size := int.from_bytes(file.read(8)):
        reader = pa.ipc.open_stream(file.read(size), options=pa.ipc.IpcReadOptions(use_threads=False))
        yield reader.read_next_batch().to_struct_array()
