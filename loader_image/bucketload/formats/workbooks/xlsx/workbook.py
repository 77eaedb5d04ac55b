"""Opens a workbook with openpyxl in bounded memory, whether it is in Strict Open XML or the usual kind."""

import io
import re
import warnings
import zipfile
from array import array
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.xml.constants import REL_NS, SHARED_STRINGS, SHEET_MAIN_NS

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.storage.unpacking import UnpackBudget

MAX_TEXT_BYTES = 150 << 20  # of the shared strings, which are kept in memory
MAX_PART_BYTES = 8 << 20  # of any other part that is read whole, such as the styles
NAMESPACE = f"{{{SHEET_MAIN_NS}}}"
_STRICT = b'="http://purl.oclc.org/ooxml/'
_USUAL_FOR_STRICT = {b"spreadsheetml/main": SHEET_MAIN_NS, b"officeDocument/relationships": REL_NS}

# openpyxl's warnings concern features that hold no cell values, such as data validation.
warnings.filterwarnings("ignore", module="openpyxl")


def open_workbook(stream: IO[bytes]) -> Any:
    budget = UnpackBudget(stream.seek(0, io.SEEK_END))
    reader = _WorkbookReader(stream, read_only=True, data_only=True, keep_links=False)
    reader.archive = archive = _Archive(stream)
    budget.spend(sum(part.file_size for part in archive.infolist()))
    for part in archive.infolist():
        limit = MAX_TEXT_BYTES if "sharedstrings" in part.filename.lower() else MAX_PART_BYTES
        if part.file_size > limit and re.fullmatch(
            r"(?i)xl/(sharedStrings|styles|workbook)\.xml", part.filename
        ):
            problem = f"its {part.filename} is past the limit of {limit >> 20} MB"
            raise BadFile(Kind.LIMIT, problem, remedy="Send it as CSV")
    reader.read()
    return reader.wb


def elements(part: IO[bytes], *names: str) -> Iterator[Element]:
    """Yield the XML elements with those names. To save memory, each is discarded once the next is asked for."""
    tags = {NAMESPACE + name for name in names}
    parents: list[Element] = []
    inside = 0
    for event, element in iterparse(part, ("start", "end")):
        is_wanted = element.tag in tags
        if event == "start":
            parents.append(element)
            inside += is_wanted
            continue
        parents.pop()
        inside -= is_wanted
        if is_wanted:
            yield element
        if parents and not inside:
            parents[-1].remove(element)


class _Archive(zipfile.ZipFile):
    """A workbook's zip, which rewrites Strict Open XML's namespaces to the usual ones.

    Under the Strict ones, openpyxl finds no sheet and reports no error.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream)
        with super().open("_rels/.rels") as relations:
            self._is_strict = _STRICT in relations.read(MAX_PART_BYTES)

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        part = super().open(name, *arguments, **options)
        if not self._is_strict:
            return part
        start = part.read(MAX_PART_BYTES)
        for strict, usual in _USUAL_FOR_STRICT.items():
            start = start.replace(_STRICT + strict, b'="' + usual.encode())
        return io.BufferedReader(_ConcatenatedStream(io.BytesIO(start), part))


class _ConcatenatedStream(io.RawIOBase):
    def __init__(self, first: IO[bytes], second: IO[bytes]) -> None:
        self._first, self._second = first, second

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._first.read(len(buffer)) or self._second.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _WorkbookReader(ExcelReader):
    """openpyxl's reader, with the leaner strings and worksheets below."""

    def read_strings(self) -> None:
        if listed := self.package.find(SHARED_STRINGS):  # type: ignore[no-untyped-call]
            with self.archive.open(listed.PartName[1:]) as part:
                self.shared_strings: Any = _SharedStrings(part)

    def read_worksheets(self) -> None:
        book: Any = self.wb
        for listed, part in self.parser.find_sheets():
            if part.target in self.valid_files and "chartsheet" not in part.Type:
                book._sheets.append(sheet := _Worksheet(book, listed.name, part.target, self.shared_strings))
                sheet.sheet_state = listed.state or "visible"


class _Worksheet(ReadOnlyWorksheet):
    def _get_size(self) -> None:
        """Do nothing. If a sheet does not state its size, openpyxl would read all of it into memory to find out."""


class _SharedStrings:
    """The workbook's shared strings, in one buffer. As a list, millions of short ones take five times the memory."""

    def __init__(self, part: IO[bytes]) -> None:
        self._text, self._ends = bytearray(), array("I", [0])
        for item in elements(part, "si"):
            for run in (item, *item.findall(f"{NAMESPACE}r")):
                self._text += run.findtext(f"{NAMESPACE}t", "").encode()
            self._ends.append(len(self._text))

    def __getitem__(self, index: int) -> str:
        return self._text[self._ends[index] : self._ends[index + 1]].decode()
