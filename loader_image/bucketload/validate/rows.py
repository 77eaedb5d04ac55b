"""Converts a file's rows to their columns' types, start to end, before any is committed.

Most files need one pass. One whose columns change on the way is read to its end and then once more, and one with
unusual spellings is surveyed first. So no file is read more than four times.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import listed, plural
from bucketload.formats.chunk import Chunk, Fault
from bucketload.schema.arrays import to_mask
from bucketload.schema.arrow_types import arrow_type
from bucketload.schema.cells import Cells
from bucketload.schema.names import ROW_NUMBER, column_name
from bucketload.schema.reading import Reading
from bucketload.schema.table import Table, TableColumn, type_in
from bucketload.schema.types import FLOATS, TEXTS, ColumnType
from bucketload.validate import merge_checks, rejects, suggestions
from bucketload.validate.column_readings import ColumnReadings
from bucketload.validate.erased_rows import as_stand_ins, erased_once_typed, stand_ins_among
from bucketload.validate.headers import HeaderMatcher, MatchedColumns
from bucketload.validate.rejects import Reject
from bucketload.validate.result import Validated
from bucketload.validate.rules import Rules
from bucketload.validate.suggestions import suggest_for_column

_MOST_NOTES = 20
_ERASED = Fault("it was erased")  # Such a row is left out like a bad one, but is no reject.


class Output(Protocol):
    """Receives the good and the bad rows that `validate` finds."""

    def begin(self, columns: dict[str, ColumnType]) -> None:
        """Forget everything so far. The rows that follow have these columns."""

    def write(self, rows: pa.RecordBatch) -> None:
        """Take some good rows. They have `_row_number` and then the columns from `begin`, each in its `arrow_type`."""

    def reject(self, reject: Reject) -> None: ...


class _ReadAgain(Enum):
    """Why a pass over a file gave no result."""

    COLUMNS_CHANGED = auto()  # after some rows had been written
    NEEDS_SURVEY = auto()  # Only the whole file can tell how to read some column.


def validate(
    chunks: Callable[[], Iterator[Chunk]], rules: Rules, output: Output, to_the_end: bool = False
) -> Validated:
    """Send a file's rows to `output`, and return what it needs of the table.

    Each call of `chunks` reads the file from its start. Raises BadFile: at once, or with `to_the_end` only after
    every bad row has been reported.
    """
    source = rules.source
    matcher = HeaderMatcher(
        source,
        rules.table,
        rules.sample.usual_columns,
        rules.capabilities.max_columns,
        rules.erasures.rules,
        rules.competing,
    )
    readings = ColumnReadings(rules)

    def read() -> Validated | _ReadAgain:
        result = _Pass(rules, matcher, readings, output, to_the_end).read(chunks)
        if result is _ReadAgain.COLUMNS_CHANGED:
            return _Pass(rules, matcher, readings, output, to_the_end).read(chunks)
        return result

    if (result := read()) is _ReadAgain.NEEDS_SURVEY:
        readings.survey(chunks() if to_the_end else _until_too_many_faults(chunks(), source), matcher)
        result = read()
    assert isinstance(result, Validated)  # The earlier passes have settled every column.
    return result


def _until_too_many_faults(chunks: Iterator[Chunk], source: Source) -> Iterator[Chunk]:
    faults = 0
    for chunk in chunks:
        yield chunk
        faults += len(chunk.faults)
        if rejects.is_too_many(faults, None, source):
            return


class _Pass:
    """One reading of a file, from its start."""

    def __init__(
        self, rules: Rules, matcher: HeaderMatcher, readings: ColumnReadings, output: Output, to_the_end: bool
    ) -> None:
        self._source, self._table, self._capabilities = rules.source, rules.table, rules.capabilities
        self._matcher, self._belonging, self._readings = matcher, matcher.belonging, readings
        self._output, self._to_the_end = output, to_the_end
        self._columns: dict[str, ColumnType] = {}
        self._is_outdated = False  # Rows were written before the columns changed.
        self._erasures, self._competing = rules.erasures, rules.competing
        self._stand_ins: list[int] = []
        self._rows = self._rejected = self._erased = 0
        self._first_bad: tuple[Reject, Fault] | None = None
        self._notes: dict[str, None] = {}
        output.begin({})

    def read(self, chunks: Callable[[], Iterator[Chunk]]) -> Validated | _ReadAgain:
        for chunk in chunks():
            self._notes.update(dict.fromkeys(chunk.notes))
            if not self._process_chunk(chunk):
                return _ReadAgain.NEEDS_SURVEY
        self._check_rejects(self._rows)
        return (
            _ReadAgain.COLUMNS_CHANGED if self._is_outdated else self._result(partial(self._repeat, chunks))
        )

    def _repeat(self, chunks: Callable[[], Iterator[Chunk]]) -> Iterator[pa.RecordBatch]:
        """Yield the good rows once more, now that every column's reading is settled."""
        rows = left_out = 0
        for chunk in chunks():
            converted = self._convert(chunk, self._matcher.columns(chunk))
            if not converted or any(
                self._readings.by_name[name].type != it for name, it in self._columns.items()
            ):
                break
            values, faults, _ = converted
            if len(faults) < chunk.size:
                yield self._good_rows(rows, chunk.size, values, faults)
            rows, left_out = rows + chunk.size, left_out + len(faults)
        if (rows, left_out) != (self._rows, self._rejected + self._erased):
            raise BadFile(
                Kind.CRASH,
                "reading it a second time did not give the same rows",
                remedy="Split it, or raise `pod.scratch_size`",
            )

    def _process_chunk(self, chunk: Chunk) -> bool:
        """Write the chunk's rows and rejects. Returns False if the file must be surveyed first."""
        matched = self._matcher.columns(chunk)
        if not self._readings.guess_new_columns(chunk, matched.cells):
            return False
        if not (converted := self._convert(chunk, matched)):
            return False
        values, faults, stand_ins = converted
        self._stand_ins += (self._rows + index + 1 for index in stand_ins)
        if (columns := self._columns_to_write(chunk)) != self._columns:
            self._columns, self._is_outdated = columns, self._rows > 0
            self._output.begin(columns)
        bad = sorted(index for index, fault in faults.items() if fault is not _ERASED)
        self._erased += len(faults) - len(bad)
        for index in bad:
            reject = rejects.reject_of(chunk, index, faults[index], matched.cells, self._source)
            reject = self._matcher.without_erased(reject, chunk, index)
            self._first_bad = self._first_bad or (
                reject,
                self._with_advice(faults[index], chunk, matched.cells, index),
            )
            self._rejected += 1
            self._output.reject(reject)
            if not self._to_the_end:
                self._check_rejects(None)
        if not self._is_outdated and len(faults) < chunk.size:
            self._output.write(self._good_rows(self._rows, chunk.size, values, faults))
        self._rows += chunk.size
        return True

    def _good_rows(
        self, rows_before: int, size: int, values: dict[str, pa.Array], faults: dict[int, Fault]
    ) -> pa.RecordBatch:
        is_good = np.ones(size, bool)
        is_good[list(faults)] = False
        absent = {type for name, type in self._columns.items() if name not in values}
        nulls = {type: pa.nulls(size - len(faults), arrow_type(type)) for type in absent}
        columns = [
            (values[name].filter(is_good) if faults else values[name]) if name in values else nulls[type]
            for name, type in self._columns.items()
        ]
        row_numbers = pa.array(np.flatnonzero(is_good) + (rows_before + 1))
        return pa.record_batch([row_numbers, *columns], names=[ROW_NUMBER, *self._columns])

    def _columns_to_write(self, chunk: Chunk) -> dict[str, ColumnType]:
        """Return the columns that the file has.

        For JSON it may add other files' columns, as a key can turn up in any row.
        """
        return {
            name: reading.type
            for name, reading in self._readings.by_name.items()
            if name in self._belonging.seen
            or name in self._columns
            or (chunk.named_by == "keys" and self._should_write_absent_key(name, chunk))
        }

    def _should_write_absent_key(self, name: str, chunk: Chunk) -> bool:
        """Whether to write nulls for a column whose key has not turned up yet.

        That saves a second pass if it does, but is not worth it if most columns would be null.
        """
        column = self._table.get(name)
        is_for_files = column is None or (column.from_files and not column.has_default)
        return is_for_files and not self._rows and len(self._readings.by_name) <= 4 * len(chunk.headers)

    def _convert(
        self, chunk: Chunk, matched: MatchedColumns
    ) -> tuple[dict[str, pa.Array], dict[int, Fault], list[int]] | None:
        """Return the typed columns, why each bad row is bad, and the stand-ins. None if it must be surveyed first."""
        faults, values, readings = dict(chunk.faults), {}, self._readings.by_name
        if self._source.order_by and chunk.size:
            merge_checks.check_order_by_types(self._source, matched.cells, readings, chunk)
        for name, cells in matched.cells.items():
            for index, fault in matched.faults[name].items():
                if fault.kind != Kind.NOT_FINITE or not _takes_nan(readings.get(name)):
                    faults.setdefault(index, fault._replace(column=name))
            if name in readings:
                if not (converted := self._readings.convert(name, cells, chunk)):
                    return None
                values[name], misfits = converted
                for index in misfits[: self._misfit_limit()].tolist():
                    reading = self._readings.reading(name, cells, chunk)
                    fault = rejects.misfit_fault(
                        name, cells.text_at(index) or "", reading, self._capabilities
                    )
                    faults.setdefault(index, fault)
        for name in self._required_columns():
            column = values.get(name, pa.nulls(chunk.size))
            if column.null_count:
                for index in np.flatnonzero(to_mask(column.is_null())).tolist():
                    faults.setdefault(
                        index, Fault("it has no value, and one is required", Kind.VALUE, column=name)
                    )
        bad_deletions = merge_checks.bad_deletions(self._source, values, readings, chunk.size)
        nan_values = merge_checks.nan_values(self._source, values, readings)
        for index, fault in (*merge_checks.empty_keys(self._source, values), *nan_values, *bad_deletions):
            faults.setdefault(index, fault)
        erased = {**erased_once_typed(values, readings, self._matcher.erasures), **matched.erased}
        stand_ins = (
            stand_ins_among(erased, values, matched.cells, self._competing, self._source.key_columns)
            if erased
            else []
        )
        left_out = dict.fromkeys(erased.keys() - stand_ins, _ERASED)
        faults = {index: fault for index, fault in faults.items() if index not in erased} | left_out
        return as_stand_ins(values, stand_ins, self._competing), faults, stand_ins

    def _required_columns(self) -> list[str]:
        stored = {column_name(name): name for name in self._table}
        declared = [stored.get(name, name) for name in self._source.required_columns]
        if self._source.delete_when:  # A deletion need have only its key. The table checks the other rows.
            return declared
        return declared + [
            name
            for name, column in self._table.items()
            if column.not_null
            and not column.unwritable
            and (name in self._belonging.seen or not column.has_default)
        ]

    def _misfit_limit(self) -> int | None:
        """Return how many of a column's misfits to report, or None for all. Past that many, the file is held anyway."""
        limit = self._source.max_rejects
        return (
            limit + 1 if isinstance(limit, int) and not (self._to_the_end or self._erasures.rules) else None
        )

    def _with_advice(self, fault: Fault, chunk: Chunk, cells: dict[str, Cells], index: int) -> Fault:
        """Add to a bad cell's fault the settings under which the cell would load."""
        name = fault.column
        if fault.suggestions or name not in cells or name not in self._readings.by_name:
            return fault
        if fault.kind == Kind.NOT_FINITE:
            types = (
                ("double precision",) if self._capabilities.max_digits else ("numeric", "double precision")
            )
            return fault._replace(
                suggestions=tuple(suggest_for_column(name, "to store it", type=it) for it in types)
            )
        cell = cells[name].slice(index, 1)
        if not fault.reason.startswith(("'", '"')):  # Only a misfit's reason starts with a quoted value.
            return fault
        reading, stored = self._readings.reading(name, cell, chunk), type_in(self._table, name)
        if (own := cell.stated_type) and own.name not in ("text", reading.type.name):
            remedy = (
                f"The file has it as {own}: to change the column to that, declare it and run `reload --all`"
            )
            fault = fault._replace(remedy=remedy)
        found = suggestions.for_misfit(name, cell, reading, self._source, chunk.section, stored)
        return fault._replace(
            suggestions=tuple(suggestions.safe_for_merging(found, name, self._source, stored))
        )

    def _check_rejects(self, rows: int | None) -> None:
        if self._first_bad and rejects.is_too_many(self._rejected, rows, self._source):
            raise rejects.too_many_error(*self._first_bad, self._rejected, self._source)

    def _result(self, repeat: Callable[[], Iterator[pa.RecordBatch]]) -> Validated:
        rows, belonging = self._rows - self._rejected - self._erased, self._belonging
        readings = {name: self._readings.by_name[name] for name in self._columns}
        if rows:
            belonging.check_merge_columns()
        changes = self._changes() if rows else {}
        spellings = {
            name: reading.spelling
            for name, reading in readings.items()
            if rows and reading.spelling != self._table.get(name, TableColumn(None)).spelling
        }

        signs = {name: it for name, it in belonging.signs.items() if name in belonging.seen}
        erased = self._erased + len(self._stand_ins)
        notes = [f"left out {plural(erased, 'erased row')}"] if erased else []
        notes += [*self._notes, *self._readings.notes.values()]
        if (
            belonging.is_grid
            and rows
            and not self._table
            and all(it.name in TEXTS for it in self._columns.values())
        ):
            notes.append(f"it is all text, and its columns were taken to be {listed(self._columns)}")
        if belonging.ignored:
            notes.append(f"ignored the new columns {listed(belonging.ignored)}")
        if empty := [
            name for name, it in changes.items() if not it.type and not self._source.declared(name).drop
        ]:
            notes.append(f"no values yet, so no column yet: {listed(empty)}")
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"and {len(notes) - _MOST_NOTES:,} more such notes"]
        return Validated(
            self._table,
            readings,
            changes,
            spellings,
            signs,
            rows,
            self._rejected,
            tuple(notes),
            belonging.is_grid,
            repeat,
            self._erasures.last_id,
            tuple(self._stand_ins),
        )

    def _changes(self) -> Table:
        """Return the columns that the table must gain or change, in the file's order."""
        changes = {}
        for name in [*self._readings.by_name, *self._belonging.seen]:
            old, reading = self._table.get(name, TableColumn(None)), self._readings.by_name.get(name)
            type, from_files = (
                reading.type if reading else old.type,
                old.from_files or name in self._belonging.seen,
            )
            if (type, from_files) != (old.type, old.from_files):
                inferred = not self._source.declared(name).type and (old.inferred or not old.type)
                changes[name] = TableColumn(type, inferred, from_files)
        return {name: changes[name] for name in [*self._belonging.seen, *changes] if name in changes}


def _takes_nan(reading: Reading | None) -> bool:
    if not reading:
        return False
    return reading.type.name in FLOATS or (reading.declared and reading.type.name in ("numeric", *TEXTS))
