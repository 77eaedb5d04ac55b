"""From a downloaded file to rows that are validated and staged. No transaction is open meanwhile."""

import logging
import traceback
from dataclasses import replace
from functools import partial

from bucketload.config import Source, own_settings
from bucketload.destinations.interface import Destination
from bucketload.errors import BadFile, BucketloadError, FileGone, Refused
from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import printable
from bucketload.formats.files import read_download
from bucketload.formats.registry import is_read_in_order
from bucketload.ledger.entries import Entry
from bucketload.ledger.verdicts import Verdict, held, missing
from bucketload.modes.prepared import Prepared
from bucketload.pipeline.staging import Staging
from bucketload.schema.names import column_name
from bucketload.storage.downloads import Download, fetch
from bucketload.storage.s3 import S3
from bucketload.validate.result import Validated
from bucketload.validate.rows import validate
from bucketload.validate.rules import Rules
from bucketload.validate.trials import Read, with_tried_advice

log = logging.getLogger(__name__)

_UNVERSIONED = "the bucket keeps no versions, so one that is overwritten between two runs is never seen"


def prepare(
    entry: Entry, download: Download, rules: Rules, destination: Destination, read: Read | None = None
) -> Prepared | Verdict:
    """The caller closes a prepared file. A file that cannot be loaded gets the verdict that says why instead."""
    staging, read = Staging(entry.id, destination.stage), read or partial(read_download, download)
    try:
        rules = replace(rules, source=source_for(entry, rules.source))
        try:
            validated = validate(partial(read, rules.source), rules, staging)
            return as_prepared(entry, download, validated, staging, rules.source)
        except BadFile as error:
            raise with_tried_advice(error, read, rules) from error
    except Exception as error:
        staging.discard()
        if isinstance(error, BadFile):
            return held(entry, *error.causes)
        if isinstance(error, FileGone):
            return missing(entry, error)
        if isinstance(error, BucketloadError):
            raise
        return held(entry, unexpected(error, entry))


def as_prepared(
    entry: Entry, download: Download, validated: Validated, staging: Staging, source: Source
) -> Prepared:
    staging.finish(validated)
    if source.keeps_versions and not entry.version_id:
        validated = replace(validated, notes=(*validated.notes, _UNVERSIONED))
    if own := entry.own_settings:  # What a person says of this file's spelling says nothing of later files'.
        has_marks = own.get("csv", {}).keys() & {"decimal", "thousands"}
        shown = {
            name: it
            for name, it in validated.spellings.items()
            if column_name(name) not in own.get("columns", {})
        }
        validated = replace(validated, spellings={} if has_marks else shown)
    return Prepared(entry, download.sha256(), validated, staging.file, staging.rejects)


def source_for(entry: Entry, source: Source) -> Source:
    """With the entry's own settings. Raises BadFile if the source has changed, and they no longer go with it."""
    try:
        return own_settings.applied(source, entry.own_settings)
    except Refused as error:
        problem = f"its own settings no longer go with the source's: {error}"
        raise BadFile(Kind.COLUMNS, problem, remedy="On its page, reload it without them") from error


def fetch_entry(source: Source, s3: S3, entry: Entry) -> Download:
    source = source_for(entry, source)
    return fetch(entry, source, s3, is_read_in_order(entry.uri, source))


def unexpected(error: Exception, entry: Entry) -> Cause:
    """A fault of ours in reading one file must not stop the rest. The log lacks its words, which may quote the file."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    log.error("could not read %s: %s\n%s", printable(entry.uri), type(error).__name__, stack)
    problem = f"reading it failed unexpectedly ({type(error).__name__}: {str(error)[:200]})"
    return Cause(Kind.CRASH, problem, remedy="The task's log says where")
