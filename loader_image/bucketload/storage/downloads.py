"""Downloads a batch's files before they are needed, a group at a time. A large one is read straight from S3."""

import hashlib
import io
import re
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import IO, Any, Generic, Protocol, TypeVar, cast

from bucketload.config import Decrypt, Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.storage import manifests, pgp
from bucketload.storage.folders import folder_of
from bucketload.storage.s3 import PARALLEL_DOWNLOADS, S3, Part
from bucketload.storage.scratch import Scratch, has_room_for, window
from bucketload.storage.unpacking import UnpackBudget

LARGE_BYTES = 16 << 20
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
    """One version's bytes, which can be read any number of times. It is to be closed."""

    uri: str
    open: Callable[[int], AbstractContextManager[IO[bytes]]]
    """Gives the part that has this index, or for 0, the one object."""
    sha256: Callable[[], bytes]
    """It may have to read from S3."""
    close: Callable[[], None]
    parts: Sequence[Part] | None = None
    """For a folder or a manifest, its data files."""
    manifest: manifests.Contents | None = None


class Downloads(Generic[V]):
    """Hands groups to any number of threads, while the next one downloads."""

    def __init__(self, fetch_one: Callable[[V], Download], groups: Sequence[Sequence[V]]) -> None:
        self._fetch_one = fetch_one
        self._groups = deque(groups)
        self._ahead: deque[dict[V, Future[Download]]] = deque()
        self._pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS, "download")
        self._lock = threading.Lock()

    def next(self) -> dict[V, Future[Download]] | None:
        """Return the next group's downloads, and start on the group after it. Returns None when none is left."""
        with self._lock:
            while self._groups and len(self._ahead) < 2:
                self._ahead.append(
                    {it: self._pool.submit(self._fetch_one, it) for it in self._groups.popleft()}
                )
            return self._ahead.popleft() if self._ahead else None

    def stop(self) -> None:
        """Hand out no more. Groups that were handed out still finish."""
        with self._lock:
            self._groups.clear()
            while self._ahead:
                discard(self._ahead.pop())
        self._pool.shutdown(wait=False)


def fetch(version: Version, source: Source, s3: S3, is_read_in_order: bool = False) -> Download:
    """A large object that `is_read_in_order` gains nothing from the scratch disk, even if it fits there."""
    if version.parts is None:
        return _fetch_object(version, source, s3, is_read_in_order)
    if source.by_manifest:
        return _fetch_manifest(version.uri, version.parts, source, s3)
    return _fetch_parts(version.uri, version.parts, s3)


def _fetch_object(version: Version, source: Source, s3: S3, is_read_in_order: bool) -> Download:
    if (is_read_in_order and version.size > LARGE_BYTES) or not has_room_for(version.size):
        stream: Any = s3.open(version.uri, version.etag, version.version_id)
        whole = Download(version.uri, lambda _: nullcontext(stream), stream.sha256, stream.close)
    else:
        with ExitStack() as unless_whole:
            file = unless_whole.enter_context(Scratch())
            sha256 = s3.download(version.uri, version.etag, file, None, version.version_id)
            unless_whole.pop_all()
        whole = _on_disk(version.uri, file, sha256)
    return _decrypted(whole, source.decrypt) if source.decrypt else whole


def _on_disk(uri: str, file: Scratch, sha256: bytes) -> Download:
    return Download(uri, lambda _: nullcontext(file), lambda: sha256, file.close)


def _decrypted(download: Download, decrypt: Decrypt) -> Download:
    """The same rows are other bytes each time that they are encrypted, so only their own hash shows a repeat."""
    with download.open(0) as file:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if not pgp.SIGNATURE.match(file.read(100)):
            return download
        with closing(download):
            file.seek(0)
            plain = pgp.decrypted(file, decrypt, UnpackBudget(size))
    return _on_disk(download.uri, plain, hashlib.file_digest(plain, "sha256").digest())


def _fetch_manifest(uri: str, parts: Sequence[Part], source: Source, s3: S3) -> Download:
    """The planner has read it too, but only to find its files. Whatever is wrong with it is said here."""
    own, *files = parts
    contents = manifests.read(own, source, s3, {part.key for part in files}, [part.key for part in files])
    if list(contents.files) != [part.key for part in files]:
        problem = "its files are unknown, as the planner could not read it"
        raise BadFile(Kind.ACCESS, problem, remedy="Allow Airflow's role s3:GetObject on the manifests")
    for part in files:
        contents.files[part.key].check_bytes(part.size, None)
    download = _fetch_parts(uri, files, s3, _SPARK_NAME if source.path_pattern else _ANY_NAME, contents)
    sha256 = hashlib.sha256(download.sha256() + repr(contents.columns).encode()).digest()
    return replace(download, sha256=lambda: sha256)


def _fetch_parts(
    uri: str,
    parts: Sequence[Part],
    s3: S3,
    unhashed: re.Pattern[str] = _SPARK_NAME,
    manifest: manifests.Contents | None = None,
) -> Download:
    """Download a folder's or a manifest's parts into one file. If they do not fit, they are only hashed for now.

    `unhashed` is what the hash leaves out of their keys, as it changes each time that the same rows are written.
    """
    starts = [0, *accumulate(part.size for part in parts)]
    are_kept, lock = has_room_for(starts[-1]), threading.Lock()

    def take(index: int) -> bytes:
        part, position, md5 = parts[index], starts[index], hashlib.md5(usedforsecurity=False)
        said = manifest.files[part.key] if manifest else None
        with s3.open(part.uri_within(uri), part.etag) as stream:
            while block := stream.read(1 << 20):
                md5.update(block if said and said.md5 else b"")
                if are_kept:
                    with lock:
                        position = kept.seek(position) + kept.write(block)
            if said:
                said.check_bytes(part.size, md5.digest())
            return unhashed.sub("", part.key.removeprefix(folder_of(uri))).encode() + stream.sha256()

    def open_part(index: int) -> AbstractContextManager[IO[bytes]]:
        part = parts[index]
        if are_kept:
            return window(kept, starts[index], part.size)
        return cast(IO[bytes], s3.open(part.uri_within(uri), part.etag))

    with ExitStack() as unless_whole:
        kept = unless_whole.enter_context(Scratch())
        with ThreadPoolExecutor(_PARTS_AT_ONCE, "part") as pool:
            sha256 = hashlib.sha256(b"".join(pool.map(take, range(len(parts))))).digest()
        unless_whole.pop_all()
    return Download(uri, open_part, lambda: sha256, kept.close, parts, manifest)


def discard(group: Mapping[V, Future[Download]]) -> None:
    """Free a group's scratch files, now or as soon as they have downloaded."""
    for future in group.values():
        if not future.cancel():
            future.add_done_callback(_close)


def _close(future: Future[Download]) -> None:
    if not future.exception():
        future.result().close()
