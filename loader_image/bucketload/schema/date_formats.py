"""Date formats such as `%d/%m/%Y`: turning one into a regular expression, and guessing one from a value."""

import re

_PARTS = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<short_year>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "b": r"(?P<month_name>[a-z]{3,9})",
    "B": r"(?P<month_name>[a-z]{3,9})",
    "d": r"(?P<day>\d\d?)",
    "a": r"[a-z]{3,9}",
    "A": r"[a-z]{3,9}",
    "H": r"(?P<hour>\d\d?)",
    "I": r"(?P<hour>\d\d?)",
    "M": r"(?P<minute>\d\d)",
    "S": r"(?P<second>\d\d)",
    "f": r"(?P<fraction>\d{1,9})",
    "p": r"(?P<half>[ap]m)",
    "z": r"(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)",
    "%": "%",
}
EPOCH_DIGITS = {"epoch_seconds": 6, "epoch_millis": 3, "epoch_micros": 0}  # short of microseconds
EPOCHS = ("epoch_days", *EPOCH_DIGITS)
# Not calendar.month_name, which follows the locale.
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_CLOCK = re.compile(
    r"(?i)(?<!\d)\d\d?:\d\d(?P<second>:\d\d)?(?:(?P<mark>[.,])\d+)?(?:(?P<gap> ?)(?P<half>[ap]m))?"
    r"(?:(?P<space> ?)(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?))?"
)
_BY_LENGTH = {  # for values that are nothing but digits
    6: ["%Y%m", "%y%m%d"],
    8: ["%Y%m%d", "%d%m%Y", "%m%d%Y"],
    10: ["epoch_seconds"],
    12: ["%Y%m%d%H%M"],
    13: ["epoch_millis"],
    14: ["%Y%m%d%H%M%S"],
    16: ["epoch_micros"],
}


def format_pattern(format: str) -> str:
    """Return a format's regular expression, with a group for each part.

    Raises ValueError if the format is not valid.
    """
    pieces = re.split("%(.?)", format)
    literals, codes = pieces[::2], pieces[1::2]
    if unknown := [code for code in codes if code not in _PARTS]:
        raise ValueError(f"%{unknown[0]} is not one of {' '.join('%' + code for code in _PARTS)}")
    if ("I" in codes) != ("p" in codes):
        raise ValueError("%I and %p go together")
    parts = [_PARTS[code] for code in codes]
    if not any(literals):  # With nothing between the parts, only their width tells them apart.
        parts = [part.replace(r"\d\d?", r"\d\d") for part in parts]
    escaped = (re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", literal) for literal in literals)
    pattern = "".join(literal + part for literal, part in zip(escaped, [*parts, ""], strict=True))
    try:
        groups = re.compile(pattern).groupindex
    except re.error as error:
        raise ValueError("it gives a part twice") from error
    if not groups:
        raise ValueError(f"it needs codes such as %d/%m/%Y, or one of {', '.join(EPOCHS)}")
    return pattern


def with_zone_code(format: str) -> str:
    """A format that ends in a literal Z or UTC says the zone just as %z does."""
    return format if "%z" in format else re.sub(r"(%\w|[^%\w])(Z|UTC|GMT|\+00:?00)$", r"\1%z", format)


def looks_like_iso(format: str) -> bool:
    """Whether its values could pass for ISO dates, with the day and month swapped."""
    return bool(re.match("%Y.?%d", format))


def puts_day_first(format: str) -> bool | None:
    """Whether a format has the day before the month. None if it does not start with those two."""
    return {"dm": True, "md": False}.get("".join(re.findall("%(.)", format)[:2]))


def formats_like(example: str) -> list[str]:
    """Guess the formats of a value such as `09-Mar-11 9:30 PM`. Some of them may not fit it."""
    if example.isdecimal():
        return _BY_LENGTH.get(len(example), [])
    pieces = re.split(r"(%.|\d+|[a-zA-Z]+)", _CLOCK.sub(_clock_format, example.replace("%", "%%"), count=1))
    for at, piece in enumerate(pieces):
        if piece[:3].lower() in (month[:3] for month in MONTHS):
            pieces[at] = "%b"
        elif piece[:3].lower() in _WEEKDAYS:
            pieces[at] = "%a"
    numbers = [at for at, piece in enumerate(pieces) if piece.isdecimal()]
    formats = []
    for order in ("dmy", "mdy", "ymd", "my", "ym"):
        if len(codes := order.replace("m", "") if "%b" in pieces else order) == len(numbers):
            chosen = {
                at: "%Y" if code == "y" and len(pieces[at]) == 4 else f"%{code}"
                for at, code in zip(numbers, codes, strict=True)
            }
            formats.append("".join(chosen.get(at, piece) for at, piece in enumerate(pieces)))
    return list(dict.fromkeys(formats))


def _clock_format(clock: re.Match[str]) -> str:
    parts = (
        "%I:%M" if clock["half"] else "%H:%M",
        clock["second"] and ":%S",
        clock["mark"] and f"{clock['mark']}%f",
        clock["half"] and f"{clock['gap']}%p",
        clock["zone"] and f"{clock['space']}%z",
    )
    return "".join(filter(None, parts))
