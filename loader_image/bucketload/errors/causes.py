"""Why a file is held, and the settings that would get it past that, as data."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any, Self

SourceKeys = dict[str, Any]
"""Some keys of a source, nested as they are in its file."""


class Kind(StrEnum):
    """A kind of cause. Its value says it in words that quote no file, for logs and notifications."""

    ACCESS = "S3 will not serve it"
    FORMAT = "its format is not one that can be read"
    DAMAGED = "it is damaged"
    LIMIT = "it is past a limit"
    ENCODING = "its encoding is not the source's"
    SEPARATOR = "its separator is unclear"
    QUOTES = "its quotes are unclear"
    HEADER = "its header is unclear"
    FOOTER = "it is unclear where its data ends"
    PLACE_OF_ROWS = "it is unclear which part of it holds the rows"
    PATH = "its path does not match `path_pattern`"
    MANIFEST = "its files are not as its manifest says"
    COLUMNS = "its columns are not the table's"
    ROW_SHAPE = "a row is malformed"
    VALUE = "a value does not fit its column"
    NOT_FINITE = "a number is not finite"
    AMBIGUOUS = "a value can be read in two ways"
    RESPELLED = "its values are not spelled as earlier files' were"
    MERGE_RULE = "it is unclear which rows it replaces or deletes"
    TABLE = "the table cannot take it"
    CRASH = "the loader failed while reading it"

    DUPLICATE = "it has the same bytes as a loaded file"
    SMALL_SNAPSHOT = "it is much smaller than the table"
    PART_OF_A_DUMP = "it may be only one part of a dump"
    REWRITTEN_PART = "it may repeat the rows of parts that are gone"
    UNRELATED_VERSION = "it has no row in common with the version that it would replace"
    OUTRANKED_VERSION = "its rows would lose to those of its own earlier version"
    LATE_PART = "a part is newer than its marker or manifest"
    ADOPTED = "another tool has loaded it, or its earlier version"

    @property
    def key(self) -> str:
        """The kind's name in the ledger and in JSON."""
        return self.name.lower()

    @classmethod
    def of(cls, key: str) -> Self:
        return cls[key.upper()]


# Nothing is wrong with such a file, but loading it would rest on a guess. A person may accept it.
DOUBTS = (
    *(Kind.DUPLICATE, Kind.SMALL_SNAPSHOT, Kind.PART_OF_A_DUMP),
    *(Kind.REWRITTEN_PART, Kind.UNRELATED_VERSION, Kind.OUTRANKED_VERSION, Kind.LATE_PART, Kind.ADOPTED),
)


@dataclass(frozen=True)
class Suggestion:
    """A change to the source that would get a file past a cause."""

    settings: SourceKeys
    when: str = ""
    """When it is the right one, such as "if the day comes first"."""

    def __str__(self) -> str:
        keys = " and ".join(f"`{key}: {_as_yaml(value, key)}`" for key, value in self.settings.items())
        return f"{keys} {self.when}".rstrip()


def suggest(section: str, when: str = "", /, **keys: Any) -> Suggestion:
    """Suggest keys within one section of the source, such as `csv`."""
    return Suggestion({section: keys}, when)


@dataclass(frozen=True)
class Cause:
    """One reason why a file is held, and what can be done about it."""

    kind: Kind
    problem: str
    """What is wrong. It may quote the file, so it must stay out of logs."""
    suggestions: tuple[Suggestion, ...] = ()
    """Alternatives, the likeliest first. None of them drops a data row."""
    remedy: str = ""
    """What a person can do apart from those."""
    line: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        advice = f"Set {', or '.join(map(str, self.suggestions))}" if self.suggestions else ""
        return ". ".join(filter(None, (self.problem, advice, self.remedy)))

    @property
    def without_values(self) -> str:
        """The place and the kind, in words that quote none of the file's values, for logs and notifications."""
        place = [f"{name} {it}" for name, it in (("line", self.line), ("column", self.column)) if it]
        return f"{', '.join(place)}: {self.kind.value}".removeprefix(": ")

    def within(self, member: str) -> Self:
        """Return the cause with its problem said to be in a zip's member, a folder's part or a column."""
        return replace(self, problem=f"in {member}, {self.problem}")

    def as_data(self) -> dict[str, Any]:
        return asdict(self) | {"kind": self.kind.key}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        suggestions = tuple(Suggestion(**it) for it in data.get("suggestions", ()))
        fields: dict[str, Any] = data | {"kind": Kind.of(data["kind"]), "suggestions": suggestions}
        return cls(**fields)


def message_of(causes: Iterable[Cause]) -> str:
    return ". Also, ".join(map(str, causes))


def _as_yaml(value: Any, parent: str = "") -> str:
    """Write a value as YAML on one line, quoting any word that some YAML reader would take for something else."""
    if isinstance(value, dict):
        if parent == "columns":
            value = {name: it["type"] if list(it) == ["type"] else it for name, it in value.items()}
        return "{" + ", ".join(f"{_as_yaml(key)}: {_as_yaml(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if isinstance(value, str) and re.fullmatch(
        r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)[a-z_][\w/-]*", value
    ):
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
