"""The trigger form: what a person may ask of a run, beyond loading what is new."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from airflow.sdk import Param
from pydantic import BaseModel, ConfigDict, StrictBool, ValidationError, field_validator

from bucketload.errors import ConfigError
from bucketload.errors.wording import printable

if TYPE_CHECKING:
    from bucketload.ledger.picks import Pick


def _field(title: str, description: str, default: Any = None, **schema: Any) -> Param:
    return Param(default, description, source="dag", title=title, **schema)


FIELDS = {
    "reload": _field(
        "Reload these files",
        "One on each line: a name as the Files tab shows it, or a URI. * stands for any text. "
        "They load again, in place of their present rows. * alone reloads everything.",
        type=["null", "array"],
        items={"type": "string"},
    ),
    "reload_since": _field(
        "Reload files modified since",
        "At or after this time. With patterns, a file must match both.",
        type=["null", "string"],
        format="date-time",
    ),
    "reload_before": _field(
        "Reload files modified before",
        "Before this time. With patterns, a file must match both.",
        type=["null", "string"],
        format="date-time",
    ),
    "dry_run": _field(
        "Dry run",
        "Change nothing. The run's Files tab says what would load or reload. If the DAG is paused, do not unpause it "
        "for this, or its other runs load for real. Press What would load? in its Files tab instead.",
        default=False,
        type="boolean",
    ),
}


class Form(BaseModel):
    """The form's values. They are read from the run's `conf`, which Airflow never renders as Jinja."""

    model_config = ConfigDict(extra="allow", frozen=True)

    reload: list[str] | None = None
    reload_since: datetime | None = None
    reload_before: datetime | None = None
    dry_run: StrictBool = False

    @classmethod
    def of(cls, conf: dict[str, Any] | None) -> Self:
        try:
            form = cls.model_validate({key: value for key, value in (conf or {}).items() if value != ""})
        except ValidationError as error:
            problem, *_ = error.errors()
            raise ConfigError(f"the run's {problem['loc'][0]} is wrong: {problem['msg']}") from error
        # Other DAGs may pass keys of their own, but a misspelt `dry_run` must not let a reload through.
        if form.model_extra and form.to_reload():
            unknown = printable(", ".join(form.model_extra))
            raise ConfigError(f"a reload takes {', '.join(FIELDS)}, but not {unknown}")
        return form

    @field_validator("reload_since", "reload_before")
    @classmethod
    def _assume_utc(cls, time: datetime | None) -> datetime | None:
        return time.replace(tzinfo=UTC) if time and not time.tzinfo else time

    def to_reload(self) -> "Pick | None":
        """Return which files the form asks to reload, or None if it asks for none."""
        from bucketload.ledger.picks import Pick

        patterns = tuple(pattern for pattern in self.reload or () if pattern.strip())
        if not (patterns or self.reload_since or self.reload_before):
            return None
        # Only a pick without patterns refills a table that was dropped.
        return Pick((), () if patterns == ("*",) else patterns, self.reload_since, self.reload_before)
