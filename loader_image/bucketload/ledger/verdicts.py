"""What a planner or a loader has decided about a pending entry, before the ledger records it."""

from dataclasses import dataclass
from typing import Any, Self

from bucketload.errors import FileGone
from bucketload.errors.causes import Cause, message_of
from bucketload.ledger.entries import Entry
from bucketload.ledger.states import State


@dataclass(frozen=True)
class Verdict:
    entry_id: int
    state: State
    message: str | None = None
    is_open: bool = False
    """Whether the file gets another try once the source's settings change."""
    is_resend: bool = False
    sha256: bytes | None = None
    rows: int = 0
    rejected_rows: int = 0
    removed_rows: int = 0
    causes: tuple[Cause, ...] = ()
    has_overruled: bool = False

    def as_data(self) -> dict[str, Any]:
        causes = [cause.as_data() for cause in self.causes]
        return vars(self) | {"sha256": self.sha256 and self.sha256.hex(), "causes": causes}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "state": State(data["state"]),
            "sha256": data["sha256"] and bytes.fromhex(data["sha256"]),
            "causes": tuple(map(Cause.from_data, data["causes"])),
        }
        return cls(**data | typed)


def held(entry: Entry, *causes: Cause) -> Verdict:
    return Verdict(entry.id, State.HELD, message_of(causes), is_open=True, causes=causes)


def ignored_for_now(entry: Entry, why: str) -> Verdict:
    return Verdict(entry.id, State.IGNORED, why, is_open=True)


def resend(entry: Entry, sha256: bytes) -> Verdict:
    """It keeps its hash only if that shows it to be a copy from before its source moved."""
    proof = sha256 if sha256 == entry.hash_before_move else None
    why = "it has the same bytes as the loaded version"
    return Verdict(entry.id, State.IGNORED, why, is_resend=True, sha256=proof)


def missing(entry: Entry, error: FileGone) -> Verdict:
    return Verdict(entry.id, State.MISSING, str(error))
