"""Tries a held file's suggested settings on the file itself, so that only those which work are offered."""

import json
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import pyarrow as pa

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Cause, Suggestion
from bucketload.formats.chunk import Chunk
from bucketload.schema.types import ColumnType
from bucketload.validate.rejects import Reject
from bucketload.validate.rows import validate
from bucketload.validate.rules import Rules
from bucketload.validate.sample import Sample

_CHUNKS = 2  # Only the start of a long file is tried, so that it is still refused quickly.

Read = Callable[[Source], Iterator[Chunk]]


def with_tried_advice(error: BadFile, read: Read, rules: Rules) -> BadFile:
    """Return the error with only the suggestions that get the file past their cause."""
    traceback.clear_frames(error.__traceback__)  # Free the rows that they hold before reading again.
    outcomes: dict[str, _Outcome | None] = {}

    def outcome_of(suggestion: Suggestion) -> "_Outcome | None":
        if (key := json.dumps(suggestion.settings)) not in outcomes:
            outcomes[key] = _try(suggestion, read, rules)
        return outcomes[key]

    def tried(cause: Cause) -> Cause:
        working = (
            it for it in cause.suggestions if (outcome := outcome_of(it)) and outcome.is_past(cause, it)
        )
        return replace(cause, suggestions=tuple(working))

    return BadFile.of(*map(tried, error.causes))


class Discard:
    """An Output for `validate` that keeps nothing."""

    def begin(self, columns: dict[str, ColumnType]) -> None:
        pass

    def write(self, rows: pa.RecordBatch) -> None:
        pass

    def reject(self, reject: Reject) -> None:
        pass


class _Outcome(Discard):
    """An Output for `validate` that keeps only what went wrong."""

    def __init__(self) -> None:
        self.causes: tuple[Cause, ...] = ()
        self._rejected: set[tuple[int, str | None]] = set()

    def begin(self, columns: dict[str, ColumnType]) -> None:
        self._rejected.clear()

    def reject(self, reject: Reject) -> None:
        self._rejected.add((reject.line, reject.column))

    def is_past(self, cause: Cause, suggestion: Suggestion) -> bool:
        """Whether the suggestion got the file past the cause.

        The file may stop at another cause, but not at one that the suggestion has brought about or left as it was.
        """
        if not self.causes:
            return (cause.line, cause.column) not in self._rejected
        return not any(_is_no_further(later, cause, suggestion) for later in self.causes)


def _is_no_further(later: Cause, cause: Cause, suggestion: Suggestion) -> bool:
    """Whether the `later` cause, met with the suggestion applied, shows that the suggestion did not help."""
    if cause.column:
        is_undone = any(
            _key_paths(it.settings) <= _key_paths(suggestion.settings) for it in later.suggestions
        )
        return later.column == cause.column or is_undone
    if later.column:
        return False
    if (later.kind, later.line) == (cause.kind, cause.line):
        return later.problem == cause.problem or not _next_suggestions(later, suggestion)
    is_dead_end = not _next_suggestions(later, suggestion)
    return is_dead_end and (later.kind == cause.kind or (later.line or 0) <= (cause.line or 0) + 1)


def _next_suggestions(later: Cause, taken: Suggestion) -> list[Suggestion]:
    """Return the later cause's suggestions, without those that would undo the one just taken."""
    return [it for it in later.suggestions if not _key_paths(it.settings) <= _key_paths(taken.settings)]


def _key_paths(settings: dict[str, object]) -> set[tuple[str, ...]]:
    return {
        (key, *rest)
        for key, value in settings.items()
        for rest in (_key_paths(value) if isinstance(value, dict) and value else [()])
    }


def _try(suggestion: Suggestion, read: Read, rules: Rules) -> _Outcome | None:
    """Validate the start of the file with a suggestion applied.

    Returns None if the source would not be valid with it.
    """
    try:
        changed = rules.source.with_settings(suggestion.settings)
    except ValueError:
        return None
    outcome = _Outcome()
    # The sample was read under the old settings, which may have given other columns.
    sample = rules.sample if suggestion.settings.keys() == {"columns"} else Sample()
    try:
        validate(
            lambda: islice(read(changed), _CHUNKS), replace(rules, source=changed, sample=sample), outcome
        )
    except BadFile as error:
        outcome.causes = error.causes
    return outcome
