"""Matches a file's headers to the table's columns."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion
from bucketload.errors.wording import quote
from bucketload.formats.chunk import MAX_COLUMNS, Chunk, Fault, check_column_count
from bucketload.formats.json.dropped_fields import without_fields
from bucketload.formats.json.values import paths_under
from bucketload.schema.cells import Cells
from bucketload.schema.erasures import Erasure
from bucketload.schema.names import column_name
from bucketload.schema.table import Table
from bucketload.validate.belonging import Belonging
from bucketload.validate.erased_rows import ErasedRows, erased_rows, may_be_erased
from bucketload.validate.header_names import column_finder, match_headers
from bucketload.validate.rejects import Reject


class MatchedColumns(NamedTuple):
    """A chunk's cells that are to be stored, by column name."""

    cells: dict[str, Cells]
    faults: dict[str, dict[int, Fault]]
    erased: ErasedRows
    """Their cells are null, so that they decide no type and reach no message, except where they stand in."""


class HeaderMatcher:
    """Matches one file's headers to the table's columns, chunk by chunk. Raises BadFile if they do not go together."""

    def __init__(
        self,
        source: Source,
        table: Table,
        usual: Collection[str] = (),
        max_columns: int = MAX_COLUMNS,
        erasures: Sequence[Erasure] = (),
        competing: Collection[str] = (),
    ) -> None:
        """For a new table, `usual` is the columns that most of the run's files have. `competing` is as in `Rules`."""
        self._source, self._table = source, table
        self._column_of = column_finder(source.named_columns, table)
        self.erasures = [it.for_files(self._column_of) for it in erasures]
        self._competing = competing
        self.belonging = Belonging(source, table, usual, max_columns)
        # JSON keys and their columns, from all chunks so far, so that two spellings of a key always meet.
        self._keys: dict[str, str] = {}
        self._matches: dict[tuple[str, ...], list[str]] = {}
        self._members: set[str] = set()

    def columns(self, chunk: Chunk) -> MatchedColumns:
        """Return a chunk's cells by column name, without the columns and fields that are ignored or dropped."""
        names = self._names(chunk)
        matched = MatchedColumns(
            {}, defaultdict(dict), erased_rows(chunk, names, self.erasures, self._column_of)
        )
        if matched.erased:
            chunk = self._without(matched.erased, chunk, names)
        headers: dict[str, str] = {}
        dropped = self._source.dropped_fields
        if chunk.strings_are_untyped:  # An XML element's attributes go with it.
            dropped += self._source.dropped_headers
        for header, name, cells in zip(chunk.headers, names, chunk.columns, strict=True):
            if (
                name in self.belonging.ignored
                or self._source.declared(name).drop
                or not all(paths_under(header, dropped))
            ):
                continue
            if name in matched.cells:
                both = pc.and_(matched.cells[name].values.is_valid(), cells.values.is_valid())
                if chunk.named_by != "keys" or both.true_count:
                    raise self._collision_error(headers[name], header, name)
                cells = matched.cells[name].coalesce(cells)
            matched.cells[name], headers[name] = cells, header
            matched.faults[name] |= chunk.cell_faults.get(header, {})
        for name, cells in matched.cells.items() if dropped else ():
            if paths := tuple(
                filter(None, {*paths_under(name, dropped), *paths_under(headers[name], dropped)})
            ):
                matched.cells[name] = without_fields(cells, paths, matched.faults[name])
        return matched

    def without_erased(self, reject: Reject, chunk: Chunk, index: int) -> Reject:
        """A bad row that may be an erased person's, or somebody else's, is reported without its text."""
        if not any(may_be_erased(chunk, index, self._names(chunk), it) for it in self.erasures):
            return reject
        return replace(reject, raw=None, reason=Kind.VALUE.value if reject.column else reject.reason)

    def _without(self, erased: ErasedRows, chunk: Chunk, names: Sequence[str]) -> Chunk:
        def emptied(name: str, cells: Cells) -> Cells:
            competes = column_name(name) in self._competing
            leaving = [index for index, own in erased.items() if not competes or name in own]
            return cells.only_where(~np.isin(np.arange(chunk.size), leaving))

        return replace(chunk, columns=list(map(emptied, names, chunk.columns)))

    def _names(self, chunk: Chunk) -> list[str]:
        """Return the column name for each of a chunk's headers, and check the headers that are new."""
        if chunk.named_by == "keys":
            if new := [header for header in chunk.headers if header not in self._keys]:
                check_column_count(len(known := [*self._keys, *new]))
                matched = match_headers(known, self._source.named_columns, self._table)
                first_keys = {name: header for header, name in self._keys.items()}
                for header, name in zip(new, matched[-len(new) :], strict=True):
                    first = first_keys.setdefault(name, header)
                    if not (self._are_one_key(first, header) or self._source.declared(name).drop):
                        raise self._collision_error(first, header, name)
                    self._keys[header] = name
            names = [self._keys[header] for header in chunk.headers]
        elif not (names := self._matches.get(tuple(chunk.headers), [])):
            new = chunk.headers
            names = self._matches[tuple(new)] = match_headers(new, self._source.named_columns, self._table)
        else:
            new = []
        headers = dict(zip(names, chunk.headers, strict=True))
        is_start = bool(headers) and chunk.member not in self._members
        if is_start or new:
            self.belonging.check(names, chunk, is_start)
            self.belonging.record(headers)
        if is_start:
            self._members.add(chunk.member)
        return names

    def _are_one_key(self, *keys: str) -> bool:
        """Whether the JSON keys are spellings of one key.

        `UserUPN` and `user_upn` are, and so are aliases. `Total` and `Total $` may not be, nor `t` and `T`.
        """
        aliases = {alias.strip() for column in self._source.columns.values() for alias in column.aliases}
        letters = {re.sub("[ _-]", "", key) for key in keys if key.strip() not in aliases}
        return len({it.casefold() if len(it) > 1 else it for it in letters}) < 2

    def _collision_error(self, first: str, second: str, name: str) -> BadFile:
        problem = f"the headers {quote(first)} and {quote(second)} would both be the column {name}"
        if first.strip() == second.strip():
            return BadFile(Kind.COLUMNS, problem, remedy="Have one of them renamed")
        columns = {self.belonging.unused_name(name): {"aliases": [second]}}
        if second.strip() in (aliases := self._source.declared(name).aliases):
            columns[column_name(name)] = {"aliases": [it for it in aliases if it != second.strip()]}
        advice = Suggestion({"columns": columns}, "to give one a column of its own")
        return BadFile(Kind.COLUMNS, problem, advice)
