"""Judges what a row of a CSV file or a sheet looks like: names, data, totals or a remark."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from bucketload.schema.reading import NULL_WORDS

Row = Sequence[str | None]

NUMBER = re.compile(r"[-+(<>]?[$€£]?\.?\d[\d.,' \u00a0\u202f]*([eE][-+]\d+)?[)%€]?")
_VALUE_KINDS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?"),
    "number": NUMBER,
    "time": re.compile(r"\d\d?:\d\d(:\d\d)?"),
    "boolean": re.compile(r"(?i:true|false)"),
    "address": re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-\w{12}"),
}
_ANY_VALUE = re.compile("|".join(f"(?P<{kind}>{it.pattern})" for kind, it in _VALUE_KINDS.items()))
_NO_VALUE = re.compile(r"(?i)|none|nan|unknown|missing|tbd|n\.a\.|[-?.]+")
_TOTAL = r"((grand|sub|overall|report)[ -]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*|合計|合计|итого)"
TOTALS_LABEL = re.compile(rf"(?i)\W*{_TOTAL}(\W*| ?[:(].*| (rows|records|lines|amount|general|général)\W*)")
MENTIONS_TOTAL = re.compile(rf"(?i)\b{_TOTAL}\b")
COUNT_LABEL = re.compile(
    r"(?i)\W*(trl|trailer|footer|(row|record|line)s?[ _]?count|(number|no\.) of (rows|records))\W*"
)
ROW_COUNT = re.compile(r"(?i)\(\d+ rows?( affected)?\)|\d+ (rows?|records?) (selected|exported|found)\.?")
_CLOSING_WORDS = re.compile(
    r"(?i)\W*(end|eof|trl|trailer|footer|(row|record|line)s?[ _]?(count)?|count)(\W*|\W+\d+\W*| of .*)"
    r"|\W*\d+ (rows?|records?|lines?)\b.*|[-=*_ ]{3,}"
)
_NOTE = re.compile(
    r"(?is)([*©†]|# |(sources?|notes?|quelle|key)\s*:|(copyright|confidential|disclaimer)\b"
    r"|(generated|exported|prepared|printed|created|updated|made) (by|on|at|from)\b|page \d|no \w+ (for|in|found)\b).*"
)
_PHRASE = re.compile(r"[^\W\d]:? ")


def value_kind(cell: str | None) -> str | None:
    """Return the kind of value that a cell looks like, such as "date". None for a word or an empty cell."""
    match = _ANY_VALUE.fullmatch((cell or "").strip())
    return match.lastgroup if match else None


def filled_cells(row: Row) -> dict[int, str]:
    """Return the cells that are not blank, trimmed, by position."""
    return {at: cell.strip() for at, cell in enumerate(row) if cell and not cell.isspace()}


def used_width(row: Row) -> int:
    """Return a row's width, without the empty cells at its end."""
    width = len(row)
    while width and not (row[width - 1] or "").strip():
        width -= 1
    return width


def looks_like_names(row: Row) -> bool:
    """Whether every cell could be a column's name. A year could, as in a table with a column for each."""
    return all(it not in NULL_WORDS and value_kind(it) in (None, "year") for it in filled_cells(row).values())


def looks_like_data(row: Row, beneath: Sequence[Row]) -> bool:
    """Whether a row has values like those below it, rather than names for them."""
    if not beneath:
        return any(map(value_kind, row)) and not looks_like_names(row)
    alike = [
        it
        for it, under in zip(row, beneath[0], strict=False)
        if it and value_kind(it) and value_kind(it) == value_kind(under)
    ]
    if count_header_words(row, beneath[:1]):
        return bool(alike) and not _are_numeric_headers(alike)
    if alike:
        return True
    if count_header_words(row, beneath[1:]):
        return False
    for cell, *under in zip_longest(row, *(other for other in beneath if list(other) != list(row))):
        is_repeated = cell and not cell.islower() and cell in under and len({*under} - {None, ""}) > 1
        if is_repeated or (cell in NULL_WORDS and _are_values(under)):
            return True
    return False


