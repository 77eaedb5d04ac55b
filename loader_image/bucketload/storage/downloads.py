"""Downloads a batch's files before they are needed, a group at a time."""

import hashlib
import re
import shutil
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from bucketload.storage.s3 import PARALLEL_DOWNLOADS, S3, Part
from bucketload.storage.scratch import Scratch, check_room

_PARTS_AT_ONCE = 8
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
    """For a folder, its parts, which lie end to end in `file`."""


class Downloads(Generic[V]):
    """Hands groups to any number of threads, while the next one downloads."""

    def __init__(self, s3: S3, groups: Sequence[Sequence[V]]) -> None:
        self._s3 = s3
        self._groups = deque(groups)
        self._ahead: deque[dict[V, Future[Download]]] = deque()
        self._pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS, "download")
        self._lock = threading.Lock()

    def next(self) -> dict[V, Future[Download]] | None:
        """Return the next group's downloads, and start on the group after it. Returns None when none is left."""
        with self._lock:
            while self._groups and len(self._ahead) < 2:
                self._ahead.append({it: self._pool.submit(self._fetch, it) for it in self._groups.popleft()})
            return self._ahead.popleft() if self._ahead else None

    def stop(self) -> None:
        """Hand out no more. Groups that were handed out still finish."""
        with self._lock:
            self._groups.clear()
            while self._ahead:
                discard(self._ahead.pop())
        self._pool.shutdown(wait=False)

    def _fetch(self, version: Version) -> Download:
        check_room(version.size)
        file = Scratch()
        try:
            if version.parts is None:
                sha256 = self._s3.download(version.uri, version.etag, file, None, version.version_id)
            else:
                sha256 = self._fetch_parts(version.uri, version.parts, file)
            return Download(version.uri, file, sha256, version.parts)
        except BaseException:
            file.close()
            raise

    def _fetch_parts(self, folder: str, parts: Sequence[Part], into: Scratch) -> bytes:
        """Download a folder's parts into one file, and return their hash.

        The hash leaves out `part-*` names, which change each time that Spark writes the same rows.
        """
        digest = hashlib.sha256()
        for first in range(0, len(parts), _PARTS_AT_ONCE):
            some = parts[first : first + _PARTS_AT_ONCE]
            with ExitStack() as stack, ThreadPoolExecutor(len(some), "part") as pool:
                files = [stack.enter_context(Scratch()) for _ in some]
                hashes = pool.map(
                    lambda part, file: self._s3.download(folder + part.key, part.etag, file), some, files
                )
                for part, file, sha256 in zip(some, files, hashes, strict=True):
                    digest.update(_SPARK_NAME.sub("", part.key).encode() + sha256)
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
