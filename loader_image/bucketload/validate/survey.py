"""The survey: an extra pass over a file, for what only all of it can tell, such as new columns' types and spellings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import quote
from bucketload.formats.chunk import Chunk
from bucketload.schema.cells import Cells
from bucketload.schema.convert import trim_and_null
from bucketload.schema.infer import TypeEvidence
from bucketload.schema.names import column_name
from bucketload.schema.reading import UNKNOWN, Reading, Spelling
from bucketload.schema.spelling_proof import Example, SpellingProof, option_of, spelling_options
from bucketload.schema.table import Table, type_in
from bucketload.schema.types import NUMBERS, NUMERIC, TEXT, ColumnType
from bucketload.validate import suggestions
from bucketload.validate.headers import HeaderMatcher
from bucketload.validate.sample import Sample
from bucketload.validate.spelling_choice import SpellingChoice, Unclear

_MOST_CAUSES = 5


def spelling_is_undeclared(reading: Reading, cells: Cells, marks: Spelling) -> bool:
    """Whether no setting says how these cells are spelled, so that the files must show it."""
    if reading.type.name in NUMBERS:
        return marks.thousands is None
    return cells.is_text and not reading.format and bool(spelling_options(reading.type))


@dataclass
class Survey:
    """Collects evidence from chunks, and then decides how each column is read."""

    source: Source
    table: Table
    sample: Sample
    known: Mapping[str, Reading]
    """The columns that have a type, each with the spelling that the ledger remembers."""

    def __post_init__(self) -> None:
        self._evidence: dict[str, TypeEvidence] = {}
        self._proofs: dict[str, SpellingProof] = defaultdict(SpellingProof)
        self._separator, self._marks, self._mixes_separators = "", UNKNOWN, False
        self.notes: dict[str, str] = {}
        """Notes for the file's message, by column."""

    def add_all(self, chunks: Iterable[Chunk], matcher: HeaderMatcher) -> None:
        for chunk in chunks:
            self.add(chunk, matcher.columns(chunk).cells)

    def add(self, chunk: Chunk, columns: Mapping[str, Cells]) -> None:
        if chunk.separator:
            self._mixes_separators |= bool(self._separator) and (self._separator == ";") != (
                chunk.separator == ";"
            )
            self._separator, self._marks = chunk.separator, chunk.marks
        for name, cells in columns.items():
            if not (reading := self.known.get(name)):
                if name not in self._evidence:
                    self._evidence[name] = TypeEvidence(self.source.timezone_of(name))
                self._evidence[name].add(cells, chunk.marks_of(cells), chunk.null_words, chunk.locate)
                reading = self._new_reading(name, self._evidence[name].narrowest_type())
            if reading and spelling_is_undeclared(reading, cells, chunk.marks_of(cells)):
                self._proofs[name].add(trim_and_null(cells.values, chunk.null_words), reading, chunk.locate)

    def readings(self) -> dict[str, Reading]:
        """Decide how to read each column that has a type or values. Raises BadFile if that cannot be told."""
        readings, causes = dict(self.known), []
        for name, evidence in self._evidence.items():
            for other in self.sample.evidence(name):
                evidence.merge(other)
            if reading := self._new_reading(name, evidence.narrowest_type()):
                readings[name] = reading
            if example := evidence.short_years:
                why = "is one of some dates with two-digit years, so the order of its parts is unclear"
                causes.append(
                    self._cause(name, Unclear(Kind.AMBIGUOUS, example, why), Reading(ColumnType("timestamp")))
                )

        self._proofs = {
            name: it for name, it in self._proofs.items() if spelling_options(readings[name].type)
        }
        choice = SpellingChoice(
            self._proofs,
            self.known,
            self.table,
            self.sample,
            self._separator,
            self._marks,
            self._mixes_separators,
        )
        for name in self._proofs:
            spelling = choice.spelling(name, readings[name])
            settled = (
                spelling
                if isinstance(spelling, Unclear)
                else self._with_spelling(name, readings[name], spelling)
            )
            if isinstance(settled, Unclear):
                causes.append(self._cause(name, settled, readings[name]))
            else:
                readings[name] = settled
        if causes:
            raise BadFile.of(*causes[:_MOST_CAUSES])
        for name, evidence in self._evidence.items():
            if name in readings and readings[name].type == TEXT and (cell := evidence.odd_cell):
                self.notes[name] = _why_text_note(name, cell)
        return readings

    def _new_reading(self, name: str, type: ColumnType | None) -> Reading | None:
        timezone = self.source.timezone_of(name)
        if type == ColumnType("timestamp") and timezone:
            type = ColumnType("timestamptz")
        if (
            type == NUMERIC
            and column_name(name) in self.source.key_columns
            and self._evidence[name].from_text
        ):
            type = TEXT  # 1.1 and 1.10 are two keys.
        return Reading(type, timezone=timezone) if type else None

    def _with_spelling(self, name: str, reading: Reading, spelling: Spelling) -> Reading | Unclear:
        """Give a reading its chosen spelling.

        A new column's type is inferred again, since it depends on the spelling.
        """
        own, option = self._proofs[name], option_of(spelling, reading.type)
        is_number = reading.type.name in NUMBERS
        if name in self._evidence:
            type = self._evidence[name].narrowest_type(option or UNKNOWN)
            grouped = own.grouped.get(option) if option else next(iter(own.grouped.values()), None)
            if is_number and grouped and spelling.thousands is None:
                # A plain space is so common in codes and telephone numbers that it raises no doubt.
                if " " not in grouped.value:
                    why = "may be a list or a code, and nothing says that `csv.thousands` is its mark"
                    return Unclear(Kind.AMBIGUOUS, grouped, why)
                self.notes[name], type = _why_text_note(name, grouped), TEXT
            reading = self._new_reading(name, type) or reading
        doubtful_date = own.doubtful.value if own.doubtful and not is_number else None
        return replace(reading, spelling=spelling, doubtful_date=doubtful_date)

    def _cause(self, name: str, unclear: Unclear, reading: Reading) -> Cause:
        kind, example, why = unclear
        choices = suggestions.for_doubtful_value(
            name, example.value, reading, self.source, name in self._evidence
        )
        choices = suggestions.safe_for_merging(choices, name, self.source, type_in(self.table, name))
        remedy = (
            "If the earlier files were misread, `reload` them afterwards" if kind == Kind.RESPELLED else ""
        )
        problem = f"{example.where}, column {name}: {quote(example.value)} {why}"
        return Cause(kind, problem, tuple(choices), remedy, example.line, name)


def _why_text_note(name: str, cell: Example) -> str:
    return f"{name} is text because of {quote(cell.value)} in {cell.where}"
