"""A text file as UTF-8 bytes, handed out in whole lines."""

import re
from collections.abc import Iterator

import numpy as np

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest
from bucketload.formats.chunk import MAX_RECORD_BYTES, RECORD_LIMIT
from bucketload.formats.text import not_utf8

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_LF, _CR = b"\n\r"


def count_lines(data: bytes) -> int:
    octets = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(octets == _LF)
    if b"\r" in data:
        count += np.count_nonzero((octets[:-1] == _CR) & (octets[1:] != _LF)) + data.endswith(b"\r")
    return int(count)


def end_of_lines(data: bytes, before: int) -> int:
    """The end of the last whole line. A final CR does not count, as its LF may be yet to come."""
    return max(data.rfind(b"\n", 0, before), data.rfind(b"\r", 0, max(before - 1, 0))) + 1


def too_long(line: int) -> BadFile:
    advice = suggest("csv", "if quotes are plain text", quote="")
    problem = f"line {line} starts a row past {RECORD_LIMIT}"
    return BadFile(Kind.LIMIT, problem, advice, remedy="Look there for an unclosed quote", line=line)


class Lines:
    """`data` is what has been read and not yet taken. It starts on line `number`."""

    def __init__(self, blocks: Iterator[bytes], keep_back: int = 0) -> None:
        self.data = b""
        self.number = 1
        self.ended = False
        self.kept_back = b""
        """Once it has ended: its last `keep_back` lines that say anything, which are never handed out."""
        self._blocks = self._without_last_lines(blocks, keep_back) if keep_back else blocks

    def read_more(self) -> None:
        if len(self.data) > MAX_RECORD_BYTES:
            raise too_long(self.number)
        block = next(self._blocks, None)
        self.ended = block is None
        self.data += block or b""

    def read_at_least(self, size: int) -> None:
        while len(self.data) < size and not self.ended:
            self.read_more()

    def whole(self, limit: int | None = None) -> bytes:
        """The whole lines in hand, within `limit` bytes."""
        if self.ended and (limit is None or len(self.data) <= limit):
            return self.data
        return self.data[: end_of_lines(self.data, min(limit or len(self.data), len(self.data)))]

    def take(self, size: int, lines: int | None = None) -> None:
        """`lines` spares counting them again."""
        self.number += count_lines(self.data[:size]) if lines is None else lines
        self.data = self.data[size:]

    def skip(self, count: int) -> bytes:
        """Gives the last of those lines."""
        last = b""
        while count and (self.data or not self.ended):
            whole, end = self.whole(), 0
            while count and end < len(whole):
                line = _LINE.match(whole, end)
                last = line[0] if line else whole[end:]
                count, end = count - 1, end + len(last)
            self.take(end)
            if count and not self.ended:
                self.read_more()
        return last

    def decode(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            raise not_utf8(error, self.number + count_lines(data[: error.start]), "csv") from None

    def _without_last_lines(self, blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
        for block in blocks:
            kept = self.kept_back + block
            cut = len(kept)
            for _ in range(count):
                content = kept[:cut].rstrip(b"\r\n \t,;|")
                if not (cut := max(content.rfind(b"\n"), content.rfind(b"\r")) + 1):
                    break
            if len(kept) - cut > MAX_RECORD_BYTES:
                raise BadFile(Kind.LIMIT, f"its last lines are past {RECORD_LIMIT}")
            self.kept_back = kept[cut:]
            yield kept[:cut]
