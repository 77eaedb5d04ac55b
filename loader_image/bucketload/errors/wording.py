"""Helpers for putting users' text and counts into a message."""

from collections.abc import Iterable


def quote(text: str, limit: int = 80) -> str:
    """Quote a user's text for a message, shortened and with its control characters escaped."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def printable(text: str) -> str:
    """Escape control characters, so that the text cannot forge a log line."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """Join names with commas, and only count those past the first few."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
