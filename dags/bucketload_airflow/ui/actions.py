"""The buttons at the top of a file's page. A new button needs only an entry in ACTIONS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from bucketload.config import own_settings
from bucketload.ledger.requests import Ask
from bucketload.ledger.states import State
from bucketload.pipeline import operations, reloading
from bucketload.pipeline.unloading import Unloading
from bucketload_airflow.ui.file_view import FileView


@dataclass(frozen=True)
class Action:
    label: str
    work: operations.Operation | Ask
    """An operation changes the ledger at once, and the source's next run does the rest."""
    is_offered_for: Callable[[FileView], object]
    effect: str
    """What it will do, shown before it is used."""
    removal: Callable[[FileView], list[str]] = lambda _: []
    """Which rows will leave the table, and whether they can be brought back."""
    asks_first: bool = True
    confirm: str = ""
    """The words on the button that confirms it, if they are not its label."""


def agreed_loss(view: FileView) -> dict[str, Any] | None:
    """What an unload would remove. The ledger knows that of an appended file, and otherwise a loader must count."""
    if view.source.mode == "append":
        unloading = Unloading(view.source, [], view.file.rows)
        return {"lines": unloading.lines(), "loss": list(unloading.loss)}
    asked = view.asked
    return asked.answer_to(Ask.COUNT) if asked and not asked.request.is_overdue else None


def offered_for(view: FileView) -> dict[str, Action]:
    is_busy = view.asked and view.asked.is_waiting and view.asked.request.kind != Ask.TRY
    if is_busy or not view.can_be_changed:
        return {}
    return {name: it for name, it in ACTIONS.items() if it.is_offered_for(view)}


def _can_reload(view: FileView) -> bool:
    if view.history.is_overwritten or view.history.awaits_marker:
        return False
    was_unloaded_for_good = view.file.state == State.UNLOADED and not view.has_kept_rows
    return view.file.state in (State.LOADED, State.IGNORED, State.MISSING) or was_unloaded_for_good


def _can_reset(view: FileView) -> bool:
    own = view.history.own_settings
    if not own or view.history.is_overwritten or (view.hides_values and own_settings.names_columns(own)):
        return False
    return view.file.state in (State.LOADED, State.HELD)


def _can_unload(view: FileView) -> bool:
    outlasts = view.file.state == State.REPLACED and view.source.mode == "merge"
    return view.file.rows > 0 and (view.file.state == State.LOADED or outlasts)


def _rows_at_stake(view: FileView) -> list[str]:
    return list(filter(None, [view.rows_at_stake]))


ACTIONS = {
    "retry": Action(
        "Retry",
        operations.retry,
        lambda view: view.file.state == State.HELD,
        "Reads the file again, under the source's present settings.",
        asks_first=False,
    ),
    "accept": Action(
        "Accept",
        operations.accept,
        lambda view: view.history.is_held_for_a_doubt,
        "Overrules this one doubt, for this version of the file. Anything else still holds it.",
        _rows_at_stake,
    ),
    "skip": Action(
        "Skip",
        operations.skip,
        lambda view: view.file.state in (State.HELD, State.PENDING),
        "Gives up on this version: none of its rows will load. A new version still loads.",
    ),
    "restore": Action(
        "Restore",
        Ask.RESTORE,
        lambda view: view.has_kept_rows,
        "Puts this version's rows back in the table.",
        _rows_at_stake,
    ),
    "reload": Action(
        "Reload", reloading.reload, _can_reload, "Loads the file again from S3.", _rows_at_stake
    ),
    "reset": Action(
        "Reload without its settings",
        partial(reloading.reload, keeps_own_settings=False),
        _can_reset,
        "Loads the file again from S3, under the source's settings alone.",
        _rows_at_stake,
    ),
    "count": Action(
        "Unload",
        Ask.COUNT,
        lambda view: _can_unload(view) and not agreed_loss(view),
        "A loader first counts the rows that would leave the table, and looks which can come back. Then you decide.",
        confirm="Count its rows",
    ),
    "unload": Action(
        "Unload",
        Ask.UNLOAD,
        lambda view: _can_unload(view) and agreed_loss(view),
        "Takes this version's rows out of the table. It does not load again, even if it is sent again.",
        lambda view: (agreed_loss(view) or {})["lines"],
    ),
}
