"""Reads one sheet of an Excel workbook, as a grid of text."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice

import pyarrow as pa

from bucketload.config import Source, Xlsx
from bucketload.errors import BadFile, BucketloadError
from bucketload.errors.causes import Kind, suggest
from bucketload.errors.wording import listed, quote
from bucketload.formats.chunk import Chunk, Fault, Place, notes_chunk
from bucketload.formats.containers import Member
from bucketload.formats.excel.sheet import Sheet
from bucketload.formats.excel.workbook import open_workbook
from bucketload.formats.grids.chunks import grid_chunk
from bucketload.formats.grids.footer import MOST_FOOTER_ROWS, check_skipped_footer, without_footer
from bucketload.formats.grids.header import Header, find_header
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import count_header_words, filled_cells, used_width
from bucketload.formats.grids.titles import index_below_title, read_head, sample_rows

_CHUNK_CELLS = 100_000
_CHUNK_CHARACTERS = 4 << 20


def read_excel(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    settings = source.xlsx
    try:
        with closing(open_workbook(file.stream)) as workbook:
            sheets = [Sheet(worksheet) for worksheet in workbook.worksheets]
            used = [sheet for sheet in sheets if not all(record.is_blank for record in sheet.records())]
            if sheet := _choose_sheet(sheets, used, settings.sheet):
                yield from _read_sheet(sheet, settings)
            if others := [quote(it.title) for it in used if it is not sheet]:
                yield notes_chunk(f"skipped the other sheets: {listed(others, 50)}")
    except BucketloadError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part happens to raise.
        problem = f"it cannot be read as an Excel workbook ({type(error).__name__})"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again") from error


def _choose_sheet(sheets: list[Sheet], used: list[Sheet], name: str | None) -> Sheet | None:
    """Return the named sheet, or else the only one with data. `used` is the sheets that have any."""
    if not sheets:
        raise BadFile(Kind.DAMAGED, "no sheet of cells can be found in it", remedy="Save it again as .xlsx")
    visible = [sheet for sheet in used if sheet.is_visible] or used
    titles = listed((quote(sheet.title) for sheet in sheets), 50)
    if name is None:
        if len(visible) < 2:
            return next(iter(visible), None)
        problem = f"it has several sheets ({titles}), and `xlsx.sheet` names none"
    else:
        if named := [it for it in sheets if it.title.strip().casefold() == name.strip().casefold()]:
            return named[0]
        problem = f"it has no sheet {quote(name)}, only {titles}"
    likeliest = sorted(visible, key=_table_score, reverse=True)[:2]
    choices = (suggest("xlsx", "to load that one", sheet=sheet.title) for sheet in likeliest)
    raise BadFile(Kind.PLACE_OF_ROWS, problem, *choices)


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
    yield from without_footer(_chunks(rows, header, sheet), settings)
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


def _chunks(records: Iterator[Record], header: Header, sheet: Sheet) -> Iterator[Chunk]:
    """Group the rows into chunks.

    The last chunk is long enough to hold any footer, and some rows to compare it with.
    """
    rows = list(islice(records, spare := MOST_FOOTER_ROWS + 20))
    characters = 0
    for record in records:
        rows.append(record)
        characters += sum(len(cell) for cell in record.cells if cell)
        if (len(rows) - spare) * header.width >= _CHUNK_CELLS or characters > _CHUNK_CHARACTERS:
            yield _chunk(rows[:-spare], header, sheet)
            rows, characters = rows[-spare:], 0
    yield _chunk(rows, header, sheet)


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
