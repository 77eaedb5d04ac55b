"""A sample of a run's files, so that a new table's types do not depend on which file loads first."""

from collections import Counter
from typing import NamedTuple

from bucketload.config import Source
from bucketload.formats.chunk import Chunk
from bucketload.schema.convert import trim_and_null
from bucketload.schema.infer import TypeEvidence
from bucketload.schema.reading import Reading
from bucketload.schema.spelling_proof import SpellingProof, spelling_options
from bucketload.validate.headers import HeaderMatcher


class _SampledFile(NamedTuple):
    headers: frozenset[str]
    rows: int
    is_grid: bool
    evidence: dict[str, TypeEvidence]
    proofs: dict[str, SpellingProof]


class Sample:
    """What the first chunk of each sampled file shows of the columns' types and spellings."""

    def __init__(self) -> None:
        self._files: list[_SampledFile] = []
        self.usual_columns: tuple[str, ...] = ()

    def add(self, chunk: Chunk, source: Source) -> None:
        matcher = HeaderMatcher(source, {})
        evidence, proofs = {}, {}
        for name, cells in matcher.columns(chunk).cells.items():
            seen = evidence[name] = TypeEvidence(source.timezone_of(name))
            seen.add(cells, chunk.marks_of(cells), chunk.null_words, chunk.locate)
            if cells.untyped and (type := seen.narrowest_type()) and spelling_options(type):
                (proof := SpellingProof()).add(
                    trim_and_null(cells.values, chunk.null_words), Reading(type), chunk.locate
                )
                if not proof.has_stray_commas(chunk.separator, was_whole=False):
                    proofs[name] = proof
        if chunk.size and matcher.belonging.seen:  # Rows that are all faults say nothing of the columns.
            self._files.append(
                _SampledFile(frozenset(matcher.belonging.seen), chunk.size, chunk.is_grid, evidence, proofs)
            )
            self.usual_columns = tuple(sorted(self._usual_headers()))

    def evidence(self, name: str) -> list[TypeEvidence]:
        return [file.evidence[name] for file in self._files_like_the_usual() if name in file.evidence]

    def proofs(self, name: str) -> list[SpellingProof]:
        return [file.proofs[name] for file in self._files_like_the_usual() if name in file.proofs]

    def _usual_headers(self) -> frozenset[str]:
        """Return the commonest set of columns.

        Files with several rows or with a header count first, so that manifests, which are one JSON object each,
        cannot outvote the data.
        """
        longer = Counter(file.headers for file in self._files if file.rows > 1)
        grids = Counter(file.headers for file in self._files if file.is_grid)
        files = Counter(file.headers for file in self._files)
        return max(files, key=lambda it: (files[it] if longer[it] or grids[it] else 0, longer[it], files[it]))

    def _files_like_the_usual(self) -> list[_SampledFile]:
        """Return the files whose columns go with the usual ones.

        The others would be held, so they must not decide types.
        """
        usual = frozenset(self.usual_columns)
        return [
            file
            for file in self._files
            if file.headers & usual and not (file.is_grid and usual - file.headers and file.headers - usual)
        ]
