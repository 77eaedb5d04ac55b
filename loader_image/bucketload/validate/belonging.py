"""Checks that a file's columns belong in the table, and remembers which ones it has shown."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion, suggest
from bucketload.errors.wording import listed, plural, quote
from bucketload.formats.chunk import Chunk, check_column_count
from bucketload.schema.names import column_name, distinct_names, signs_in
from bucketload.schema.table import Table, TableColumn, type_in
from bucketload.schema.types import TEXT
from bucketload.validate.suggestions import suggest_for_column


class Belonging:
    """For one file. Its checks raise BadFile."""

    def __init__(self, source: Source, table: Table, usual: Collection[str], max_columns: int) -> None:
        """For a new table, `usual` is the columns that most of the run's files have."""
        self._source, self._table, self._max_columns = source, table, max_columns
        self._expected = dict.fromkeys(
            [name for name, column in table.items() if column.from_files]
            or [name for name, column in table.items() if not column.has_default and not column.unwritable]
            or usual
        )
        self.seen: dict[str, None] = {}
        """The file's columns so far, in order, dropped ones included."""
        self.ignored: dict[str, None] = {}
        self.signs: dict[str, str] = {}
        """The currency and comparison signs in its headers, for the columns whose signs the table does not know yet."""
        self.is_grid = False

    def check_merge_columns(self) -> None:
        """Raise BadFile if the whole file lacked an `order_by` column, as its rows would quietly lose to all others."""
        seen = set(map(column_name, self.seen))
        if missing := [name for name in self._source.order_by if name not in seen]:
            problem = f"it lacks the `order_by` column {listed(missing)}"
            raise BadFile(Kind.COLUMNS, problem, remedy="If it was renamed, add `aliases`")

    def _is_new(self, name: str) -> bool:
        return name not in self._table and name not in self._source.named_columns

    def record(self, headers: dict[str, str]) -> None:
        """Add columns to `seen` or `ignored`, as `new_columns` says. Raises BadFile if the table cannot take one."""
        new = list(filter(self._is_new, headers))
        if new and self._table and self._source.new_columns == "hold":
            problem = f"it has new columns ({listed(new)}), and `new_columns` is `hold`"
            raise BadFile(Kind.COLUMNS, problem, _suggest_new_columns(new, "to add them"))
        if self._table and self._source.new_columns == "ignore":
            self.ignored.update(dict.fromkeys(new))
        for name in headers:
            why = self._table[name].unwritable if name in self._table else None
            if why and not self._source.declared(name).drop:
                advice = suggest_for_column(name, "to leave it out", drop=True)
                problem = f"the table's column {name} {why}"
                raise BadFile(Kind.TABLE, problem, advice, remedy="Otherwise change the column", column=name)
        self.seen.update(dict.fromkeys(name for name in headers if name not in self.ignored))
        check_column_count(len(self.seen.keys() | self._table.keys()), self._max_columns)
        self._expected = self._expected or dict.fromkeys(headers)

    def check(self, names: Sequence[str], chunk: Chunk, is_start: bool) -> None:
        """Raise BadFile if the columns suggest a rename, a shift or another table's file.

        `names` has the column of each header.
        `is_start` says that the chunk is the first of a file, or of an archive's member.
        """
        headers = dict(zip(names, chunk.headers, strict=True))
        gained = [name for name in headers if self._is_new(name) and name not in self._expected]
        lost = [name for name in self._expected if name not in headers]
        if self._source.json_.flatten:
            lost = _without_null_objects(lost, headers, chunk)
        if chunk.is_grid:
            self.is_grid = True
            self._check_dropped_not_renamed(headers)
            self._check_required(headers, gained)
        self._check_same_signs(headers)
        if chunk.named_by == "position":
            self._check_same_positions(headers, lost, chunk)
        if not is_start:
            return
        self._check_not_a_wrapper(chunk, names)
        own = list(headers)[: len(headers) - chunk.added_columns]
        if lost and own and set(own) <= set(gained):
            raise self._no_shared_column_error(chunk, headers, own, lost)
        if chunk.named_by == "keys":  # Keys come and go. A new name is in most rows, or is like the old one.
            nulls = {
                it: cells.values.null_count for it, cells in zip(chunk.headers, chunk.columns, strict=True)
            }
            gained = [
                it
                for it in gained
                if nulls[headers[it]] * 2 <= chunk.size or get_close_matches(it, lost, 1, 0.7)
            ]
        if self._source.new_columns == "always_add":
            return
        # In a merge, the old column would be nulled in every row that the file touches.
        if lost and gained and (self.is_grid or self._source.merge_key):
            raise BadFile(
                Kind.COLUMNS,
                f"it lacks the columns {listed(lost)} and has {listed(quote(headers[it]) for it in gained)} instead",
                *self._suggest_aliases(lost, gained, headers),
                _suggest_new_columns(gained, "if they are new"),
                remedy="If the file does not belong here, `exclude` it",
            )

    def _no_shared_column_error(
        self, chunk: Chunk, headers: dict[str, str], own: list[str], lost: list[str]
    ) -> BadFile:
        choices = [_suggest_new_columns(own, "if they are new")]
        if len(lost) == len(own) and chunk.is_grid:
            choices[:0] = self._suggest_aliases(lost, own, headers)
        if (
            chunk.may_lack_header
            and len(lost) == len(own)
            and all(type_in(self._table, it) == TEXT for it in lost)
        ):
            choices = [
                suggest(chunk.section, "if it has no header", names=lost),
                *(replace(it, when=f"{it.when}, and its first row is a header") for it in choices),
            ]
        return BadFile(
            Kind.COLUMNS,
            f"{chunk.member or 'it'} shares no column with the table: it has "
            f"{listed(quote(headers[name]) for name in own)}, and the table has {listed(lost)}",
            *choices,
            remedy="If the file does not belong here, `exclude` it",
        )

    def _check_same_signs(self, headers: dict[str, str]) -> None:
        """Raise BadFile if a header's signs have changed.

        `Amount ($)` and `Amount (€)` get one name, but are not one column.
        """
        for name, header in headers.items():
            own, aliases = signs_in(header), self._source.declared(name).aliases
            if not own or header.strip() in aliases:
                continue
            before = self._table.get(name, TableColumn(None)).signs or self.signs.setdefault(name, own)
            if own != before:
                raise BadFile(
                    Kind.COLUMNS,
                    f"its header {quote(header)} would be the column {name}, whose header has had {before}",
                    suggest_for_column(
                        self.unused_name(name), "to give it a column of its own", aliases=[header]
                    ),
                    suggest_for_column(name, "if it means the same", aliases=[*aliases, header]),
                    column=name,
                )

    def unused_name(self, name: str) -> str:
        return distinct_names([*dict.fromkeys([*self._table, *self.seen, name]), name])[-1]

    def _suggest_aliases(
        self, lost: list[str], gained: list[str], headers: dict[str, str]
    ) -> list[Suggestion]:
        """Suggest each new header as an alias of the most similar missing column, or else of the next in order."""
        columns = {}
        lost = list(lost)
        for name in gained[: len(lost)]:
            old = next(iter(get_close_matches(name, lost, 1, 0.5)), lost[0])
            lost.remove(old)
            columns[column_name(old)] = {"aliases": [*self._source.declared(old).aliases, headers[name]]}
        return [Suggestion({"columns": columns}, "if that is a new name")] if columns else []

    def _check_dropped_not_renamed(self, headers: dict[str, str]) -> None:
        """Raise BadFile if a dropped column is missing and an unknown one has come, as that could be it.

        The message quotes no header: if the file has no header row, one could be a dropped column's value.
        """
        absent = [
            name
            for name, column in self._source.columns.items()
            if column.drop and not {column_name(name), name.partition(".")[0]} & headers.keys()
            if column_name(name) in self._expected or not self._table
        ]
        if absent and any(map(self._is_new, headers)):
            raise BadFile(
                Kind.COLUMNS,
                f"it lacks the column {absent[0]}, which is to be dropped, and has unknown columns, one of which "
                "could be it",
                remedy="Add its header to `aliases`, or declare the others under `columns`",
            )

    def _check_required(self, headers: dict[str, str], gained: list[str]) -> None:
        present = {column_name(name) for name in headers}
        needed = [*self._source.required_columns, *self._source.order_by]
        if missing := [name for name in dict.fromkeys(needed) if name not in present]:
            may_quote = self._table and not any(column.drop for column in self._source.columns.values())
            renamed = self._suggest_aliases(missing, gained, headers) if may_quote else []
            remedy = "" if renamed else "If it was renamed, add `aliases`"
            raise BadFile(
                Kind.COLUMNS, f"it lacks the required column {listed(missing)}", *renamed, remedy=remedy
            )

    def _check_same_positions(self, headers: dict[str, str], lost: list[str], chunk: Chunk) -> None:
        """Raise BadFile if a file without a header has changed its width.

        Nothing says where a cell was added or left out.
        """
        positional = [
            name
            for name in self._expected
            if any(re.fullmatch(r"column_\d+", it) for it in (name, *self._source.declared(name).aliases))
        ]
        width = len(headers) - chunk.added_columns
        if positional and (width != len(positional) or set(lost) & set(positional)):
            raise BadFile(
                Kind.COLUMNS,
                f"it has no header, and {plural(width, 'cell')} in a row where earlier files had {len(positional)}, "
                "so its values could land in the wrong columns",
                remedy=f"Name its columns, in order, in `{chunk.section}.names`",
            )

    def _check_not_a_wrapper(self, chunk: Chunk, names: Sequence[str]) -> None:
        """Raise BadFile if a JSON object seems only to wrap a list of the real rows."""
        paths = {
            path: next(
                name
                for name, header in zip(names, chunk.headers, strict=True)
                if f"{path}.".startswith(f"{header}.")
            )
            for path in chunk.possible_records
        }
        if unknown := {path: name for path, name in paths.items() if self._is_new(name)}:
            as_rows = [suggest("json", "if they are the rows", records=path) for path in unknown]
            whole = Suggestion(
                {"columns": {name: {"type": "jsonb"} for name in unknown.values()}}, "to keep it whole"
            )
            columns = listed(dict.fromkeys(unknown.values()))
            problem = f"it has a list of objects in {columns}, which `json.records` would load as its rows"
            raise BadFile(Kind.PLACE_OF_ROWS, problem, *as_rows[:3], whole)


def _without_null_objects(lost: list[str], headers: dict[str, str], chunk: Chunk) -> list[str]:
    """A flattened object is one column where it is null, and several elsewhere. Neither has lost the other's."""
    opened = {
        column_name(it.rsplit(".", up + 1)[0]) for it in headers.values() for up in range(it.count("."))
    }
    nulls = tuple(
        f"{column_name(header)}_"
        for header, cells in zip(chunk.headers, chunk.columns, strict=True)
        if cells.values.null_count == chunk.size
    )
    return [name for name in lost if name not in opened and not name.startswith(nulls)]


def _suggest_new_columns(names: list[str], when: str) -> Suggestion:
    return Suggestion({"columns": {name: {} for name in names}}, when)
