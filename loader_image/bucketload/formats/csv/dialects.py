"""Works out a CSV file's separator from its first rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from bucketload.config import Csv
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion, suggest
from bucketload.formats.csv.records import Dialect, records
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import count_header_words, used_width, value_kind
from bucketload.formats.grids.titles import SAMPLE_ROWS, index_below_title, read_head, sample_rows

SEPARATORS = ",;\t|"
_TITLE_BYTES = 64 << 10  # The header starts within this.
_USUAL = {".tsv": "\t", ".psv": "|"}
_FIELDS = re.compile(r"(?:#.*\n)*?#Fields: *(.*?)\s*\n(?:#.*\n)*(.*)")  # as web servers and CloudFront write
_OTHER_SEPARATOR = re.compile(r"[\x01-\x08\x1c-\x1f~^¦§¬:!*=]+")
_PADDING = r"[~^*#@!$%&=:|;'\x01-\x08\x1c-\x1f]"

_dialect = lru_cache(Dialect)  # Small files then share its compiled patterns.

Candidate = tuple[Dialect, list[Record]]
"""A dialect, and the file's first records as that dialect splits them."""


def find_dialect(text: str, settings: Csv, extension: str, line: int, final: bool) -> Candidate:
    """Choose the dialect for the start of a file, which is on `line`. `final` says that the text is the whole file."""

    def head_of(dialect: Dialect) -> list[Record]:
        return read_head(it for it in records(text, dialect, line, final) if not it.is_comment)

    def read(delimiter: str) -> Candidate:
        dialect = _dialect(
            delimiter,
            settings.quote_mark,
            settings.escape,
            escape_in_quotes=settings.escape_in_quotes,
            comment=settings.comment,
        )
        head = head_of(dialect)
        if f"{delimiter} " in text[:4096] and _is_spaced(head, dialect):
            dialect = replace(dialect, spaced=True)
            head = head_of(dialect)
        return dialect, head

    if not settings.names and text.startswith("#") and (fields := _FIELDS.match(text[:_TITLE_BYTES])):
        raise _fields_comment_error(fields, line)
    if settings.delimiter:
        return read(settings.delimiter)
    dialect, head = _likeliest_candidate(read, text, _USUAL.get(extension, ","))
    is_misfit = settings.names and not _has_width(head, width := len(settings.names))
    if is_misfit and (others := [it for it in SEPARATORS if it in text and _has_width(read(it)[1], width)]):
        problem = (
            f"its separator seems to be {dialect.delimiter!r}, but only another gives a cell for each name"
        )
        raise BadFile(
            Kind.SEPARATOR, problem, *(suggest("csv", "if that is it", delimiter=it) for it in others)
        )
    if rows := [it for it in head[index_below_title(head) or 0 :] if not it.is_blank][:SAMPLE_ROWS]:
        _check_separator(rows, dialect, settings)
    return dialect, head


def one_column_suggestions(text: str) -> list[Suggestion]:
    """Suggest a separator that the text lacks, for a file of one column whose commas are only text."""
    unused = (delimiter for delimiter in SEPARATORS[1:] if delimiter not in text)
    return [suggest("csv", "if it has one column", delimiter=delimiter) for delimiter in unused][:1]


def _likeliest_candidate(read: Callable[[str], Candidate], text: str, usual: str) -> Candidate:
    """Try each separator, and return the one whose rows agree best in width. Raises BadFile on a tie."""
    first = read(usual)
    first_line = next((record.raw for record in first[1] if not record.is_blank), "")
    others = [it for it in SEPARATORS if it != usual and it in text[:_TITLE_BYTES]]
    if _width_agreement(first[1])[0] == 1 and not any(delimiter in first_line for delimiter in others):
        return first
    options = [first, *map(read, others)]
    best, *rest = sorted(options, key=lambda option: _width_agreement(option[1]), reverse=True)
    agreement, width = score = _width_agreement(best[1])
    titled = [
        (option, table)
        for option in options
        if (below := index_below_title(option[1])) and (table := option[1][below:])
        if agreement <= 0.5 or (agreement < 1 and count_header_words(table[0].cells, sample_rows(table[1:])))
    ]
    if titled:
        return max(titled, key=lambda found: _width_agreement(found[1]))[0]
    if width < 2:
        return first
    if rest and _width_agreement(rest[0][1]) == score:
        both = [best[0].delimiter, rest[0][0].delimiter]
        problem = f"both {both[0]!r} and {both[1]!r} could be its separator, `csv.delimiter`"
        # Commas turn up inside cells more often than the others do.
        choices = (suggest("csv", delimiter=it) for it in sorted(both, key=lambda it: it == ","))
        raise BadFile(Kind.SEPARATOR, problem, *choices)
    return best


