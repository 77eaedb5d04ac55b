"""The formats that bucketload reads, and which of them a file has. Nothing else tells them apart."""

from dataclasses import dataclass

from bucketload.config import FormatName, Source
from bucketload.storage import keys


@dataclass(frozen=True)
class Format:
    """What bucketload knows of a format without importing its reader."""

    title: str
    """What a message calls it."""
    extensions: tuple[str, ...]
    reader: str
    """A `files.Reader`, as `module:function`. It is imported on first use, so that planning stays quick."""
    is_text: bool
    """Text is read as a stream, from its start. Other formats compress their own data, and need the whole file."""
    signature: tuple[bytes, str] | None = None
    """A pattern for how its files start, and what to call such a file if its name promises another format."""


FORMATS: dict[FormatName, Format] = {
    "csv": Format("CSV", (".csv", ".tsv", ".psv"), "bucketload.formats.csv:read_csv", is_text=True),
    "fixed_width": Format("fixed width", (), "bucketload.formats.fixed_width:read_fixed_width", is_text=True),
    "json": Format("JSON", (".json", ".jsonl", ".ndjson"), "bucketload.formats.json:read_json", is_text=True),
    "xml": Format(
        "XML",
        (".xml",),
        "bucketload.formats.xml:read_xml",
        is_text=True,
        signature=(rb"(\xef\xbb\xbf)?\s*<\?xml", "XML"),
    ),
    "parquet": Format(
        "Parquet",
        (".parquet", ".parq", ".pq"),
        "bucketload.formats.parquet:read_parquet",
        is_text=False,
        signature=(rb"PAR1\x15", "a Parquet file"),
    ),
    "avro": Format(
        "Avro",
        (".avro",),
        "bucketload.formats.avro:read_avro",
        is_text=False,
        signature=(rb"Obj\x01", "an Avro file"),
    ),
    "orc": Format(
        "ORC",
        (".orc",),
        "bucketload.formats.orc:read_orc",
        is_text=False,
        signature=(rb"ORC[\0-\x08\x0a\x11]..?[\0-\x08]", "an ORC file"),
    ),
    "ods": Format(
        ".ods",
        (".ods",),
        "bucketload.formats.workbooks.ods:read_ods",
        is_text=False,
        signature=(rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis", "an OpenDocument spreadsheet"),
    ),
    "xlsx": Format(
        ".xlsx",
        (".xlsx", ".xlsm"),
        "bucketload.formats.workbooks.xlsx:read_xlsx",
        is_text=False,
        signature=(rb"PK\x03\x04", "a zip archive or an Excel workbook"),
    ),
    "xls": Format(
        ".xls",
        (".xls",),
        "bucketload.formats.workbooks.xls:read_xls",
        is_text=False,
        signature=(rb"\xd0\xcf\x11\xe0", "an old Excel workbook (.xls), or one with a password"),
    ),
}
_BY_EXTENSION = {extension: format for format in FORMATS.values() for extension in format.extensions}


def format_by_extension(key: str) -> Format | None:
    return _BY_EXTENSION.get(keys.extension(key))


def format_of(key: str, source: Source) -> Format | None:
    """Return a file's format: by its extension, or else the source's `format`."""
    declared = None if source.format == "auto" else FORMATS[source.format]
    if keys.extension(key) == ".xls":  # Many programs give that name to text, so that Excel opens it.
        return declared or FORMATS["xls"]
    return format_by_extension(key) or declared


def is_read_in_order(key: str, source: Source) -> bool:
    """Whether a file is read only from its start on, so that its reader can begin before all of it has come."""
    format = format_of(key, source)
    return bool(format and format.is_text and not keys.is_archive(key) and not source.decrypt)


def missing_key(key: str, source: Source) -> str | None:
    """Return the key that a source needs before it reads such a file. Without it, the file may be only a sidecar."""
    if source.format != "auto":
        return None
    if keys.is_encrypted(key) and not source.decrypt:
        return "decrypt"
    return (
        "xml.records"
        if keys.extension(key) == ".xml" and not source.xml.records and not keys.is_archive(key)
        else None
    )


def is_readable(key: str, source: Source) -> bool:
    """Whether a file has a format. An archive, a folder or a manifest passes, as it is their files that have one."""
    if source.has_parts:
        return True
    return bool(format_of(key, source) or keys.is_archive(key)) and not missing_key(key, source)
