"""The start of some of a run's files, so that a new table does not depend on which comes first."""

from collections import Counter
from typing import NamedTuple

from bucketload.config import Source
from bucketload.formats.chunk import Chunk
from bucketload.schema.convert import present
from bucketload.schema.infer import Evidence
from bucketload.schema.reading import Reading
from bucketload.schema.spellings import Proof, rival_spellings
from bucketload.validate.headers import HeaderMatcher


class _File(NamedTuple):
    headers: frozenset[str]
    rows: int
    is_grid: bool
    evidence: dict[str, Evidence]
    proofs: dict[str, Proof]


class Sample:
    def __init__(self) -> None:
        self._files: list[_File] = []
        self.usual_columns: tuple[str, ...] = ()

    def add(self, chunk: Chunk, source: Source) -> None:
        matcher = HeaderMatcher(source, {})
        evidence, proofs = {}, {}
        for name, cells in matcher.columns(chunk).cells.items():
            seen = evidence[name] = Evidence(source.timezone_of(name))
            seen.add(cells, chunk.marks, chunk.null_words, chunk.locate)
            if cells.untyped and (type := seen.narrowest_type()) and rival_spellings(type):
                (proof := Proof()).add(present(cells.values, chunk.null_words), Reading(type), chunk.locate)
                if not proof.has_stray_commas(chunk.separator, was_whole=False):
                    proofs[name] = proof
        if chunk.size:
            self._files.append(_File(frozenset(matcher.seen), chunk.size, chunk.is_grid, evidence, proofs))
            self.usual_columns = tuple(sorted(self._usual_headers()))

    def evidence(self, name: str) -> list[Evidence]:
        return [file.evidence[name] for file in self._belonging() if name in file.evidence]

    def proofs(self, name: str) -> list[Proof]:
        return [file.proofs[name] for file in self._belonging() if name in file.proofs]

    def _usual_headers(self) -> frozenset[str]:
        """A manifest is one JSON object, so files of several rows count first, and then those with a header."""
        longer = Counter(file.headers for file in self._files if file.rows > 1)
        grids = Counter(file.headers for file in self._files if file.is_grid)
        files = Counter(file.headers for file in self._files)
        return max(files, key=lambda it: (files[it] if longer[it] or grids[it] else 0, longer[it], files[it]))

    def _belonging(self) -> list[_File]:
        usual = frozenset(self.usual_columns)
        return [
            file
            for file in self._files
            if file.headers & usual and not (file.is_grid and usual - file.headers and file.headers - usual)
        ]
