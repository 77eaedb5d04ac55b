"""Recognises what lies above a header: a title, notes, comments or another header."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from bucketload.config import Grid
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion, suggest
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import (
    Row,
    count_header_words,
    filled_cells,
    is_lone_phrase,
    looks_like_names,
    used_width,
)
from bucketload.schema.names import distinct_names

SAMPLE_ROWS = 40
_MOST_HEAD_ROWS = 400
_MOST_TITLE_ROWS = 15  # More than these are never skipped without a setting.
_ONE_VALUE = re.compile(r"-?[\d.]+,\d+|[^,]*(, [^,]*)+")  # with a decimal comma, or prose
_COMMENT = re.compile(r"\s*(#+|//)(?! of | \w+$)(\s+\S|\S*[\s:])|.*[^\W\d]:? \d{4}-\d\d-\d\d")


def read_head(records: Iterator[Record]) -> list[Record]:
    """Take a file's first records: any blank ones, and enough others to tell a title from a header."""
    head: list[Record] = []
    for record in records:
        head.append(record)
        if not record.is_blank:
            break
    start = len(head)
    head += islice(records, SAMPLE_ROWS)
    if head and count_header_words(head[start - 1].cells, sample_rows(head[start:])[:5]) < 2:
        head += islice(records, _MOST_HEAD_ROWS - SAMPLE_ROWS)
    return head


def sample_rows(records: Sequence[Record]) -> list[Row]:
    """Return the cells of the first few records that are not blank."""
    return [*islice((record.cells for record in records if not record.is_blank), SAMPLE_ROWS)]


def index_below_title(head: Sequence[Record]) -> int | None:
    """Return where the table starts, if something like a title is above it.

    That is the last row that is wider than those above it, and that the rows below agree with.
    """
    found, widest, only_lone_cells, rows_above = None, 0, True, 0
    for index, record in enumerate(head):
        if not (width := used_width(record.cells)):
            continue
        is_wider = 0 < widest < width and not record.fault and len(filled_cells(record.cells)) > 1
        if is_wider and _starts_a_table(head, index, widest, rows_above if only_lone_cells else None):
            found = index
        widest, rows_above = max(widest, width), rows_above + 1
        only_lone_cells = only_lone_cells and len(filled_cells(record.cells)) == 1
    return found


def _starts_a_table(
    head: Sequence[Record], index: int, width_above: int, lone_cells_above: int | None
) -> bool:
    """Whether the row at `index` is the first of a table.

    `lone_cells_above` counts the rows above, if each has just one cell.
    """
    row, below, is_set_apart = head[index].cells, sample_rows(head[index + 1 :]), head[index - 1].is_blank
    agreeing = [other for other in below if used_width(other) > width_above]
    if not looks_like_names(row):
        return 0 < (lone_cells_above or 0) <= 3 and len(agreeing) == len(below) > 0
    if not below:
        return bool(lone_cells_above and is_set_apart)
    if len(agreeing) * 2 > len(below):
        return bool(lone_cells_above or is_set_apart or count_header_words(row, agreeing))
    # A short table may have as many lines of remarks below it.
    return below[:1] == agreeing[:1] and count_header_words(row, agreeing) > 0


def is_surely_title(head: Sequence[Record], below: int) -> bool:
    """Whether the rows above index `below` are so plainly a title that they can be skipped without a setting."""
    above, header = sample_rows(head[:below]), head[below].cells
    return (
        len(above) < _MOST_TITLE_ROWS
        and (len(above) == 1 or head[below - 1].is_blank or any(map(is_lone_phrase, above)))
        and all(len(filled_cells(row)) == 1 for row in above)
        and looks_like_names(header)
        and len(set(filled_cells(header).values())) == len(filled_cells(header))
        and (head[below - 1].is_blank or count_header_words(header, sample_rows(head[below + 1 :])[:2]) > 0)
    )


def index_below_comments(head: Sequence[Record], has_header: bool) -> int | None:
    """Return the index of the first row after lines such as `# exported by ops`, unless those are the header."""
    starts = ((index, filled_cells(it.cells).get(0, "")) for index, it in enumerate(head) if not it.is_blank)
    top = next(starts, (0, ""))[1]
    if not _COMMENT.match(top):
        return None
    if (first := next((index for index, start in starts if not _COMMENT.match(start)), None)) is None:
        return None
    is_marked = top.startswith(("#", "//"))
    return first if (looks_like_names(head[first].cells) if has_header else is_marked) else None


def doubtful_title_error(head: Sequence[Record], below: int, settings: Grid, *others: Suggestion) -> BadFile:
    """Build the error for rows above the table that may or may not be a title."""
    start = next(record.line for record in head if not record.is_blank)
    unit, line = settings.unit, head[below].line
    first, *rest = sample_rows(head[:below])
    problem = f"{unit} {start} looks like a title or a note, with the table on {unit} {line}"
    if len(rest) > 2 and count_header_words(first, rest):
        remedy = f"If the rows above it are no data, `{settings.section}: {{skip_rows: {line - 1}}}` leaves them out"
        return BadFile(
            Kind.HEADER, f"another table seems to start on {unit} {line}", remedy=remedy, line=line
        )
    as_it_is = suggest(settings.section, "if nothing is to be skipped", skip_rows=0)
    skip = suggest_header_at(head, below, settings, "to skip it")
    is_one_column = not rest and all(_ONE_VALUE.fullmatch(it.raw) for it in head[below:] if not it.is_blank)
    choices = (*others, skip) if is_one_column else (skip, *others)
    return BadFile(Kind.HEADER, problem, *choices, as_it_is, line=start)


def suggest_header_at(head: Sequence[Record], index: int, settings: Grid, when: str) -> Suggestion:
    """Suggest the settings that make a row the header.

    Where its names repeat or are missing, the row above completes them.
    """
    keys: dict[str, object] = {"skip_rows": head[index].line - 1}
    own = filled_cells(head[index].cells)
    above = filled_cells(head[index - 1].cells) if index else {}
    repeats = len(set(own.values())) < len(own)
    if settings.header is not False and (repeats or (len(above) > 1 and above.keys() - own.keys())):
        names: list[str | None] = []
        group = ""
        for at in range(max(own) + 1):
            group = above.get(at, group) if len(above) > 1 else ""
            names.append(f"{group} {own.get(at, '')}".strip() or None)
        keys |= {"header": True, "names": distinct_names(names)}
    return suggest(settings.section, when, **keys)
