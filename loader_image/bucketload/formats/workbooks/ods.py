"""Reads OpenDocument spreadsheets, straight from their XML.

The libraries for them hold a whole sheet in memory, or read an error cell as empty and 01067 as 1067.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse
from openpyxl.utils import get_column_letter

from bucketload.config import Source
from bucketload.formats import unsupported
from bucketload.formats.chunk import MAX_RECORD_BYTES, Chunk, check_column_count
from bucketload.formats.containers import Member
from bucketload.formats.streams import RowByRowStream
from bucketload.formats.workbooks import damage_as_bad_file, read_sheets
from bucketload.formats.workbooks.sheet import Sheet, value_as_text
from bucketload.storage.unpacking import UnpackBudget

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text", "style")
)
_LIBREOFFICE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SHEET, _ROW, _DAY_ZERO = f"{_TABLE}table", f"{_TABLE}table-row", f"{_TABLE}null-date"
_WHOLE = (_ROW, _DAY_ZERO, f"{_STYLE}style", f"{_TABLE}dde-link", f"{_TABLE}tracked-changes")
_BLANKS = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_DURATION = re.compile(
    r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:0?(-?\d+)M)?(?:(\d+(?:\.\d+)?)S)?"
)  # LibreOffice may write 0-1M.
_ERROR = re.compile(r"#[A-Z/0]+[!?]?|Err:\d+")
_MOST_COLUMNS = 16_384


def read_ods(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    size = file.stream.seek(0, io.SEEK_END)
    with damage_as_bad_file("an OpenDocument spreadsheet"), zipfile.ZipFile(file.stream) as archive:
        UnpackBudget(size).spend(sum(part.file_size for part in archive.infolist()))
        with archive.open("META-INF/manifest.xml") as listing:
            if b":encryption-data" in listing.read(MAX_RECORD_BYTES):
                raise unsupported.password_error()
        yield from read_sheets(list(_sheets(archive)), source.xlsx)


def _sheets(archive: zipfile.ZipFile) -> Iterator["_Sheet"]:
    """One pass finds them all, and which have data. They share one part, so each later pass starts from the top."""
    hidden_styles, day_zero = set(), datetime(1899, 12, 30)
    sheets: list[_Sheet] = []
    for element in _elements(archive):
        if element.tag == _SHEET:
            is_visible = element.get(f"{_TABLE}style-name") not in hidden_styles
            sheets.append(
                _Sheet(element.get(f"{_TABLE}name", ""), is_visible, archive, len(sheets), day_zero)
            )
        elif element.tag == _ROW and not sheets[-1].has_data:
            sheets[-1].has_data = any((_value(cell, day_zero) or "").strip() for cell in element)
        elif element.tag == _DAY_ZERO:
            day_zero = datetime.fromisoformat(element.get(f"{_TABLE}date-value", str(day_zero)))
        elif element.find(f"{_STYLE}table-properties[@{_TABLE}display='false']") is not None:
            hidden_styles.add(element.get(f"{_STYLE}name"))
    yield from sheets


def _elements(archive: zipfile.ZipFile) -> Iterator[Element]:
    """Yield each sheet as it starts, and each row and style once it is whole. Those are then discarded."""
    parents: list[Element] = []
    inside = 0
    with archive.open("content.xml") as part:
        stream = RowByRowStream(part)
        for event, element in iterparse(stream, ("start", "end")):
            if event == "start":
                if element.tag == _SHEET and not inside:
                    yield element
                parents.append(element)
                inside += element.tag in _WHOLE
                continue
            parents.pop()
            inside -= element.tag in _WHOLE
            if parents and not inside:
                if element.tag in _WHOLE:
                    yield element
                parents[-1].remove(element)
                stream.start_next_row()


class _Sheet(Sheet):
    def __init__(
        self, title: str, is_visible: bool, archive: zipfile.ZipFile, index: int, day_zero: datetime
    ) -> None:
        super().__init__(title, is_visible)
        self._archive, self._index, self._day_zero = archive, index, day_zero
        self.has_data = False

    def _rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        # A few bytes can repeat a row without end.
        budget = UnpackBudget(sum(part.compress_size for part in self._archive.infolist()))
        index, number = -1, 1
        for element in _elements(self._archive):
            if (index := index + (element.tag == _SHEET)) > self._index:
                return
            if index == self._index and element.tag == _ROW:
                count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                cells = dict(self._cells(element, number))
                budget.spend(count * sum(len(text) + 8 for text in cells.values()))
                for own in range(number, number + count) if cells else ():
                    yield own, cells if own == number else dict(self._cells(element, own))
                number += count

    def _cells(self, row: Element, number: int) -> Iterator[tuple[int, str]]:
        start = 0
        for cell in row:
            count, text = int(cell.get(f"{_TABLE}number-columns-repeated", 1)), _value(cell, self._day_zero)
            rows, columns = (int(cell.get(f"{_TABLE}number-{it}-spanned", 1)) for it in ("rows", "columns"))
            if rows * columns > 1:
                first, last = get_column_letter(start + 1), get_column_letter(start + columns)
                self.merged.append(f"{first}{number}:{last}{number + rows - 1}")
            is_uncalculated = not len(cell) and text is None and cell.get(f"{_TABLE}formula") is not None
            if text or is_uncalculated:
                check_column_count(start + count, _MOST_COLUMNS)
                is_bad = is_uncalculated or _is_error(cell)
                for at in range(start, start + count):
                    yield at, self._error_cell(number, at, text) if is_bad or not text else text
            start += count


def _is_error(cell: Element) -> bool:
    if "error" in (cell.get(_LIBREOFFICE_TYPE), cell.get(f"{_OFFICE}value-type")):
        return True
    return cell.get(f"{_TABLE}formula") is not None and bool(_ERROR.fullmatch(_shown(cell)))


def _value(cell: Element, day_zero: datetime) -> str | None:
    """Return a cell's stored value as text, or None if it is empty."""
    match "error" if _is_error(cell) else cell.get(f"{_OFFICE}value-type"):
        case "float" | "percentage" | "currency":
            return _with_shown_zeros(cell.attrib[f"{_OFFICE}value"].removesuffix(".0"), _shown(cell))
        case "boolean":
            return cell.attrib[f"{_OFFICE}boolean-value"]
        case "date":
            return cell.attrib[f"{_OFFICE}date-value"].replace("T", " ")
        case "time":
            return _time(cell.attrib[f"{_OFFICE}time-value"], day_zero)
        case "string":
            return cell.get(f"{_OFFICE}string-value") or _shown(cell) or None
    return _shown(cell) or None


