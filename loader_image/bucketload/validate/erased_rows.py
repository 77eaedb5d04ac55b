"""Finding the rows of people who were erased, as a file is read."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from bucketload.formats.chunk import Chunk
from bucketload.schema.erased_values import is_erased
from bucketload.schema.erasures import Erasure
from bucketload.schema.reading import Reading
from bucketload.schema.types import NUMBERS


def erased_rows(chunk: Chunk, names: Sequence[str], erasures: Sequence[Erasure]) -> set[int]:
    """By their cells as they are written. `names` has the column of each header."""
    found: set[int] = set()
    for erasure in erasures:
        for header, name, cells in zip(chunk.headers, names, chunk.columns, strict=True):
            if erasure.is_in_column(name) or erasure.is_in_column(header):
                found.update(np.flatnonzero(is_erased(cells.values, erasure, cells.surely_numbers)).tolist())
        # A malformed row has no columns, so any of its cells counts.
        found.update(it for it in chunk.faults if erasure.is_mentioned_in(chunk.place(it).raw or ""))
    return found


def erased_once_typed(
    values: Mapping[str, pa.Array], readings: Mapping[str, Reading], erasures: Sequence[Erasure]
) -> set[int]:
    """By their values, which shows that `1,042` and `1042.0` are 1042."""
    found: set[int] = set()
    for erasure in erasures:
        for name in filter(erasure.is_in_column, values):
            typed, type = values[name], readings[name].type.name
            if type == "uuid" and typed.null_count < len(typed):
                typed = pa.ExtensionArray.from_storage(pa.uuid(), typed.cast(pa.binary(16)))
            if type in (*NUMBERS, "uuid"):
                found.update(np.flatnonzero(is_erased(typed, erasure, type != "uuid")).tolist())
    return found
