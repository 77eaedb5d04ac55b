"""`after_load`: moving or deleting the files whose rows are in the table.

A file is copied, its copy is recorded, and only then is it deleted. So each step can be repeated, by anybody.
"""

import hashlib
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from bucketload.config import Source
from bucketload.errors import BadFile, BucketloadError, ConfigError, FileGone, TransientError
from bucketload.errors.retrying import retry
from bucketload.errors.wording import plural, printable
from bucketload.ledger import archives, picks, sources
from bucketload.ledger.archives import Copy
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline.screening import included_among
from bucketload.storage.keys import Selection
from bucketload.storage.s3 import PARALLEL_DOWNLOADS, S3, S3Object

P = ParamSpec("P")
T = TypeVar("T")

VERSIONS_FOLDER = "_versions/"
_OTHERS_COUNT_FOR, _NAMESAKES_COUNT_FOR = timedelta(days=30), timedelta(days=2)
_MOST_FAILURES = 20  # After so many, the fault is not with single files.


@dataclass
class Cleared:
    files: int = 0
    failures: dict[int, BucketloadError] = field(default_factory=dict)

    def error(self) -> BucketloadError | None:
        if not (first := next(iter(self.failures.values()), None)):
            return None
        kind = TransientError if isinstance(first, TransientError) else ConfigError
        return kind(printable(f"`after_load` failed, and the next run tries again: {first}"))


def due(
    transaction: Transaction, target: Target, source: Source, among: Collection[int] | None = None
) -> list[Entry]:
    """A file stays for as long as a source of another table may still need it."""
    return _not_needed_by_others(transaction, target, source, _done_with(transaction, target, source, among))


def count_waiting(transaction: Transaction, target: Target, source: Source) -> int:
    """Those that would be due but for another table."""
    files = _done_with(transaction, target, source)
    return len(files) - len(_not_needed_by_others(transaction, target, source, files))


def _done_with(
    transaction: Transaction, target: Target, source: Source, among: Collection[int] | None = None
) -> list[Entry]:
    return (
        included_among(archives.due(transaction, target, source, among), source) if source.after_load else []
    )


def _not_needed_by_others(
    transaction: Transaction, target: Target, source: Source, files: list[Entry]
) -> list[Entry]:
    for target_id, other in _others(transaction, source) if files else ():
        if target_id != target.id and (wanted := _wanted_by(other, files)):
            waiting = {it.id for it in wanted} - archives.settled_in(transaction, target_id, wanted)
            files = [it for it in files if it.id not in waiting]
    return files


def clear(
    source: Source, target: Target, ledger: Ledger, s3: S3, who: str, among: Collection[int] | None = None
) -> Cleared:
    if (files := ledger.run(due, target, source, among)) and source.archive_folder:
        ledger.run(archives.add_folder, source.archive_folder)
    in_use = (
        ledger.run(archives.parts_in_use, target, [it.id for it in files])
        if files and source.by_manifest
        else set()
    )
    clearer, cleared = _Clearer(source, target, ledger, s3, who, in_use), Cleared()
    by_uri: dict[str, list[Entry]] = {}
    for file in files:
        by_uri.setdefault(file.uri, []).append(file)

    def clear_in_turn(versions: list[Entry]) -> int:
        count = 0
        for file in versions if len(cleared.failures) < _MOST_FAILURES else ():
            try:
                count += retry(partial(clearer.clear, file))
            except BucketloadError as error:
                cleared.failures[file.id] = _in_own_words(error)
        return count

    with ThreadPoolExecutor(PARALLEL_DOWNLOADS, "after_load") as pool:
        cleared.files = sum(pool.map(clear_in_turn, by_uri.values()))
    problems = {file_id: str(error) for file_id, error in cleared.failures.items()}
    ledger.run(archives.record_problems, target, source, problems, is_complete=among is None)
    return cleared


def in_words(source: Source, files: int) -> list[str]:
    count, folder = plural(files, "file"), source.archive_folder
    return (
        [printable(f"moved {count} to {folder}" if folder else f"deleted {count} from S3")] if files else []
    )


def _others(transaction: Transaction, source: Source) -> list[tuple[int, Source]]:
    """One with the same name is most likely this source, from before it got another table."""
    return [
        (it.target_id, it.source)
        for it in sources.seen_within(transaction, _OTHERS_COUNT_FOR)
        if it.source.name != source.name or it.age < _NAMESAKES_COUNT_FOR
    ]


def _wanted_by(other: Source, files: Collection[Entry]) -> list[Entry]:
    """It may take a folder's parts as single files, or the other way round."""
    selection = Selection(other)

    def takes(uri: str) -> bool:
        return uri.startswith(other.path) and (other.by_manifest or uri.removeprefix(other.path) in selection)

    return [file for file in files if any(takes(uri) for uri, _ in file.objects)]


def _in_own_words(error: BucketloadError) -> BucketloadError:
    """A refusal to look at an object comes in the words for a file that is to be held."""
    return ConfigError(error.causes[0].problem) if isinstance(error, BadFile) else error


