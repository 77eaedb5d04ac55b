"""Spark writes a table as `part-*` files, and rewrites it under new names. As single files they would double it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bucketload.config import Source
from bucketload.errors.causes import Cause, Kind, Suggestion
from bucketload.errors.wording import printable
from bucketload.ledger import versions
from bucketload.ledger.connection import Ledger
from bucketload.ledger.entries import Entry
from bucketload.ledger.targets import Target
from bucketload.modes.interface import Doubts
from bucketload.storage.s3 import S3

_SPARK_PART = re.compile(r"(.*/)part-[^/]*", re.DOTALL)
_AFTER_CLEARING = Cause(
    Kind.REWRITTEN_PART,
    "`after_load` has taken earlier parts from its folder, so nothing shows whether it adds to them or repeats them",
    (Suggestion({"delivery": "file"}, "if parts are only ever added"),),
    "If each write is the whole folder again, set `delivery: folder`",
)


def by_folder(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Those that are named as Spark names its parts."""
    folders = defaultdict(list)
    for entry in entries:
        if part := _SPARK_PART.fullmatch(entry.uri):
            folders[part[1]].append(entry)
    return folders


def rewritten(entries: Sequence[Entry], source: Source, target: Target, ledger: Ledger, s3: S3) -> Doubts:
    """The new parts in each folder that has lost a part which was loaded."""
    for folder, parts in by_folder(entries).items():
        if not source.delivery and ledger.run(versions.loaded_parts, target, folder, is_cleared=True):
            yield from ((entry, _AFTER_CLEARING) for entry in parts if not entry.reload_of)
            continue
        if not (loaded := ledger.run(versions.loaded_parts, target, folder, is_cleared=False)):
            continue
        remaining = loaded.keys() & (it.uri for page in s3.pages(f"{folder}part-") for it in page)
        # A lifecycle rule also removes parts, but it takes the oldest first.
        oldest = min((loaded[uri] for uri in remaining), default=min(loaded.values()))
        if gone := [uri for uri in loaded.keys() - remaining if loaded[uri] >= oldest]:
            cause = Cause(
                Kind.REWRITTEN_PART,
                f"parts that were loaded from its folder are gone ({printable(min(gone))}, for one), so this may be "
                "their rows again",
                remedy="Set `delivery: folder` to replace them, or accept it to add it",
            )
            yield from ((entry, cause) for entry in parts)
