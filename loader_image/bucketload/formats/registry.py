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
    """How its files start, and what to call such a file if its name promises text."""


FORMATS: dict[FormatName, Format] = {
    "csv": Format("CSV", (".csv", ".tsv", ".psv"), "bucketload.formats.csv:read_csv", is_text=True),
    "json": Format("JSON", (".json", ".jsonl", ".ndjson"), "bucketload.formats.json:read_json", is_text=True),
    "parquet": Format(
        "Parquet",
        (".parquet", ".parq", ".pq"),
        "bucketload.formats.parquet:read_parquet",
        is_text=False,
        signature=(b"PAR1\x15", "a Parquet file"),
    ),
    "xlsx": Format(
        ".xlsx",
        (".xlsx", ".xlsm"),
        "bucketload.formats.excel:read_excel",
        is_text=False,
        signature=(b"PK\x03\x04", "a zip archive or an Excel workbook"),
    ),
}
_BY_EXTENSION = {extension: format for format in FORMATS.values() for extension in format.extensions}


def format_by_extension(key: str) -> Format | None:
    return _BY_EXTENSION.get(keys.extension(key))


def format_of(key: str, source: Source) -> Format | None:
    """Return a file's format: by its extension, or else the source's `format`."""
    return format_by_extension(key) or (None if source.format == "auto" else FORMATS[source.format])


def is_readable(key: str, source: Source) -> bool:
    """Whether a file has a format. A zip or a folder always passes, as it is the files inside that have one."""
    return bool(format_of(key, source) or keys.is_zip(key) or key.endswith("/"))
