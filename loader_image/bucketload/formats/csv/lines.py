"""Buffers a text file's UTF-8 bytes, and hands them out in whole lines."""

import re
from collections.abc import Iterator

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT
from bucketload.formats.text import not_utf8_error

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


def end_of_lines(data: bytes, before: int) -> int:
    """Return where the last whole line ends. A final CR does not count, as its LF may be yet to come."""
    last = data.rfind(b"\n", 0, before)
    return max(last, data.rfind(b"\r", last + 1, max(before - 1, 0))) + 1


def row_too_long_error(line: int) -> BadFile:
    advice = suggest("csv", "if quotes are plain text", quote="")
    problem = f"line {line} starts a row past {RECORD_LIMIT}"
    return BadFile(Kind.LIMIT, problem, advice, remedy="Look there for an unclosed quote", line=line)


class Lines:
    """A buffer over a file. `data` has been read but not yet consumed, and starts on line `number`."""

    def __init__(self, blocks: Iterator[bytes], footer_lines: int = 0) -> None:
        self.data = b""
        self.number = 1
        self.ended = False
        self.footer = b""
        """Once the file has ended, its last `footer_lines` lines that are not blank. They are never in `data`."""
        self._blocks = self._without_last_lines(blocks, footer_lines) if footer_lines else blocks

    def read_more(self) -> None:
        if len(self.data) > MAX_RECORD_BYTES:
            raise row_too_long_error(self.number)
        block = next(self._blocks, None)
        self.ended = block is None
        self.data += block or b""

    def read_at_least(self, size: int) -> None:
        while len(self.data) < size and not self.ended:
            self.read_more()

    def whole_lines(self, limit: int | None = None) -> memoryview:
        """Return the complete lines in the buffer, up to `limit` bytes, without consuming them."""
        if self.ended and (limit is None or len(self.data) <= limit):
            return memoryview(self.data)
        return memoryview(self.data)[: end_of_lines(self.data, min(limit or len(self.data), len(self.data)))]

    def consume(self, size: int, lines: int | None = None) -> None:
        """Drop `size` bytes from the buffer. Pass `lines` if their line count is known, to save counting again."""
        self.number += count_lines(self.data[:size]) if lines is None else lines
        self.data = self.data[size:]

    def skip(self, count: int) -> bytes:
        """Consume that many lines, and return the last of them."""
        last = b""
        while count and (self.data or not self.ended):
            whole, end = bytes(self.whole_lines()), 0
            while count and end < len(whole):
                line = _LINE.match(whole, end)
                last = line[0] if line else whole[end:]
                count, end = count - 1, end + len(last)
            self.consume(end)
            if count and not self.ended:
                self.read_more()
        return last

    def decode(self, data: bytes | memoryview) -> str:
        try:
            return str(data, "utf-8")
        except UnicodeDecodeError as error:
            raise not_utf8_error(
                error, self.number + count_lines(bytes(data[: error.start])), "csv"
            ) from error

    def _without_last_lines(self, blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
        for block in blocks:
            pending = self.footer + block
            cut = len(pending)
            for _ in range(count):
                content = pending[:cut].rstrip(b"\r\n \t,;|")
                if not (cut := max(content.rfind(b"\n"), content.rfind(b"\r")) + 1):
                    break
            if len(pending) - cut > MAX_RECORD_BYTES:
                raise BadFile(Kind.LIMIT, f"its last lines are past {RECORD_LIMIT}")
            self.footer = pending[cut:]
            yield pending[:cut]
