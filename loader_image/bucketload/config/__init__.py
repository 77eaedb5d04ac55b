"""What people configure: a source, from YAML, Helm or Terraform, and the loader's own settings."""

from bucketload.config.files import read_source, source_files
from bucketload.config.sections import (
    Batching,
    Column,
    Csv,
    FormatName,
    Grid,
    Json,
    ModeName,
    Partition,
    Pod,
    Recent,
    Xlsx,
    duration,
)
from bucketload.config.source import Source

__all__ = [
    "Batching",
    "Column",
    "Csv",
    "FormatName",
    "Grid",
    "Json",
    "ModeName",
    "Partition",
    "Pod",
    "Recent",
    "Source",
    "Xlsx",
    "duration",
    "read_source",
    "source_files",
]
