"""Applies the source's keys that say what a cell's text stands for, whatever the format."""

from dataclasses import replace
from urllib.parse import unquote_plus

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.config import Source
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import Chunk, Fault
from bucketload.formats.json.dropped_fields import without_fields
from bucketload.formats.json.values import paths_under
from bucketload.formats.nested.fields import Field, fields_in, with_fields
from bucketload.schema.arrays import to_mask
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
        field = _with_placeholders_as_faults(field, source).without(source.null_values)
        if field.cells.is_text and not field.cells.has_nested_values:
            field = _url_decoded(field) if match_key(field.key) in encoded else field
            field = field._replace(cells=_with_allowed_types(field.cells, chunk, source))
        fields.append(field)
    return with_fields(chunk, fields)


def _with_allowed_types(cells: Cells, chunk: Chunk, source: Source) -> Cells:
    if chunk.strings_are_untyped:
        cells = Cells(cells.values, strings=cells.strings)
    if not source.infer_types and (cells.untyped or cells.types == DATE_OR_TIMESTAMP):
        return replace(
            cells, types=ONLY_TEXT, untyped=False
        )  # Even an empty column of a grid then has its type.
    return cells


def _with_placeholders_as_faults(field: Field, source: Source) -> Field:
    if not source.placeholders:
        return field
    found = [field.rows_with(source.placeholders)]
    if field.cells.has_nested_values or field.cells.is_text:
        dropped = tuple(filter(None, paths_under(field.key, source.dropped_fields)))
        text = (without_fields(field.cells, dropped, {}) if dropped else field.cells).text()
        is_json = to_mask(pc.match_substring_regex(text, r"^\s*[{[]"))
        found += [is_json & to_mask(pc.match_substring(text, f'"{it}"')) for it in source.placeholders]
    rows = np.flatnonzero(np.logical_or.reduce(found)).tolist()
    return field._replace(faults=dict.fromkeys(rows, _PLACEHOLDER) | field.faults)


def _url_decoded(field: Field) -> Field:
    faults, texts = dict(field.faults), field.cells.values.to_pylist()
    for index, text in enumerate(texts):
        try:
            texts[index] = text and unquote_plus(text, errors="strict")
        except UnicodeDecodeError:
            faults[index] = _NOT_URL_ENCODED
    return Field(field.key, replace(field.cells, values=pa.array(texts, pa.string())), faults)
