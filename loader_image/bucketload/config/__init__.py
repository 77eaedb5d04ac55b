"""What people configure: a source, from YAML, Helm or Terraform, and the loader's own settings."""

from bucketload.config.files import read_source, source_files
from bucketload.config.reading import Csv, Decrypt, Grid, Json, Manifest, Xlsx, Xml
from bucketload.config.sections import (
    Batching,
    Column,
    FormatName,
    ModeName,
    Partition,
    Pod,
    Recent,
    duration,
)
from bucketload.config.source import Source

__all__ = [
    "Batching",
    "Column",
    "Csv",
    "Decrypt",
    "FormatName",
    "Grid",
    "Json",
    "Manifest",
    "ModeName",
    "Partition",
    "Pod",
    "Recent",
    "Source",
    "Xlsx",
    "Xml",
    "duration",
    "read_source",
    "source_files",
]
