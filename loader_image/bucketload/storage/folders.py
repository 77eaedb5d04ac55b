"""`delivery: folder`: a folder with a marker is one object, whose version is the list of its parts."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from bucketload.config import Source
from bucketload.storage.s3 import Part, S3Object

_NO_ETAG = "waiting"  # A folder has no version until it is complete.


def folder_of(uri: str) -> str:
    return uri[: uri.rindex("/") + 1]


def as_folders(listed: Iterable[S3Object], source: Source) -> Iterator[S3Object]:
    """Turn a whole listing into one object for each folder. A part belongs to the outermost marked folder above it."""
    files = list(listed)
    markers = {folder_of(it.uri): it for it in files if it.uri.endswith(f"/{source.marker}")}
    parts: dict[str, list[S3Object]] = defaultdict(list)
    for it in files:
        above = (it.uri[: at + 1] for at in range(len(source.path) - 1, len(it.uri)) if it.uri[at] == "/")
        own = parts[next((folder for folder in above if folder in markers), folder_of(it.uri))]
        if markers.get(folder_of(it.uri)) is not it:
            own.append(it)

    for folder, own in sorted(parts.items()):
        marker = markers.get(folder)
        size = sum(it.size for it in own)
        if not marker:
            yield S3Object(folder, _NO_ETAG, size, max(it.modified for it in own), awaits_marker=True)
        elif own or source.include == ["**/*"]:  # Otherwise it may only be a folder that is not included.
            named = tuple(sorted(Part(it.uri.removeprefix(folder), it.etag, it.size) for it in own))
            etag = hashlib.sha256(
                repr((marker.modified.timestamp(), [*map(tuple, named)])).encode()
            ).hexdigest()[:32]
            modified = max(it.modified for it in (marker, *own))
            yield S3Object(folder, etag, size, modified, parts=named, marked=marker.modified)