def count_header_words(row: Row, beneath: Sequence[Row]) -> int:
    """Count the columns in which the row has a word, with only values such as numbers or dates below it.

    Each is a sign that the row is a header.
    """
    return sum(
        _is_not_null(cell) and not value_kind(cell) and _are_values(under)
        for cell, *under in zip_longest(row, *beneath)
    )


def is_remark(row: Row, data: Sequence[Row]) -> bool:
    """Whether a row starts with words that close a file, or with a phrase unlike anything in the rows of data."""
    if not (cells := filled_cells(row)):
        return False
    column, first = next(iter(cells.items()))
    above = [other[column] or "" for other in data if column < len(other)]
    has_only_counts = all(cell.isdecimal() for cell in list(cells.values())[1:])
    for pattern in (_NOTE, _CLOSING_WORDS) if has_only_counts else (_NOTE,):
        if pattern.fullmatch(first) and not any(map(pattern.fullmatch, above)):
            return True
    if not _PHRASE.search(first):
        return False
    is_lone = len(cells) == 1 and max(map(len, data), default=0) > 2
    return _are_values(above) or (is_lone and not any(map(_PHRASE.search, above)))


def is_lone_phrase(row: Row) -> bool:
    """Whether a row has just one cell filled, with several words."""
    cells = list(filled_cells(row).values())
    return len(cells) == 1 and bool(_PHRASE.search(cells[0]))


def could_be_data(row: Row, data: Sequence[Row], width: int) -> bool:
    """Whether nothing sets a row apart from the rows of data. It is asked of lines that the source says to skip."""
    cells = filled_cells(row)
    if not cells or is_remark(row, data) or (len(cells) == 1 and len(row) < width) or used_width(row) > width:
        return False
    column, first = next(iter(cells.items()))
    if any(map(TOTALS_LABEL.fullmatch, cells.values())) or COUNT_LABEL.fullmatch(first):
        return False
    if is_lone_phrase(row) and data and all(len(filled_cells(other)) > 1 for other in data):
        return False
    lacks_its_label = column > 0 and all(0 in filled_cells(other) for other in data)
    if (lacks_its_label or MENTIONS_TOTAL.search(first)) and _may_be_sums(cells, data):
        return False
    # A word among numbers is a bad value, unless it stands first, as a label does, or there is nothing else.
    words = count_header_words(row, data)
    return not (
        count_header_words([first if column == 0 else None], data) or words == len(cells) or words > 1
    )


def _may_be_sums(cells: dict[int, str], data: Sequence[Row]) -> bool:
    """Whether some number in it is as large as all those in its column together. Only digits are compared."""

    def size(cell: str | None) -> float:
        whole = re.sub(r"[.,]\d{1,2}\D*$", "", cell or "")
        return float(re.sub(r"\D", "", whole) or 0) if value_kind(cell) in ("number", "year") else 0

    columns = ([other[at] for other in data if at < len(other)] for at in cells)
    return not data or any(
        value_kind(cell)
        and (size(cell) >= sum(map(size, above)) > 0 or any("-" in (it or "") for it in above))
        for cell, above in zip(cells.values(), columns, strict=True)
    )


def _are_numeric_headers(cells: Sequence[str]) -> bool:
    """Whether the cells are whole numbers that rise, as the headers of a matrix do."""
    if not all(cell.strip().isdecimal() for cell in cells):
        return False
    numbers = [int(cell[:18]) for cell in cells]
    return numbers[0] <= 1 if len(numbers) == 1 else all(a < b for a, b in pairwise(numbers))


def _are_values(cells: Sequence[str | None]) -> bool:
    """Whether some cell is filled, and each filled one is a number, a date or the like."""
    has_value = False
    for cell in cells:
        if cell and _ANY_VALUE.fullmatch(cell.strip()):
            has_value = True
        elif _is_not_null(cell):
            return False
    return has_value


def _is_not_null(cell: str | None) -> bool:
    text = (cell or "").strip()
    return text not in NULL_WORDS and not _NO_VALUE.fullmatch(text)
