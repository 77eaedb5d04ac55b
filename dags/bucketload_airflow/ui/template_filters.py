"""The templates' filters."""

from datetime import UTC, datetime

from bucketload.errors.causes import SourceKeys, Suggestion
from bucketload.errors.wording import plural, printable
from bucketload.modes.prepared import ROWS_STAY
from bucketload_airflow.ui.prose import prose


def moment(time: datetime) -> str:
    """Write a time in full, in UTC."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length, least in (("day", 86400, 2), ("hour", 3600, 1), ("minute", 60, 1)):
        if seconds >= length * least:
            return f"{plural(int(seconds // length), unit)} ago"
    return "just now"


def number(value: int) -> str:
    return f"{value:,}"


def compact(value: float) -> str:
    """Shorten a number, as in 1.2k or 35M."""
    for suffix in ("", "k", "M", "B"):
        if value < 999.5:
            return f"{value:.3g}{suffix}"
        value /= 1000
    return f"{value:,.0f}T"


def reason(message: str) -> str:
    """A hold's message, less its word on earlier rows. That may no longer be true, and the page has the truth."""
    return message.removesuffix(f". Meanwhile {ROWS_STAY}")


def one_line(settings: SourceKeys) -> str:
    return printable(str(Suggestion(settings))[1:-1].replace("` and `", ", "))


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


FILTERS = {
    it.__name__: it
    for it in (moment, ago, number, compact, reason, one_line, sentence, prose, plural, printable)
}
