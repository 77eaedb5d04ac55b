"""Patterns for SQL, from a file's name as a person types it. Only `*` is special, and stands for any text."""

import re
import unicodedata
from collections.abc import Iterator

# The escapes that `printable` writes, or some blanks, or any one character.
_PIECE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|[tnr])|\s+|.", re.DOTALL)
_BLANKS = "[ \t\xa0\u2000-\u200a\u202f\u205f\u3000]+"


def like_pattern(text: str) -> str:
    return text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_").replace("*", "%")


def regex_as_shown(text: str, any_case: bool = False) -> str:
    """For the names that look like the text on a page. `any_case` is for `~*`, which knows only ASCII's cases."""

    def regex(piece: str) -> str:
        if _is_plain(piece):
            return ".*" if piece == "*" else re.escape(piece)
        if piece.isspace():
            return _BLANKS
        written = {piece, piece.encode().decode("unicode_escape")} if len(piece) > 1 else {piece}
        cased = written | {case(piece) for case in (str.lower, str.upper, str.casefold) if any_case}
        forms = cased | {unicodedata.normalize("NFD", it) for it in cased}
        storable = (it for it in sorted(forms) if not re.search("[\0\ud800-\udfff]", it))
        return f"(?:{'|'.join(map(re.escape, storable))})"

    return "".join(map(regex, _pieces(text)))


def rough_like_pattern(text: str) -> str:
    """It matches all that `regex_as_shown` does, and far more quickly."""
    return like_pattern("".join(it if _is_plain(it) else "*" for it in _pieces(text)))


def _pieces(text: str) -> Iterator[str]:
    return iter(_PIECE.findall(unicodedata.normalize("NFC", text)))


def _is_plain(piece: str) -> bool:
    return len(piece) == 1 and piece.isascii() and not piece.isspace()
