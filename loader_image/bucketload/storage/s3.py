"""Lists, downloads, copies and deletes objects in S3."""

import copy
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import IO, TYPE_CHECKING, Any, NamedTuple, cast

import botocore.exceptions as aws
import botocore.session
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, RefreshableCredentials
from botocore.utils import parse_timestamp

from bucketload.config import Source
from bucketload.config.source import DIRECTORY_BUCKET_SUFFIX
from bucketload.errors import ConfigError, Denied, FileGone, TransientError
from bucketload.errors.retrying import retry
from bucketload.storage import service_descriptions
from bucketload.storage.object_stream import Body, ObjectStream
from bucketload.storage.s3_errors import translate_changes, translate_errors

if TYPE_CHECKING:
    import boto3
    from mypy_boto3_s3 import S3Client

PARALLEL_DOWNLOADS = 16
_LARGEST_SINGLE_COPY = 5_000_000_000
# botocore retries a request. Only we can retry a body that breaks off.
CLIENT_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 3},
    connect_timeout=10,
    read_timeout=30,
    max_pool_connections=PARALLEL_DOWNLOADS,
)


class Part(NamedTuple):
    """One file of a folder or a manifest, which loads as a unit. A manifest's first part is the manifest itself."""

    key: str  # below its folder, or for a manifest, its URI
    etag: str
    size: int

    def uri_within(self, delivery: str) -> str:
        return delivery + self.key if delivery.endswith("/") else self.key


@dataclass(frozen=True, slots=True)
class S3Object:
    """One listed version of an object, or of a folder that stands for one."""

    uri: str
    etag: str
    size: int
    modified: datetime
    version_id: str | None = None
    parts: tuple[Part, ...] | None = None
    """The parts, if it is a complete folder or a manifest. Those that a manifest waits for have no ETag."""
    marked: datetime | None = None
    """When that manifest, or that folder's marker, was written."""
    awaits_marker: bool = False
    """Whether it is a folder that has no marker yet, or a manifest whose files have not all come."""


Copies = Mapping[tuple[str, str | None], tuple[str, str]]
"""By a version's URI and ETag, those of its copy in an archive."""


def split_uri(uri: str) -> tuple[str, str]:
    """Split a URI into its bucket and key. A URL parser would cut keys at `#` and `?`."""
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


