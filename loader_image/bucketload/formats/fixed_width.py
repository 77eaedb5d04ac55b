"""Reads text in which each column has the same characters of every line."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from bucketload.config import Source
from bucketload.errors.wording import listed, plural
from bucketload.formats.chunk import Chunk, Fault, Place, notes_chunk
from bucketload.formats.containers import Member
from bucketload.formats.csv.comments import Comments
from bucketload.formats.csv.lines import Lines
from bucketload.formats.grids.chunks import grid_chunk, in_groups
from bucketload.formats.grids.footer import (
    check_skipped_footer,
    check_trailer,
    without_footer,
)
from bucketload.formats.grids.header import Header, check_not_data, find_header
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import looks_like_data
from bucketload.formats.text import utf8_blocks
from bucketload.schema.reading import declared_marks

_LINE_END = re.compile(r"\r\n?|\n")
_NUMBER_OR_DATE = re.compile(r" *[-+]?[\d.,/:-]*\d[.,/:-]?")
_HEAD_LINES = 100


def read_fixed_width(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    settings, trailer = source.csv.model_copy(update={"names": list(source.fixed_width)}), source.trailer
    footer_lines = max(settings.skip_footer or 0, bool(trailer))
    lines = Lines(utf8_blocks(file.stream, settings.encoding, block_bytes, "csv"), footer_lines)
    layout, comments = _Layout(source.fixed_width), Comments(settings)
    last_skipped = lines.skip(settings.skip_rows or 0).decode(errors="replace")

    def records() -> Iterator[Record]:
        for number, text in _numbered_lines(lines):
            if settings.comment and text.startswith(settings.comment):
                comments.skip(text, number)
            elif text.strip():
                yield layout.record(text, number)

    head, rows = list(islice(body := records(), _HEAD_LINES)), 0
    if header := find_header(head, settings):
        skipped = layout.record(last_skipped.rstrip("\r\n"), settings.skip_rows or 0)
        if header.first_rows and not header.skipped and looks_like_data(skipped.cells, header.first_rows):
            check_not_data(skipped, header, "skip_rows", skipped.line - 1)
        layout.learn_from(head[header.skipped :])
        chunks = (_chunk(it, header, layout) for it in in_groups(chain(head[header.skipped :], body), header))
        for chunk in without_footer(chunks, settings):
            rows += chunk.size
            yield replace(chunk, marks=declared_marks(settings.decimal, settings.thousands), separator=" ")
    below = enumerate(_LINE_END.split(lines.decode(lines.footer)), start=lines.number)
    footer = [layout.record(text, number) for number, text in below if text.strip()]
    if trailer:
        yield check_trailer(trailer.match, footer.pop() if footer else None, rows)
    if header:
        yield from check_skipped_footer(footer, header)
    yield from (*comments.notes(), *layout.notes())


def _numbered_lines(lines: Lines) -> Iterator[tuple[int, str]]:
    while lines.data or not lines.ended:
        if whole := lines.whole_lines():
            yield from enumerate(_LINE_END.split(lines.decode(whole)), start=lines.number)
            lines.consume(len(whole))
        else:
            lines.read_more()


class _Layout:
    """Cuts lines into cells. Nothing in a line says that its cells have moved, so its length has to."""

    def __init__(self, spans: dict[str, list[int]]) -> None:
        self._slices = [slice(first - 1, last) for first, last in spans.values()]
        self._end = max(last for _, last in spans.values())
        edges = sorted({0, *(edge for it in self._slices for edge in (it.start, it.stop))})
        self._gaps = [
            slice(start, stop)
            for start, stop in zip(edges, [*edges[1:], None], strict=True)
            if not any(it.start <= start < it.stop for it in self._slices)
        ]
        self._usual_length, self._is_padded, self._has_several_lines = 0, False, False
        self._skipped: dict[str, None] = {}

    def record(self, text: str, line: int) -> Record:
        cells = [text[it].strip(" ") or None for it in self._slices]
        return Record(cells, line, text, 0, None if any(cells) else "it has no value in any column")

    def learn_from(self, head: list[Record]) -> None:
        lengths = Counter(len(it.raw) for it in head) or {0: 0}
        self._usual_length = max(lengths, key=lambda it: (lengths[it], it == self._end, it))
        self._is_padded = any(it.raw.endswith(" ") for it in head)  # Some programs leave off the last spaces.
        self._has_several_lines = len(head) > 1

    def fault(self, record: Record) -> Fault | None:
        if reason := record.fault or self._misfit(record.raw):
            return Fault(reason, cells=record.cells)
        for gap in (it for it in self._gaps if record.raw[it].strip()):
            self._skipped[f"{gap.start + 1} to {gap.stop or 'the end'}"] = None
        return None

    def _misfit(self, text: str) -> str | None:
        length, usual = len(text), self._usual_length
        size = f"it has {plural(length, 'character')}"
        if "\t" in text:
            return "it has a tab, which may stand for any number of spaces"
        if length < self._end and not text.isascii() and len(text.encode()) in (usual, self._end):
            return f"{size}, and seems to be padded by bytes instead, so its cells have moved"
        if length != usual and (self._is_padded or len(text.rstrip()) > self._end):
            return f"{size}, where most lines have {usual:,}"
        if not self._has_several_lines and length >= 2 * self._end and text[self._end :].strip():
            return f"{size} where the last column ends at {self._end:,}, so it may be several rows without line ends"
        last = next((text[it] for it in self._slices if it.start < length < it.stop), "")
        # A number that is padded on its left reaches the column's end.
        if _NUMBER_OR_DATE.fullmatch(last) and (length < usual or last.startswith(" ")):
            return f"{size}, and ends within a number, which may be cut short"
        return None

    def notes(self) -> Iterator[Chunk]:
        if self._skipped:
            yield notes_chunk(f"skipped the characters that no column has: {listed(self._skipped)}")


def _chunk(rows: list[Record], header: Header, layout: _Layout) -> Chunk:
    faults = {index: fault for index, row in enumerate(rows) if (fault := layout.fault(row))}
    columns = [
        pa.array([None if index in faults else row.cells[at] for index, row in enumerate(rows)], pa.string())
        for at in range(len(header.names))
    ]
    return grid_chunk(
        header, columns, place=[Place(it.line, it.raw) for it in rows].__getitem__, faults=faults
    )
