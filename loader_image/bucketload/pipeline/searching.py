"""Reading a table's files in S3, to find those that have a person who is erased. bucketload never changes them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from bucketload.config import Source
from bucketload.errors import BadFile, BucketloadError, FileGone
from bucketload.errors.causes import Kind
from bucketload.formats.chunk import Chunk
from bucketload.formats.files import read_download
from bucketload.formats.path_columns import path_columns
from bucketload.formats.registry import is_readable
from bucketload.ledger import archives, entries, sources, targets
from bucketload.ledger.connection import Ledger
from bucketload.ledger.entries import Entry
from bucketload.ledger.erasures import KeptReject
from bucketload.pipeline import tables
from bucketload.pipeline.prepare import fetch_entry, source_for
from bucketload.schema.erased_values import is_erased, is_erased_number
from bucketload.schema.erasures import Erasure
from bucketload.schema.table import type_in
from bucketload.schema.types import NUMBERS
from bucketload.storage.s3 import S3
from bucketload.validate.erased_rows import erased_rows, may_be_erased
from bucketload.validate.header_names import column_finder, match_headers

_EVER = timedelta(days=100_000)


Line = tuple[str, int]
"""With its file's name within an archive, or its sheet."""


class Findings(NamedTuple):
    holding: list[str]
    """The URIs that have the values."""
    unread: list[str]
    """Those that could not be searched."""
    earlier: list[str]
    """Those of which a version had the values, and has since been overwritten or deleted."""


