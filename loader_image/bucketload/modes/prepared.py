"""A file that has been validated and staged, as a mode is given it."""

from dataclasses import dataclass

from bucketload.destinations.changes import StagedFile
from bucketload.errors.wording import plural
from bucketload.ledger.entries import Entry
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict
from bucketload.storage.spools import Spool
from bucketload.validate.result import Validated

ROWS_STAY = "the earlier version's rows stay"


@dataclass(frozen=True)
class Prepared:
    entry: Entry
    sha256: bytes
    validated: Validated
    staged: StagedFile
    rejects: Spool

    @property
    def id(self) -> int:
        return self.entry.id

    @property
    def rows(self) -> int:
        return self.validated.rows

    def loaded(self) -> Verdict:
        rejected = self.validated.rejected
        return Verdict(
            self.id, State.LOADED, self._message(), sha256=self.sha256, rows=self.rows, rejected_rows=rejected
        )

    def ignored_as_empty(self) -> Verdict:
        """For a new version that would replace some rows with none."""
        message = self._message(f"it has no rows, so {ROWS_STAY}")
        return Verdict(self.id, State.IGNORED, message, rejected_rows=self.validated.rejected)

    def close(self) -> None:
        self.staged.spool.close()
        self.rejects.close()

    def _message(self, *first: str) -> str | None:
        notes = [*first, *self.validated.notes]
        if self.validated.rejected:
            notes.append(f"{plural(self.validated.rejected, 'bad row')} set aside in bucketload.rejects")
        return "; ".join(notes) or None
