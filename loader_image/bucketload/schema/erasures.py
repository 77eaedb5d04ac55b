"""Knowing the values of a person who was erased, by salted hashes alone. Every place matches them by these rules."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

from bucketload.schema.names import path_below

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_HAS_NO_CASE = re.compile(rf"[^@\s]+@[^@\s]+\.[^@\s]+|{_UUID}")
_STANDS_OUT = re.compile(rf"\w[\w.%+'-]{{0,99}}@[\w-]+(?:\.[\w-]+)+|{_UUID}")
_BETWEEN_CELLS = re.compile(r"""([,;|\t\r\n"'\\:=()\[\]{}<>\x01\x1f]|\s{2,})""")
_MOST_PIECES = 10  # of a value that has such separators in it


NUMBER_SPELLINGS = ((r"[,.'\x20\xa0](\d{3})", r"\1"), (",", "."), (r"^\s*\+?0*(\d)", r"\1"))
"""Replacements that make 1042 of `1,042`, `1042,0` and `001042`, where no column's type says how to read them."""

Name = tuple[str, ...]
"""A column, and the keys that lead to a field inside its JSON."""


@dataclass(frozen=True)
class Erasure:
    """The rows that have one of some values in a column, or in a field inside its JSON."""

    names: tuple[Name, ...]
    """The first is what a person asked for, and the others are what that may be called before it is flattened."""
    salt: bytes
    digests: frozenset[bytes]
    hints: tuple[str, ...] = ("",)
    """Any text with one of the values has one of these, in lower case. They narrow a search, and are never stored."""
    former_names: tuple[Name, ...] = ()
    """What rows that were stored earlier may call it. They are not barred, as a name can come to mean another thing."""

    @classmethod
    def of(cls, name: Name, values: Sequence[str], salt: bytes) -> Self:
        digests = frozenset(_digest(value, salt) for value in values)
        return cls((name,), salt, digests, tuple(set(map(_hint, values))))

    def for_files(self, column_of: Callable[[str], str]) -> Self:
        """With the names that its columns have now. `column_of` gives a header's column."""
        renamed = ((column_of(column), *path) for column, *path in self.names)
        return replace(self, names=tuple(dict.fromkeys((*self.names, *renamed))), former_names=())

    def paths_in(self, *column: str) -> set[Name]:
        """Where the values would be inside a column, or inside a field that was flattened. () is all of it."""
        own = (
            () if path_below(it, column) is not None else path_below(column, it)
            for it in (*self.names, *self.former_names)
        )
        return {it for it in own if it is not None}

    def is_column(self, name: str) -> bool:
        return () in self.paths_in(name)

    def may_be_in(self, column: str) -> bool:
        return bool(self.paths_in(column))

    def matches(self, cell: str, paths: Iterable[Name] = ((),)) -> bool:
        """A number must be given without zeros at the end of its fraction."""
        return any(_digest(text, self.salt) in self.digests for it in paths for text in _texts_at(cell, it))

    def may_match(self, cell: str) -> bool:
        """As it is written, or as a number."""
        number = reduce(lambda text, how: re.sub(how[0], how[1], text), NUMBER_SPELLINGS, cell)
        return any(
            _digest(it, self.salt) in self.digests for it in {cell, plain_number(cell), plain_number(number)}
        )

    def is_mentioned_in(self, text: str) -> bool:
        """Whether a message quotes one of the values, or a row that has not been cut into columns has it as a cell."""
        text = _unescaped(text)
        return any(map(self.may_match, {*_possible_cells(text), *_STANDS_OUT.findall(text)}))

    def stands_out_in(self, text: str) -> bool:
        """Whether it has a value that means the same person in any column, as a number or a name need not."""
        return any(map(self.matches, _STANDS_OUT.findall(_unescaped(text))))


class Erasures(NamedTuple):
    """All of one table's."""

    rules: tuple[Erasure, ...] = ()
    last_id: int | None = None
    """A file that was read before the last one must be read again."""


def plain_number(text: str) -> str:
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text


def _digest(text: str, salt: bytes) -> bytes:
    """Case counts, as ids may differ in nothing else. It does not in an e-mail address or a UUID."""
    text = unicodedata.normalize("NFC", text.strip())
    text = text.lower() if _HAS_NO_CASE.fullmatch(text) else text
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16, salt=salt).digest()


def _hint(value: str) -> str:
    """Too short to name anybody in a warehouse's log of queries."""
    start = re.search("[A-Za-z0-9]{1,3}", unicodedata.normalize("NFC", value))
    return start[0].lower() if start else ""


def _unescaped(text: str) -> str:
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), text)


def _texts_at(value: Any, path: Name) -> Iterator[str]:
    """A path goes through lists, and through JSON inside a string. At its end, all that a list or an object holds."""
    if isinstance(value, str):
        if not path:
            yield value
        if value.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                yield from _texts_at(
                    json.loads(value, parse_int=str, parse_float=plain_number, strict=False), path
                )
    elif isinstance(value, list):
        for item in value:
            yield from _texts_at(item, path)
    elif isinstance(value, dict):
        for key, member in value.items():
            if (rest := path_below(key.split("."), path) if path else ()) is not None:
                yield from _texts_at(member, rest)


def _possible_cells(text: str) -> Iterable[str]:
    parts = _BETWEEN_CELLS.split(text)  # The separators are among them.
    for start in range(0, len(parts), 2):
        for end in range(start + 1, min(start + 2 * _MOST_PIECES, len(parts) + 1), 2):
            yield "".join(parts[start:end])