class Search:
    """It reads no file twice."""

    def __init__(self, source: Source, erasure: Erasure, ledger: Ledger, s3: S3) -> None:
        self._source, self._erasure, self._ledger, self._s3 = source, erasure, ledger, s3
        self._target = ledger.run(targets.find_or_add, source)
        self._table = ledger.run(tables.current, self._target).columns
        known = ledger.run(sources.seen_within, _EVER)
        self._sources = {it.source.name: it.source for it in known if it.target_id == self._target.id} | {
            source.name: source
        }
        self._clients: dict[str, S3] = {}
        self._lines: dict[object, set[Line] | BucketloadError] = {}
        self.failure: BucketloadError | None = None
        """Why S3 is not being asked any more."""

    def lines_in(self, file_id: int) -> set[Line] | None:
        """Those of the person's rows. None if the file cannot be read."""
        (file,) = self._ledger.run(entries.with_ids, [file_id])
        return found if isinstance(found := self._search(file), set) else None

    def theirs_among(self, file_id: int, rejects: Sequence[KeptReject]) -> list[KeptReject]:
        """A reject has no columns, and 42 may be somebody else's amount. So its file decides, if S3 still has that."""
        (file,), erasure = self._ledger.run(entries.with_ids, [file_id]), self._erasure
        if not isinstance(lines := self._search(file), set):
            return self._mentioned_among(file, rejects)
        members = defaultdict(list)
        for member, line in lines:
            members[line].append(f"in {member}, " if member else "")
        return [
            it
            for it in rejects
            if it.reason.startswith(tuple(members[it.line])) or erasure.stands_out_in(it.text)
        ]

    def findings(
        self, known_ids: set[int], reads_all: bool, on_progress: Callable[[int, int], None]
    ) -> Findings:
        """Unless it `reads_all`, it only looks where the files with those ids are now."""
        found = Findings([], [], [])
        files = self._ledger.run(entries.to_search, self._target)
        known = {_version(it) for it in files if it.id in known_ids}
        versions = list({_version(it): it for it in files if reads_all or _version(it) in known}.values())
        for done, file in enumerate(versions):
            on_progress(done, len(versions))
            lines = self._search(file) if _version(file) not in known else {("", 0)}
            places = self._places_of(file) if lines and not isinstance(lines, FileGone) else []
            if isinstance(lines, set):
                (found.holding if places else found.earlier).extend(places or [file.uri] * bool(lines))
            else:
                found.unread.extend(places)
        return Findings(*(sorted(set(it)) for it in found))

    def _mentioned_among(self, file: Entry, rejects: Sequence[KeptReject]) -> list[KeptReject]:
        """For a file that cannot be read: by its path, or by any of a reject's cells."""
        source, erasure = self._source_of(file), self._erasure
        with suppress(BadFile):
            in_path = path_columns(file.uri.removeprefix(source.path), source.path_patterns)
            if any(
                value and erasure.is_column(name) and erasure.may_match(value)
                for name, value in in_path.items()
            ):
                return list(rejects)
        spans = source.fixed_width.values()
        return [
            it
            for it in rejects
            if erasure.is_mentioned_in(it.text)
            or any(erasure.may_match(it.raw[first - 1 : last]) for first, last in spans)
        ]

    def _search(self, file: Entry) -> set[Line] | BucketloadError:
        if _version(file) not in self._lines:
            try:
                self._lines[_version(file)] = self.failure or set(self._read(file))
            except (BadFile, FileGone) as error:
                self._lines[_version(file)] = error
            except BucketloadError as error:
                self._lines[_version(file)] = self.failure = error
        return self._lines[_version(file)]

    def _read(self, file: Entry) -> Iterator[Line]:
        source = source_for(file, self._source_of(file))
        if not is_readable(file.uri, source):
            raise BadFile(Kind.FORMAT, Kind.FORMAT.value)
        with closing(fetch_entry(source, self._s3_for(file), file)) as download:
            for chunk in read_download(download, source):
                yield from (
                    (chunk.member, chunk.place(index).line) for index in sorted(self._rows_in(chunk, source))
                )

    def _rows_in(self, chunk: Chunk, source: Source) -> set[int]:
        """In a file that lacks the column, as one with other headers does, an address counts in any column."""
        column_of = column_finder(source.named_columns, self._table)
        erasure = self._erasure.for_files(column_of)
        names = match_headers(chunk.headers, source.named_columns, self._table)
        found = {*erased_rows(chunk, names, [erasure], column_of)}
        found.update(it for it in chunk.faults if may_be_erased(chunk, it, names, erasure))
        for name, cells in zip(names, chunk.columns, strict=True):
            if erasure.is_column(name) and (type := type_in(self._table, name)) and type.name in NUMBERS:
                found.update(np.flatnonzero(is_erased_number(cells.values, erasure)).tolist())
            elif chunk.is_grid and not any(map(erasure.is_column, names)):
                is_suspect = is_erased(cells.values, {()}, erasure)
                found.update(
                    it
                    for it in np.flatnonzero(is_suspect).tolist()
                    if erasure.stands_out_in(cells.text_at(it) or "")
                )
        return found

    def _places_of(self, file: Entry) -> list[str]:
        """Where the version is now: in its folder, in an archive, or both. A delivery of parts stands for them all."""
        copies = self._ledger.run(archives.copies_of, [file])
        places = []
        for uri, etag in file.objects:
            for place, own_etag, version_id in (
                (uri, etag, file.version_id),
                (*copies.get((uri, etag), ("", "")), None),
            ):
                if place and self._is_there(file, place, own_etag, version_id):
                    places.append(f"{place} (version {version_id})" if version_id else place)
        return places

    def _is_there(self, file: Entry, uri: str, etag: str, version_id: str | None) -> bool:
        """If S3 will not say, it is taken to be."""
        try:
            return bool(
                self.failure or ((it := self._s3_for(file).look_at(uri, version_id)) and it.etag == etag)
            )
        except BucketloadError as error:
            self.failure = self.failure if isinstance(error, BadFile) else error
            return True

    def _source_of(self, file: Entry) -> Source:
        own = self._source if file.uri.startswith(self._source.path) else None
        other = self._sources.get(file.source)
        return other if other and file.uri.startswith(other.path) else own or other or self._source

    def _s3_for(self, file: Entry) -> S3:
        source = self._source_of(file)
        if source.name not in self._clients:
            self._clients[source.name] = self._s3.for_source(source)
        return self._clients[source.name].with_copies(self._ledger.run(archives.copies_of, [file]))


def _version(file: Entry) -> tuple[str, str, str | None]:
    return file.uri, file.etag, file.version_id
