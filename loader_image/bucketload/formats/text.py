"""A text file's bytes as UTF-8, or the reason why they cannot be."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest

_FIRST_BYTES = 4
_SINGLE_BYTE = ("cp125", "iso8859", "mac-", "cp437", "cp85", "koi8")
_END_OF_FILE = re.compile(rb"\x1a+[\r\n]*\Z")  # Ctrl-Z, with which DOS programs end a file
_SIGNS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": rb"[^\0]\0[^\0]\0",
    "utf-16-be": rb"\0[^\0]\0[^\0]",
}


def utf8_blocks(stream: IO[bytes], encoding: str, size: int, section: str) -> Iterator[bytes]:
    """Bytes that claim to be UTF-8 are passed on unchecked. `section` has the source's key for the encoding."""
    first = stream.read(max(size, _FIRST_BYTES))
    shown = next((name for name, sign in _SIGNS.items() if re.match(sign, first)), None)
    if shown and not encoding.startswith(shown[:6]):
        raise _other_encoding(shown, encoding, section)
    blocks: Iterator[bytes] = chain([first], iter(lambda: stream.read(size), b""))
    if encoding.startswith(_SINGLE_BYTE):
        blocks = _unless_utf8(blocks, encoding, section)
    if encoding != "utf-8":
        blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
    try:
        last = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        for block in blocks:
            if b"\x1a" in last[-3:] and not block.strip(b"\x1a\r\n"):
                last += block
            else:
                yield last
                last = block
        yield _END_OF_FILE.sub(b"", last) if b"\x1a" in last[-3:] else last
    except UnicodeError as error:
        raise BadFile(
            Kind.ENCODING,
            f"it is not {encoding} text ({getattr(error, 'reason', error)})",
            *(suggest(section, "if that is its encoding", encoding=it) for it in ("utf-8", "latin-1")),
            remedy=f"Otherwise give its own in `{section}.encoding`",
        ) from None


def not_utf8(error: UnicodeDecodeError, line: int, section: str) -> BadFile:
    problem = f"line {line} is not UTF-8 (byte 0x{error.object[error.start]:02x})"
    if not error.object.decode(errors="ignore").isascii():
        remedy = f"Some of it is, so it may mix encodings: fix the file. Otherwise set `{section}.encoding`"
        return BadFile(Kind.ENCODING, problem, remedy=remedy, line=line)
    western = suggest(section, "if it was saved on Windows in a Western language", encoding="cp1252")
    return BadFile(Kind.ENCODING, problem, western, remedy="Otherwise name its own encoding there", line=line)


def _unless_utf8(blocks: Iterator[bytes], encoding: str, section: str) -> Iterator[bytes]:
    """Such an encoding takes any bytes, so nothing else would stop Zoë from becoming ZoÃ«."""
    for block in blocks:
        if not block.isascii():
            with suppress(UnicodeError):
                if not codecs.getincrementaldecoder("utf-8")().decode(block).isascii():
                    raise _other_encoding("utf-8", encoding, section)
            yield block
            break
        yield block
    yield from blocks


def _other_encoding(shown: str, encoding: str, section: str) -> BadFile:
    return BadFile(Kind.ENCODING, f"it is {shown} text, not {encoding}", suggest(section, encoding=shown))
