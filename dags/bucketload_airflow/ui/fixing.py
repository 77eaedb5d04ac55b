"""Settings for one held file: which to offer, and which to take."""

from collections.abc import Sequence
from dataclasses import dataclass

from bucketload.config import own_settings, presets
from bucketload.errors import Refused
from bucketload.errors.causes import Cause, Kind, SourceKeys, Suggestion
from bucketload.ledger.requests import Ask
from bucketload.ledger.states import State
from bucketload.schema.names import column_name
from bucketload_airflow.ui.file_view import FileView
from bucketload_airflow.ui.table_view import stored_columns

_ABOUT_A_VALUE = (Kind.VALUE, Kind.NOT_FINITE, Kind.AMBIGUOUS, Kind.RESPELLED)


@dataclass(frozen=True)
class Choice:
    """One suggestion for one cause."""

    number: int
    cause: Cause
    suggestion: Suggestion
    refusal: str | None
    retypes: list[str]


class Fix:
    """It starts from the settings that were last tried, or else from the file's own."""

    def __init__(self, view: FileView, chosen: Sequence[int] = ()) -> None:
        """`chosen` are the numbers of the choices that a person has clicked, the latest last."""
        self._view = view
        self.tried = view.asked.answer_to(Ask.TRY) if view.asked else None
        self._tried_with = view.asked.request.terms.get("settings") if view.asked else None
        self._so_far: SourceKeys = self._tried_with or view.history.own_settings or {}
        self._causes = list(map(Cause.from_data, self.tried["causes"])) if self.tried else view.history.causes
        self._types = {
            column_name(name): str(it.type)
            for name, it in view.ledger.run(stored_columns, view.source).items()
        }
        offers = [(cause, it) for cause in self._causes for it in cause.suggestions]
        self.choices = [self._choice(number, *offer) for number, offer in enumerate(offers, start=1)]
        usable = {it.number: it for it in self.choices if not it.refusal}
        # For each cause the last of these counts, so at first that is its likeliest suggestion.
        likeliest = [] if self._so_far else list(usable.values())[::-1]
        picked = [*likeliest, *(usable[it] for it in chosen if it in usable)]
        self.chosen = sorted({id(it.cause): it.number for it in picked}.values())

    @staticmethod
    def is_offered_for(view: FileView) -> bool:
        return view.file.state == State.HELD and not view.history.is_held_for_a_doubt and view.can_be_changed

    @property
    def settings(self) -> SourceKeys:
        """For the editor."""
        settings = self._so_far
        for number in self.chosen:
            settings = presets.merged(
                settings, own_settings.in_full(self.choices[number - 1].suggestion.settings)
            )
        return settings

    def check(self, settings: SourceKeys) -> None:
        """Raises Refused."""
        own_settings.applied(self._view.source, settings)
        if self._view.hides_values:
            causes = (*self._view.history.causes, *self._causes)
            suggested = [self._so_far, *(it.settings for cause in causes for it in cause.suggestions)]
            at_fault = {it.column for it in causes if it.column and it.kind in _ABOUT_A_VALUE}
            at_fault.update(self._so_far.get("columns", ()))
            own_settings.check_hides_the_same(self._view.source, settings, suggested, self._types, at_fault)

    def check_for_loading(self, settings: SourceKeys) -> None:
        """What reaches beyond this file must have been seen in a try."""
        if (retypes := self._retypes(settings)) and not (self.tried and settings == self._tried_with):
            raise Refused(
                f"nothing was loaded. {retypes[0]} Press Try first, and then load it if you are sure"
            )

    def _retypes(self, settings: SourceKeys) -> list[str]:
        columns = self._view.source.with_settings(settings).columns
        return [
            f"This changes the column `{name}` from {self._types[name]} to {new}, for the whole table and for good."
            for name in settings.get("columns", ())
            if name in self._types and (new := columns[name].type) not in (None, self._types[name])
        ]

    def _choice(self, number: int, cause: Cause, suggestion: Suggestion) -> Choice:
        own = own_settings.in_full(suggestion.settings)
        try:
            self.check(presets.merged(self._so_far, own))
        except Refused as error:
            return Choice(number, cause, suggestion, str(error), [])
        return Choice(number, cause, suggestion, None, self._retypes(presets.merged(self._so_far, own)))
