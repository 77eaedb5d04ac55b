"""Finds the header of a CSV file or a sheet, or says why it cannot be found."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from bucketload.config import Grid
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, Suggestion, suggest
from bucketload.errors.wording import plural, quote
from bucketload.formats.chunk import Fault, check_column_count
from bucketload.formats.grids import titles
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import (
    Row,
    could_be_data,
    count_header_words,
    filled_cells,
    looks_like_data,
    looks_like_names,
    used_width,
)
from bucketload.formats.grids.titles import sample_rows
from bucketload.schema.names import column_name, distinct_names

_RULE = re.compile(r"[-=:+]{2,}")


@dataclass(frozen=True)
class Header:
    """A grid's column names, and a sample of the rows below them."""

    names: list[str | None]
    """The columns' names. Unnamed columns at the end are left out, and must stay empty."""
    width: int
    """The most cells that a row may have, those unnamed columns included."""
    skipped: int
    """How many records come before the data."""
    first_rows: list[Row]
    settings: Grid
    notes: tuple[str, ...] = ()
    is_in_file: bool = False
    """Whether a row of the file has these names. Otherwise the source gives them."""

    @cached_property
    def is_sure(self) -> bool:
        """Whether the rows below show it to be a header. Above nothing but text, it might be a row."""
        return count_header_words(self.names, self.first_rows[:5]) > 0

    def fault(self, cells: Row) -> Fault | None:
        """Return what is wrong with the number of a row's cells, if anything."""
        if len(self.names) <= len(cells) <= self.width and used_width(cells) <= len(self.names):
            return None
        if len(cells) == self.width:
            return self.unnamed_value_fault(cells)
        reason = f"it has {plural(len(cells), 'cell')} where the header has {len(self.names)}"
        if self._usual_width != len(cells):
            return Fault(reason, cells=cells)
        remedy = f"If the real header comes later, set `{self.settings.section}.skip_rows`"
        return Fault(
            f"{reason}, as the rows around it do", suggestions=self._width_suggestions, remedy=remedy
        )

    def unnamed_value_fault(self, cells: Row) -> Fault:
        width = max(map(used_width, [cells, *self.first_rows]))
        named = self._suggest_names([*self.names, *[None] * (width - len(self.names))], "to give it a column")
        return Fault("it has a value under no header", suggestions=(named,), cells=cells)

    @cached_property
    def _usual_width(self) -> int | None:
        """The width of the first rows, if there are several and all have the same."""
        widths = {len(row) for row in self.first_rows}
        return widths.pop() if len(widths) == 1 < len(self.first_rows) else None

    @cached_property
    def _width_suggestions(self) -> tuple[Suggestion, ...]:
        """Suggest `names` that are as wide as the rows. Only a person knows which end of the header is wrong."""
        width, names = self._usual_width or 0, self.names
        extra: list[str | None] = [None] * (width - len(names))
        if not extra:
            return (self._suggest_names(names[:width], "if the header's last columns are the missing ones"),)
        at_end = self._suggest_names([*names, *extra], "if the extra cells come last")
        at_start = self._suggest_names([*extra, *names], "if they come first")
        is_numbered = len(extra) == 1 and [row[0] for row in self.first_rows[:2]] == ["1", "2"]
        has_own_number = bool(re.search("(?i)id|no|num|#", names[0] or ""))
        return (at_start, at_end) if is_numbered and not has_own_number else (at_end, at_start)

    def _suggest_names(self, names: list[str | None], when: str) -> Suggestion:
        keys = {"header": True} if has_header(self.settings) else {}
        return suggest(self.settings.section, when, **keys, names=distinct_names(names))


def has_header(settings: Grid) -> bool:
    return settings.names is None if settings.header is None else settings.header


