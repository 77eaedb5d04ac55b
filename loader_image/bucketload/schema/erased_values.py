"""Finding erased values in a column of Arrow values."""

from collections.abc import Set

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.schema.arrays import Mask, to_mask
from bucketload.schema.erasures import NUMBER_SPELLINGS, Erasure, Name, plain_number
from bucketload.schema.render import as_text, simplify


def is_erased(values: pa.Array, paths: Set[Name], erasure: Erasure, are_numbers: bool = False) -> Mask:
    """`paths` are from `Erasure.paths_in`. `are_numbers` is for numbers that are held as text."""
    texts = as_text(values := simplify(values))
    distinct = texts.unique().drop_null()
    if all(erasure.hints):
        distinct = distinct.filter(
            pc.match_substring_regex(distinct, "|".join(erasure.hints), ignore_case=True)
        )
    is_number = are_numbers or pa.types.is_decimal(values.type)
    found = [
        it for it in distinct.to_pylist() if erasure.matches(plain_number(it) if is_number else it, paths)
    ]
    return to_mask(pc.is_in(texts, pa.array(found, pa.string())))


def is_erased_number(values: pa.Array, erasure: Erasure) -> Mask:
    """For cells that have not been converted."""
    texts, as_written = as_text(simplify(values)), is_erased(values, {()}, erasure, are_numbers=True)
    for pattern, replacement in NUMBER_SPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return as_written | is_erased(texts, {()}, erasure, are_numbers=True)
