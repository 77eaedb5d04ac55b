"""Finds the real rows inside a reader's: in a list, or in an envelope."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import listed, quote
from bucketload.formats.chunk import Chunk, Fault
from bucketload.formats.nested.fields import Field, Fields, fields_in, open_objects, with_fields
from bucketload.schema.arrays import to_mask
from bucketload.schema.cells import Cells
from bucketload.schema.names import match_key
from bucketload.schema.render import is_nested

_NOT_AN_OBJECT = Fault("what it has at `json.unwrap` is not an object", Kind.PLACE_OF_ROWS)
_MOST_NAMED = 100


def rows_at(chunk: Chunk, path: str, skipped: dict[str, None]) -> Chunk:
    """Return the structs at a path as the rows. Lists on the way are gone through. Other keys go into `skipped`."""
    members, parents = fields_in(chunk), np.arange(chunk.size)
    for step in path.split("."):
        found = [it for it in members if match_key(it.key) == match_key(step)]
        skipped |= dict.fromkeys(it.key for it in members if match_key(it.key) != match_key(step))
        values = found[0].cells.values if len(found) == 1 else pa.array([], pa.string())
        for index, fault in found[0].faults.items() if found else ():  # Nothing is left of that row's list.
            where, line = chunk.locate(index)
            raise BadFile(fault.kind, f"{where}, in {quote(found[0].key)}: {fault.reason}", line=line)
        while (
            is_nested(values.type)
            and not pa.types.is_struct(values.type)
            and not pa.types.is_map(values.type)
        ):
            parents = np.repeat(parents, pc.list_value_length(values).fill_null(0))
            values = values.flatten()
        if not (pa.types.is_struct(values.type) or pa.types.is_null(values.type)):
            problem = f"it has no records at `json.records: {quote(path)}`"
            raise BadFile(Kind.PLACE_OF_ROWS, problem, remedy="Check that, or `exclude` the file")
        parents = parents[to_mask(values.is_valid())]
        if not len(parents):
            return Chunk([], [], 0, chunk.place, notes=chunk.notes)
        members, _ = open_objects(Field(step, Cells.typed(values.drop_null()), {}))
    return with_fields(with_fields(chunk, []).take(parents.tolist()), members)


def unwrapped(
    chunk: Chunk, envelope: Fields, paths: Sequence[str], skipped: dict[str, None]
) -> tuple[Chunk, list[int]]:
    """Return the chunk with the columns of the first path that has a value, and the rows that are no tombstones."""
    columns: dict[str, Field] = {}
    faults, named_by = dict(chunk.faults), chunk.named_by
    unfilled = np.ones(chunk.size, bool)
    for path in paths:
        objects = envelope.at(path).only_where(unfilled)
        if not (is_given := objects.is_given).any():
            continue
        members, rest = open_objects(objects, strings_too=True)
        for it in members:
            columns[it.key] = columns[it.key].or_else(it) if it.key in columns else it
        for index in np.flatnonzero(rest.is_given).tolist() if rest else ():
            faults.setdefault(index, rest.faults.get(index, _NOT_AN_OBJECT) if rest else _NOT_AN_OBJECT)
        named_by = named_by if pa.types.is_struct(objects.cells.values.type) else "keys"
        unfilled &= ~is_given
    has_something = np.logical_or.reduce([~unfilled, *(it.is_given for it in envelope.members)])
    no_row = Fault(f"it has nothing at `json.unwrap: {listed(paths)}`", Kind.PLACE_OF_ROWS)
    faults = dict.fromkeys(np.flatnonzero(unfilled & has_something).tolist(), no_row) | faults
    has_something[list(faults)] = True
    if len(skipped) < _MOST_NAMED:
        skipped |= dict.fromkeys(it for it in chunk.headers if match_key(it) != match_key(paths[0]))
    chunk = replace(chunk, faults=faults, named_by=named_by, possible_records=(), added_columns=0)
    return with_fields(chunk, list(columns.values())), np.flatnonzero(has_something).tolist()
