"""Detects rows that have become part of one cell, because a stray quote opened it and another closed it rows later."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest
from bucketload.formats.chunk import Chunk
from bucketload.formats.grids.row_kinds import value_kind
from bucketload.schema.arrays import numpy_view, to_mask

_ENOUGH_LINES = 1000


def check_no_rows_in_cells(chunk: Chunk, columns: list[pa.Array], is_spaced: bool) -> None:
    """Raise BadFile if a quoted cell with line breaks seems to hold whole rows."""
    delimiter, width = chunk.separator, len(columns)
    for column in columns if width > 1 else ():
        if not (broken := pc.match_substring_regex(column, r"[\r\n]")).true_count:
            continue
        separators = numpy_view(pc.count_substring(column, delimiter), "i4")
        suspects = to_mask(broken) & (separators > 0) & (separators % (width - 1) == 0)
        for index in suspects.nonzero()[0].tolist():
            cells = [it[index].as_py() or "" for it in columns]
            if _is_several_rows(cells, delimiter, is_spaced) and not _starts_with_other_quoted_cell(
                chunk, index, column is columns[0]
            ):
                where, line = chunk.locate(index)
                raise BadFile(
                    Kind.QUOTES,
                    f"{where} has a quoted cell that holds what look like whole rows, so check `csv.quote`",
                    suggest("csv", "if quotes are plain text", quote=""),
                    suggest("csv", "if it really is one cell", quote='"'),
                    line=line,
                )


def _is_several_rows(cells: list[str], delimiter: str, is_spaced: bool) -> bool:
    """Whether a row's cells, joined again without quotes, make several rows of the same width."""
    text = delimiter.join(cells).strip("\r\n")
    lines = re.split(r"[\r\n]+", text, maxsplit=_ENOUGH_LINES)[:_ENOUGH_LINES]
    rows = [line.split(delimiter, len(cells)) for line in lines]
    if len(rows) < 2 or any(len(row) != len(cells) for row in rows):
        return False
    if delimiter != "\t" and not is_spaced and any(f"{delimiter} " in cell for cell in cells):
        return False  # Prose has a space after its commas, and rows have none.
    if len(rows) > 2 or len(cells) > 2 or (delimiter != "," and not is_spaced):
        return True
    # Two short lines may well be an address, unless numbers line up, or the closing quote stands for inches.
    has_inches = any(re.search(r"(?s)[\r\n].*\D\d\d?$", cell) for cell in cells)
    return has_inches or any(
        value_kind(first) and value_kind(second) for first, second in zip(*rows, strict=True)
    )


def _starts_with_other_quoted_cell(chunk: Chunk, index: int, is_first_cell: bool) -> bool:
    """Whether the row starts with another quoted cell. If so, its writer quotes on purpose."""
    return not is_first_cell and (chunk.place(index).raw or "").startswith('"')
