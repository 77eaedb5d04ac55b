"""Downloads a batch's files before they are needed, a group at a time."""

import hashlib
import io
import re
import shutil
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.storage import manifests, pgp
from bucketload.storage.folders import folder_of
from bucketload.storage.s3 import PARALLEL_DOWNLOADS, S3, Part
from bucketload.storage.scratch import Scratch, check_room
from bucketload.storage.unpacking import UnpackBudget

_PARTS_AT_ONCE = 8
_ANY_NAME = re.compile(r"[^/]*\Z")
_SPARK_NAME = re.compile(r"(?<![^/])part-[^/]*\Z")


class Version(Protocol):
    """One version of an object, or of a folder."""

    @property
    def uri(self) -> str: ...
    @property
    def etag(self) -> str: ...
    @property
    def version_id(self) -> str | None: ...
    @property
    def size(self) -> int: ...
    @property
    def parts(self) -> Sequence[Part] | None: ...


V = TypeVar("V", bound=Version)


@dataclass(frozen=True)
class Download:
    """An object's bytes on the scratch disk, and their hash."""

    uri: str
    file: Scratch
    sha256: bytes
    parts: Sequence[Part] | None = None
    """For a folder or a manifest, its data files, which lie end to end in `file`."""
    manifest: manifests.Contents | None = None


class Downloads(Generic[V]):
    """Hands groups to any number of threads, while the next one downloads."""

    def __init__(self, s3: S3, source: Source, groups: Sequence[Sequence[V]]) -> None:
        self._s3, self._source = s3, source
        self._groups = deque(groups)
        self._ahead: deque[dict[V, Future[Download]]] = deque()
        self._pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS, "download")
        self._lock = threading.Lock()

    def next(self) -> dict[V, Future[Download]] | None:
        """Return the next group's downloads, and start on the group after it. Returns None when none is left."""
        with self._lock:
            while self._groups and len(self._ahead) < 2:
                self._ahead.append(
                    {
                        it: self._pool.submit(fetch, it, self._source, self._s3)
                        for it in self._groups.popleft()
                    }
                )
            return self._ahead.popleft() if self._ahead else None

    def stop(self) -> None:
        """Hand out no more. Groups that were handed out still finish."""
        with self._lock:
            self._groups.clear()
            while self._ahead:
                discard(self._ahead.pop())
        self._pool.shutdown(wait=False)


def fetch(version: Version, source: Source, s3: S3) -> Download:
    """Download one version, whose file the caller closes."""
    check_room(version.size)
    with ExitStack() as unless_whole:
        file = unless_whole.enter_context(Scratch())
        if version.parts is None:
            download = Download(
                version.uri, file, s3.download(version.uri, version.etag, file, None, version.version_id)
            )
            download = _decrypted(download, source)
        elif source.by_manifest:
            download = _fetch_manifest(version.uri, version.parts, source, s3, file)
        else:
            download = Download(
                version.uri, file, _fetch_parts(version.uri, version.parts, s3, file), version.parts
            )
        unless_whole.pop_all()
        return download


def _decrypted(download: Download, source: Source) -> Download:
    """The same rows are other bytes each time that they are encrypted, so only their own hash shows a repeat."""
    if not source.decrypt:
        return download
    size = download.file.seek(0, io.SEEK_END)
    download.file.seek(0)
    if not pgp.SIGNATURE.match(download.file.read(100)):
        return download
    with download.file as encrypted:
        encrypted.seek(0)
        plain = pgp.decrypted(encrypted, source.decrypt, UnpackBudget(size))
    return Download(download.uri, plain, hashlib.file_digest(plain, "sha256").digest())


def _fetch_manifest(uri: str, parts: Sequence[Part], source: Source, s3: S3, into: Scratch) -> Download:
    """The planner has read it too, but only to find its files. Whatever is wrong with it is said here."""
    own, *files = parts
    contents = manifests.read(own, source, s3, {part.key for part in files})
    if list(contents.files) != [part.key for part in files]:
        problem = "its files are unknown, as the planner could not read it"
        raise BadFile(Kind.ACCESS, problem, remedy="Allow Airflow's role s3:GetObject on the manifests")
    for part in files:
        contents.files[part.key].check_bytes(part.size, None)
    sha256 = _fetch_parts(uri, files, s3, into, _SPARK_NAME if source.path_pattern else _ANY_NAME, contents)
    return Download(
        uri, into, hashlib.sha256(sha256 + repr(contents.columns).encode()).digest(), files, contents
    )


def _fetch_parts(
    uri: str,
    parts: Sequence[Part],
    s3: S3,
    into: Scratch,
    unhashed: re.Pattern[str] = _SPARK_NAME,
    manifest: manifests.Contents | None = None,
) -> bytes:
    """Download a folder's or a manifest's parts into one file, and return their hash.

    `unhashed` is what the hash leaves out of their keys, as it changes each time that the same rows are written.
    """
    digest = hashlib.sha256()
    for first in range(0, len(parts), _PARTS_AT_ONCE):
        some = parts[first : first + _PARTS_AT_ONCE]
        with ExitStack() as stack, ThreadPoolExecutor(len(some), "part") as pool:
            files = [stack.enter_context(Scratch()) for _ in some]
            hashes = pool.map(
                lambda part, file: s3.download(part.uri_within(uri), part.etag, file), some, files
            )
            for part, file, sha256 in zip(some, files, hashes, strict=True):
                digest.update(unhashed.sub("", part.key.removeprefix(folder_of(uri))).encode() + sha256)
                if manifest and (said := manifest.files[part.key]).md5:
                    file.seek(0)
                    md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
                    said.check_bytes(part.size, md5.digest())
                file.seek(0)
                shutil.copyfileobj(file, into)
    return digest.digest()


def discard(group: Mapping[V, Future[Download]]) -> None:
    """Free a group's scratch files, now or as soon as they have downloaded."""
    for future in group.values():
        if not future.cancel():
            future.add_done_callback(_close)


def _close(future: Future[Download]) -> None:
    if not future.exception():
        future.result().file.close()
