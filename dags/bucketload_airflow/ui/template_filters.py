"""The templates' filters."""

import re
from datetime import UTC, datetime

from markupsafe import Markup

from bucketload.errors.wording import plural, printable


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


def prose(message: str) -> Markup:
    """Escape a message for HTML, and set what it has in backticks as code."""
    parts = re.split(r"`([^`]+)`", printable(message))
    return Markup().join(Markup("<code>{}</code>").format(it) if n % 2 else it for n, it in enumerate(parts))


FILTERS = {it.__name__: it for it in (moment, ago, number, compact, prose, plural, printable)}
