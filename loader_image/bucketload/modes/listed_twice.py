"""Two manifests may list one file. Its rows would then be doubled, or in a merge take the place of newer ones."""

from collections.abc import Sequence

from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import printable
from bucketload.ledger import manifests
from bucketload.ledger.connection import Transaction
from bucketload.ledger.runs import Job
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict, held
from bucketload.modes.prepared import Prepared
from bucketload.storage.s3 import Part

_REMEDY = "If each manifest lists all the data, use `mode: snapshot`. To load those rows again, accept it"


def judged(
    transaction: Transaction, job: Job, files: Sequence[Prepared], verdicts: list[Verdict]
) -> list[Verdict]:
    """Return the files' verdicts, with a hold for each manifest that lists a file which another has loaded."""
    if not job.source.by_manifest or job.source.duplicates == "load":
        return verdicts
    in_this_commit: dict[Part, str] = {}

    def checked(file: Prepared, verdict: Verdict) -> Verdict:
        entry, parts = file.entry, file.entry.parts or ()
        if verdict.state != State.LOADED or not file.rows:
            return verdict
        found = next(((it.key, in_this_commit[it]) for it in parts if it.size and it in in_this_commit), None)
        found = found or manifests.loaded_by_another(transaction, job.target, entry)
        if found and not entry.has_accepted(Kind.DUPLICATE):
            problem = f"it lists {printable(found[0])}, whose rows {printable(found[1])} has already loaded"
            return held(entry, Cause(Kind.DUPLICATE, problem, remedy=_REMEDY))
        in_this_commit.update(dict.fromkeys(parts, entry.uri))
        return verdict

    return list(map(checked, files, verdicts))
