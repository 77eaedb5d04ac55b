"""Deciding, before any file is read, which of the due entries need a loader."""

from collections.abc import Sequence

from bucketload.config import Source
from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import listed, printable
from bucketload.formats import unsupported
from bucketload.formats.registry import is_readable
from bucketload.ledger import precedents, sources
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target
from bucketload.ledger.verdicts import Verdict, held, ignored_for_now
from bucketload.modes import mode_of
from bucketload.storage import keys
from bucketload.storage.s3 import S3


def to_load(
    due: Sequence[Entry], source: Source, target: Target, ledger: Ledger, s3: S3
) -> tuple[list[Entry], list[Verdict]]:
    """The entries that need a loader, and the verdicts on those that do not."""
    waiting, verdicts = split_loadable(due, source)
    new = [it for it in waiting if not it.hash_before_move]  # A copy's time says nothing.
    found = [
        *_late_parts(new, source),
        *(ledger.run(_older_than_the_adoption, new, source, target) if new else ()),
        *mode_of(source).doubts_before_reading(new, source, target, ledger, s3),
    ]
    doubts = {entry: cause for entry, cause in found if not entry.has_accepted(cause.kind)}
    verdicts += [held(entry, cause) for entry, cause in doubts.items()]
    return [entry for entry in waiting if entry not in doubts], verdicts


def split_loadable(due: Sequence[Entry], source: Source) -> tuple[list[Entry], list[Verdict]]:
    """The entries that the source includes and can read, and the verdicts on its others."""
    selection = keys.Selection(source)
    waiting, verdicts = [], []
    for entry in due:
        if not _is_included(entry, source, selection):
            if entry.source == source.name:
                verdicts.append(ignored_for_now(entry, "the source no longer includes it"))
        elif entry.awaits_marker:
            verdicts.append(ignored_for_now(entry, f"waiting for {printable(_awaited(entry, source))}"))
        elif not is_readable(entry.uri, source):
            verdicts.append(ignored_for_now(entry, f"it is {unsupported.by_name(entry.uri, source)}"))
        else:
            waiting.append(entry)
    return waiting, verdicts


def included_among(files: Sequence[Entry], source: Source) -> list[Entry]:
    selection = keys.Selection(source)
    return [it for it in files if _is_included(it, source, selection)]


def own_among(files: Sequence[Entry], source: Source) -> list[Entry]:
    """The source's own, under its present name or another. Other sources may share its table, and even its path."""
    included = set(included_among(files, source))
    return [it for it in files if it.source == source.name or it in included]


def _awaited(entry: Entry, source: Source) -> str:
    if not source.manifest:
        return f"a {source.marker}"
    if entry.parts:
        missing = (it.key.removeprefix(source.path) for it in entry.parts if not it.etag)
        return f"files that it lists: {listed(missing, 3)}"
    return f"a manifest named {' or '.join(source.manifest.name)}"


def _older_than_the_adoption(
    transaction: Transaction, new: Sequence[Entry], source: Source, target: Target
) -> list[tuple[Entry, Cause]]:
    """The source may have come to include it only now. Or its upload began before that time, and ended after it."""
    if not (before := sources.adopted_before(transaction, target, source)):
        return []
    cause = Cause(
        Kind.ADOPTED,
        f"it is from before {before:%Y-%m-%d %H:%M} UTC, but was not listed when the files until then were adopted",
        remedy="If the other tool has loaded it, run `adopt` again. Otherwise accept it",
    )
    first_ids = precedents.never_read_before(transaction, [it.id for it in new if it.modified_at < before])
    return [(entry, cause) for entry in new if entry.id in first_ids]


def _late_parts(folders: Sequence[Entry], source: Source) -> list[tuple[Entry, Cause]]:
    marker = "manifest" if source.by_manifest else "marker"
    late = (
        "one of its files may be a later delivery's"
        if source.by_manifest
        else f"a part is newer than its {source.marker}"
    )
    problem = f"{printable(late)}, so nothing says that it is complete"
    cause = Cause(Kind.LATE_PART, problem, remedy=f"Once it is, write the {marker} again or accept it")
    return [(entry, cause) for entry in folders if entry.marked_at and entry.modified_at > entry.marked_at]


def _is_included(entry: Entry, source: Source, selection: keys.Selection) -> bool:
    name, is_folder = entry.uri.removeprefix(source.path), entry.uri.endswith("/")
    if not entry.uri.startswith(source.path):
        return False
    if source.by_manifest:
        return selection.is_manifest(name) if entry.parts else entry.awaits_marker and not name
    if source.by_folder and not (
        entry.is_cleared and entry.parts is None
    ):  # No folder will take that one's place.
        return is_folder and all(name + it.key in selection for it in entry.parts or ())
    return not is_folder and not entry.parts and name in selection
