"""Turns a text file's bytes into UTF-8, or says why that cannot be done."""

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
_ENCODING_SIGNATURES = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": rb"[^\0]\0[^\0]\0",
    "utf-16-be": rb"\0[^\0]\0[^\0]",
}


def utf8_blocks(stream: IO[bytes], encoding: str, size: int, section: str) -> Iterator[bytes]:
    """Yield a stream as blocks of UTF-8, without a byte order mark or a Ctrl-Z at the end.

    Bytes that are said to be UTF-8 are passed on unchecked. `section` is where the source sets the encoding, for
    the advice.
    """
    first = stream.read(max(size, _FIRST_BYTES))
    detected = next((name for name, sign in _ENCODING_SIGNATURES.items() if re.match(sign, first)), None)
    if detected and not encoding.startswith(detected[:6]):
        raise _wrong_encoding_error(detected, encoding, section)
    blocks: Iterator[bytes] = chain([first], iter(lambda: stream.read(size), b""))
    if encoding.startswith(_SINGLE_BYTE):
        blocks = _refuse_utf8(blocks, encoding, section)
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
        ) from error


def not_utf8_error(error: UnicodeDecodeError, line: int, section: str) -> BadFile:
    problem = f"line {line} is not UTF-8 (byte 0x{error.object[error.start]:02x})"
    if not error.object.decode(errors="ignore").isascii():
        remedy = f"Some of it is, so it may mix encodings: fix the file. Otherwise set `{section}.encoding`"
        return BadFile(Kind.ENCODING, problem, remedy=remedy, line=line)
    western = suggest(section, "if it was saved on Windows in a Western language", encoding="cp1252")
    return BadFile(Kind.ENCODING, problem, western, remedy="Otherwise name its own encoding there", line=line)


def _refuse_utf8(blocks: Iterator[bytes], encoding: str, section: str) -> Iterator[bytes]:
    """Pass the blocks on, but raise BadFile if their first non-ASCII text is valid UTF-8.

    A single-byte encoding accepts any bytes, so nothing else would stop Zoë from becoming ZoÃ«.
    """
    for block in blocks:
        if not block.isascii():
            with suppress(UnicodeError):
                if not codecs.getincrementaldecoder("utf-8")().decode(block).isascii():
                    raise _wrong_encoding_error("utf-8", encoding, section)
            yield block
            break
        yield block
    yield from blocks


def _wrong_encoding_error(detected: str, encoding: str, section: str) -> BadFile:
    return BadFile(
        Kind.ENCODING, f"it is {detected} text, not {encoding}", suggest(section, encoding=detected)
    )
