"""Applies the source's keys that say what a cell's text stands for, whatever the format."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote_plus

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.config import Source
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import Chunk, Fault
from bucketload.formats.nested.fields import Field, fields_in, with_fields
from bucketload.schema.arrays import null_unless, to_mask
from bucketload.schema.cells import DATE_OR_TIMESTAMP, ONLY_TEXT, Cells
from bucketload.schema.names import match_key

_PLACEHOLDER = Fault(
    "it has one of the source's `placeholders`, so the sender has left out the real value",
    Kind.VALUE,
    remedy="Have whole rows sent, or drop the column",
)
_NOT_URL_ENCODED = Fault("it is not URL-encoded UTF-8", Kind.VALUE)


def with_cell_rules(chunk: Chunk, source: Source) -> Chunk:
    encoded = set(map(match_key, source.csv.url_encoded)) if chunk.section == "csv" else set()
    if source.infer_types and not (
        chunk.strings_are_untyped or source.null_values or source.placeholders or encoded
    ):
        return chunk
    fields = []
    for field in fields_in(chunk):
        if source.placeholders:
            field = _with_placeholders_as_faults(field, source.placeholders)
        if field.cells.is_text and not field.cells.has_nested_values:
            field = _url_decoded(field) if match_key(field.key) in encoded else field
            field = field._replace(cells=_text_cells(field.cells, chunk, source))
        fields.append(field)
    return with_fields(chunk, fields)


def _text_cells(cells: Cells, chunk: Chunk, source: Source) -> Cells:
    if chunk.strings_are_untyped:
        cells = Cells(cells.values, strings=cells.strings)
    if not source.infer_types and (cells.untyped or cells.types == DATE_OR_TIMESTAMP):
        cells = replace(
            cells, types=ONLY_TEXT, untyped=False
        )  # Even an empty column of a grid then has its type.
    if source.null_values:
        is_value = pc.invert(pc.is_in(cells.values, pa.array(source.null_values, pa.string())))
        cells = replace(cells, values=null_unless(cells.values, is_value))
    return cells


def _with_placeholders_as_faults(field: Field, placeholders: Sequence[str]) -> Field:
    values = field.cells.values
    if field.cells.has_nested_values:
        text = field.cells.text()
        found = [pc.or_(pc.equal(text, it), pc.match_substring(text, f'"{it}"')) for it in placeholders]
    elif values.type in (pa.string(), pa.binary()):
        found = [pc.is_in(values, pa.array(placeholders, values.type))]
    else:
        return field
    rows = np.flatnonzero(np.logical_or.reduce(list(map(to_mask, found)))).tolist()
    return field._replace(faults=dict.fromkeys(rows, _PLACEHOLDER) | field.faults)


def _url_decoded(field: Field) -> Field:
    faults, texts = dict(field.faults), field.cells.values.to_pylist()
    for index, text in enumerate(texts):
        try:
            texts[index] = text and unquote_plus(text, errors="strict")
        except UnicodeDecodeError:
            faults[index] = _NOT_URL_ENCODED
    return Field(field.key, replace(field.cells, values=pa.array(texts, pa.string())), faults)