def find_header(head: Sequence[Record], settings: Grid, *other_readings: Suggestion) -> Header | None:
    """Find the header among a file's first records. Returns None if they are all blank.

    `other_readings` are offered along with the advice to skip what looks like a title.
    """
    start = next((index for index, record in enumerate(head) if not record.is_blank), None)
    if start is None:
        return None
    notes = [f"skipped {plural(settings.skip_rows, settings.unit)} at the top"] if settings.skip_rows else []
    if settings.skip_rows != 0:
        if has_header(settings) and not settings.names and (below := titles.index_below_title(head)):
            if not titles.is_surely_title(head, below):
                raise titles.doubtful_title_error(head, below, settings, *other_readings)
            start = below
            notes.append(f"skipped the title above {settings.unit} {head[below].line}")
        elif not settings.header and (below := titles.index_below_comments(head, has_header(settings))):
            raise titles.doubtful_title_error(head, below, settings)

    row, given = head[start], settings.names
    spelled = [cell if cell and not cell.isspace() else None for cell in row.cells[: used_width(row.cells)]]
    names: list[str | None]
    if has_header(settings) or (given and _column_names(spelled) == _column_names(given)):
        skipped = min(start + 1 + settings.skip_below_header, len(head))
        _check_header(head, start, skipped, settings)
        notes += [f"skipped {settings.unit} {it.line}, below the header" for it in head[start + 1 : skipped]]
        names, width = [*(given or spelled)], len(given or row.cells)
    else:
        skipped, width = start, len(given or row.cells)
        names = [*(given or distinct_names([None] * width))]
    check_column_count(len(names))
    first_rows = sample_rows(head[skipped:])
    ends = {len(it) for it in first_rows if used_width(it) <= len(names)}
    if len(first_rows) > 1 and all(it[width:] == [None] for it in first_rows):
        width += 1  # Every row but the header ends in a separator.
    elif given and ends:
        width = max(width, min(ends))
    header = Header(names, width, skipped, first_rows, settings, tuple(notes), is_in_file=skipped > start)
    for count, record in enumerate(head[start + 1 : skipped]):
        if first_rows and looks_like_data(record.cells, first_rows):
            check_not_data(record, header, "skip_below_header", count)
    return header


def check_not_data(skipped: Record, header: Header, key: str, count: int) -> None:
    """Raise BadFile if a line that the setting `key` skips looks like data. `count` is the value that would keep it."""
    settings = header.settings
    if could_be_data(skipped.cells, header.first_rows, len(header.names)):
        trailer = (
            ", or describe it in `trailer.match`" if (key, settings.section) == ("skip_footer", "csv") else ""
        )
        raise BadFile(
            Kind.FOOTER if key == "skip_footer" else Kind.HEADER,
            f"`{settings.section}.{key}` would skip {settings.unit} {skipped.line}, which looks like a row of data",
            suggest(settings.section, "if it is one", **{key: count}),
            remedy=f"Otherwise have the file sent again, whole{trailer}",
            line=skipped.line,
        )


def _check_header(head: Sequence[Record], start: int, skipped: int, settings: Grid) -> None:
    """Raise BadFile if the row at `start` cannot be trusted as the header. The data starts at `skipped`."""
    row, section = head[start], settings.section
    where = f"{settings.unit} {row.line}"
    if re.match(r'\s*\{\s*"[^"]*"\s*:', row.raw):
        raise BadFile(
            Kind.FORMAT, f"{where} is JSON, not a header", Suggestion({"format": "json"}), line=row.line
        )
    if row.fault:
        remedy = "Check `csv.delimiter`"
        raise BadFile(
            Kind.QUOTES,
            f"{where}, the header: {row.fault}",
            *row.quote_suggestions,
            remedy=remedy,
            line=row.line,
        )
    check_column_count(used_width(row.cells))
    if settings.names:
        if not _header_matches_names(settings.names, row.cells, sample_rows(head[skipped:])):
            problem = (
                f"{where} does not have the header that `{section}.names` stands for, or has another order"
            )
            choices = (
                suggest(section, "to go by its own header", names=None, header=None),
                suggest(section, "if it has none", header=False),
            )
            raise BadFile(Kind.HEADER, problem, *choices, line=row.line)
        return

    if settings.header is None:
        if looks_like_data(row.cells, sample_rows(head[skipped:])):
            raise BadFile(
                Kind.HEADER,
                f"{where} looks like data, not a header",
                suggest(section, "if there is none", header=False),
                suggest(section, "if this is it", header=True),
                remedy=f"`{section}.names` can name the columns, and `skip_rows` can pass over what is above a header",
                line=row.line,
            )
        _check_no_second_header(head, start, skipped, settings)
    headers = list(filled_cells(row.cells).values())
    if len(set(headers)) < len(headers):
        repeated = next(header for header in headers if headers.count(header) > 1)
        names = distinct_names([filled_cells(row.cells).get(at) for at in range(used_width(row.cells))])
        advice = suggest(section, "to number them", header=True, names=names)
        raise BadFile(Kind.HEADER, f"{where} has the header {quote(repeated)} twice", advice, line=row.line)


