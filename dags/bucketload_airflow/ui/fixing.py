"""Settings for one held file: which to offer, and which to take."""

from dataclasses import dataclass

from bucketload.config import own_settings, presets
from bucketload.errors import Refused
from bucketload.errors.causes import Cause, Kind, SourceKeys, Suggestion
from bucketload.ledger.requests import Ask
from bucketload.ledger.states import State
from bucketload_airflow.ui.file_view import FileView
from bucketload_airflow.ui.table_view import stored_columns

_ABOUT_A_VALUE = (Kind.VALUE, Kind.NOT_FINITE, Kind.AMBIGUOUS, Kind.RESPELLED)


@dataclass(frozen=True)
class Choice:
    suggestion: Suggestion
    text: str
    """For the editor: the settings so far, with the suggestion on top."""
    refusal: str | None


class Fix:
    """It starts from the settings that were last tried, or else from the file's own."""

    def __init__(self, view: FileView) -> None:
        self._view = view
        self.tried = view.asked.answer_to(Ask.TRY) if view.asked else None
        tried_with = view.asked.request.terms.get("settings") if view.asked else None
        self._so_far: SourceKeys = tried_with or view.history.own_settings or {}
        self._causes = list(map(Cause.from_data, self.tried["causes"])) if self.tried else view.history.causes
        self._known_columns = {*view.ledger.run(stored_columns, view.source)} if view.hides_values else set()
        self.choices = [self._choice(it) for cause in self._causes for it in cause.suggestions]

    @staticmethod
    def is_offered_for(view: FileView) -> bool:
        return view.file.state == State.HELD and not view.history.is_held_for_a_doubt and view.can_be_changed

    def text(self, chosen: int = 0) -> str:
        """With that choice, counted from 1. At first, with the likeliest suggestion for each cause."""
        if 0 < chosen <= len(self.choices):
            return self.choices[chosen - 1].text
        settings = self._so_far
        for cause in () if self._so_far else self._causes:
            usable = [it for it in cause.suggestions if not self._choice(it).refusal]
            settings = presets.merged(settings, own_settings.in_full(usable[0].settings) if usable else {})
        return own_settings.as_yaml(settings)

    def check(self, settings: SourceKeys) -> None:
        """Raises Refused."""
        causes = (*self._view.history.causes, *self._causes)
        suggested = [self._so_far, *(it.settings for cause in causes for it in cause.suggestions)]
        own_settings.applied(self._view.source, settings)
        if self._view.hides_values:
            at_fault = {it.column for it in causes if it.column and it.kind in _ABOUT_A_VALUE}
            declared = {*self._so_far.get("columns", ())}
            own_settings.check_hides_the_same(
                self._view.source, settings, suggested, self._known_columns, {*at_fault, *declared}
            )

    def _choice(self, suggestion: Suggestion) -> Choice:
        settings, refusal = presets.merged(self._so_far, own_settings.in_full(suggestion.settings)), None
        try:
            self.check(settings)
        except Refused as error:
            refusal = str(error)
        return Choice(suggestion, own_settings.as_yaml(settings), refusal)
