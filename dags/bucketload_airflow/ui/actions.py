"""The buttons on a file's page. A new button needs only an entry in ACTIONS."""

from dataclasses import dataclass

from bucketload.ledger.history import History
from bucketload.ledger.states import State
from bucketload.pipeline import operations, reloading


@dataclass(frozen=True)
class Action:
    """A button, and the operation that it performs."""

    operation: operations.Operation
    states: tuple[State, ...]
    """The states of the files that it is offered for."""
    effect: str
    """What it will do, shown before it is used."""
    confirmation: str
    asks_first: bool = True
    needs_a_doubt: bool = False

    def is_offered_for(self, history: History) -> bool:
        return history.file.state in self.states and (history.is_held_for_a_doubt or not self.needs_a_doubt)


ACTIONS = {
    "retry": Action(
        operations.retry,
        states=(State.HELD,),
        effect="Reads the file again, under the source's present settings.",
        confirmation="Retry requested.",
        asks_first=False,
    ),
    "accept": Action(
        operations.accept,
        states=(State.HELD,),
        effect="Overrules this one doubt, for this version of the file. Anything else still holds it.",
        confirmation="Accepted.",
        needs_a_doubt=True,
    ),
    "skip": Action(
        operations.skip,
        states=(State.HELD, State.PENDING),
        effect="Gives up on this version: none of its rows will load. A new version still loads.",
        confirmation="Skipped.",
    ),
    "reload": Action(
        reloading.reload,
        states=(State.LOADED, State.IGNORED, State.MISSING),
        effect="Loads the file again from S3. Any rows it has now stay until the new ones take their place.",
        confirmation="Reload requested.",
    ),
}
