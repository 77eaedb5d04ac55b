"""Which days had far fewer or more rows than usual."""

from collections.abc import Sequence
from statistics import median

EARLIER_DAYS = 28
_FAR = 3  # times more, or fewer
_LEAST_DIFFERENCE = 10
_ENOUGH_DAYS, _ENOUGH_WEEKS = 5, 2


def usual_if_far_off(daily_rows: Sequence[int]) -> list[int | None]:
    """For each day that is far off, the usual number of rows. The last day is not over, so it cannot have too few."""
    start = next((day for day, rows in enumerate(daily_rows) if rows), len(daily_rows))

    def judged(day: int, rows: int) -> int | None:
        usual = _usual(daily_rows[max(start, day - EARLIER_DAYS) : day])
        has_too_few = rows * _FAR < usual and day < len(daily_rows) - 1
        is_far_off = (has_too_few or rows > usual * _FAR) and abs(rows - usual) >= _LEAST_DIFFERENCE
        return usual if usual and is_far_off else None

    return [judged(day, rows) for day, rows in enumerate(daily_rows)]


def _usual(earlier: Sequence[int]) -> int:
    """Of the same weekday once there are enough, since many feeds rest at weekends. 0 if nothing is usual yet."""
    if len(same_weekday := earlier[-7::-7]) >= _ENOUGH_WEEKS:
        return round(median(same_weekday))
    return round(median(earlier)) if len(earlier) >= _ENOUGH_DAYS else 0