def _width_agreement(head: Sequence[Record]) -> tuple[float, int]:
    """Return the share of rows that are as wide as the first, and that width."""
    widths = [0 if record.fault else len(record.cells) for record in head if not record.is_blank]
    return (widths.count(widths[0]) / len(widths), widths[0]) if widths and widths[0] > 1 else (0, 0)


def _has_width(head: Sequence[Record], width: int) -> bool:
    """Whether most rows have that many cells, not counting empty ones beyond them."""
    rows = sample_rows(head)
    return 2 * sum(used_width(row) <= width <= len(row) for row in rows) > len(rows)


def _is_spaced(head: list[Record], dialect: Dialect) -> bool:
    """Whether a space follows every separator of the header."""
    header = head[index_below_title(head) or 0 :]
    raw = next((record.raw for record in header if not record.is_blank), "")
    bare = dialect.quoted.sub("x", raw) if dialect.quote else raw
    delimiter = re.escape(dialect.delimiter)
    return dialect.delimiter in bare and not re.search(f"{delimiter}(?! |$)", bare)


def _check_separator(rows: Sequence[Record], dialect: Dialect, settings: Csv) -> None:
    """Raise BadFile if the real separator or quote seems to be an unusual one.

    Split at the wrong place, or nowhere, the file would still load as a table.
    """
    first, usual = rows[0], suggest("csv", "if it is right as it is", delimiter=dialect.delimiter)
    if len(first.cells) == 1:
        if found := _unusual_separator(
            ["".join(filter(None, it.cells[:1])) for it in rows], [it.raw for it in rows]
        ):
            problem = (
                f"it would load as one column of whole lines, though {found!r} seems to separate its cells"
            )
            is_line_of_data = {"header": False} if _is_line_of_a_log(first.raw) else {}
            whole_lines = suggest(
                "csv", "if it has one column", delimiter=dialect.delimiter, **is_line_of_data
            )
            choices = (suggest("csv", "if it does", delimiter=found), whole_lines)
            raise BadFile(Kind.SEPARATOR, problem, *choices, line=first.line)
        return
    if settings.quote is None and all(re.fullmatch(r"'.*'", cell or "") for cell in first.cells):
        raise BadFile(Kind.QUOTES, "its cells seem to be in single quotes", suggest("csv", quote="'"), usual)
    padded = set(re.findall(f"{_PADDING}*{re.escape(dialect.delimiter)}{_PADDING}*", first.raw))
    whole = padded.pop() if len(padded) == 1 else ""
    if whole.strip(dialect.delimiter) and len(rows) > 1 and whole in rows[1].raw:
        problem = f"its separator, `csv.delimiter`, seems to be {whole!r}, not {dialect.delimiter!r}"
        raise BadFile(Kind.SEPARATOR, problem, suggest("csv", delimiter=whole), usual, line=first.line)


def _unusual_separator(cells: list[str], lines: list[str]) -> str | None:
    """For lines that were each read as one cell, return a mark that seems to separate values within them."""
    if cells[0] != lines[0] and '" "' not in lines[0]:  # It is in quotes, as one cell.
        return None
    if _is_line_of_a_log(lines[0]):
        return " "
    for mark in _OTHER_SEPARATOR.findall(lines[0])[:1]:
        if len(lines) > 1 and len({line.count(mark) for line in lines}) == 1 and not value_kind(lines[0]):
            return str(mark)
    header, *rows = [line.split() for line in lines]
    if len(header) > 1 and rows and all(len(row) == len(header) for row in rows):
        return " " if len(header) > 2 or (lines[0].islower() and count_header_words(header, rows)) else None
    return None


def _is_line_of_a_log(line: str) -> bool:
    words = line.split()
    return len(words) >= 4 and sum(bool(re.search(r"\d", word)) for word in words) >= 2


def _fields_comment_error(fields: re.Match[str], line: int) -> BadFile:
    advice = suggest("csv", delimiter="\t" if "\t" in fields[2] else " ", comment="#", null_values=["-"])
    return BadFile(Kind.HEADER, "it is a log that names its columns in a #Fields comment", advice, line=line)
