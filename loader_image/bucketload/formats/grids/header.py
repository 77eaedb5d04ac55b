"""Finding the header of a CSV file or a sheet, or saying why it cannot be found."""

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
    extent,
    filled,
    looks_like_data,
    looks_like_names,
    words_over_values,
)
from bucketload.formats.grids.titles import rows_of
from bucketload.schema.names import column_name, made_distinct

_RULE = re.compile(r"[-=:+]{2,}")


@dataclass(frozen=True)
class Header:
    names: list[str | None]
    """Without the unnamed columns at the end, which must stay empty."""
    width: int
    skipped: int
    """How many records come before the data."""
    first_rows: list[Row]
    settings: Grid
    notes: tuple[str, ...] = ()

    @cached_property
    def is_sure(self) -> bool:
        """Whether the rows below show it to be a header. Above nothing but text, it might be a row."""
        return words_over_values(self.names, self.first_rows[:5]) > 0

    def fault(self, cells: Row) -> Fault | None:
        """What is wrong with a row's shape, if anything."""
        if len(self.names) <= len(cells) <= self.width and extent(cells) <= len(self.names):
            return None
        if len(cells) == self.width:
            return self.unnamed_value(cells)
        reason = f"it has {plural(len(cells), 'cell')} where the header has {len(self.names)}"
        if self._usual_width != len(cells):
            return Fault(reason, cells=cells)
        remedy = f"If the real header comes later, set `{self.settings.section}.skip_rows`"
        return Fault(f"{reason}, as the rows around it do", suggestions=self._for_usual_width, remedy=remedy)

    def unnamed_value(self, cells: Row) -> Fault:
        width = max(map(extent, [cells, *self.first_rows]))
        named = self._naming([*self.names, *[None] * (width - len(self.names))], "to give it a column")
        return Fault("it has a value under no header", suggestions=(named,), cells=cells)

    @cached_property
    def _usual_width(self) -> int | None:
        widths = {len(row) for row in self.first_rows}
        return widths.pop() if len(widths) == 1 < len(self.first_rows) else None

    @cached_property
    def _for_usual_width(self) -> tuple[Suggestion, ...]:
        """Only a person knows which end of the header is wrong."""
        width, names = self._usual_width or 0, self.names
        extra: list[str | None] = [None] * (width - len(names))
        if not extra:
            return (self._naming(names[:width], "if the header's last columns are the missing ones"),)
        at_end = self._naming([*names, *extra], "if the extra cells come last")
        at_start = self._naming([*extra, *names], "if they come first")
        is_numbered = len(extra) == 1 and [row[0] for row in self.first_rows[:2]] == ["1", "2"]
        has_own_number = bool(re.search("(?i)id|no|num|#", names[0] or ""))
        return (at_start, at_end) if is_numbered and not has_own_number else (at_end, at_start)

    def _naming(self, names: list[str | None], when: str) -> Suggestion:
        keys = {"header": True} if has_header(self.settings) else {}
        return suggest(self.settings.section, when, **keys, names=made_distinct(names))


def has_header(settings: Grid) -> bool:
    return settings.names is None if settings.header is None else settings.header


def find_header(head: Sequence[Record], settings: Grid, *other_readings: Suggestion) -> Header | None:
    """The header among a file's first records, or None if they are all blank.

    `other_readings` are offered beside the advice to skip what looks like a title.
    """
    start = next((index for index, record in enumerate(head) if not record.is_blank), None)
    if start is None:
        return None
    notes = [f"skipped {plural(settings.skip_rows, settings.unit)} at the top"] if settings.skip_rows else []
    if settings.skip_rows != 0:
        if has_header(settings) and not settings.names and (below := titles.below_title(head)):
            if not titles.is_surely_title(head, below):
                raise titles.doubtful_title(head, below, settings, *other_readings)
            start = below
            notes.append(f"skipped the title above {settings.unit} {head[below].line}")
        elif not settings.header and (below := titles.below_comments(head, has_header(settings))):
            raise titles.doubtful_title(head, below, settings)

    row, given = head[start], settings.names
    spelled = [cell if cell and not cell.isspace() else None for cell in row.cells[: extent(row.cells)]]
    names: list[str | None]
    if has_header(settings) or (given and _normal(spelled) == _normal(given)):
        skipped = min(start + 1 + settings.skip_below_header, len(head))
        _check_header(head, start, skipped, settings)
        notes += [f"skipped {settings.unit} {it.line}, below the header" for it in head[start + 1 : skipped]]
        names, width = [*(given or spelled)], len(given or row.cells)
    else:
        skipped, width = start, len(given or row.cells)
        names = [*(given or made_distinct([None] * width))]
    check_column_count(len(names))
    first_rows = rows_of(head[skipped:])
    ends = {len(it) for it in first_rows if extent(it) <= len(names)}
    if len(first_rows) > 1 and all(it[width:] == [None] for it in first_rows):
        width += 1  # Every row but the header ends in a separator.
    elif given and ends:
        width = max(width, min(ends))
    header = Header(names, width, skipped, first_rows, settings, tuple(notes))
    for count, record in enumerate(head[start + 1 : skipped]):
        if first_rows and looks_like_data(record.cells, first_rows):
            check_not_data(record, header, "skip_below_header", count)
    return header


