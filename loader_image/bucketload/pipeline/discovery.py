"""Listing a source, and entering what is new in the ledger."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, islice

from bucketload.config import Recent, Source, duration
from bucketload.errors import ConfigError
from bucketload.errors.wording import printable
from bucketload.formats.registry import is_readable
from bucketload.ledger import archives, listings, manifests, moves
from bucketload.ledger.connection import Ledger
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline import moving
from bucketload.pipeline.changing import when_settled
from bucketload.storage import keys
from bucketload.storage.folders import as_folders
from bucketload.storage.manifest_listing import as_deliveries, manifests_among
from bucketload.storage.s3 import S3, S3Object

_FOLDERS_AT_ONCE = 100
_AHEAD = timedelta(hours=14)  # Where a sender is, it may be tomorrow already.


def discover(source: Source, target: Target, ledger: Ledger, s3: S3, who: str = "") -> str | None:
    """Enter every new version in the ledger. If there are files and none can be read, gives one's name."""
    if source.moved_from:
        ledger.run(moving.follow_move, target, source, who or f"`moved_from` in {source.name}")
    recent = source.recent
    if recent and ledger.run(listings.was_listed_within, target, source, duration(recent.full_every)):
        prefixes = [source.path + prefix for prefix in recent_prefixes(recent, datetime.now(UTC))]
        _enter(listing(source, s3, prefixes, target, ledger), source, target, ledger)
        return None
    unreadable = _enter(listing(source, s3, [source.path], target, ledger), source, target, ledger)
    if recent and not unreadable:
        ledger.run(listings.record_full_listing, target, source)
    return unreadable


def recent_prefixes(recent: Recent, now: datetime) -> list[str]:
    start = now - duration(recent.within)
    hours = range((now + _AHEAD - start) // timedelta(hours=1) + 2)
    return sorted({(start + timedelta(hours=hour)).strftime(recent.prefix) for hour in hours})


def listing(
    source: Source, s3: S3, prefixes: Sequence[str], target: Target | None, ledger: Ledger
) -> Iterator[list[S3Object]]:
    """The source's deliveries that start with these, a page at a time."""
    own_archive = [source.archive_folder] if source.archive_folder else []
    pages = _files(source, s3, prefixes, (*own_archive, *ledger.run(archives.folders_below, source.path)))
    if source.by_manifest:
        files = {it.uri: it for it in chain.from_iterable(pages)}
        known = ledger.run(manifests.versions_of, target, manifests_among(files, source)) if target else {}
        found = as_deliveries(files, known, source, s3)
    elif source.by_folder:
        found = as_folders(chain.from_iterable(pages), source)
    else:
        yield from pages
        return
    while page := list(islice(found, _FOLDERS_AT_ONCE)):
        yield page


def _files(
    source: Source, s3: S3, prefixes: Sequence[str], archived: tuple[str, ...]
) -> Iterator[list[S3Object]]:
    selection = keys.Selection(source)
    pages = s3.version_pages if source.keeps_versions else s3.pages
    for page in (page for prefix in prefixes for page in pages(prefix)):
        listed = []
        for it in page:
            if it.uri.startswith(archived):
                continue
            name = it.uri.removeprefix(source.path)
            if keys.is_table_log(name) and not selection.excludes(name):
                raise ConfigError(
                    f"{printable(it.uri)} belongs to a Delta, Iceberg or Hudi table, whose files include deleted "
                    "rows. Export the table to plain files, or `exclude` its folder"
                )
            if source.by_manifest or name in selection or selection.is_marker(name):
                listed.append(it)
        if listed:
            yield listed


def _enter(pages: Iterator[list[S3Object]], source: Source, target: Target, ledger: Ledger) -> str | None:
    first, readable, resend_is_new = None, False, mode_of(source).resend_is_new
    awaits_copies = ledger.run(moves.has_any_moved, target)
    for listed in pages:
        first = first or listed[0].uri.removeprefix(source.path)
        readable = readable or any(is_readable(it.uri, source) for it in listed)
        if awaits_copies and ledger.run(moves.has_any_moved, target, listed):
            listed = ledger.run(when_settled(target, moves.recognise), target, source, listed)
        if source.keeps_versions:
            ledger.run(listings.find_version_ids, target, listed)
        if new := ledger.run(listings.new_versions, target, source, listed, resend_is_new):
            ledger.run(when_settled(target, listings.add), target, source, new, resend_is_new)
    return None if readable else first
