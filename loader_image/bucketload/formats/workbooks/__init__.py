"""Reads the chosen sheets of a workbook, each as a grid of text. A module here opens each kind of workbook."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain

import pyarrow as pa

from bucketload.config import Xlsx
from bucketload.errors import BadFile, BucketloadError, errors_within
from bucketload.errors.causes import Kind, suggest
from bucketload.errors.wording import listed, printable, quote
from bucketload.formats.chunk import Chunk, Fault, Place, notes_chunk
from bucketload.formats.grids.chunks import grid_chunk, in_groups
from bucketload.formats.grids.footer import check_skipped_footer, without_footer
from bucketload.formats.grids.header import Header, find_header
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import count_header_words, filled_cells, used_width
from bucketload.formats.grids.titles import index_below_title, read_head, sample_rows
from bucketload.formats.workbooks.sheet import Sheet
from bucketload.schema.cells import ONLY_TEXT, Cells


def read_sheets(sheets: Sequence[Sheet], settings: Xlsx) -> Iterator[Chunk]:
    used = [sheet for sheet in sheets if sheet.has_data]
    chosen = _choose_sheets(sheets, used, settings.sheet)
    for sheet in chosen:
        for chunk in _read_named_sheet(sheet, settings) if len(chosen) > 1 else _read_sheet(sheet, settings):
            if settings.sheet_column and chunk.headers:
                titles = Cells(pa.repeat(sheet.title, chunk.size), ONLY_TEXT)
                yield chunk.with_added_columns({settings.sheet_column: titles})
            else:
                yield chunk
    if others := [quote(it.title) for it in used if it not in chosen]:
        yield notes_chunk(f"skipped the other sheets: {listed(others, 50)}")


@contextmanager
def damage_as_bad_file(what: str) -> Iterator[None]:
    try:
        yield
    except BucketloadError:
        raise
    except Exception as error:  # The libraries let through whatever a damaged part happens to raise.
        problem = f"it cannot be read as {what} ({type(error).__name__})"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again") from error


def _choose_sheets(sheets: Sequence[Sheet], used: list[Sheet], names: list[str] | None) -> list[Sheet]:
    """Return the named sheets, or else the only one with data. `used` is the sheets that have any."""
    if not sheets:
        raise BadFile(Kind.DAMAGED, "no sheet of cells can be found in it", remedy="Save it again as .xlsx")
    visible = [sheet for sheet in used if sheet.is_visible] or used
    titles = listed((quote(sheet.title) for sheet in sheets), 50)
    if not names:
        if len(visible) < 2:
            return visible
        problem = f"it has several sheets ({titles}), and `xlsx.sheet` names none"
    elif missing := [name for name in names if not any(_is_named(it, name) for it in sheets)]:
        problem = f"it has no sheet {quote(missing[0])}, only {titles}"
    else:
        return [it for it in sheets if any(_is_named(it, name) for name in names)]
    likeliest = sorted(visible, key=_table_score, reverse=True)[:2]
    choices = (suggest("xlsx", "to load that one", sheet=sheet.title) for sheet in likeliest)
    raise BadFile(Kind.PLACE_OF_ROWS, problem, *choices)


def _is_named(sheet: Sheet, name: str) -> bool:
    """A hidden sheet is often a template or a copy, so a glob passes over it."""
    title, name = sheet.title.strip().casefold(), name.strip().casefold()
    return title == name or (sheet.is_visible and fnmatchcase(title, name))


def _read_named_sheet(sheet: Sheet, settings: Xlsx) -> Iterator[Chunk]:
    """For one of several, so that each message says which."""
    name = f"sheet {printable(sheet.title)}"
    with errors_within(name):
        for chunk in _read_sheet(sheet, settings):
            yield replace(chunk, member=name, notes=tuple(f"in {name}, {note}" for note in chunk.notes))


def _table_score(sheet: Sheet) -> tuple[bool, int]:
    """Score how much a sheet looks like a table, so that the likeliest sheets are suggested."""
    head = read_head(sheet.records())
    header, *rows = sample_rows(head[index_below_title(head) or 0 :])
    cells = sum(count for row in rows if (count := len(filled_cells(row))) > 1)
    return count_header_words(header, rows) > 0, cells


def _read_sheet(sheet: Sheet, settings: Xlsx) -> Iterator[Chunk]:
    footer: deque[Record] = deque()
    wanted = (record for record in sheet.records() if record.line > (settings.skip_rows or 0))
    records = _without_last_rows(wanted, settings.skip_footer or 0, footer)
    head = read_head(records)
    width = max((len(record.cells) for record in head), default=0)
    head = [record._replace(cells=_padded(record.cells, width)) for record in head]
    if not (header := find_header(head, settings)):
        return
    rows = (record for record in chain(head[header.skipped :], records) if not record.is_blank)
    yield from without_footer((_chunk(it, header, sheet) for it in in_groups(rows, header)), settings)
    below = (it._replace(cells=_padded(it.cells, width)) for it in footer if not it.is_blank)
    yield from check_skipped_footer(list(below), header)
    if sheet.merged:
        yield notes_chunk(f"of the merged cells {listed(sheet.merged)}, only the first of each has the value")


def _without_last_rows(records: Iterator[Record], count: int, last_rows: deque[Record]) -> Iterator[Record]:
    """Yield all but the last `count` rows that are not blank. Those are left in `last_rows`."""
    filled_rows = 0
    for record in records:
        last_rows.append(record)
        filled_rows += not record.is_blank
        while last_rows and (filled_rows > count or last_rows[0].is_blank):
            filled_rows -= not last_rows[0].is_blank
            yield last_rows.popleft()


def _chunk(rows: list[Record], header: Header, sheet: Sheet) -> Chunk:
    width, null_values = len(header.names), header.settings.null_values or []
    faults: dict[int, Fault] = {}
    cell_faults: dict[str, dict[int, Fault]] = {}
    table = [_padded(row.cells, width) for row in rows]
    for index, row in enumerate(rows):
        if used_width(row.cells) > width:
            faults[index] = header.unnamed_value_fault(row.cells)
        for at, reason in sheet.errors.pop(row.line, {}).items():
            if at < width and (shown := row.cells[at]) not in null_values:
                as_null = (
                    []
                    if shown == "="
                    else [suggest("xlsx", "if it means null", null_values=[*null_values, shown])]
                )
                fault = Fault(reason, Kind.VALUE, tuple(as_null), "Otherwise fix the workbook")
                cell_faults.setdefault(header.names[at] or f"column_{at + 1}", {})[index] = fault
                table[index][at] = None
    columns = [pa.array([cells[at] for cells in table], pa.string()) for at in range(width)]
    places = [Place(row.line) for row in rows]
    return grid_chunk(header, columns, place=places.__getitem__, faults=faults, cell_faults=cell_faults)


def _padded(cells: list[str | None], width: int) -> list[str | None]:
    return cells + [None] * (width - len(cells))
