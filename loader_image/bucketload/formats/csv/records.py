"""The exact CSV parser: slow, but it knows each record's line and just what is wrong with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bucketload.formats.grids.record import Record

_MOST_CELLS = 20_000  # More than a sheet can have. What lies beyond is not cut up, so that it takes no room.
_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")
_LINE_END = re.compile(r"\r\n?|\n|\Z")


@dataclass(frozen=True)
class Dialect:
    """How a CSV file separates, quotes and escapes its cells."""

    delimiter: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False
    """A space follows each separator, and is not part of the cell."""
    escape_in_quotes: bool = True
    comment: str | None = None

    @cached_property
    def separator(self) -> re.Pattern[str]:
        return re.compile(re.escape(self.delimiter) + (" ?" if self.spaced else ""))

    @cached_property
    def quoted(self) -> re.Pattern[str]:
        """The pattern of a quoted cell."""
        quote, escape = re.escape(self.quote), re.escape(self.escaping if self.escape_in_quotes else "")
        escaped = f"|{escape}." if escape else ""
        return re.compile(f"{quote}((?:[^{quote}{escape}]++|{quote}{quote}{escaped})*+){quote}", re.DOTALL)

    @cached_property
    def bare(self) -> re.Pattern[str]:
        """The pattern of unquoted text, up to the next separator or line end."""
        escaped = f"{re.escape(self.escaping)}(?:\r\n|.)|" if self.escaping else ""
        return re.compile(f"(?:{escaped}(?!{re.escape(self.delimiter)})[^\r\n])*+", re.DOTALL)

    @cached_property
    def escaping(self) -> str:
        """The escape character, or "" if quotes are only ever doubled."""
        return self.escape if self.escape and self.escape != self.quote else ""

    def unescape(self, text: str, quoted: bool) -> str:
        if not self.escaping or (quoted and not self.escape_in_quotes):
            return text.replace(self.quote * 2, self.quote) if quoted else text
        special = re.escape(self.escaping + self.quote + self.delimiter) + r"\r\n"
        doubled = f"|{re.escape(self.quote)}({re.escape(self.quote)})" if quoted else ""
        # Before any other character the escape is itself text, as in C:\temp or \N.
        pattern = f"{re.escape(self.escaping)}([{special}]){doubled}"
        return re.sub(pattern, lambda match: match[match.lastindex or 0], text)


def count_lines(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def records(text: str, dialect: Dialect, line: int, final: bool = True) -> Iterator[Record]:
    """Parse whole lines into records. Unless the text is `final`, a last record that may continue is left out."""
    start, marks = 0, list(filter(None, (dialect.quote, dialect.escaping)))
    while start < len(text):
        first = _LINE.match(text, start)
        assert first
        if dialect.comment and first[1].startswith(dialect.comment):
            record = Record([], line, first[1], first.end(), is_comment=True)
        elif any(map(first[1].__contains__, marks)):
            if (parsed := _parse_quoted_record(text, start, dialect, line, final)) is None:
                return
            record, line = parsed, line + count_lines(parsed.raw)
        else:
            cells = [cell or None for cell in dialect.separator.split(first[1], _MOST_CELLS)]
            record = Record(cells, line, first[1], first.end())
        yield record
        start = record.end
        line += 1


def _parse_quoted_record(text: str, start: int, dialect: Dialect, line: int, final: bool) -> Record | None:
    """Parse one record that has quotes or escapes. Returns None if it may continue past the end of the text."""
    cells: list[str | None] = []
    fault = None
    position = start
    if not dialect.escaping:  # The cells before the first quote are split in one go.
        first_quote = text.index(dialect.quote, start)
        *plain, rest = dialect.separator.split(text[start:first_quote], _MOST_CELLS)
        cells, position = [cell or None for cell in plain], first_quote - len(rest)
    while True:
        quoted = None
        opens = bool(dialect.quote) and text.startswith(dialect.quote, position)
        if opens:
            quoted = dialect.quoted.match(text, position)
            if not quoted and not final:
                return None
        bare = dialect.bare.match(text, quoted.end() if quoted else position)
        assert bare
        if opens and (not quoted or (bare[0] and count_lines(quoted[0]))):
            opened_at = line + count_lines(text[start:position])
            raw = text[start : bare.end()]
            return Record([], opened_at, raw, len(text), "unclosed quote", unclosed=True)
        if quoted and bare[0]:
            fault = f"text follows the closing quote of cell {len(cells) + 1}"
        if len(cells) < _MOST_CELLS:
            cells.append(
                dialect.unescape(quoted[1], True) if quoted else dialect.unescape(bare[0], False) or None
            )

        if separator := dialect.separator.match(text, bare.end()):
            position = separator.end()
            continue
        ending = _LINE_END.match(text, bare.end())
        assert ending
        if not ending[0] and not final:  # The text ends in an escaped line break.
            return None
        return Record(cells, line, text[start : bare.end()], ending.end(), fault)
