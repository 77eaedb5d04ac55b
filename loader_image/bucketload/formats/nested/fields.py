"""Opens a column of objects into a column for each key, whether they are Arrow structs or JSON text."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import Chunk, Fault, check_column_count
from bucketload.formats.json.bulk import parse_in_bulk
from bucketload.formats.json.rows import chunk_of
from bucketload.formats.json.scanner import LARGE_VALUE_BYTES, ScannedRow, Scanner
from bucketload.formats.json.values import DECODER, cells_of
from bucketload.schema.arrays import Mask, to_mask
from bucketload.schema.cells import ONLY_TEXT, Cells
from bucketload.schema.names import match_key, path_below
from bucketload.schema.render import simplify

_NOT_JSON = Fault("it is not valid JSON, so a field cannot be taken from it")
_BULK_BYTES = 2 << 20


class Field(NamedTuple):
    """One key's values in a chunk's rows, and the bad ones among them."""

    key: str
    cells: Cells
    faults: dict[int, Fault]

    @classmethod
    def absent(cls, key: str, size: int) -> Self:
        return cls(key, Cells.typed(pa.nulls(size)), {})

    @property
    def is_given(self) -> Mask:
        """Which rows have a value, good or bad."""
        given = to_mask(self.cells.values.is_valid()).copy()
        given[list(self.faults)] = True
        return given

    def only_where(self, keep: Mask) -> "Field":
        return Field(
            self.key, self.cells.only_where(keep), {at: it for at, it in self.faults.items() if keep[at]}
        )

    def rows_with(self, texts: Sequence[str]) -> Mask:
        """Which rows have just one of those texts, as text, as bytes or as a number."""
        values = self.cells.values
        if values.type not in (pa.string(), pa.binary()):
            values = self.cells.text() if self.cells.surely_numbers else pa.nulls(len(values), pa.string())
        return to_mask(pc.is_in(values, pa.array(texts, values.type)))

    def without(self, null_values: Sequence[str]) -> "Field":
        if not null_values or not (is_null := self.rows_with(null_values)).any():
            return self
        return self._replace(cells=_as_plain_values(self.cells.only_where(~is_null)))

    def or_else(self, other: "Field") -> "Field":
        """Fill the rows that have no value from another field."""
        if (
            other.cells.values.null_count == len(other.cells.values)
            and not other.faults
            and self.cells.stated_type
        ):
            return self
        other = other.only_where(~self.is_given)
        return Field(self.key, self.cells.coalesce(other.cells), other.faults | self.faults)


def fields_in(chunk: Chunk) -> list[Field]:
    pairs = zip(chunk.headers, chunk.columns, strict=True)
    return [Field(header, cells, chunk.cell_faults.get(header, {})) for header, cells in pairs]


def with_fields(chunk: Chunk, fields: Sequence[Field]) -> Chunk:
    """Return the chunk with these columns instead of its own."""
    check_column_count(len(fields))
    faults: dict[str, dict[int, Fault]] = {}
    for it in fields:
        faults[it.key] = faults.get(it.key, {}) | it.faults
    headers = [it.key for it in fields]
    lists = tuple(
        path for path in chunk.possible_records if any(f"{path}.".startswith(f"{it}.") for it in headers)
    )
    return replace(
        chunk,
        headers=headers,
        columns=[it.cells for it in fields],
        cell_faults=faults,
        possible_records=lists,
    )


def open_objects(
    objects: Field, strings_too: bool = False, wanted: Collection[str] | None = None
) -> tuple[list[Field], Field | None]:
    """Return the objects' members, and whatever in the field is no object.

    With `strings_too`, text that holds an object counts. `wanted` has the match keys of the members that are needed.
    """
    cells = objects.cells
    if pa.types.is_struct(cells.values.type):
        members = zip(cells.values.type.names, cells.values.flatten(), strict=True)
        return [Field(key, Cells.typed(simplify(values)), objects.faults) for key, values in members], None
    if not (cells.has_nested_values or (strings_too and cells.is_text)):
        return [], objects
    text = cells.text()
    is_object = to_mask(pc.match_substring_regex(text, r"^\s*\{"))
    is_string = np.ones_like(is_object) if cells.strings is None else to_mask(cells.strings)
    if not strings_too and cells.strings is not None:
        is_object = is_object & ~is_string
    if not is_object.any():
        return [], objects
    inner = _parse(pc.if_else(is_object, text, "{}"), not (is_object & is_string).any(), wanted)
    faults = objects.faults | inner.faults
    rest = _as_plain_values(cells.only_where(~is_object))
    has_rest = faults or rest.values.null_count < len(is_object)
    return fields_in(inner), Field(objects.key, rest, faults) if has_rest else None


def _parse(objects: pa.Array, is_compact: bool, wanted: Collection[str] | None) -> Chunk:
    """`is_compact` says that the text is our own, so each object is valid and on one line."""
    texts: list[str] = objects.to_pylist()
    parsed = is_compact and objects.nbytes < _BULK_BYTES and parse_in_bulk("\n".join(texts).encode(), 1)
    if parsed and parsed[0].size == len(texts):
        return parsed[0]
    values = map(_decode, texts)
    if wanted is not None:  # Objects can have more keys between them than a chunk has room for.
        values = (_only_keys(it, wanted) for it in values)  # type: ignore[assignment]
    return chunk_of([ScannedRow(value, 0, None) for value in values])


def _decode(text: str) -> Any:
    try:
        if len(text) <= LARGE_VALUE_BYTES:
            return DECODER.decode(text)
        (row,) = Scanner(iter([text.encode()]), 1).rows(())
    except (ValueError, RecursionError, BadFile):
        return _NOT_JSON
    return row.value


def _only_keys(value: Any, wanted: Collection[str]) -> Any:
    if type(value) is not tuple:
        return value
    return tuple((key, member) for key, member in value if match_key(key.partition(".")[0]) in wanted)


def _as_plain_values(cells: Cells) -> Cells:
    """Once some values are gone, what is left of mixed JSON may be only numbers or only text."""
    is_mixed = cells.has_nested_values or (cells.strings is not None and cells.types == ONLY_TEXT)
    texts = cells.json() if is_mixed else None
    if texts is None or pc.match_substring_regex(texts, r"^\s*[{[]").true_count:
        return cells
    try:
        return cells_of([text and DECODER.decode(text) for text in texts.to_pylist()], {})
    except ValueError:
        return cells


@dataclass
class Fields:
    """Looks up dotted paths in a chunk's rows. Each object on the way is opened only once."""

    members: list[Field]
    size: int
    wanted: Collection[str]
    _opened: dict[int, tuple["Fields", dict[int, Fault]]] = field(default_factory=dict)

    @classmethod
    def of(cls, chunk: Chunk, paths: Iterable[str]) -> Self:
        """`paths` are all that may be looked up."""
        return cls(
            fields_in(chunk), chunk.size, {match_key(step) for path in paths for step in path.split(".")}
        )

    def at(self, path: str) -> Field:
        """Keys match as headers do, whatever their case or word breaks, and one that is spelled exactly goes first."""
        exact: list[Field] = []
        alike: list[Field] = []
        for position, member in enumerate(self.members):
            if (rest := path_below(member.key.split("."), path.split("."))) is not None:
                found = self._inside(position, ".".join(rest)) if rest else member
                (exact if f"{path}.".startswith(f"{member.key}.") else alike).append(found)
        has_exact = np.logical_or.reduce([np.zeros(self.size, bool), *(it.is_given for it in exact)])
        for rivals in (exact, [it.only_where(~has_exact) for it in alike]):
            if len(rivals) > 1 and np.sum([it.is_given for it in rivals], axis=0).max(initial=0) > 1:
                raise BadFile(
                    Kind.COLUMNS, f"a row has two keys that could be {path}", remedy="Have one renamed"
                )
        return reduce(Field.or_else, [*exact, *alike] or [Field.absent(path, self.size)])._replace(key=path)

    def _inside(self, position: int, path: str) -> Field:
        if position not in self._opened:
            members, rest = open_objects(self.members[position], strings_too=True, wanted=self.wanted)
            self._opened[position] = Fields(members, self.size, self.wanted), rest.faults if rest else {}
        inner, faults = self._opened[position]
        found = inner.at(path)
        return found._replace(faults=found.faults | faults)
