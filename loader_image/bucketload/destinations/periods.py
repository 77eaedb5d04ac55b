"""What an `OverwritePeriods` does with each period, once a destination has counted its rows."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from bucketload.destinations.changes import Committed, NoRowInCommon, OverwritePeriods, SmallPeriod
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind

MAX_PERIODS = 10_000  # in one delivery

Key = TypeVar("Key", bound=Hashable)


@dataclass
class Period:
    name: str
    """Its values as text, for a message."""
    rows: int
    """How many the new file has."""
    stored: Counter[int | None] = field(default_factory=Counter)
    """How many the table has, by `_file_id`."""


def check_count(periods: int) -> None:
    if periods > MAX_PERIODS:
        problem = f"it has more than {MAX_PERIODS:,} periods, the limit"
        raise BadFile(
            Kind.LIMIT, problem, remedy="Check `snapshot.per`. For one row per key, use `mode: merge`"
        )


class Plan(Generic[Key]):
    """A destination knows each period by a key of its own choosing."""

    def __init__(self, change: OverwritePeriods, periods: Mapping[Key, Period]) -> None:
        self._change, self._periods = change, periods
        self.taken = {
            key: it
            for key, it in periods.items()
            if it.stored.keys().isdisjoint(change.newer_ids) and (it.stored or change.takes_empty_periods)
        }
        """The periods whose rows the file's replace."""
        self.losing_ids = {id for it in self.taken.values() for id in it.stored if id is not None}
        self.outdated_rows = sum(it.rows for key, it in periods.items() if key not in self.taken)

    def unmet(self, has_a_row_in_common: Callable[[int], bool]) -> NoRowInCommon | SmallPeriod | None:
        """The function says whether the new file has a row in common with the stored rows of another."""
        rivals = {id for it in self._periods.values() for id in it.stored}
        for other in self._change.overlap.replaced:
            if other.old_id in rivals and not has_a_row_in_common(other.old_id):
                return NoRowInCommon([other])
        small = [it for it in self.taken.values() if it.rows < it.stored.total() * self._change.min_share]
        worst = min(small, key=lambda it: it.rows / it.stored.total(), default=None)
        return SmallPeriod(worst.name, worst.rows, worst.stored.total()) if worst else None

    def committed(
        self, read_again_rows: int, still_with_rows: Collection[int | None], count_rows: Callable[[], int]
    ) -> Committed:
        removed = read_again_rows + sum(it.stored.total() for it in self.taken.values())
        emptied = sorted(self.losing_ids.difference(still_with_rows))
        lost = sum((it.stored for it in self.taken.values()), Counter[int | None]())
        return Committed(
            {self._change.file.id: removed},
            emptied_ids=emptied,
            restated_rows={id: rows for id, rows in lost.items() if id is not None},
            outdated_rows=self.outdated_rows,
            left_empty=not count_rows() if self._change.stand_ins else None,
        )
