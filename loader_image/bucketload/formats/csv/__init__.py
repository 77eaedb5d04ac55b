"""Reads CSV: finds its dialect and its header, and has `body` parse the rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bucketload.config import Csv, Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest
from bucketload.formats.chunk import Chunk
from bucketload.formats.containers import Member
from bucketload.formats.csv.body import BodyParser
from bucketload.formats.csv.comments import Comments
from bucketload.formats.csv.dialects import find_dialect, one_column_suggestions
from bucketload.formats.csv.lines import Lines, count_lines
from bucketload.formats.csv.records import Dialect, records
from bucketload.formats.grids.footer import (
    check_skipped_footer,
    check_trailer,
    without_footer,
)
from bucketload.formats.grids.header import Header, check_not_data, find_header, has_header
from bucketload.formats.grids.record import Record
from bucketload.formats.grids.row_kinds import looks_like_data
from bucketload.formats.grids.titles import sample_rows
from bucketload.formats.text import utf8_blocks
from bucketload.schema.names import distinct_names

_HEAD_BYTES = 1 << 20
_SEPARATOR_HINT = re.compile(rb'"?sep=([^\r\n"])"?[\r\n]')  # Written for Excel, as the first line.


def read_csv(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    settings, trailer = source.csv, source.trailer
    footer_lines = max(settings.skip_footer or 0, bool(trailer))
    lines = Lines(utf8_blocks(file.stream, settings.encoding, block_bytes, "csv"), footer_lines)
    dialect, header = _read_header(lines, settings, file.extension, comments := Comments(settings))
    rows = 0
    for chunk in (
        without_footer(BodyParser(header, dialect, settings, comments).chunks(lines, block_bytes), settings)
        if header
        else ()
    ):
        rows += chunk.size
        yield chunk

    yield from comments.notes()
    footer = [
        it
        for it in records(
            lines.decode(lines.footer), replace(dialect, comment=None), lines.number + count_lines(lines.data)
        )
        if not it.is_blank
    ]
    if trailer:
        yield check_trailer(trailer.match, footer.pop() if footer else None, rows)
    if header:
        yield from check_skipped_footer(footer, header)
    elif len(footer) > 1 or (footer and not has_header(settings)):
        problem = "nothing is left of it after `csv.skip_footer`"
        raise BadFile(Kind.FOOTER, problem, suggest("csv", "if it has no footer", skip_footer=0))


def _read_header(
    lines: Lines, settings: Csv, extension: str, comments: Comments
) -> tuple[Dialect, Header | None]:
    """Find the dialect and the header, and consume everything that comes before the data."""
    lines.read_at_least(16)
    if hint := _SEPARATOR_HINT.match(lines.data):
        settings = settings.model_copy(update={"delimiter": settings.delimiter or hint[1].decode("latin-1")})
    last_skipped = lines.skip(settings.skip_rows or int(bool(hint))).decode(errors="replace")

    comments.skip_at_top(lines)
    if comments.names and not settings.names:
        settings = settings.model_copy(update={"names": comments.names})
    lines.read_at_least(_HEAD_BYTES + 1)
    text = lines.decode(lines.whole_lines(_HEAD_BYTES))
    final = lines.ended and len(lines.data) <= _HEAD_BYTES
    dialect, head = find_dialect(text, settings, extension, lines.number, final)
    if "\0" in next((record.raw for record in head if not record.is_blank), "") and has_header(settings):
        problem = f"its header holds NUL bytes, so it is not {settings.encoding} text"
        raise BadFile(Kind.ENCODING, problem, remedy="Check `csv.encoding` and `format`")
    if settings.names and settings.names_may_vary:
        settings = settings.model_copy(update={"names": _names_to_fit(settings.names, head)})
    if not (header := find_header(head, settings, *one_column_suggestions(text))):
        if not final:
            problem = f"it has no header in its first {_HEAD_BYTES >> 20} MB"
            raise BadFile(Kind.HEADER, problem, remedy="Check `csv.skip_rows` and `csv.quote`")
        return dialect, None
    comments.check_hides_no_header(header, dialect.delimiter)
    if settings.skip_rows and not has_header(settings):
        for record in records(last_skipped, dialect, settings.skip_rows):
            if header.first_rows and looks_like_data(record.cells, header.first_rows):
                check_not_data(record, header, "skip_rows", settings.skip_rows - 1)
    lines.consume(len(text[: head[header.skipped - 1].end].encode()) if header.skipped else 0)
    return dialect, header


def _names_to_fit(names: list[str], head: list[Record]) -> list[str]:
    """Cut the names, or number more, to the width that most of the first rows have."""
    widths = Counter(map(len, sample_rows(head))) or {len(names): 1}
    width = max(widths, key=lambda it: (widths[it], it))
    return distinct_names([*names[:width], *[None] * (width - len(names))])
