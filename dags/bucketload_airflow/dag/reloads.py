"""Does what the trigger form asks for: a reload, or a dry run."""

import logging
from collections.abc import Sequence

from bucketload.config import Source
from bucketload.errors.wording import plural, printable
from bucketload.ledger.connection import Ledger
from bucketload.ledger.picks import Pick
from bucketload.pipeline import reloading
from bucketload.pipeline.plan import would_load
from bucketload.storage.s3 import S3

log = logging.getLogger(__name__)

_MOST_NAMED = 200


def request(source: Source, pick: Pick, who: str, run_key: str, ledger: Ledger) -> None:
    """Mark the picked files for reloading, once for each run however often its task is tried."""
    if pick == Pick() and (overwritten := ledger.run(reloading.overwritten_and_lost, source)):
        log.warning("%s", reloading.warning_about(overwritten))
    entries = ledger.run(reloading.reload_for_run, source, pick, f"{who} (trigger form)", run_key)
    if entries is None:
        log.info("An earlier try has asked for this run's reload")
    else:
        _log_files([entry.uri for entry in entries], "to reload")


def dry_run(source: Source, pick: Pick | None, ledger: Ledger, s3: S3) -> dict[str, int]:
    """Do a dry run: log what the run would load and reload, and return the counts."""
    pick = pick and ledger.run(reloading.as_meant, source, pick)
    again = [entry.uri for entry in ledger.run(reloading.reloadable, source, pick)] if pick else []
    new = sorted(would_load(source, ledger, s3) - set(again))
    _log_files(new, "would load")
    _log_files(again, "would reload")
    return {"would_load": len(new), "would_reload": len(again)}


def _log_files(uris: Sequence[str], outcome: str) -> None:
    log.info("%s %s", plural(len(uris), "file"), outcome)
    for uri in uris[:_MOST_NAMED]:
        log.info("  %s", printable(uri))
    if len(uris) > _MOST_NAMED:
        log.info("  and %s more", f"{len(uris) - _MOST_NAMED:,}")
