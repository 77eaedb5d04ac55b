"""Finding erased values in a column of Arrow values."""

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.schema.arrays import Mask, to_mask
from bucketload.schema.erasures import Erasure, plain_number
from bucketload.schema.render import as_text, simplify


def is_erased(values: pa.Array, erasure: Erasure, are_numbers: bool = False) -> Mask:
    """`are_numbers` is for numbers that are held as text."""
    texts = as_text(values := simplify(values))
    distinct = texts.unique().drop_null()
    if all(erasure.hints):
        distinct = distinct.filter(
            pc.match_substring_regex(distinct, "|".join(erasure.hints), ignore_case=True)
        )
    is_number = are_numbers or pa.types.is_decimal(values.type)
    found = [it for it in distinct.to_pylist() if erasure.matches(plain_number(it) if is_number else it)]
    return to_mask(pc.is_in(texts, pa.array(found, pa.string())))
