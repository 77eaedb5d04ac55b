"""Makes columns of nested fields: of all down to some depth, and of those that a source names."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion
from bucketload.errors.wording import quote
from bucketload.formats.chunk import Chunk
from bucketload.formats.json.dropped_fields import without_fields
from bucketload.formats.json.values import ANY_DEPTH, paths_under
from bucketload.formats.nested.fields import Field, Fields, fields_in, open_objects, with_fields
from bucketload.schema.names import column_name, match_key, path_below


def flattened(chunk: Chunk, source: Source) -> Chunk:
    """Give objects' members the headers `a.b`. A column that has a declared type, or is dropped, stays whole."""
    if not source.json_.flatten or chunk.is_grid:
        return chunk
    declared = ((name, *it.aliases) for name, it in source.columns.items() if it.type or it.drop)
    whole = {match_key(name) for names in declared for name in names}
    fields = [it for field in fields_in(chunk) for it in _flat_fields(field, source.json_.flatten, whole)]
    # Objects in JSON text have other keys from chunk to chunk.
    has_json = any(isinstance(it.values.type, pa.JsonType) for it in chunk.columns)
    return with_fields(replace(chunk, named_by="keys") if has_json else chunk, fields)


def _flat_fields(field: Field, levels: int, whole: Collection[str]) -> Iterator[Field]:
    # A map's keys are data, and there may be no end to them.
    if not levels or match_key(field.key) in whole or pa.types.is_map(field.cells.values.type):
        yield field
        return
    members, rest = open_objects(field)
    yield from [rest] if rest else []
    for member in members:
        yield from _flat_fields(member._replace(key=f"{field.key}.{member.key}"), levels - 1, whole)


def taken_columns(outer: Fields, inner: Fields, source: Source) -> list[Field]:
    """Return each column that has a `from`. A path starts at the envelope, or in the row if the envelope lacks it."""
    roots = {match_key(path.partition(".")[0]) for path in source.json_.unwrap}

    def copies(paths: list[str]) -> Iterator[Field]:
        for path in paths:
            yield _without_dropped_fields(outer.at(path), source, source.json_.unwrap)
            if inner is not outer and match_key(start := path.partition(".")[0]) not in roots:
                yield _without_dropped_fields(
                    inner.at(path).only_where(~outer.at(start).is_given), source, ()
                )

    taken = []
    for name, column in source.columns.items():
        found: Field | None = None
        for copy in copies([] if column.drop else column.from_):
            copy = copy.without(source.null_values)
            if np.all((found := found.or_else(copy) if found else copy).is_given):
                break
        taken += [found._replace(key=name)] if found else []
    return taken


def _without_dropped_fields(copy: Field, source: Source, rows_at: Sequence[str]) -> Field:
    """A copy of an object must not bring back what is dropped from inside it.

    If its path starts at an envelope, `rows_at` is where that has the row.
    """
    dropped, steps = source.dropped_from_copies, tuple(copy.key.split("."))
    in_row = next((it for root in rows_at if (it := path_below(root.split("."), steps)) is not None), None)
    if in_row is not None:
        steps = in_row
    elif rows_at:  # The envelope may have the row elsewhere too, as it was before a change.
        dropped = tuple((ANY_DEPTH, *path) for path in dropped)
    for step in steps:
        dropped = tuple(filter(None, paths_under(step, dropped)))
    faults = dict(copy.faults)
    return Field(copy.key, without_fields(copy.cells, dropped, faults), faults) if dropped else copy


def with_taken_columns(chunk: Chunk, taken: list[Field], source: Source) -> Chunk:
    """Add those columns. One takes the place of the file's own of that name only if some `from` has that too."""
    if not taken:
        return chunk
    names = {match_key(it.key): it.key for it in taken}
    paths = [path.split(".") for column in source.columns.values() for path in column.from_]
    paths += [
        list(rest)
        for it in paths
        for root in source.json_.unwrap
        if (rest := path_below(root.split("."), it))
    ]
    own = []
    for field in fields_in(chunk):
        name = names.get(match_key(field.key))
        is_taken = any(path_below(field.key.split("."), path) == () for path in paths)
        if not name or (not is_taken and column_name(field.key) != name):
            own.append(field)
        elif not is_taken and field.is_given.any():
            raise _two_paths_error(name, field.key, source)
    return replace(with_fields(chunk, [*own, *taken]), added_columns=chunk.added_columns + len(taken))


def _two_paths_error(name: str, header: str, source: Source) -> BadFile:
    paths = source.declared(name).from_
    return BadFile(
        Kind.COLUMNS,
        f"both {quote(header)} and {quote(paths[0])} would be the column {name}",
        Suggestion({"columns": {f"{name}_2": {"from": [header]}}}, "to give it a column of its own"),
        Suggestion({"columns": {name: {"from": [*paths, header]}}}, "if they mean the same"),
    )
