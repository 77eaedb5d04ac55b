"""Which way a column is read, where its values allow two. docs/files.md lists what decides, and in which order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bucketload.errors.causes import Kind
from bucketload.schema.reading import COMMA, DAY_FIRST, MONTH_FIRST, POINT, Reading, Spelling
from bucketload.schema.spellings import Example, Proof, rival_of, rival_spellings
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
    kind: Kind
    example: Example
    why: str
    """To follow the example's value in a sentence."""


@dataclass(frozen=True)
class SpellingChoice:
    """All that is known of one file's spellings."""

    proofs: Mapping[str, Proof]
    known: Mapping[str, Reading]
    table: Table
    sample: Sample
    separator: str
    declared: Spelling

    def spelling(self, name: str, reading: Reading) -> Spelling | Unclear:
        """The column's spelling from now on."""
        rival, own = self._rival(name, reading), self.proofs[name]
        if rival is None or isinstance(rival, Unclear):
            return rival or reading.spelling
        before, is_number = reading.spelling, reading.type.name in NUMBERS
        if not is_number or any(rival in it.groups_proven for it in (own, *self.sample.proofs(name))):
            spelling = rival
        else:
            spelling = before.overruled_by(Spelling(rival.decimal))
        # Another separator is trusted from now on only if this file shows that it goes with the same spelling.
        shown = (
            (self.separator if is_number else own.date_marks)
            if rival in own.proven or not before.seen_with
            else ""
        )
        return replace(spelling, seen_with="".join(sorted({*before.seen_with, *shown})))

    def _rival(self, name: str, reading: Reading) -> Spelling | Unclear | None:
        """The side that the column takes. None if no value depends on it."""
        own, rivals = self.proofs[name], set(rival_spellings(reading.type))
        if reading.type.name in NUMBERS and (declared := rival_of(self.declared, NUMERIC)):
            return declared
        remembered, proven = rival_of(reading.spelling, reading.type), dict(own.proven)
        was_whole = name in self.known and reading.type == BIGINT
        if remembered != COMMA and own.has_stray_commas(self.separator, was_whole):
            if name not in self.known:
                return _ambiguous(proven[COMMA], rivals)
            del proven[COMMA]  # They become bad rows.
        if remembered:
            return self._against_earlier_files(name, reading, remembered, proven) or remembered
        if len(proven) == 1:
            return next(iter(proven))
        if proven:
            return _ambiguous(own.doubtful, rivals) if own.doubtful else None

        in_sample = {rival for proof in self.sample.proofs(name) for rival in proof.proven} & rivals
        if len(in_sample | self._shown_beside(name, rivals)) == 1 == len(in_sample):
            return in_sample.pop()
        if not own.doubtful:
            return None
        return (None if in_sample else self._by_other_columns(name, own.doubtful, rivals)) or _ambiguous(
            own.doubtful, rivals
        )

    def _against_earlier_files(
        self, name: str, reading: Reading, remembered: Spelling, proven: dict[Spelling, Example]
    ) -> Unclear | None:
        own, rivals = self.proofs[name], set(rival_spellings(reading.type))
        against = [example for rival, example in proven.items() if rival != remembered]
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
        if (seen_with and is_other_dialect) or self._shown_beside(name, rivals) == rivals - {remembered}:
            return _ambiguous(own.doubtful, rivals)
        return None

    def _by_other_columns(self, name: str, doubtful: Example, rivals: set[Spelling]) -> Spelling | None:
        """Or else by default, which only a decimal point is."""
        remembered = (rival_of(it.spelling, it.type) for it in self.known.values())
        shown = self._shown_beside(name, rivals) | {
            rival for rival in remembered if rival in rivals and rival
        }
        if len(shown) == 1 and (shown, self.separator) != ({COMMA}, ","):
            return shown.pop()
        others = self.table[name].other_spellings if name in self.table else ()
        commas_about = COMMA in shown or self.separator == ";" or any(it.decimal == "," for it in others)
        return POINT if POINT in rivals and "," not in doubtful.value and not commas_about else None

    def _shown_beside(self, name: str, rivals: set[Spelling]) -> set[Spelling]:
        """What the file's other columns prove, unless that is only how they have always been."""
        return {
            rival
            for other, proof in self.proofs.items()
            for rival in proof.proven.keys() & rivals
            if other != name
            and not (
                other in self.known and rival == rival_of(self.known[other].spelling, self.known[other].type)
            )
        }


def _ambiguous(example: Example, rivals: set[Spelling]) -> Unclear:
    why = (
        "its mark may be `csv.decimal` or `csv.thousands`"
        if POINT in rivals
        else "the day or the month may come first"
    )
    return Unclear(Kind.AMBIGUOUS, example, f"is ambiguous, as {why}")
