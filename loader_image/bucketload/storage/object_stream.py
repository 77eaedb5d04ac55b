"""Reads an object straight from S3, so that it need not fit on the scratch disk."""

import hashlib
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, NamedTuple

from bucketload.errors import TransientError
from bucketload.errors.retrying import retry
from bucketload.storage.seeking import Seeking

_KEPT_START_BYTES = 64 << 10
_BLOCK_BYTES = 1 << 20
_CUT_SHORT = "S3's answer has ended before the object does"


class Body(NamedTuple):
    """S3's answer to a request for an object's bytes, from some position on."""

    stream: IO[bytes]
    size: int


class ObjectStream(Seeking, io.BufferedIOBase):
    """One version of an object. It keeps one request open, and makes another after a seek or a broken connection."""

    def __init__(
        self,
        request_from: Callable[[int], Body],
        translating_errors: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._request_from, self._translating_errors = request_from, translating_errors
        self._body: IO[bytes] | None = None
        self._body, self.size = retry(lambda: request_from(0))
        self._position = self._body_position = self._hashed = 0
        self._digest = hashlib.sha256()
        self._start = b""  # Readers look at the first bytes and go back, which should not take a request.

    def read(self, size: int | None = -1) -> bytes:
        end = self.size if size is None or size < 0 else min(self._position + size, self.size)
        data = self._start[self._position : end]
        self._position += len(data)
        while self._position < end:
            data += retry(lambda: self._read_body(end - self._position))
            self._check_if_at_end()
        return data

    def sha256(self) -> bytes:
        """Return the whole object's hash. Whatever has not been read in order from the start is read now."""
        position = self.tell()
        self.seek(self._hashed)
        while self.read(_BLOCK_BYTES):
            pass
        self.seek(position)
        return self._digest.digest()

    def close(self) -> None:
        self._end_request()
        super().close()

    def _read_body(self, size: int) -> bytes:
        start = self._position
        try:
            with self._translating_errors():
                if not self._body or self._body_position != start:
                    self._body = self._request_anew(start)
                if not (data := self._body.read(size)):
                    raise TransientError(_CUT_SHORT)
        except BaseException:
            self._end_request()
            raise
        self._position = self._body_position = end = start + len(data)
        if start <= self._hashed < end:
            self._digest.update(memoryview(data)[self._hashed - start :])
            self._hashed = end
        if start == len(self._start) and end <= _KEPT_START_BYTES:
            self._start += data
        return data

    def _request_anew(self, start: int) -> IO[bytes]:
        """Near the start it asks for the whole object, since S3 gives a checksum only with that."""
        self._end_request()
        if start > _KEPT_START_BYTES:
            return self._request_from(start).stream
        self._body = self._request_from(0).stream
        if start and len(self._body.read(start)) < start:
            raise TransientError(_CUT_SHORT)
        return self._body

    def _check_if_at_end(self) -> None:
        """Have botocore compare S3's checksum. That is not retried here, as the wrong bytes have been handed out."""
        if self._body and self._body_position == self.size:
            try:
                with self._translating_errors():
                    self._body.read(1)
            except TransientError:
                self._digest, self._hashed, self._start = hashlib.sha256(), 0, b""
                raise

    def _end_request(self) -> None:
        body, self._body = self._body, None
        if body:
            body.close()
