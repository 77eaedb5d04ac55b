"""Formats that bucketload does not read, so that a message can say what a file really is."""

import re

from bucketload.formats.registry import FORMATS
from bucketload.storage import keys

_UNSUPPORTED = {  # what it is: its extensions, and how its bytes start
    "an old Excel workbook (.xls), or one with a password": (".xls", rb"\xd0\xcf\x11\xe0"),
    "a binary Excel workbook": (".xlsb", None),
    "an OpenDocument spreadsheet": (".ods", rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis"),
    "an Avro file": (".avro", rb"Obj\x01"),
    "an ORC file": (".orc", rb"ORC[\0-\x08\x0a\x11]..?[\0-\x08]"),
    "encrypted with PGP": (
        ".pgp .gpg .asc",
        rb"\s*-----BEGIN PGP |\x85..\x03|\x84.\x03|\x8c.\x04|\xc1..?\x03",
    ),
    "a tar archive": (".tar .tgz", rb".{257}ustar[\0 ]"),
    "a 7z, RAR or xz archive": (".7z .rar .xz", rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ"),
    "a PDF document": (".pdf", rb"%PDF-"),
    "XML or HTML": (".xml .html .htm", rb"(?i:(\xef\xbb\xbf)?\s*<(\?xml|!doctype html|html))"),
}
_SUPPORTED = " or ".join(", ".join(format.title for format in FORMATS.values()).rsplit(", ", 1))
_REMEDY = f"which bucketload cannot read. Have it sent as {_SUPPORTED}"
START_BYTES = 264


def by_name(key: str) -> str:
    """Say what a file of no readable format is, by its extension. The words follow "it is" in a message."""
    for what, (extensions, _) in _UNSUPPORTED.items():
        if keys.extension(key) in extensions.split():
            return f"{what}, {_REMEDY}"
    return f"of no known format. Set `format` if it is {_SUPPORTED}"


def by_content(start: bytes, is_text: bool) -> str | None:
    """Say what a file is by its first bytes, or return None if it may be what its name says.

    `is_text` is whether its name promises a text format.
    """
    for what, (_, pattern) in _UNSUPPORTED.items():
        if pattern and re.match(pattern, start, re.DOTALL):
            return f"{what}, {_REMEDY}"
    for signature, what in (format.signature for format in FORMATS.values() if format.signature):
        if is_text and start.startswith(signature):
            return f"{what}, whatever its name says. Give it the right extension"
    return None