class _Clearer:
    """Its threads take turns with the one ledger."""

    def __init__(
        self, source: Source, target: Target, ledger: Ledger, s3: S3, who: str, in_use: set[str]
    ) -> None:
        self._source, self._target, self._ledger, self._s3 = source, target, ledger, s3
        self._who, self._in_use = who, in_use
        self._turn = threading.Lock()

    def clear(self, file: Entry) -> bool:
        """Whether it is this call that has cleared it."""
        try:
            present = self._objects_of(file)
            for it in present if self._source.archive_folder else ():
                self._archive(it)
            if not self._run(due, self._target, self._source, [file.id]):  # Somebody has asked to reload it.
                return False
            for it in present:
                if (
                    self._s3.look_at(it.uri, it.version_id) == it
                ):  # Not every S3 heeds a deletion's condition.
                    self._delete(it)
        except FileGone:  # The next run finds what is there instead.
            return False
        return self._run(self._record, file, bool(present))

    def _delete(self, version: S3Object) -> None:
        """Deleting the current version by its id would make the one before it current, so that is hidden first."""
        if version.version_id and self._s3.look_at(version.uri) == (
            current := replace(version, version_id=None)
        ):
            self._s3.delete(current)
        self._s3.delete(version)

    def _record(self, transaction: Transaction, file: Entry, was_there: bool) -> bool:
        looks_again = file.parts is None and not file.version_id and not mode_of(self._source).resend_is_new
        if is_first := archives.record_cleared(transaction, file, looks_again) and was_there:
            picks.record_action(
                transaction, [file.id], "archive" if self._source.archive_folder else "delete", self._who
            )
        return is_first

    def _objects_of(self, file: Entry) -> list[S3Object]:
        """Those that are still just as they were read. A marker or a manifest goes last, and if it is newer, none."""
        written = self._run(archives.last_written, file)
        if file.parts is None:
            found = self._s3.look_at(file.uri, file.version_id if self._source.keeps_versions else None)
            is_new = found and mode_of(self._source).resend_is_new and found.modified > written
            return [found] if found and found.etag == file.etag and not is_new else []
        if self._source.by_manifest:
            etags, marks = dict(file.objects[1:]), [file.uri]
        else:
            inside = (it.uri for page in self._s3.pages(file.uri) for it in page)
            etags = dict(file.objects)
            marks = sorted(
                (it for it in inside if it.endswith(f"/{self._source.marker}")), key=len, reverse=True
            )
        markers = list(filter(None, map(self._s3.look_at, marks)))
        if any(it.modified > written for it in markers):
            return []
        parts = filter(None, map(self._s3.look_at, (uri for uri in etags if uri not in self._in_use)))
        # A manifest's files may come after it.
        unchanged = (
            it
            for it in parts
            if it.etag == etags[it.uri] and (self._source.by_manifest or it.modified <= written)
        )
        return [*unchanged, *markers]

    def _archive(self, original: S3Object) -> None:
        copy = self._run(archives.copy_of, original.uri, original.etag)
        if copy and not copy.location.startswith(self._source.archive_folder or ""):
            self._run(archives.forget_copy, copy)
            copy = None
        copy = copy or self._reserve(original)
        there = self._s3.look_at(copy.location)
        if not there or there.etag != copy.copy_etag:
            self._run(archives.record_copy, self._copied(original, copy))

    def _reserve(self, original: S3Object) -> Copy:
        """A file has its own name in the archive. Its earlier version makes room, and nothing is ever overwritten."""
        own_place = Copy(original.uri, original.etag, self._location(original.uri), None)
        earlier, there = self._run(archives.copy_at, own_place.location), self._s3.look_at(own_place.location)
        is_earlier_version = earlier and earlier.uri == original.uri and not self._source.keeps_versions
        reserved = None
        if earlier and is_earlier_version and there:
            aside = self._copied(there, earlier._replace(location=self._location(earlier.uri, earlier.etag)))
            reserved = self._run(archives.reserve, own_place, aside)
        elif not there and (not earlier or earlier.copy_etag or is_earlier_version):
            if earlier:  # A lifecycle rule has taken it, or it was never made.
                self._run(archives.forget_copy, earlier)
            reserved = self._run(archives.reserve, own_place)
        apart = own_place._replace(location=self._location(original.uri, original.etag))
        reserved = reserved or self._run(archives.reserve, apart)
        assert reserved, "no other version has that place"
        return reserved

    def _copied(self, original: S3Object, copy: Copy) -> Copy:
        self._s3.copy(original, copy.location)
        made = self._s3.look_at(copy.location)
        if not made or made.size != original.size:
            raise TransientError(f"the copy at {copy.location} is not whole")
        return copy._replace(copy_etag=made.etag)

    def _location(self, uri: str, etag: str | None = None) -> str:
        version = (
            f"{VERSIONS_FOLDER}{hashlib.sha256(f'{uri} {etag}'.encode()).hexdigest()[:16]}/" if etag else ""
        )
        return f"{self._source.archive_folder}{version}{uri.removeprefix(self._source.path)}"

    def _run(self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._turn:
            return self._ledger.run(work, *args, **kwargs)
