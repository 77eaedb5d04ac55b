"""Comment lines. In a web server's log, one of them names the columns."""

from collections.abc import Iterator

from bucketload.config import Csv
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest
from bucketload.errors.wording import quote
from bucketload.formats.chunk import Chunk, notes_chunk
from bucketload.formats.csv.lines import Lines
from bucketload.formats.grids.header import Header

_FIELDS = "#Fields:"


class Comments:
    """One file's comments."""

    def __init__(self, settings: Csv) -> None:
        self._mark, self._has_some, self._last_at_top = settings.comment, False, ""
        self.names: list[str] | None = None
        """Those of a `#Fields:` comment at the top."""

    def skip_at_top(self, lines: Lines) -> None:
        while self._mark:
            lines.read_at_least(len(mark := self._mark.encode()))
            if not lines.data.startswith(mark):
                return
            self._has_some = True
            self._last_at_top = lines.skip(1).decode(errors="replace")
            self.names = _names_in(self._last_at_top) or self.names

    def check_hides_no_header(self, header: Header, delimiter: str) -> None:
        """Above rows of nothing but text, the first would otherwise pass for the header."""
        names = [name.strip() for name in self._last_at_top.removeprefix(self._mark or "").split(delimiter)]
        is_guessed = header.settings.header is None and not header.settings.names and not header.is_sure
        is_prose = f"{delimiter} " in self._last_at_top
        if is_guessed and len(names) == header.width > 1 and all(names) and not is_prose:
            choices = suggest("csv", "if it is", names=names), suggest("csv", "if it is not", header=True)
            raise BadFile(Kind.HEADER, "the comment above its first row may be its header", *choices)

    def may_be_in(self, block: memoryview) -> bool:
        if not self._mark:
            return False
        mark, text = self._mark.encode(), bytes(block)
        return text.startswith(mark) or b"\n" + mark in text or b"\r" + mark in text

    def skip(self, text: str, line: int) -> None:
        """For one further down."""
        self._has_some = True
        if self.names and _names_in(text) not in (None, self.names):
            problem = f"line {line} names other columns than the comment at the top does"
            raise BadFile(Kind.HEADER, problem, remedy="Have each part sent as a file of its own", line=line)

    def notes(self) -> Iterator[Chunk]:
        if self._mark and self._has_some:
            yield notes_chunk(f"skipped the lines that start with {quote(self._mark)}")


def _names_in(comment: str) -> list[str] | None:
    return comment.removeprefix(_FIELDS).split() if comment.startswith(_FIELDS) else None