def check_not_data(skipped: Record, header: Header, key: str, count: int) -> None:
    """For a line that the setting `key` skips. `count` is the setting that would keep it."""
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
    row, section = head[start], settings.section
    where = f"{settings.unit} {row.line}"
    if row.fault:
        remedy = "Check `csv.delimiter`"
        raise BadFile(
            Kind.QUOTES, f"{where}, the header: {row.fault}", *row.ways_to_read, remedy=remedy, line=row.line
        )
    check_column_count(extent(row.cells))
    if settings.names:
        if not _agrees_with(settings.names, row.cells, rows_of(head[skipped:])):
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
        if looks_like_data(row.cells, rows_of(head[skipped:])):
            raise BadFile(
                Kind.HEADER,
                f"{where} looks like data, not a header",
                suggest(section, "if there is none", header=False),
                suggest(section, "if this is it", header=True),
                remedy=f"`{section}.names` can name the columns, and `skip_rows` can pass over what is above a header",
                line=row.line,
            )
        _check_is_only_header(head, start, skipped, settings)
    headers = list(filled(row.cells).values())
    if len(set(headers)) < len(headers):
        repeated = next(header for header in headers if headers.count(header) > 1)
        names = made_distinct([filled(row.cells).get(at) for at in range(extent(row.cells))])
        advice = suggest(section, "to number them", header=True, names=names)
        raise BadFile(Kind.HEADER, f"{where} has the header {quote(repeated)} twice", advice, line=row.line)


def _agrees_with(names: Sequence[str], header: Row, beneath: Sequence[Row]) -> bool:
    """Names go by position, so a header that has changed must not pass for the one that they were written for."""
    listed = [f"_{column_name(name)}_" for name in names]
    shift = len(list(takewhile(re.compile(r"_column_\d+_").fullmatch, listed[: len(names) - extent(header)])))
    own = {
        at + shift: f"_{column_name(cell)}_" for at, cell in filled(header).items() if at + shift < len(names)
    }
    repeated = {cell for cell, count in Counter(own.values()).items() if count > 1}
    misplaced = [cell for at, cell in own.items() if cell not in listed[at]]
    if any(cell in name for cell in misplaced for name in listed):
        return False
    # Names of a person's own choosing may stand for every header, or for those that are repeated.
    is_renamed = len(misplaced) == len(own) and (words_over_values(header, beneath) or repeated)
    return set(misplaced) <= repeated or bool(is_renamed and not looks_like_data(header, beneath))


def _check_is_only_header(head: Sequence[Record], start: int, skipped: int, settings: Grid) -> None:
    """The next row may be another, and so may the first one after a gap."""
    row = head[start]
    later = [index for index in range(skipped, len(head)) if not head[index].is_blank]
    after_gap = [index for index in later if head[index - 1].is_blank][:1]
    for index in dict.fromkeys([*later[:1], *after_gap]):
        second, beneath = head[index], rows_of(head[index + 1 :])
        if (
            index == later[0]
            and not second.fault
            and all(map(_RULE.fullmatch, filled(second.cells).values()))
        ):
            skip = suggest(settings.section, skip_below_header=second.line - row.line)
            raise BadFile(
                Kind.HEADER,
                f"{settings.unit} {second.line} only underlines the header",
                skip,
                line=second.line,
            )
        if not beneath or not looks_like_names(second.cells) or _normal(second.cells) == _normal(row.cells):
            continue
        if index == later[0] and _completes(row.cells, second.cells, beneath):
            raise _second_header(head, start, index, index, settings)
        # One word among numbers may be a stray cell, unless something else is odd too.
        cells = [None if re.search(r"\d", cell or "") else cell for cell in second.cells]
        is_odd = index in after_gap or _has_gaps(row.cells) or not looks_like_names(row.cells)
        for last in range(index, index + (2 if looks_like_names(beneath[0]) else 1)):
            words = words_over_values(cells, below := rows_of(head[last + 1 :]))
            has_nothing_else = words == len(filled(second.cells)) and 0 not in filled(second.cells)
            enough = 1 if (is_odd or has_nothing_else) and last == index else 2
            if words >= enough and (is_odd or len(below) > 1):
                raise _second_header(head, start, index, last, settings)


def _has_gaps(header: Row) -> bool:
    """Whether a name is missing or repeated."""
    return len(set(filled(header).values())) < extent(header)


def _completes(first: Row, second: Row, beneath: Sequence[Row]) -> bool:
    """As in a survey's export, where each answer's name stands below its question, and nothing below the id's."""
    unnamed = filled(second).keys() - filled(first).keys()
    return bool(unnamed) and 0 not in filled(second) and words_over_values(first[:1], beneath) > 0


def _second_header(head: Sequence[Record], start: int, index: int, last: int, settings: Grid) -> BadFile:
    """It runs from `index` to `last`."""
    first, second, section = head[start], head[index], settings.section
    between, as_data = rows_of(head[start + 1 : index]), suggest(section, "if it is data", header=True)
    if len(between) > 1 and words_over_values(first.cells, between):
        problem = f"another table seems to start on {settings.unit} {second.line}"
        return BadFile(
            Kind.HEADER, problem, as_data, remedy="Otherwise have each sent by itself", line=second.line
        )
    choices = [titles.start_at(head, index, settings, "if it names the columns")]
    if not between:
        units = suggest(section, "if it describes them", skip_below_header=head[last].line - first.line)
        is_complete = not _has_gaps(first.cells) and extent(first.cells) >= extent(second.cells)
        is_thinner = len(set(filled(second.cells).values())) < extent(first.cells)
        choices.insert(0 if is_complete and (is_thinner or last > index) else 1, units)
    problem = f"{settings.unit} {second.line} looks like a second header"
    return BadFile(Kind.HEADER, problem, *choices, as_data, line=second.line)


def _normal(names: Row) -> list[str]:
    return [column_name(name) for name in names if name]
