"""The exact JSON reader: any layout, one value at a time."""

import codecs
import io
import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest
from bucketload.errors.wording import quote
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT, Fault, check_column_count
from bucketload.formats.json.length import is_longer
from bucketload.formats.json.values import (
    DECODER,
    DUPLICATE_KEY,
    MAX_DEPTH,
    TOO_DEEP,
    JsonText,
    Paths,
    drop_paths,
    paths_under,
    to_json,
)
from bucketload.formats.text import not_utf8_error
from bucketload.schema.names import match_key

_WINDOW = 32 << 10
LARGE_VALUE_BYTES = 1 << 20  # As Python objects, a value takes up to 30 times the room of its text.
_SPACE = re.compile(r"[ \t\r\n\x1e\ufeff]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LONGEST_TOKEN = 16  # An error further than this from the end is not for want of more text.
_LIST_OF_OBJECTS = re.compile(r'"([^"\\]+)"\s*:\s*\[\s*\{')
_OBJECT = re.compile(r'"([^"\\]+)"\s*:\s*\{')
_TOO_LARGE = object()


class ScannedRow(NamedTuple):
    """One decoded value and its line. For a broken line, the value is a Fault."""

    value: Any
    line: int
    raw: str | None
    """Its text, or None if it is large."""


class Scanner:
    """Reads JSON values from a stream of blocks, keeping only a small window of text in memory."""

    def __init__(self, blocks: Iterator[bytes], line: int) -> None:
        """The blocks are UTF-8, and begin on `line`."""
        # Little is taken at a time, as every syntax error counts the lines before it.
        windows = (block[at : at + _WINDOW] for block in blocks for at in range(0, len(block), _WINDOW))
        self._windows = codecs.iterdecode(windows, "utf-8")
        self._text, self._position, self._line = "", 0, line
        self._one_per_line = True
        self._ahead: deque[str] = deque()  # windows that have been looked at, and not yet taken
        self.skipped_keys: dict[str, None] = {}

    def rows(self, path: Sequence[str]) -> Iterator[ScannedRow]:
        """Yield each top-level value, or each element if it is an array.

        With a path, yield the elements of the lists there.
        """
        while start := self._peek():
            for _ in self._elements() if start == "[" else [None]:
                if path:
                    yield from self._rows_at(path, ".".join(path))
                else:
                    yield self._row(may_skip=start != "[")

    def text_without(self, dropped: Paths) -> str:
        """Read the input's only value, and return it as JSON text without the dropped fields."""
        self._peek()
        self._write(text := io.StringIO(), dropped)
        if self._peek():
            raise self._syntax_error("more follows its value")
        return text.getvalue()

    def _rows_at(self, path: Sequence[str], whole_path: str) -> Iterator[ScannedRow]:
        start, line, found = self._peek(), self._line, False
        if start == "[":
            for _ in self._elements():
                yield from self._rows_at(path, whole_path) if path else [self._row(may_skip=False)]
            return
        if not path:
            if (row := self._row(may_skip=False)).value is not None:
                yield row
            return
        for key in self._keys() if start == "{" else ():
            if match_key(key) == match_key(path[0]):
                found = True
                yield from self._rows_at(path[1:], whole_path)
            else:
                self._row(may_skip=False)
                if len(self.skipped_keys) < 100:
                    self.skipped_keys[key] = None
        if not found:
            problem = f"line {line} has nothing at `json.records: {quote(whole_path)}`"
            raise BadFile(Kind.PLACE_OF_ROWS, problem, remedy="Check that, or `exclude` the file", line=line)

    def _elements(self) -> Iterator[None]:
        """Step through an array, stopping before each element for the caller to read it."""
        return self._items_until("]", "the array is cut short or lacks a comma")

    def _keys(self) -> Iterator[str]:
        """Step through an object, yielding each key for the caller to read its value."""
        for _ in self._items_until("}", "the object is cut short or lacks a comma"):
            if self._peek() != '"':
                raise self._syntax_error("a key is not in quotes")
            key = self._row(may_skip=False).value
            if self._peek() != ":":
                raise self._syntax_error("a key lacks its colon")
            self._position += 1
            self._peek()
            yield key

    def _items_until(self, closing: str, problem: str) -> Iterator[None]:
        self._position += 1
        while self._peek() != closing:
            yield
            if self._peek() == ",":
                self._position += 1
            elif self._peek() != closing:
                raise self._syntax_error(problem)
        self._position += 1

    def _peek(self) -> str:
        """Skip whitespace, and return the next character without consuming it. At the end, return ""."""
        while True:
            space = _SPACE.match(self._text, self._position)
            assert space
            self._line += space[0].count("\n")
            self._position = space.end()
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _row(self, may_skip: bool) -> ScannedRow:
        """Read the next value. With `may_skip`, a broken line becomes a Fault instead of failing the file."""
        line = self._line
        value, end = self._decode(may_skip)
        if value is _TOO_LARGE:
            return ScannedRow(self._large_row(), line, None)
        raw = self._text[self._position : end]
        if "\n" in raw:
            self._line += raw.count("\n")
            self._one_per_line = False
        self._position = end
        return ScannedRow(value, line, raw)

    def _decode(self, may_skip: bool) -> tuple[Any, int]:
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._position)
                if type(value) is tuple or end + _LONGEST_TOKEN < len(self._text) or not self._read_more():
                    return value, end
            except (ValueError, RecursionError) as error:
                if not self._may_be_incomplete(error):
                    return self._skip_line(error, may_skip)
                if (
                    len(self._text) - self._position > LARGE_VALUE_BYTES
                    and self._text[self._position] in "{["
                ):
                    return _TOO_LARGE, 0
                if not self._read_more():
                    return self._skip_line(error, may_skip)

    def _large_row(self) -> Any:
        """Read a large row piece by piece, to save memory.

        The result is as the decoder's, but nested values stay text.
        """
        if is_longer(chain([self._text[self._position :]], self._look_ahead()), MAX_RECORD_BYTES):
            raise self._too_long_error()
        try:
            if self._peek() == "[":
                row: Any = self._large_member()
            else:
                row = ()
                for key in self._keys():
                    row += ((key, self._large_member()),)
                    check_column_count(len(row))
        except ValueError as error:
            raise self._syntax_error(str(error)) from error
        return row

    def _large_member(self) -> Any:
        if self._peek() not in ("{", "["):
            return self._row(may_skip=False).value
        text = io.StringIO()
        self._write(text)
        return JsonText(text.getvalue())

    def _write(self, text: io.StringIO, dropped: Paths = (), depth: int = 0) -> None:
        """Copy the next value to `text` without the dropped fields, piece by piece if it is large."""
        value, end = self._decode(may_skip=False)
        if value is not _TOO_LARGE:
            self._line += self._text.count("\n", self._position, end)
            self._position = end
            text.write(to_json(drop_paths(value, dropped), depth))
            return
        if depth == MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        opening, comma, seen = self._peek(), "", set()
        text.write(opening)
        for key in self._keys() if opening == "{" else self._elements():
            below = dropped if key is None else paths_under(key, dropped)
            if not all(below):
                self._write(io.StringIO(), depth=depth + 1)
                continue
            text.write(comma)
            if key is not None:
                if key in seen:
                    raise ValueError(DUPLICATE_KEY)
                seen.add(key)
                text.write(f"{encode_basestring(key)}:")
            self._write(text, below, depth + 1)
            comma = ","
        text.write("}" if opening == "{" else "]")

    def _may_be_incomplete(self, error: Exception) -> bool:
        if isinstance(error, json.JSONDecodeError) and (
            error.msg.startswith("Unterminated") or error.pos + _LONGEST_TOKEN >= len(self._text)
        ):
            return True
        return self._text.find("\n", self._position) < 0

    def _skip_line(self, error: Exception, may_skip: bool) -> tuple[Fault, int]:
        """Return a fault for a broken line, and where it ends.

        Unless each line is a row, it raises BadFile instead, since nobody can tell where the next row starts.
        """
        if isinstance(error, RecursionError):
            reason = TOO_DEEP
        else:
            reason = f"it is not valid JSON ({getattr(error, 'msg', error)})".replace(" at)", ")")
        line = _REST_OF_LINE.match(self._text, self._position)
        assert line
        # A line that is cut short makes the parser run on into the next rows, each of which starts with {.
        _, *run_into = self._text[self._position : getattr(error, "pos", 0) + 1].split("\n")
        stands_alone = line[0].strip() != "{" and all(it[:1] in "{\r" for it in run_into)
        if may_skip and self._one_per_line and stands_alone and not re.search(r"\}\s*\{", line[0]):
            return Fault(reason), line.end()
        at = self._line + len(run_into)
        raise BadFile(Kind.DAMAGED, f"line {at}: {reason}", remedy="Fix the file", line=at)

    def _syntax_error(self, why: str) -> BadFile:
        problem = f"line {self._line} is not valid JSON: {why}"
        return BadFile(Kind.DAMAGED, problem, remedy="Fix the file", line=self._line)

    def _too_long_error(self) -> BadFile:
        start = self._text[self._position : self._position + _WINDOW]
        paths = list_paths(start)
        advice = (suggest("json", "if the rows are in that list", records=path) for path in paths)
        remedy = (
            "Otherwise send one object per row" if paths else "Send one object per row, or set `json.records`"
        )
        problem = f"line {self._line} starts an object past {RECORD_LIMIT}"
        return BadFile(Kind.LIMIT, problem, *advice, remedy=remedy, line=self._line)

    def _look_ahead(self) -> Iterator[str]:
        """Yield the coming windows of text without consuming them."""
        yield from list(self._ahead)
        try:
            for window in self._windows:
                self._ahead.append(window)
                yield window
        except UnicodeDecodeError as error:
            before = sum(text.count("\n") for text in (self._text[self._position :], *self._ahead))
            raise not_utf8_error(
                error, self._line + before + error.object.count(b"\n", 0, error.start), "json"
            ) from error

    def _read_more(self) -> bool:
        """Add text to the buffer, and return False if none is left.

        For a long value it doubles the buffer, up to a limit, so that the value is not parsed again too often.
        """
        if (buffered := len(self._text) - self._position) > MAX_RECORD_BYTES:
            raise self._too_long_error()
        count = len(list(islice(self._look_ahead(), min(buffered, LARGE_VALUE_BYTES) // _WINDOW + 1)))
        if count:
            more = "".join(self._ahead.popleft() for _ in range(count))
            self._text, self._position = self._text[self._position :] + more, 0
        return count > 0


def list_paths(start: str) -> list[str]:
    """Guess the path to the first list of objects, from the start of an object's text."""
    if not (found := _LIST_OF_OBJECTS.search(start)):
        return []
    parents = _OBJECT.findall(start, 0, found.start())
    return [found[1], *(f"{parent}.{found[1]}" for parent in parents[-1:])]
