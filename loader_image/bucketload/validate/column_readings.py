"""Keeps track of how each of a file's columns is read, which may change as more of the file is seen."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pyarrow.compute as pc

from bucketload.errors import BadFile, errors_within
from bucketload.formats.chunk import Chunk
from bucketload.schema.arrays import bytes_and_offsets, to_mask
from bucketload.schema.cells import Cells
from bucketload.schema.convert import Converted, convert, trim_and_null
from bucketload.schema.date_formats import puts_day_first
from bucketload.schema.names import column_name
from bucketload.schema.reading import COMMA, UNKNOWN, Reading, Spelling
from bucketload.schema.spelling_proof import spelling_options
from bucketload.schema.table import TableColumn
from bucketload.schema.types import BIGINT, NUMBERS, NUMERIC, TEXT, ColumnType
from bucketload.validate.headers import HeaderMatcher
from bucketload.validate.rules import Rules
from bucketload.validate.survey import Survey, spelling_is_undeclared


class ColumnReadings:
    """The reading of each column of one file.

    They start as the table's, with new columns' types guessed from the first chunk that has them.
    Where a guess is unsafe or proves wrong, the whole file must be surveyed, and then read again.
    """

    def __init__(self, rules: Rules) -> None:
        self._source, self._table, self._sample = rules.source, rules.table, rules.sample
        self._capabilities = rules.capabilities
        self._known = dict(self._from_table_and_source())
        self._guessed: set[str] = set()
        self._is_surveyed = False
        self.by_name = dict(self._known)
        self.notes: dict[str, str] = {}

    def survey(self, chunks: Iterator[Chunk], matcher: HeaderMatcher) -> None:
        """Go through the whole file, and replace the guesses with the types and spellings that it shows."""
        survey = Survey(self._source, self._table, self._sample, self._known)
        survey.add_all(chunks, matcher)
        self.by_name, self.notes = survey.readings(), survey.notes
        self._guessed, self._is_surveyed = set(), True

    def guess_new_columns(self, chunk: Chunk, columns: Mapping[str, Cells]) -> bool:
        """Guess a reading for each new column that has values or a stated type. Returns False if a survey is needed."""
        if self._is_surveyed:
            return True
        if any(
            name in self._guessed and not _allows(it, self.by_name[name].type) for name, it in columns.items()
        ):
            return False
        new = {
            name: cells
            for name, cells in columns.items()
            if name not in self.by_name and (cells.values.null_count < chunk.size or cells.stated_type)
        }
        if not new:
            return True
        survey = Survey(self._source, self._table, self._sample, self._known)
        survey.add(chunk, new)
        try:
            guessed = survey.readings()
        except BadFile:
            return False
        for name, cells in new.items():
            values = trim_and_null(cells.values, chunk.null_words) if cells.is_text else cells.values
            is_plain = name in guessed and replace(guessed[name].spelling, seen_with="") in (
                UNKNOWN,
                Spelling("."),
            )
            if not is_plain or (values.null_count == chunk.size and not cells.stated_type):
                return False
            # A decimal point was only assumed here. `_settle_decimal_mark` checks it against the other columns.
            self.by_name[name] = replace(guessed[name], spelling=UNKNOWN)
        self._guessed |= new.keys()
        self.notes |= survey.notes
        return True

    def reading(self, name: str, cells: Cells, chunk: Chunk) -> Reading:
        """Return a column's reading, completed with the chunk's marks and the source's options."""
        reading = self.by_name[name]
        is_number = reading.type.name in NUMBERS
        is_key = column_name(name) in self._source.key_columns
        return replace(
            reading,
            spelling=reading.spelling.overruled_by(chunk.marks_of(cells)) if is_number else reading.spelling,
            rounds=self._source.declared(name).round,
            allows_nul=self._capabilities.stores_nul,
            max_digits=self._capabilities.max_digits,
            whole_only=is_key and is_number and cells.is_text and not reading.declared,
        )

    def convert(self, name: str, cells: Cells, chunk: Chunk) -> Converted | None:
        """Convert a column's cells, widening an inferred bigint if it must. Returns None if a survey is needed."""
        reading = self.reading(name, cells, chunk)
        with errors_within(f"column {name}"):
            converted = convert(cells, reading, chunk.null_words)
        if len(converted.misfits):
            if name in self._guessed:
                return None
            misfit_cells = cells.take(converted.misfits)

            def fits_more(other: Reading) -> bool:
                return len(convert(misfit_cells, other, chunk.null_words).misfits) < len(misfit_cells.values)

            widens = reading.type == BIGINT and not reading.declared
            widest = replace(reading, type=NUMERIC) if widens else reading
            is_open = not self._is_surveyed and spelling_is_undeclared(reading, cells, chunk.marks_of(cells))
            if widens and fits_more(widest):
                self.by_name[name] = replace(self.by_name[name], type=NUMERIC)
                return self.convert(name, cells, chunk)
            if is_open and any(
                fits_more(replace(widest, spelling=it)) for it in spelling_options(reading.type)
            ):
                return None
        has_marks = (
            chunk.section == "csv" and reading.type.name in NUMBERS and chunk.marks_of(cells) is chunk.marks
        )
        if has_marks and not self._settle_decimal_mark(name, cells, converted, chunk):
            return None
        return converted

    def _settle_decimal_mark(self, name: str, cells: Cells, converted: Converted, chunk: Chunk) -> bool:
        """Record the declared decimal mark, or the assumed point, for later files.

        Returns False if a survey is needed.
        """
        reading, declared = self.by_name[name], chunk.marks.decimal
        known = reading.spelling
        if declared and known.decimal != declared:
            self.by_name[name] = replace(reading, spelling=Spelling(declared, seen_with=chunk.separator))
        if declared or (known.decimal and (self._is_surveyed or chunk.separator in known.seen_with)):
            return True
        data = bytes_and_offsets(cells.values)[0].tobytes()
        if b"." not in data and b"," not in data:
            return True
        if not (
            to_mask(pc.match_substring_regex(cells.values, "[.,]")) & to_mask(converted.values.is_valid())
        ).any():
            return True
        if not self._is_surveyed and (
            known.decimal or chunk.separator == ";" or self._has_seen_decimal_commas(name)
        ):
            return False
        self.by_name[name] = replace(reading, spelling=Spelling(".", seen_with=chunk.separator))
        return True

    def _has_seen_decimal_commas(self, name: str) -> bool:
        elsewhere = self._table[name].other_spellings if name in self._table else ()
        spellings = [*(reading.spelling for reading in self._known.values()), *elsewhere]
        in_sample = any(COMMA in proof.proven for proof in self._sample.proofs(name))
        return in_sample or any(spelling.decimal == "," for spelling in spellings)

    def _from_table_and_source(self) -> Iterator[tuple[str, Reading]]:
        """Yield the reading of each column whose type the table or the source already gives."""
        stored = {column_name(name) for name in self._table}
        for name in [*self._table, *(name for name in self._source.columns if name not in stored)]:
            declared, column = self._source.declared(name), self._table.get(name, TableColumn(None))
            type, timezone = (
                ColumnType.parse(declared.type) if declared.type else column.type,
                self._source.timezone_of(name),
            )
            chosen = bool(declared.type) or not column.inferred
            if timezone and not chosen and type == ColumnType("timestamp"):
                type = ColumnType("timestamptz")
            if type and not declared.drop and not column.unwritable:
                order = puts_day_first(declared.format or "")
                spelling = column.spelling if order is None else Spelling(day_first=order)
                yield name, Reading(type, spelling, chosen, declared.format, timezone)


def _allows(cells: Cells, type: ColumnType) -> bool:
    """Whether the cells' format lets them be inferred as that type."""
    if cells.values.null_count == len(cells.values) or type.name in (*cells.types, "jsonb"):
        return True
    return type == TEXT and not cells.has_nested_values
