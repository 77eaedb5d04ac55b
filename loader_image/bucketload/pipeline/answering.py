"""Doing what a person has asked for in the UI. An answer may quote a file, so it goes to the ledger and to no log."""

from collections.abc import Callable
from typing import Any

from bucketload.config import Source
from bucketload.errors import BadFile, ConfigError, FileGone, Refused, TransientError
from bucketload.ledger import entries, picks, requests, targets
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.picks import Pick
from bucketload.ledger.requests import Ask, Request
from bucketload.ledger.states import State
from bucketload.pipeline import changing, dropping, operations, plan, restoring
from bucketload.pipeline.unloading import look_before_unloading
from bucketload.reporting.summary import summarise
from bucketload.storage.s3 import S3

Answer = dict[str, Any]
"""It has `lines` or a `refusal`, or is what `try_settings` gives."""

_MOST_NAMED = 200


def answer(request_id: int, ledger: Ledger, s3: S3) -> None:
    """It is safe to call again. Only a failure that may pass is raised."""
    request = ledger.run(requests.with_id, request_id)
    if not request or not request.config or request.answer is not None:
        return
    try:
        found = _ANSWERS[request.kind](request, Source.model_validate_json(request.config), ledger, s3)
    except (ConfigError, BadFile, FileGone) as error:
        found = {"refusal": str(error)}
    except TransientError as error:
        ledger.run(requests.record_problem, request.id, str(error))
        raise
    ledger.run(requests.record_answer, request.id, found)


def _dry_run(_: Request, source: Source, ledger: Ledger, s3: S3) -> Answer:
    uris = sorted(plan.would_load(source, ledger, s3))
    return {"files": len(uris), "lines": uris[:_MOST_NAMED]}


def _try(request: Request, source: Source, ledger: Ledger, s3: S3) -> Answer:
    # It imports Arrow, which Airflow's own tasks do without.
    from bucketload.pipeline.trying import try_settings

    return try_settings(_file(request, ledger), request.terms["settings"], source, ledger, s3)


def _count(request: Request, source: Source, ledger: Ledger, s3: S3) -> Answer:
    unloading = look_before_unloading(source, Pick([_file(request, ledger).id]), ledger, s3)
    if not unloading.files:
        raise Refused("it has no rows in the table")
    return {"lines": unloading.lines(), "loss": unloading.loss}


def _unload(request: Request, source: Source, ledger: Ledger, s3: S3) -> Answer:
    """A loader that died after the unload itself has left only the refills to do."""
    file = _file(request, ledger)
    if file.state != State.UNLOADED:
        unloading = look_before_unloading(source, Pick([file.id]), ledger, s3)
        if any(now > agreed for now, agreed in zip(unloading.loss, request.terms["loss"], strict=True)):
            raise Refused(
                "nothing was unloaded, because more would now be lost than you were told. Look again"
            )
        if not _perform(unloading.perform, request, source, ledger):
            raise Refused("nothing was unloaded, because it has no rows in the table")
    return {"lines": []} if source.mode == "append" else _refill(request, source, ledger, s3)


def _refill(request: Request, source: Source, ledger: Ledger, s3: S3) -> Answer:
    """The files that take an unloaded one's place load here and now, since the source's DAG may be paused."""
    from bucketload.pipeline.load import load_pending

    target, run_key = ledger.run(targets.find_or_add, source), f"request {request.id}"
    refills = ledger.run(entries.unplanned_reloads_since, target, request.asked_at)
    batches = plan.plan_only(refills, source, ledger, s3, run_key)
    for batch in batches:
        load_pending(batch.id, ledger, s3)
    if not batches:
        return {"lines": []}
    summary = summarise(source, ledger, run_key)
    return {"lines": summary.lines()[:1], "lacks_rows": bool(summary.exit_code or summary.missing)}


def _restore(request: Request, source: Source, ledger: Ledger, _: S3) -> Answer:
    file = _file(request, ledger)
    if file.state != State.LOADED and not _perform(restoring.restore, request, source, ledger):
        raise Refused("nothing was restored, because its rows are no longer kept")
    return {"lines": []}


def _perform(
    operation: operations.Operation, request: Request, source: Source, ledger: Ledger
) -> list[Entry]:
    if request.is_overdue:
        raise Refused("nothing was changed, because no loader came within an hour. Ask again")
    target, file = ledger.run(targets.find_or_add, source), _file(request, ledger)

    def as_agreed(transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
        changing.lock_table(transaction, target)
        picks.check_unchanged(transaction, file.id, request.terms["stamp"])
        return operation(transaction, source, pick, who)

    done = operations.perform(ledger, as_agreed, source, Pick([file.id]), request.actor)
    ledger.run(dropping.drop_from_history, target, source)
    return done


def _file(request: Request, ledger: Ledger) -> Entry:
    for file in ledger.run(entries.with_ids, [request.file_id or 0]):
        return file
    raise Refused("the ledger no longer has that file")


_ANSWERS: dict[Ask, Callable[[Request, Source, Ledger, S3], Answer]] = {
    Ask.DRY_RUN: _dry_run,
    Ask.TRY: _try,
    Ask.COUNT: _count,
    Ask.UNLOAD: _unload,
    Ask.RESTORE: _restore,
}
