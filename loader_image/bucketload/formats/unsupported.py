"""Formats that bucketload does not read, so that a message can say what a file really is."""

import re

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.formats.registry import FORMATS, Format, missing_key
from bucketload.storage import keys, pgp

_UNSUPPORTED = {  # what it is: its extensions, and how its bytes start
    "a binary Excel workbook": (".xlsb", None),
    "a PGP signature or key": (".sig", rb"\s*-----BEGIN PGP (?!MESSAGE)"),
    "a 7z or RAR archive": (".7z .rar", rb"7z\xbc\xaf|Rar!\x1a"),
    "a PDF document": (".pdf", rb"%PDF-"),
    "HTML": (".html .htm", rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|table))"),
}
_SUPPORTED = "CSV, JSON, Parquet or .xlsx"
_REMEDY = f"which bucketload cannot read. Have it sent as {_SUPPORTED}"
_NEEDS_KEY = {
    "decrypt": "encrypted with PGP. Set `decrypt` to load it",
    "xml.records": "XML. Set `xml.records` to load it",
}
_TAR = (rb".{257}ustar[\0 ]", "a tar archive")
START_BYTES = 264


def by_name(key: str, source: Source) -> str:
    """Say what a file that cannot be read is, by its extension. The words follow "it is" in a message."""
    if needed := missing_key(key, source):
        return _NEEDS_KEY[needed]
    for what, (extensions, _) in _UNSUPPORTED.items():
        if keys.extension(key) in extensions.split():
            return f"{what}, {_REMEDY}"
    return (
        f"of no known format. Set `format` if it is one of {', '.join(it.title for it in FORMATS.values())}"
    )


def by_content(start: bytes, format: Format | None) -> str | None:
    """Say what a file is by its first bytes, or return None if it may be what its name says.

    `format` is the one that its name promises, or None for an archive.
    """
    if pgp.SIGNATURE.match(start):
        return _NEEDS_KEY["decrypt"]
    for what, (_, pattern) in _UNSUPPORTED.items():
        if pattern and re.match(pattern, start, re.DOTALL) and (what != "HTML" or format != FORMATS["xml"]):
            return f"{what}, {_REMEDY}"
    signatures = [*(it.signature for it in FORMATS.values() if it.signature), _TAR] if format else []
    found = next((it for it in signatures if re.match(it[0], start, re.DOTALL)), None)
    is_ods_in_other_order = format == FORMATS["ods"] and found == FORMATS["xlsx"].signature
    if format and found and found != format.signature and not is_ods_in_other_order:
        return f"{found[1]}, whatever its name says. Give it the right extension"
    return None


def password_error() -> BadFile:
    return BadFile(Kind.FORMAT, "it is protected by a password", remedy="Send it without one")
