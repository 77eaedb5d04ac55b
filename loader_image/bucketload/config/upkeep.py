"""The keys that look after a feed over the years: where its files go once they have loaded, and what is let go."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from bucketload.config.sections import Folder, Section, duration

Age = Annotated[str, Field(pattern=r"^[0-9]{1,4}[smhd]$")]


class AfterLoad(Section):
    move_to: Folder | None = None
    """The folder to [move loaded files to](../upkeep.md#moving-or-deleting-loaded-files), such as
    `s3://archive/orders/`. `reload` reads them there."""
    delete: bool = False
    """Delete them instead."""
    after: Age = "0s"
    """How long after it has loaded a file goes, such as `7d`."""
    with_rejects: bool = False
    """Whether a file also goes if some of its rows were set aside. A held file never does."""

    @model_validator(mode="after")
    def _check_one_choice(self) -> Self:
        if self.delete == bool(self.move_to):
            raise ValueError("it needs either `move_to` or `delete: true`")
        return self

    @property
    def delay(self) -> timedelta:
        return duration(self.after)


class Retain(Section):
    replaced_rows: Age | None = None
    """How long `restore` can bring back replaced or unloaded rows, such as `30d`. By default, for ever."""
    rejects: Age | None = None
    """How long bad rows are kept. By default, for ever."""
    runs: Age | None = None
    """How long the ledger keeps a run and its batches. By default, for ever. It never forgets a file."""
