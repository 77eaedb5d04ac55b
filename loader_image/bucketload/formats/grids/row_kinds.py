"""What a row of a CSV file or a sheet looks like: names, data, totals or a remark."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from bucketload.schema.reading import NULL_WORDS

Row = Sequence[str | None]

NUMBER = re.compile(r"[-+(<>]?[$€£]?\.?\d[\d.,' \u00a0\u202f]*([eE][-+]\d+)?[)%€]?")
_SHAPES = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?"),
    "number": NUMBER,
    "time": re.compile(r"\d\d?:\d\d(:\d\d)?"),
    "boolean": re.compile(r"(?i)true|false"),
    "address": re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-\w{12}"),
}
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


def shape(cell: str | None) -> str | None:
    """None for a word, or nothing."""
    text = (cell or "").strip()
    return next((name for name, pattern in _SHAPES.items() if pattern.fullmatch(text)), None)


def filled(row: Row) -> dict[int, str]:
    return {at: cell.strip() for at, cell in enumerate(row) if cell and not cell.isspace()}


def extent(row: Row) -> int:
    """Its width, without the empty cells at its end."""
    return next((at for at in range(len(row), 0, -1) if (row[at - 1] or "").strip()), 0)


def looks_like_names(row: Row) -> bool:
    """Years may be names, as in a table with a column for each."""
    return all(it not in NULL_WORDS and shape(it) in (None, "year") for it in filled(row).values())


def looks_like_data(row: Row, beneath: Sequence[Row]) -> bool:
    """Whether it has values like those below it, rather than names for them."""
    if not beneath:
        return any(map(shape, row)) and not looks_like_names(row)
    alike = [
        it
        for it, under in zip(row, beneath[0], strict=False)
        if it and shape(it) and shape(it) == shape(under)
    ]
    if words_over_values(row, beneath[:1]):
        return bool(alike) and not _are_labels(alike)
    if alike:
        return True
    if words_over_values(row, beneath[1:]):
        return False
    for cell, *under in zip_longest(row, *(other for other in beneath if list(other) != list(row))):
        is_repeated = cell and not cell.islower() and cell in under and len({*under} - {None, ""}) > 1
        if is_repeated or (cell in NULL_WORDS and _are_values(under)):
            return True
    return False


def words_over_values(row: Row, beneath: Sequence[Row]) -> int:
    """In how many columns the row has a word, with nothing but values such as numbers or dates below it."""
    return sum(
        _is_something(cell) and not shape(cell) and _are_values(under)
        for cell, *under in zip_longest(row, *beneath)
    )


def is_remark(row: Row, data: Sequence[Row]) -> bool:
    """Whether it starts with words that close a file, or with a phrase unlike anything in the rows of data."""
    if not (cells := filled(row)):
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
    cells = list(filled(row).values())
    return len(cells) == 1 and bool(_PHRASE.search(cells[0]))


def could_be_data(row: Row, data: Sequence[Row], width: int) -> bool:
    """For a line that the source says to skip: whether nothing sets it apart from the rows of data."""
    cells = filled(row)
    if not cells or is_remark(row, data) or (len(cells) == 1 and len(row) < width) or extent(row) > width:
        return False
    column, first = next(iter(cells.items()))
    if any(map(TOTALS_LABEL.fullmatch, cells.values())) or COUNT_LABEL.fullmatch(first):
        return False
    if is_lone_phrase(row) and data and all(len(filled(other)) > 1 for other in data):
        return False
    lacks_its_label = column > 0 and all(0 in filled(other) for other in data)
    if (lacks_its_label or MENTIONS_TOTAL.search(first)) and _may_be_sums(cells, data):
        return False
    # A word among numbers is a bad value, unless it stands first, as a label does, or there is nothing else.
    words = words_over_values(row, data)
    return not (words_over_values([first if column == 0 else None], data) or words == len(cells) or words > 1)


def _may_be_sums(cells: dict[int, str], data: Sequence[Row]) -> bool:
    """Whether some number in it is as large as all those in its column together. Only digits are compared."""

    def size(cell: str | None) -> float:
        whole = re.sub(r"[.,]\d{1,2}\D*$", "", cell or "")
        return float(re.sub(r"\D", "", whole) or 0) if shape(cell) in ("number", "year") else 0

    columns = ([other[at] for other in data if at < len(other)] for at in cells)
    return not data or any(
        shape(cell) and (size(cell) >= sum(map(size, above)) > 0 or any("-" in (it or "") for it in above))
        for cell, above in zip(cells.values(), columns, strict=True)
    )


def _are_labels(cells: Sequence[str]) -> bool:
    """Whole numbers that rise, as the headers of a matrix do."""
    if not all(cell.strip().isdecimal() for cell in cells):
        return False
    numbers = [int(cell[:18]) for cell in cells]
    return numbers[0] <= 1 if len(numbers) == 1 else all(a < b for a, b in pairwise(numbers))


def _are_values(cells: Sequence[str | None]) -> bool:
    values = [cell for cell in cells if _is_something(cell)]
    return bool(values) and all(map(shape, values))


def _is_something(cell: str | None) -> bool:
    text = (cell or "").strip()
    return text not in NULL_WORDS and not _NO_VALUE.fullmatch(text)
