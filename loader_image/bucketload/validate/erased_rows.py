"""Finding the rows of people who were erased, as a file is read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pyarrow as pa

from bucketload.formats.chunk import Chunk
from bucketload.schema.arrays import null_unless
from bucketload.schema.cells import Cells
from bucketload.schema.erased_values import is_erased
from bucketload.schema.erasures import Erasure
from bucketload.schema.names import column_name
from bucketload.schema.reading import Reading
from bucketload.schema.types import NUMBERS

ErasedRows = dict[int, set[str]]
"""Each row, with the columns in which it has an erased value."""


def erased_rows(
    chunk: Chunk, names: Sequence[str], erasures: Sequence[Erasure], column_of: Callable[[str], str]
) -> ErasedRows:
    """By their cells as they are written. `names` has the column of each header.

    A malformed row is never among them, since it may have swallowed other people's.
    """
    found: ErasedRows = defaultdict(set)
    for header, name, cells in zip(chunk.headers, names, chunk.columns, strict=True) if erasures else ():
        first, *keys = header.split(".")
        flattened = [(first, *keys), (column_of(first), *keys)] if keys and not chunk.is_grid else []
        for erasure in erasures:
            if paths := {path for it in ((name,), *flattened) for path in erasure.paths_in(*it)}:
                for index in np.flatnonzero(
                    is_erased(cells.values, paths, erasure, cells.surely_numbers)
                ).tolist():
                    found[index].add(name)
    return {index: columns for index, columns in found.items() if index not in chunk.faults}


def erased_once_typed(
    values: Mapping[str, pa.Array], readings: Mapping[str, Reading], erasures: Sequence[Erasure]
) -> ErasedRows:
    """By their values, which shows that `1,042` and `1042.0` are 1042."""
    found: ErasedRows = defaultdict(set)
    for erasure in erasures:
        for name in filter(erasure.is_column, values):
            typed, type = values[name], readings[name].type.name
            if type == "uuid" and typed.null_count < len(typed):
                typed = pa.ExtensionArray.from_storage(pa.uuid(), typed.cast(pa.binary(16)))
            if type in (*NUMBERS, "uuid"):
                for index in np.flatnonzero(is_erased(typed, {()}, erasure, type != "uuid")).tolist():
                    found[index].add(name)
    return found


def may_be_erased(chunk: Chunk, index: int, names: Sequence[str], erasure: Erasure) -> bool:
    """For a bad row. A malformed one's cells may have moved by as many places as it has too many or too few."""
    if index not in chunk.faults:
        named = zip(names, chunk.columns, strict=True)
        return any(
            erasure.is_column(name) and erasure.may_match(it.text_at(index) or "") for name, it in named
        )
    cells, raw = chunk.faults[index].cells, chunk.place(index).raw or ""
    if not cells or erasure.stands_out_in(raw) or "\n" in raw.strip():
        return erasure.is_mentioned_in(raw)
    own = names[: len(names) - chunk.added_columns]
    extra = len(cells) - len(own)
    return any(
        cell and (erasure.may_match(cell) or erasure.matches(cell, erasure.paths_in(name)))
        for at, name in enumerate(own)
        if erasure.may_be_in(name)
        for cell in cells[max(at + min(extra, 0), 0) : at + max(extra, 0) + 1]
    )


def stand_ins_among(
    erased: ErasedRows,
    values: Mapping[str, pa.Array],
    cells: Mapping[str, Cells],
    competing: Collection[str],
    keys: Collection[str],
) -> list[int]:
    """Those that have a key, and whose competing cells all fit their columns and are not themselves erased."""
    own = {column_name(name): name for name in values if column_name(name) in competing}

    def can_compete(index: int) -> bool:
        return erased[index].isdisjoint(own.values()) and all(
            values[name][index].is_valid or not (key in keys or cells[name].text_at(index))
            for key, name in own.items()
        )

    return sorted(filter(can_compete, erased)) if competing and own.keys() >= set(keys) else []


def as_stand_ins(
    values: dict[str, pa.Array], indices: Sequence[int], competing: Collection[str]
) -> dict[str, pa.Array]:
    """Empty those rows, but for their competing columns."""
    return {
        name: null_unless(it, ~np.isin(np.arange(len(it)), indices))
        if indices and column_name(name) not in competing
        else it
        for name, it in values.items()
    }