def _shown(cell: Element) -> str:
    """The cell's own paragraphs. A comment has paragraphs too."""
    return "\n".join(map(_text, cell.findall(f"{_TEXT}p")))


def _text(element: Element) -> str:
    if element.tag in _BLANKS:
        return _BLANKS[element.tag] * min(int(element.get(f"{_TEXT}c", 1)), 1 << 15)
    inner = (f"{'' if it.tag == f'{_OFFICE}annotation' else _text(it)}{it.tail or ''}" for it in element)
    return (element.text or "") + "".join(inner)


def _with_shown_zeros(number: str, shown: str) -> str:
    """A postal code is stored as 1067, and shown as 01067."""
    digits = re.sub("[- ]", "", shown)
    return (
        digits
        if shown.startswith("0") and number.isdecimal() and digits == number.zfill(len(digits))
        else number
    )


def _time(duration: str, day_zero: datetime) -> str:
    """Write PT36H15M00S as 36:15:00. One of over a year is a date and a time, in a cell that shows only the time."""
    if not (parts := _DURATION.fullmatch(duration)):
        return duration
    days, hours, minutes, seconds = (float(it or 0) for it in parts.groups()[1:])
    value = timedelta(days, hours=hours, minutes=minutes, milliseconds=round(seconds * 1000))
    if value.days > 366 and not parts[1]:
        return str(day_zero + value)
    return parts[1] + re.sub(r"^\d:", r"0\g<0>", value_as_text(value, ""))