class S3:
    """An S3 client that retries what may pass, and raises bucketload's own errors."""

    def __init__(self, session: "boto3.Session | None" = None, endpoint_url: str | None = None) -> None:
        """Without a session it does without boto3, which takes a while to import and adds nothing that is used here."""
        self._given_session, self._endpoint_url = session, endpoint_url
        self._copies: Copies = {}

        def connect() -> "S3Client":
            try:
                core = session._session if session else botocore.session.get_session()
                core.register_component("data_loader", service_descriptions.loader())
                core.get_component("response_parser_factory").set_parser_defaults(
                    timestamp_parser=_parse_time
                )
                create: Any = session.client if session else core.create_client
                return cast("S3Client", create("s3", endpoint_url=endpoint_url, config=CLIENT_CONFIG))
            except aws.CredentialRetrievalError as error:
                # On a new node, Pod Identity's agent may not be up yet.
                raise TransientError(f"cannot fetch AWS credentials just now: {error}") from error
            except (aws.BotoCoreError, ValueError) as error:
                raise ConfigError(f"the AWS settings are wrong: {error}") from error

        self._client = retry(connect)

    def for_source(self, source: Source) -> "S3":
        """Return a client that has assumed the source's role, if it has one."""
        if not source.role_arn:
            return self
        import boto3

        session = assume_role(
            self._given_session or boto3.Session(),
            source.role_arn,
            f"bucketload-{source.name}",
            source.external_id,
        )
        return S3(session, self._endpoint_url)

    def with_copies(self, copies: Copies) -> "S3":
        """Return a client that reads a version's copy if the version itself is gone."""
        other = copy.copy(self)
        other._copies = copies
        return other

    def pages(self, folder: str) -> Iterator[list[S3Object]]:
        """List every object whose URI starts with `folder`, a page at a time."""
        bucket, _ = split_uri(folder)
        # A directory bucket lists only whole folders.
        asked = folder[: folder.rindex("/") + 1] if bucket.endswith(DIRECTORY_BUCKET_SUFFIX) else folder
        for page in _paginate(self._client.list_objects_v2, asked, ["ContinuationToken"]):
            listed = [_to_object(bucket, it) for it in page.get("Contents", [])]
            yield listed if asked == folder else [it for it in listed if it.uri.startswith(folder)]

    def version_pages(self, folder: str) -> Iterator[list[S3Object]]:
        """List every version that the bucket keeps. All versions of an object come on one page, oldest first."""
        bucket, _ = split_uri(folder)
        newest_first: list[S3Object] = []
        for page in _paginate(self._client.list_object_versions, folder, ["KeyMarker", "VersionIdMarker"]):
            for it in page.get("Versions", []):
                # Without versioning, each upload is the version "null", and only its ETag tells it apart.
                version_id = None if it["VersionId"] == "null" and it["IsLatest"] else it["VersionId"]
                newest_first.append(_to_object(bucket, it, version_id))
            unfinished = newest_first[-1].uri if newest_first else None
            yield [it for it in reversed(newest_first) if it.uri != unfinished]
            newest_first = [it for it in newest_first if it.uri == unfinished]
        yield newest_first[::-1]

    def download(
        self,
        uri: str,
        etag: str | None,
        into: IO[bytes],
        first: int | None = None,
        version_id: str | None = None,
    ) -> bytes:
        """Copy exactly that version, or its `first` bytes, and return their SHA-256."""

        def attempt() -> bytes:
            into.seek(0)
            into.truncate()
            digest = hashlib.sha256()
            body = self._get(uri, etag, version_id, f"0-{first - 1}" if first else None)["Body"]
            with translate_errors(uri, reading=True), closing(body):
                for block in body.iter_chunks(1 << 20):
                    digest.update(block)
                    into.write(block)
            return digest.digest()

        return retry(attempt)

    def open(self, uri: str, etag: str | None, version_id: str | None = None) -> ObjectStream:
        """Start to read exactly that version, or without an ETag, the one that is there now."""

        def request_from(start: int) -> Body:
            nonlocal etag
            answer = self._get(uri, etag, version_id, f"{start}-" if start else None)
            etag = etag or answer["ETag"].strip('"')
            if start and not answer.get("ContentRange", "").startswith(f"bytes {start}-"):
                raise ConfigError(f"S3 did not give the part of {uri} that was asked for")
            return Body(answer["Body"], answer["ContentLength"])

        return ObjectStream(request_from, partial(translate_errors, uri, reading=True))

    def look_at(self, uri: str, version_id: str | None = None) -> S3Object | None:
        """Return the object as it is now, or that version of it. None if there is none."""
        bucket, key = split_uri(uri)
        version: Any = {"VersionId": version_id} if version_id else {}
        try:
            with translate_errors(uri, reading=True):
                it = self._client.head_object(Bucket=bucket, Key=key, **version)
        except FileGone:
            return None
        return S3Object(uri, it["ETag"].strip('"'), it["ContentLength"], it["LastModified"], version_id)

    def can_read(self, uri: str, etag: str, version_id: str | None = None) -> bool:
        """Whether that version is still there, or in an archive."""
        if (found := self.look_at(uri, version_id)) and found.etag == etag:
            return True
        return (uri, etag) in self._copies and self.can_read(*self._copies[uri, etag])

    def copy(self, version: S3Object, to: str) -> None:
        """Copy exactly that version, without its tags. Raises FileGone if it is there no more."""
        from s3transfer.manager import TransferConfig, TransferManager

        bucket, key = split_uri(version.uri)
        origin = {"Bucket": bucket, "Key": key} | (
            {"VersionId": version.version_id} if version.version_id else {}
        )
        conditions = {"CopySourceIfMatch": f'"{version.etag}"', "TaggingDirective": "REPLACE"}
        parts = TransferConfig(multipart_threshold=_LARGEST_SINGLE_COPY, multipart_chunksize=256 << 20)
        with (
            translate_changes(version.uri, f"copy it to {to}"),
            TransferManager(self._client, parts) as manager,
        ):
            manager.copy(origin, *split_uri(to), extra_args=conditions).result()

    def delete(self, version: S3Object) -> None:
        """Delete exactly that version. Without a version's id, a bucket that keeps versions only hides it."""
        bucket, key = split_uri(version.uri)
        which: Any = (
            {"VersionId": version.version_id} if version.version_id else {"IfMatch": f'"{version.etag}"'}
        )
        with translate_changes(version.uri, "delete it"):
            self._client.delete_object(Bucket=bucket, Key=key, **which)

    def _get(self, uri: str, etag: str | None, version_id: str | None, byte_range: str | None) -> Any:
        try:
            return self._get_original(uri, etag, version_id, byte_range)
        except (FileGone, Denied):  # S3 denies a deleted object to those who may not list.
            if (uri, etag) not in self._copies:
                raise
            return self._get_original(*self._copies[uri, etag], None, byte_range)

    def _get_original(
        self, uri: str, etag: str | None, version_id: str | None, byte_range: str | None
    ) -> Any:
        bucket, key = split_uri(uri)
        given = {
            "IfMatch": etag and f'"{etag}"',
            "VersionId": version_id,
            "Range": byte_range and f"bytes={byte_range}",
        }
        conditions: dict[str, Any] = {name: value for name, value in given.items() if value}
        with translate_errors(uri, reading=True):
            return self._client.get_object(Bucket=bucket, Key=key, **conditions)


