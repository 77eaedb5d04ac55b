"""A table's files, read and written with boto3.

PyIceberg's own ways would ignore boto3's settings, such as AWS_ENDPOINT_URL, and connect anew at every look.
"""

import io
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import IO, TYPE_CHECKING, Any, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError
from cachetools import LRUCache
from pyiceberg.io import FileIO, InputFile, OutputFile

from bucketload.destinations.iceberg.failures import is_transient
from bucketload.errors import ConfigError, TransientError
from bucketload.errors.retrying import retry
from bucketload.storage import s3

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")

_READ_BYTES = 1 << 20
_DELETED_AT_ONCE = 1000
_SETTINGS = (
    *("access-key-id", "secret-access-key", "session-token", "region", "profile-name"),
    *("endpoint", "role-arn", "force-virtual-addressing"),
)

# A metadata file or a manifest never changes, and each commit reads those of the one before.
_recent: LRUCache[str, bytes] = LRUCache(16 << 20, getsizeof=len)
_lock = threading.Lock()


class MissingFile(ConfigError):
    def __init__(self, location: str) -> None:
        super().__init__(f"the table needs {location}, which is no longer in S3. Put it back")


class S3Files(FileIO):
    def new_input(self, location: str) -> "_Metadata":
        return _Metadata(self, location)

    new_output = new_input

    def delete(self, location: str | InputFile | OutputFile) -> None:
        self.delete_all([location if isinstance(location, str) else location.location])

    def read(self, location: str, **range: Any) -> bytes:
        return self._request(location, lambda client, it: client.get_object(**it, **range)["Body"].read())

    def open(self, location: str, size: int) -> IO[bytes]:
        """Of a large file, only the parts that are read are fetched."""
        if size <= 4 * _READ_BYTES:
            return io.BytesIO(self.read(location))
        return io.BufferedReader(_Ranges(self, location, size), _READ_BYTES)

    def size(self, location: str) -> int | None:
        """None if there is no such file."""
        try:
            return self._request(location, lambda client, it: client.head_object(**it)["ContentLength"])
        except MissingFile:
            return None

    def upload(self, location: str, file: IO[bytes]) -> None:
        def put(client: "S3Client", where: Any) -> None:
            file.seek(0)
            client.put_object(**where, Body=file)

        self._request(location, put)

    def list(self, folder: str) -> Iterator[str]:
        bucket, prefix = _split(f"{folder}/")
        for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            yield from (f"s3://{bucket}/{it['Key']}" for it in page.get("Contents", []))

    def delete_all(self, locations: Sequence[str]) -> None:
        """They must be in one bucket."""
        for start in range(0, len(locations), _DELETED_AT_ONCE):
            keys: Any = [{"Key": _split(it)[1]} for it in locations[start : start + _DELETED_AT_ONCE]]
            answer = self._client.delete_objects(
                Bucket=_split(locations[0])[0], Delete={"Objects": keys, "Quiet": True}
            )
            for error in answer.get("Errors", []):
                raise ConfigError(
                    f"S3 refused to delete {error['Key']} ({error['Code']}). Allow s3:DeleteObject"
                )

    @property
    def _client(self) -> "S3Client":
        given = (self.properties.get(f"s3.{it}") or self.properties.get(f"client.{it}") for it in _SETTINGS)
        with _lock:
            return _connect(*given)

    def _request(self, location: str, request: Callable[["S3Client", Any], T]) -> T:
        bucket, key = _split(location)

        def attempt() -> T:
            try:
                return request(self._client, {"Bucket": bucket, "Key": key})
            except Exception as error:
                if is_transient(error):
                    raise TransientError(f"S3 could not serve {location} just now: {error}") from error
                if not isinstance(error, ClientError):
                    raise
                if error.response.get("Error", {}).get("Code") in ("NoSuchKey", "404"):
                    raise MissingFile(location) from error
                raise ConfigError(f"S3 refused {location}: {error}") from error

        return retry(attempt)


@lru_cache(maxsize=8)
def _connect(*settings: str | None) -> "S3Client":
    key_id, secret, token, region, profile, endpoint, role, virtual = settings
    session = boto3.Session(key_id, secret, token, region, profile_name=profile)
    if role:
        session = s3.assume_role(session, role, "bucketload")
    addressing = Config(s3={"addressing_style": "virtual"}) if virtual == "true" else Config()
    client = session.client("s3", endpoint_url=endpoint, config=s3.CLIENT_CONFIG.merge(addressing))
    client.meta.events.register("before-send.s3.PutObject", _send_at_once_if_small)
    return client


def _send_at_once_if_small(request: Any, **_: object) -> None:
    """boto3 first asks S3 whether it may send a file, which would double the time of a commit's small writes."""
    if (
        int(request.headers.get("X-Amz-Decoded-Content-Length") or request.headers["Content-Length"])
        < _READ_BYTES
    ):
        request.headers.pop("Expect", None)


def _split(location: str) -> tuple[str, str]:
    if not (scheme := re.match("s3[an]?://", location)):
        raise ConfigError(f"bucketload writes Iceberg tables in S3 only, and not at {location}")
    return s3.split_uri(location[scheme.end() :])


class _Metadata(InputFile, OutputFile):
    """A file that PyIceberg reads or writes whole. Every new one has a random name, so none is ever overwritten."""

    def __init__(self, files: S3Files, location: str) -> None:
        InputFile.__init__(self, location)
        self._files = files
        self._size: int | None = None

    def __len__(self) -> int:
        return self._size or self._files.size(self.location) or 0

    def exists(self) -> bool:
        return self._files.size(self.location) is not None

    def to_input_file(self) -> "_Metadata":
        return self

    def open(self, seekable: bool = True) -> Any:
        with _lock:
            content = _recent.get(self.location)
        return io.BytesIO(content or self._remembered(self._files.read(self.location)))

    def create(self, overwrite: bool = False) -> Any:
        return _UploadOnClose(self._upload)

    def _upload(self, content: bytes) -> None:
        self._files.upload(self.location, io.BytesIO(content))
        self._size = len(self._remembered(content))

    def _remembered(self, content: bytes) -> bytes:
        with _lock:
            if len(content) <= _recent.maxsize:
                _recent[self.location] = content
        return content


class _UploadOnClose(io.BytesIO):
    def __init__(self, upload: Callable[[bytes], None]) -> None:
        super().__init__()
        self._upload = upload

    def close(self) -> None:
        content = self.getvalue()
        super().close()
        self._upload(content)

    def __del__(self) -> None:
        """One that an error has left open is not whole, so it must not be closed."""


class _Ranges(io.RawIOBase):
    def __init__(self, files: S3Files, location: str, size: int) -> None:
        self._files, self._location, self._size, self._position = files, location, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (end := min(self._position + len(buffer), self._size)) <= self._position:
            return 0
        data = self._files.read(self._location, Range=f"bytes={self._position}-{end - 1}")
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
