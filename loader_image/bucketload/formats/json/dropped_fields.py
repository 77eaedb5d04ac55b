"""Removes a dropped field, such as `context.ip`, from inside a column's JSON."""

from dataclasses import replace

import pyarrow as pa

from bucketload.errors import BadFile
from bucketload.formats.chunk import Fault
from bucketload.formats.json.scanner import LARGE_VALUE_BYTES, Scanner
from bucketload.formats.json.values import DECODER, STARTS_LIKE_JSON, Paths, drop_paths, to_json
from bucketload.schema.cells import Cells

_NOT_JSON = Fault("it is not valid JSON, so a field cannot be dropped from it")


def without_fields(cells: Cells, paths: Paths, faults: dict[int, Fault]) -> Cells:
    """Return the cells without the fields at those paths.

    Text or bytes that hold JSON lose them too. A cell that only starts like JSON is added to `faults`.
    """
    is_nested, is_bytes = cells.has_nested_values and not cells.is_text, "bytea" in cells.types
    if not (cells.is_text or is_nested or is_bytes):
        return cells
    contents = (cells.values if is_bytes else cells.text().view(pa.binary())).to_pylist()
    for index, content in enumerate(contents):
        if content and STARTS_LIKE_JSON.match(text := content.decode(errors="surrogateescape")):
            try:
                contents[index] = _text_without(text, paths).encode()
            except (ValueError, RecursionError, BadFile):
                contents[index], faults[index] = None, _NOT_JSON
    strings = pa.repeat(False, len(contents)) if is_nested else cells.strings
    return replace(
        cells, values=pa.array(contents, pa.binary() if is_bytes else pa.string()), strings=strings
    )


def cell_without_fields(text: str, paths: Paths) -> str | None:
    """As `without_fields`, for one stored cell. Returns None for one that only starts like JSON."""
    try:
        return _text_without(text, paths) if STARTS_LIKE_JSON.match(text) else text
    except (ValueError, RecursionError, BadFile):
        return None


def _text_without(text: str, paths: Paths) -> str:
    if len(text) > LARGE_VALUE_BYTES:
        return Scanner(iter([text.encode()]), 1).text_without(paths)
    whole = DECODER.decode(text)
    return text if (rest := drop_paths(whole, paths)) == whole else to_json(rest)