def assume_role(
    own: "boto3.Session", role_arn: str, name: str, external_id: str | None = None
) -> "boto3.Session":
    """Return a session whose credentials are the role's, and renew themselves."""
    import boto3

    with translate_errors(role_arn, reading=False):
        if not (own_credentials := own.get_credentials()):
            raise aws.NoCredentialsError
        fetcher = AssumeRoleCredentialFetcher(
            partial(own.client, config=CLIENT_CONFIG),
            own_credentials,
            role_arn,
            {"RoleSessionName": name} | ({"ExternalId": external_id} if external_id else {}),
        )
        credentials = RefreshableCredentials.create_from_metadata(
            fetcher.fetch_credentials(), fetcher.fetch_credentials, "assume-role"
        )
    session = botocore.session.get_session()
    session._credentials = credentials  # type: ignore[attr-defined]  # botocore has no setter for these.
    return boto3.Session(botocore_session=session, region_name=own.region_name)


def _parse_time(value: Any) -> datetime:
    """Parse a timestamp quickly. botocore's own parser would take most of the time of a listing."""
    try:
        return datetime.fromisoformat(value).astimezone(UTC)
    except (TypeError, ValueError):  # Headers have another form.
        return parse_timestamp(value)


def _paginate(operation: Callable[..., Any], folder: str, markers: Sequence[str]) -> Iterator[Any]:
    """Yield a listing's pages.

    Unlike boto3's paginator, it can retry a page, and never takes part of a listing for the whole.
    """
    bucket, prefix = split_uri(folder)
    position: dict[str, str] = {}

    def attempt() -> Any:
        with translate_errors(folder, reading=False):
            return operation(Bucket=bucket, Prefix=prefix, **position)

    yield (page := attempt())  # With nothing to lose yet, botocore's own retries are enough.
    while page.get("IsTruncated"):
        following = {marker: page[f"Next{marker}"] for marker in markers if page.get(f"Next{marker}")}
        if following in ({}, position):
            raise ConfigError(f"S3 listed only part of {folder}, and gave no way to ask for the rest")
        position = following
        yield (page := retry(attempt))


def _to_object(bucket: str, it: Mapping[str, Any], version_id: str | None = None) -> S3Object:
    return S3Object(
        f"s3://{bucket}/{it['Key']}", it["ETag"].strip('"'), it["Size"], it["LastModified"], version_id
    )
