"""Turns a file's headers into column names."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, count

# One rule serves every destination, so it keeps to the shortest names, and avoids every system column.
MAX_NAME_BYTES = 63
LINEAGE = FILE_ID, ROW_NUMBER, LOADED_AT = "_file_id", "_row_number", "_loaded_at"
RESERVED = frozenset((*LINEAGE, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"))

# Signs that tell apart headers such as "Sales" and "Sales %".
_SIGNS_AS_WORDS = str.maketrans({"%": " pct ", "#": " num "})


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """Return a header's snake_case name.

    It is the same on every load, and a name that is passed in again stays as it is.
    """
    text = unicodedata.normalize("NFKC", header).strip().translate(_SIGNS_AS_WORDS)
    letters = []
    for before, char, after in zip(" " + text, text, text[1:] + " ", strict=False):
        starts_word = before.islower() or (before.isalnum() and after.islower() and after != "s")
        if char.isupper() and starts_word:
            letters.append("_")
        letters.append(char if unicodedata.category(char)[0] in "LMN" else "_")
    name = re.sub("_+", "_", "".join(letters)).strip("_").lower()
    if not name:
        return f"column_{_fingerprint(text)}"
    if text.startswith("_"):
        name = f"_{name}"
    if name in RESERVED:
        return f"{name}_"
    if len(name.encode()) > MAX_NAME_BYTES:
        stem = name.encode()[: MAX_NAME_BYTES - 9].decode(errors="ignore").rstrip("_")
        return f"{stem}_{_fingerprint(name.replace('_', ''))}"
    return name


@lru_cache(maxsize=4096)
def match_key(header: str) -> str:
    """Return a key that is equal for two spellings of one column, such as `OrderID`, `ORDERID` and `order id`."""
    name = column_name(header)
    if len(name.encode()) > MAX_NAME_BYTES - 5 and re.search("_[0-9a-f]{8}$", name):
        return name[-8:]
    # An underscore between digits carries meaning: q1_10 is not q11_0.
    return name[0] + re.sub(r"(?<!\d)_|_(?!\d)", "", name[1:]).casefold()


def path_below(start: Sequence[str], path: Sequence[str]) -> tuple[str, ...] | None:
    """Return the rest of a path of keys, or None if it does not begin with those, however they are spelled."""
    begins = list(map(match_key, path[: len(start)])) == list(map(match_key, start))
    return tuple(path[len(start) :]) if begins else None


def signs_in(header: str) -> str:
    """Return a header's currency and comparison signs. They change its meaning, but its column name leaves them out."""
    return "".join(sorted({it for it in header if it in "<>≤≥" or unicodedata.category(it) == "Sc"}))


def distinct_names(headers: list[str | None]) -> list[str]:
    """Return a column name for every header, numbered where it is missing or repeated."""
    names: dict[str, None] = {}
    for position, header in enumerate(headers, start=1):
        stem = column_name(header) if header else f"column_{position}"
        numbered = (f"{stem[:50]}_{number}" for number in count(2))
        names[next(name for name in chain([stem], numbered) if name not in names)] = None
    return list(names)


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
