"""Checks source files, alone and against each other, with no warehouse, S3 or Airflow."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bucketload.config import Source, read_source, source_files
from bucketload.config.schedules import schedule_problem
from bucketload.errors import ConfigError
from bucketload.pipeline.conflicts import conflicts_among
from bucketload.storage.keys import Selection


class Checked(NamedTuple):
    sources: dict[Path, Source]
    """Those that could be read."""
    problems: list[str]


def check_sources(paths: Iterable[Path]) -> Checked:
    """Check these files, and those in these folders, as the sources of one deployment."""
    files: dict[Path, Path] = {}
    problems = []
    for path in dict.fromkeys(paths):
        try:
            for file in _files_at(path):
                # A link under another name is another source, so only the folder is resolved.
                files.setdefault(file.parent.resolve() / file.name, file)
        except ConfigError as error:
            problems.append(str(error))

    sources: dict[Path, Source] = {}
    by_name: dict[str, Path] = {}
    for file in files.values():
        namesake = by_name.setdefault(name := file.stem.replace("-", "_"), file)
        if namesake != file:
            problems.append(f"{namesake} and {file}: both are the source {name}. Rename one")
        try:
            source = _read(file)
        except ConfigError as error:
            problems.append(str(error))
            continue
        if problem := schedule_problem(source):
            problems.append(f"{file}: schedule: {problem}")
        if namesake == file:  # Otherwise it would seem to share the table that is named after them.
            sources[file] = source
    return Checked(sources, [*problems, *conflicts_among(sources)])


def _files_at(path: Path) -> list[Path]:
    try:
        if not path.exists():
            raise ConfigError(
                f"{path}: there is no such file or folder. Name a source, or a folder of sources"
            )
        files = source_files(path) if path.is_dir() else [path]
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    if not files:
        raise ConfigError(f"{path}: it has no .yaml or .yml file. Name the folder that the sources are in")
    return files


def _read(file: Path) -> Source:
    """Read a source and compile its globs. An error names the file with its folder."""
    try:
        source = read_source(file)
    except ConfigError as error:
        message = str(error)
        if message.startswith(file.name):
            raise ConfigError(f"{file}{message.removeprefix(file.name)}") from error
        raise
    try:
        Selection(source)
    except Exception as error:  # wcmatch's errors are not public.
        raise ConfigError(f"{file}: a glob cannot be used: {error}. Write it more simply") from error
    return source