def _header_matches_names(names: Sequence[str], header: Row, beneath: Sequence[Row]) -> bool:
    """Whether this is the header that the `names` setting was written for.

    Names apply by position, so under a changed header they would put values in the wrong columns.
    """
    listed = [f"_{column_name(name)}_" for name in names]
    shift = len(
        list(takewhile(re.compile(r"_column_\d+_").fullmatch, listed[: len(names) - used_width(header)]))
    )
    own = {
        at + shift: f"_{column_name(cell)}_"
        for at, cell in filled_cells(header).items()
        if at + shift < len(names)
    }
    repeated = {cell for cell, count in Counter(own.values()).items() if count > 1}
    misplaced = [cell for at, cell in own.items() if cell not in listed[at]]
    if any(cell in name for cell in misplaced for name in listed):
        return False
    # Names of a person's own choosing may stand for every header, or for those that are repeated.
    is_renamed = len(misplaced) == len(own) and (count_header_words(header, beneath) or repeated)
    return set(misplaced) <= repeated or bool(is_renamed and not looks_like_data(header, beneath))


def _check_no_second_header(head: Sequence[Record], start: int, skipped: int, settings: Grid) -> None:
    """Raise BadFile if the next row, or the first row after a gap, looks like another header."""
    row = head[start]
    later = [index for index in range(skipped, len(head)) if not head[index].is_blank]
    after_gap = [index for index in later if head[index - 1].is_blank][:1]
    for index in dict.fromkeys([*later[:1], *after_gap]):
        second, beneath = head[index], sample_rows(head[index + 1 :])
        if (
            index == later[0]
            and not second.fault
            and all(map(_RULE.fullmatch, filled_cells(second.cells).values()))
        ):
            skip = suggest(settings.section, skip_below_header=second.line - row.line)
            raise BadFile(
                Kind.HEADER,
                f"{settings.unit} {second.line} only underlines the header",
                skip,
                line=second.line,
            )
        if (
            not beneath
            or not looks_like_names(second.cells)
            or _column_names(second.cells) == _column_names(row.cells)
        ):
            continue
        if index == later[0] and _fills_header_gaps(row.cells, second.cells, beneath):
            raise _second_header_error(head, start, index, index, settings)
        # One word among numbers may be a stray cell, unless something else is odd too.
        cells = [None if re.search(r"\d", cell or "") else cell for cell in second.cells]
        is_odd = index in after_gap or _has_gaps(row.cells) or not looks_like_names(row.cells)
        for last in range(index, index + (2 if looks_like_names(beneath[0]) else 1)):
            words = count_header_words(cells, below := sample_rows(head[last + 1 :]))
            has_nothing_else = words == len(filled_cells(second.cells)) and 0 not in filled_cells(
                second.cells
            )
            enough = 1 if (is_odd or has_nothing_else) and last == index else 2
            if words >= enough and (is_odd or len(below) > 1):
                raise _second_header_error(head, start, index, last, settings)


def _has_gaps(header: Row) -> bool:
    """Whether a name is missing or repeated."""
    return len(set(filled_cells(header).values())) < used_width(header)


def _fills_header_gaps(first: Row, second: Row, beneath: Sequence[Row]) -> bool:
    """Whether the second row names columns that the first leaves unnamed.

    A survey's export does that: each answer's name stands below its question, and nothing stands below the id's.
    """
    unnamed = filled_cells(second).keys() - filled_cells(first).keys()
    return bool(unnamed) and 0 not in filled_cells(second) and count_header_words(first[:1], beneath) > 0


def _second_header_error(
    head: Sequence[Record], start: int, index: int, last: int, settings: Grid
) -> BadFile:
    """Build the error for a second header, which runs from record `index` to record `last`."""
    first, second, section = head[start], head[index], settings.section
    between, as_data = sample_rows(head[start + 1 : index]), suggest(section, "if it is data", header=True)
    if len(between) > 1 and count_header_words(first.cells, between):
        problem = f"another table seems to start on {settings.unit} {second.line}"
        return BadFile(
            Kind.HEADER, problem, as_data, remedy="Otherwise have each sent by itself", line=second.line
        )
    choices = [titles.suggest_header_at(head, index, settings, "if it names the columns")]
    if not between:
        units = suggest(section, "if it describes them", skip_below_header=head[last].line - first.line)
        is_complete = not _has_gaps(first.cells) and used_width(first.cells) >= used_width(second.cells)
        is_thinner = len(set(filled_cells(second.cells).values())) < used_width(first.cells)
        choices.insert(0 if is_complete and (is_thinner or last > index) else 1, units)
    problem = f"{settings.unit} {second.line} looks like a second header"
    return BadFile(Kind.HEADER, problem, *choices, as_data, line=second.line)


def _column_names(names: Row) -> list[str]:
    return [column_name(name) for name in names if name]
