"""Files that may repeat an adopted, an unloaded or a moved one. No stored row shows that, so it goes for every mode."""

from collections.abc import Sequence
from dataclasses import replace

from bucketload.config import Source
from bucketload.errors.causes import Cause, Kind, Suggestion
from bucketload.errors.wording import printable
from bucketload.ledger import duplicates, precedents
from bucketload.ledger.connection import Transaction
from bucketload.ledger.runs import Job
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict, held, ignored_for_now
from bucketload.modes.prepared import Prepared

_LOAD_THEM = Suggestion({"duplicates": "load"}, "to load them all")
_OVERWRITES_ADOPTED = Cause(
    Kind.ADOPTED,
    "it takes the place of an adopted file, and the rows that another tool loaded from that cannot be found",
    remedy="Delete those rows yourself and then accept it, or else skip it",
)
_OUTRANKS_ADOPTED = Cause(
    Kind.ADOPTED,
    "it takes the place of an adopted file, which was never read, so it may only be those old rows again",
    remedy="If it is a correction or new changes, accept it. Otherwise skip it",
)


def kept_out(transaction: Transaction, job: Job, files: Sequence[Prepared]) -> dict[int, Verdict]:
    """The verdicts on those that must not load."""
    verdicts = _moved(transaction, job, files)
    if precedents.has_any_set_aside(transaction, job.target):
        verdicts |= _adopted(transaction, job, files) | _unloaded(transaction, job, files)
    return verdicts


def duplicate(file: Prepared, original: str, fate: str, source: Source) -> Verdict:
    """The verdict on a copy. It keeps its hash, so that it can load if the original is replaced."""
    problem = f"it has the same bytes as {printable(original)}, which {fate}"
    if source.duplicates == "skip":
        return replace(ignored_for_now(file.entry, problem), sha256=file.sha256)
    choices = [Suggestion({"duplicates": "skip"}, "to pass over such copies"), _LOAD_THEM]
    folder = original.removesuffix(file.entry.uri.removeprefix(source.path))
    if folder.endswith("/") and folder != original and folder != source.path:
        choices.insert(0, _moved_from(folder))
    cause = Cause(Kind.DUPLICATE, problem, tuple(choices), "For just this one, skip it or accept it")
    return replace(held(file.entry, cause), sha256=file.sha256)


def _moved_from(folder: str) -> Suggestion:
    return Suggestion({"moved_from": folder}, "if the source's files were copied from there")


def _may_be_copies(files: Sequence[Prepared], source: Source) -> list[Prepared]:
    wanted = source.duplicates != "load"
    return [it for it in files if wanted and it.rows and not it.entry.has_accepted(Kind.DUPLICATE)]


def _moved(transaction: Transaction, job: Job, files: Sequence[Prepared]) -> dict[int, Verdict]:
    source, suspects = job.source, _may_be_copies(files, job.source)
    folders = precedents.in_former_paths(
        transaction, job.target, source, {it.entry: it.sha256 for it in suspects}
    )
    verdicts = {}
    for file in (file for file in suspects if file.id in folders):
        if source.mode == "append" and duplicates.lock_and_find(transaction, job.target, [file.sha256]):
            continue  # It is known for a copy, and the mode will say so.
        problem = (
            f"a file like it was loaded from {printable(folders[file.id])}, which may be the former path"
        )
        new_files = replace(_LOAD_THEM, when="if these are other files")
        cause = Cause(Kind.DUPLICATE, problem, (_moved_from(folders[file.id]), new_files))
        verdicts[file.id] = held(file.entry, cause)
    return verdicts


def _adopted(transaction: Transaction, job: Job, files: Sequence[Prepared]) -> dict[int, Verdict]:
    if job.source.mode == "snapshot":  # It replaces rows whoever loaded them.
        return {}
    suspects = {file.id: file for file in _may_be_copies(files, job.source) if job.source.mode == "append"}
    copies = precedents.adopted_with_same_etag(transaction, suspects)
    doubtful = {file.id: file for file in files if not file.entry.has_accepted(Kind.ADOPTED)}
    overwrites = precedents.overwriting_adopted(transaction, job.source, doubtful)
    return {id: duplicate(suspects[id], uri, "was adopted", job.source) for id, uri in copies.items()} | {
        id: held(doubtful[id].entry, _OUTRANKS_ADOPTED if job.source.merge_key else _OVERWRITES_ADOPTED)
        for id in overwrites
    }


def _unloaded(transaction: Transaction, job: Job, files: Sequence[Prepared]) -> dict[int, Verdict]:
    """Only a reload brings those bytes back under their own name."""
    new = [file for file in files if file.rows and not file.entry.reload_of]
    uris = precedents.unloaded_with_same_bytes(transaction, job.target, [file.sha256 for file in new])
    verdicts = {}
    for file in (file for file in new if file.sha256 in uris):
        if file.entry.uri in uris[file.sha256]:
            why = "it has the same bytes as the version that was unloaded. To load it anyway, reload it"
            verdicts[file.id] = Verdict(file.id, State.IGNORED, why)
        elif _may_be_copies([file], job.source):
            verdicts[file.id] = duplicate(file, uris[file.sha256][0], "was unloaded", job.source)
    return verdicts
