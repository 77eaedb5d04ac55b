"""Turns a listing into one object for each manifest, whose version is the manifest's and its files' together."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from bucketload.config import Source
from bucketload.errors import BadFile, FileGone
from bucketload.errors.causes import Kind
from bucketload.errors.wording import printable
from bucketload.storage import keys, manifests
from bucketload.storage.s3 import S3, Part, S3Object


class Delivered(NamedTuple):
    """A version of a manifest that the ledger knows."""

    written: datetime
    parts: Sequence[Part]
    is_settled: bool
    """Whether it is the newest version, and nothing more will become of it."""
    has_loaded: bool
    is_watched: bool
    """Whether a change to its files is suspect. It is, unless they were all there and had something wrong with them."""

    def is_of(self, manifest: S3Object) -> bool:
        return (self.written, self.parts[0].etag) == (manifest.modified, manifest.etag)


def manifests_among(listed: Mapping[str, S3Object], source: Source) -> list[S3Object]:
    selection = keys.Selection(source)
    return [it for it in listed.values() if selection.is_manifest(it.uri.removeprefix(source.path))]


def as_deliveries(
    listed: Mapping[str, S3Object], known: Mapping[str, Sequence[Delivered]], source: Source, s3: S3
) -> Iterator[S3Object]:
    """Yield what may be new. A settled manifest is read again only if it, or one of its files, has changed."""
    found = sorted(manifests_among(listed, source), key=lambda it: (it.modified, it.uri), reverse=True)
    if not found and (
        files := [it for it in listed.values() if keys.is_data(it.uri.removeprefix(source.path))]
    ):
        yield S3Object(source.path, "waiting", 0, max(it.modified for it in files), awaits_marker=True)
    of_newer_manifests: set[str] = set()

    def changed_files(version: Delivered) -> list[S3Object]:
        seen = (part for part in version.parts if part.etag)
        return [now for part in seen if (now := listed.get(part.key)) and now.etag != part.etag]

    def is_done_with(version: Delivered) -> bool:
        are_taken = [file.uri in of_newer_manifests for file in changed_files(version)]
        return (version.is_settled and all(are_taken)) or (version.has_loaded and any(are_taken))

    for manifest in found:
        versions = [it for it in known.get(manifest.uri, ()) if it.is_of(manifest)]
        if done := next(filter(is_done_with, versions), None):
            of_newer_manifests.update(part.key for part in done.parts)
            continue
        planned = [part.key for it in versions if it.has_loaded for part in it.parts[1:]]
        uris = _files_of(manifest, source, s3, listed, list(dict.fromkeys(planned)))
        if any(uri not in listed for uri in uris):
            first_seen = {
                part.key: part for it in versions if it.is_watched for part in it.parts if part.etag
            }
            parts = tuple(
                first_seen.get(uri, _part(listed[uri])) if uri in listed else Part(uri, "", 0)
                for uri in (manifest.uri, *uris)
            )
            yield replace(
                manifest,
                etag=_hash(manifest.modified, parts),
                parts=parts,
                marked=manifest.modified,
                awaits_marker=True,
            )
        else:
            # Files may come after their manifest. But one that is overwritten, or that a newer manifest lists, may be
            # the next delivery's. If it is newer than this manifest, its time has that held.
            doubtful = [file for it in versions if it.is_watched for file in changed_files(it)]
            doubtful += [listed[uri] for uri in uris if uri in of_newer_manifests]
            yield _complete(
                manifest, [listed[it] for it in uris], max(it.modified for it in (manifest, *doubtful))
            )
        of_newer_manifests.update(uris)


def delivery_at(uri: str, source: Source, s3: S3) -> S3Object:
    """For a preview: one manifest with its files, as they are now. Raises BadFile if some have not come."""
    listed = {it.uri: it for page in s3.pages(source.path) for it in page}
    uris = _files_of(listed[uri], source, s3, listed)
    if missing := next((it for it in uris if it not in listed), None):
        raise BadFile(Kind.MANIFEST, f"it would wait for {printable(missing)}")
    return _complete(listed[uri], [listed[it] for it in uris], listed[uri].modified)


def _complete(manifest: S3Object, files: Sequence[S3Object], modified: datetime) -> S3Object:
    parts = tuple(map(_part, (manifest, *files)))
    etag, size = _hash(manifest.modified, parts), sum(part.size for part in parts)
    return S3Object(manifest.uri, etag, size, modified, parts=parts, marked=manifest.modified)


def _files_of(
    manifest: S3Object, source: Source, s3: S3, listed: Mapping[str, S3Object], planned: Sequence[str] = ()
) -> list[str]:
    """Nothing if it cannot be read. Its loader then holds it, and says why."""
    with suppress(BadFile, FileGone):
        return list(manifests.read(_part(manifest), source, s3, listed, planned).files)
    return []


def _part(it: S3Object) -> Part:
    return Part(it.uri, it.etag, it.size)


def _hash(written: datetime, parts: Sequence[Part]) -> str:
    return hashlib.sha256(repr((written.timestamp(), [*map(tuple, parts)])).encode()).hexdigest()[:32]
