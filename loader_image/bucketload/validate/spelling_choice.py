"""Chooses how a column is read, where its values allow two ways. docs/files.md lists what decides, in which order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bucketload.errors.causes import Kind
from bucketload.schema.reading import COMMA, DAY_FIRST, MONTH_FIRST, POINT, Reading, Spelling
from bucketload.schema.spelling_proof import Example, SpellingProof, option_of, spelling_options
from bucketload.schema.table import Table
from bucketload.schema.types import BIGINT, NUMBERS, NUMERIC
from bucketload.validate.sample import Sample

_DESCRIBED = {
    POINT: "a decimal point",
    COMMA: "a decimal comma",
    DAY_FIRST: "the day first",
    MONTH_FIRST: "the month first",
}


class Unclear(NamedTuple):
    """Why a column's spelling cannot be chosen."""

    kind: Kind
    example: Example
    why: str
    """The words that follow the example's value in the message."""


@dataclass(frozen=True)
class SpellingChoice:
    """Chooses the spelling of each of one file's columns, from all that is known of them."""

    proofs: Mapping[str, SpellingProof]
    known: Mapping[str, Reading]
    table: Table
    sample: Sample
    separator: str
    declared: Spelling
    mixes_separators: bool
    """Whether some of the delivery's parts have semicolons, and others do not."""

    def spelling(self, name: str, reading: Reading) -> Spelling | Unclear:
        """Return the column's spelling from now on, or why it is unclear."""
        option, own = self._choose_option(name, reading), self.proofs[name]
        if option is None or isinstance(option, Unclear):
            return option or reading.spelling
        before, is_number = reading.spelling, reading.type.name in NUMBERS
        if not is_number or any(option in it.groups_proven for it in (own, *self.sample.proofs(name))):
            spelling = option
        else:
            spelling = before.overruled_by(Spelling(option.decimal))
        # Another separator is trusted from now on only if this file shows that it goes with the same spelling.
        shown = (
            (self.separator if is_number else own.date_marks)
            if option in own.proven or not before.seen_with
            else ""
        )
        return replace(spelling, seen_with="".join(sorted({*before.seen_with, *shown})))

    def _choose_option(self, name: str, reading: Reading) -> Spelling | Unclear | None:
        """Choose between the column's two possible spellings. Returns None if no value depends on the choice."""
        own, options = self.proofs[name], set(spelling_options(reading.type))
        if reading.type.name in NUMBERS and (declared := option_of(self.declared, NUMERIC)):
            return declared
        # Parts that are written in different ways prove nothing for each other.
        mixes_marks = len(own.date_marks) > 1 and not set(own.date_marks) <= set(reading.spelling.seen_with)
        if own.doubtful and (self.mixes_separators if reading.type.name in NUMBERS else mixes_marks):
            return _ambiguous(own.doubtful, options)
        remembered, proven = option_of(reading.spelling, reading.type), dict(own.proven)
        was_whole = name in self.known and reading.type == BIGINT
        if remembered != COMMA and own.has_stray_commas(self.separator, was_whole):
            if name not in self.known:
                return _ambiguous(proven[COMMA], options)
            del proven[COMMA]  # They become bad rows.
        if remembered:
            return self._conflict_with_earlier_files(name, reading, remembered, proven) or remembered
        if len(proven) == 1:
            return next(iter(proven))
        if proven:
            return _ambiguous(own.doubtful, options) if own.doubtful else None

        in_sample = {option for proof in self.sample.proofs(name) for option in proof.proven} & options
        if len(in_sample | self._proven_by_other_columns(name, options)) == 1 == len(in_sample):
            return in_sample.pop()
        if not own.doubtful:
            return None
        return (None if in_sample else self._by_other_columns(name, own.doubtful, options)) or _ambiguous(
            own.doubtful, options
        )

    def _conflict_with_earlier_files(
        self, name: str, reading: Reading, remembered: Spelling, proven: dict[Spelling, Example]
    ) -> Unclear | None:
        """Return why the remembered spelling cannot be trusted for this file, or None if it can."""
        own, options = self.proofs[name], set(spelling_options(reading.type))
        against = [example for option, example in proven.items() if option != remembered]
        if against and (own.doubtful or remembered not in proven):
            why = f"contradicts the earlier files, which had {_DESCRIBED[remembered]}"
            return Unclear(Kind.RESPELLED, against[0], why)
        if not own.doubtful or proven:
            return None
        # Nothing in the column shows that it is still written the same way, and something else may show that it is not.
        seen_with = reading.spelling.seen_with
        if reading.type.name in NUMBERS:
            is_other_dialect = self.separator not in seen_with and (self.separator == ";") == (
                remembered == POINT
            )
        else:
            is_other_dialect = not set(own.date_marks) <= set(seen_with)
        if (seen_with and is_other_dialect) or self._proven_by_other_columns(name, options) == options - {
            remembered
        }:
            return _ambiguous(own.doubtful, options)
        return None

    def _by_other_columns(self, name: str, doubtful: Example, options: set[Spelling]) -> Spelling | None:
        """Return the spelling that the other columns have.

        Failing that, a decimal point is assumed where it is safe.
        """
        remembered = (option_of(it.spelling, it.type) for it in self.known.values())
        shown = self._proven_by_other_columns(name, options) | {
            option for option in remembered if option in options and option
        }
        if len(shown) == 1 and (shown, self.separator) != ({COMMA}, ","):
            return shown.pop()
        others = self.table[name].other_spellings if name in self.table else ()
        may_use_commas = COMMA in shown or self.separator == ";" or any(it.decimal == "," for it in others)
        return POINT if POINT in options and "," not in doubtful.value and not may_use_commas else None

    def _proven_by_other_columns(self, name: str, options: set[Spelling]) -> set[Spelling]:
        """Return the options that the file's other columns prove, except where a column was always spelled so."""
        return {
            option
            for other, proof in self.proofs.items()
            for option in proof.proven.keys() & options
            if other != name
            and not (
                other in self.known
                and option == option_of(self.known[other].spelling, self.known[other].type)
            )
        }


def _ambiguous(example: Example, options: set[Spelling]) -> Unclear:
    why = (
        "its mark may be `csv.decimal` or `csv.thousands`"
        if POINT in options
        else "the day or the month may come first"
    )
    return Unclear(Kind.AMBIGUOUS, example, f"is ambiguous, as {why}")
