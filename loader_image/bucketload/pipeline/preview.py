"""A dry run of one file, through the very code that loads it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import pyarrow as pa

from bucketload.config import Source
from bucketload.destinations import capabilities_of
from bucketload.errors import BadFile, ConfigError, FileGone
from bucketload.errors.causes import Cause, Suggestion
from bucketload.formats import recognising
from bucketload.formats.files import read_download, read_file
from bucketload.pipeline.drafting import source_around, source_yaml
from bucketload.schema.erasures import Erasures
from bucketload.schema.reading import Reading
from bucketload.schema.render import as_text
from bucketload.schema.table import Table
from bucketload.schema.types import ColumnType
from bucketload.storage import keys
from bucketload.storage.block_cache import cached
from bucketload.storage.downloads import Download, fetch
from bucketload.storage.manifest_listing import delivery_at
from bucketload.storage.s3 import S3
from bucketload.validate.rejects import Reject
from bucketload.validate.rows import validate
from bucketload.validate.rules import Rules
from bucketload.validate.trials import Read, with_tried_advice

if TYPE_CHECKING:
    from bucketload.pipeline.rehearsal import Rehearsal

MOST_LISTED = 100
_MOST_ROUNDS = 20  # of following advice


@dataclass
class Rows:
    """An Output for `validate` that keeps only what is worth showing."""

    most_shown: int
    rehearsal: "Rehearsal | None" = None
    columns: dict[str, ColumnType] = field(default_factory=dict)
    first: list[tuple[str | None, ...]] = field(default_factory=list)
    count: int = 0
    bad: list[Reject] = field(default_factory=list)
    """The first MOST_LISTED."""
    bad_by_column: Counter[str | None] = field(default_factory=Counter)

    def begin(self, columns: dict[str, ColumnType]) -> None:
        self.columns, self.first, self.count = columns, [], 0
        self.bad, self.bad_by_column = [], Counter()
        if self.rehearsal:
            self.rehearsal.begin(columns)

    def write(self, rows: pa.RecordBatch) -> None:
        self.count += len(rows)
        if self.rehearsal:
            self.rehearsal.write(rows)
        if (room := self.most_shown - len(self.first)) > 0:
            shown = map(_shown, (rows[name][:room] for name in self.columns), self.columns.values())
            self.first += zip(*shown, strict=True)

    def reject(self, reject: Reject) -> None:
        self.bad_by_column[reject.column] += 1
        if len(self.bad) < MOST_LISTED:
            self.bad.append(reject)


@dataclass
class Preview:
    rows: Rows
    """From the first reading that got as far as rows."""
    causes: list[Cause] = field(default_factory=list)
    """Why a load would hold the file: first as the source stands, then with each cause's first suggestion."""
    notes: tuple[str, ...] = ()
    source_yaml: str = ""
    preset: str | None = None
    """The one that the file seems to be for, if the source names none."""


def preview(
    location: str, source: Source | None, table: Table, most_rows: int, rehearsal: "Rehearsal | None" = None
) -> Preview:
    """`location` is a local path or an s3:// URI. Against an empty `table`, it is the first file of a new one."""
    result = Preview(Rows(most_rows, rehearsal))
    applied: list[Suggestion] = []
    readings: dict[str, Reading] = {}
    with _opened(location, source or source_around(location)) as file, ExitStack() as downloads:
        if not (source and source.preset):
            result.preset = recognising.preset_for(file, location)
        source = source or source_around(location, result.preset)
        given = source
        read: Read = partial(read_file, file, location)
        for _ in range(_MOST_ROUNDS):
            rows = Rows(most_rows, rehearsal) if result.rows.count or result.rows.bad else result.rows
            rules = Rules(
                source,
                table,
                capabilities_of(source),
                erasures=rehearsal.erasures if rehearsal else Erasures(),
                has_stand_ins=False,
            )
            try:
                if source is given and _is_manifest(location, source):
                    read = partial(read_download, downloads.enter_context(_delivery(location, source)))
                validated = validate(partial(read, source), rules, rows, to_the_end=True)
                if rehearsal:
                    rehearsal.check(source, validated)
            except BadFile as error:
                causes = with_tried_advice(error, read, rules).causes
            else:
                result.notes, readings = validated.notes, validated.readings
                break
            result.causes += [cause for cause in causes if cause not in result.causes]
            if (
                not (first := next((it.suggestions[0] for it in causes if it.suggestions), None))
                or first in applied
            ):
                break
            applied.append(first)
            source = source.with_settings(first.settings)
    result.source_yaml = source_yaml(source, readings, applied, given.preset)
    return result


def _is_manifest(location: str, source: Source) -> bool:
    name = location.removeprefix(source.path)
    if not source.manifest or not keys.matcher([it.rpartition("/")[2] for it in source.manifest.name])(name):
        return False
    if not location.startswith(source.path):
        raise ConfigError(
            f"a manifest's files are looked for below {source.path}. Preview it there, or preview one of its files"
        )
    return True


@contextmanager
def _delivery(uri: str, source: Source) -> Iterator[Download]:
    """Download a manifest's files, as a loader would."""
    s3 = S3().for_source(source)
    with closing(fetch(delivery_at(uri, source, s3), source, s3)) as download:
        yield download


@contextmanager
def _opened(location: str, source: Source) -> Iterator[IO[bytes]]:
    if location.startswith("s3://"):
        try:
            stream = S3().for_source(source).open(location, None)
        except FileGone as error:
            raise ConfigError(f"there is no object {location}") from error
        with stream, cached(cast(IO[bytes], stream), stream.size) as copy:  # It is read several times.
            yield copy
        return
    try:
        file = Path(location).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ConfigError(f"cannot read {location}: {error.strerror}") from error
    with file:
        yield file


def _shown(values: pa.Array, type: ColumnType) -> list[str | None]:
    if type.name == "uuid" and values.null_count < len(values):
        values = pa.ExtensionArray.from_storage(pa.uuid(), values.cast(pa.binary(16)))
    text = as_text(values)
    texts: list[str | None] = text.to_pylist()
    return [it and it.replace(".000000", "") for it in texts] if pa.types.is_temporal(values.type) else texts
