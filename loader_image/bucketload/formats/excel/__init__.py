"""Excel workbooks: one sheet, as a grid of text."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice

import pyarrow as pa

from bucketload.config import Source, Xlsx
from bucketload.errors import BadFile, BucketloadError
from bucketload.errors.causes import Kind, suggest
from bucketload.errors.wording import listed, quote
from bucketload.formats.chunk import Chunk, Fault, Place, only_notes
from bucketload.formats.containers import Member
from bucketload.formats.excel.sheet import Sheet
from bucketload.formats.excel.workbook import open_workbook
from bucketload.formats.grids.chunks import grid_chunk
from bucketload.formats.grids.footer import MOST_FOOTER_ROWS, account_for, without_footer
from bucketload.formats.grids.header import Header, find_header
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import extent, filled, words_over_values
from bucketload.formats.grids.titles import below_title, read_head, rows_of

_CHUNK_CELLS = 100_000
_CHUNK_CHARACTERS = 4 << 20


def read_excel(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    settings = source.xlsx
    try:
        with closing(open_workbook(file.stream)) as workbook:
            sheets = [Sheet(worksheet) for worksheet in workbook.worksheets]
            used = [sheet for sheet in sheets if not all(record.is_blank for record in sheet.records())]
            if sheet := _chosen_sheet(sheets, used, settings.sheet):
                yield from _read_sheet(sheet, settings)
            if others := [quote(it.title) for it in used if it is not sheet]:
                yield only_notes(f"skipped the other sheets: {listed(others, 50)}")
    except BucketloadError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part happens to raise.
        problem = f"it cannot be read as an Excel workbook ({type(error).__name__})"
        raise BadFile(Kind.DAMAGED, problem, remedy="Send it again") from error


def _chosen_sheet(sheets: list[Sheet], used: list[Sheet], name: str | None) -> Sheet | None:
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
    likeliest = sorted(visible, key=_likeness_to_a_table, reverse=True)[:2]
    choices = (suggest("xlsx", "to load that one", sheet=sheet.title) for sheet in likeliest)
    raise BadFile(Kind.PLACE_OF_ROWS, problem, *choices)


def _likeness_to_a_table(sheet: Sheet) -> tuple[bool, int]:
    head = read_head(sheet.records())
    header, *rows = rows_of(head[below_title(head) or 0 :])
    cells = sum(count for row in rows if (count := len(filled(row))) > 1)
    return words_over_values(header, rows) > 0, cells


def _read_sheet(sheet: Sheet, settings: Xlsx) -> Iterator[Chunk]:
    footer: deque[Record] = deque()
    wanted = (record for record in sheet.records() if record.line > (settings.skip_rows or 0))
    records = _keeping_back(wanted, settings.skip_footer or 0, footer)
    head = read_head(records)
    width = max((len(record.cells) for record in head), default=0)
    head = [record._replace(cells=_padded(record.cells, width)) for record in head]
    if not (header := find_header(head, settings)):
        return
    rows = (record for record in chain(head[header.skipped :], records) if not record.is_blank)
    yield from without_footer(_chunks(rows, header, sheet), settings)
    below = (it._replace(cells=_padded(it.cells, width)) for it in footer if not it.is_blank)
    yield from account_for(list(below), header)
    if sheet.merged:
        yield only_notes(f"of the merged cells {listed(sheet.merged)}, only the first of each has the value")


def _keeping_back(records: Iterator[Record], count: int, kept: deque[Record]) -> Iterator[Record]:
    """All but the last `count` rows that are not blank, which end up in `kept`."""
    in_hand = 0
    for record in records:
        kept.append(record)
        in_hand += not record.is_blank
        while kept and (in_hand > count or kept[0].is_blank):
            in_hand -= not kept[0].is_blank
            yield kept.popleft()


def _chunks(records: Iterator[Record], header: Header, sheet: Sheet) -> Iterator[Chunk]:
    """The last chunk is long enough to hold any footer, and some rows to compare it with."""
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
        if extent(row.cells) > width:
            faults[index] = header.unnamed_value(row.cells)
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
