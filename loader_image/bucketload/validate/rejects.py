"""Bad rows: what is kept of them, and what a person is told."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Cause, Kind
from bucketload.errors.wording import plural, quote
from bucketload.formats.chunk import Chunk, Fault
from bucketload.schema.capabilities import Capabilities
from bucketload.schema.cells import Cells
from bucketload.schema.numbers import NOT_FINITE
from bucketload.schema.reading import Reading
from bucketload.schema.types import NUMERIC


@dataclass(frozen=True)
class Reject:
    """A bad row, as it is stored and reported."""

    line: int
    column: str | None
    reason: str
    raw: str | None
    """The row's text, or its cells as JSON. None if it cannot be kept without the values of a dropped column."""
    where: str

    def __str__(self) -> str:
        return f"{self.where}{f', column {self.column}' if self.column else ''}: {self.reason}"


def reject_of(chunk: Chunk, index: int, fault: Fault, matched: Mapping[str, Cells], source: Source) -> Reject:
    """Build the reject for a bad row. If the source drops any column, only the other cells are kept."""
    line, raw = chunk.place(index)
    if raw is None or any(column.drop for column in source.columns.values()):
        cells = {name: column.text_at(index) for name, column in matched.items()}
        raw = json.dumps(cells, ensure_ascii=False) if any(cells.values()) else None
    reason = f"in {chunk.member}, {fault.reason}" if chunk.member else fault.reason
    return Reject(line, fault.column, reason, raw and raw.replace("\0", "\\x00"), f"{chunk.unit} {line}")


def misfit_fault(name: str, value: str, reading: Reading, capabilities: Capabilities) -> Fault:
    type = reading.type
    has_nul = "\0" in value or ("\\u0000" in value and type.name in ("json", "jsonb"))
    if has_nul and not capabilities.stores_nul:
        reason = f"holds a NUL character, which {capabilities.title} cannot store"
    else:
        written = f" written as {reading.format}" if reading.format else ""
        zone = f" in {reading.timezone}" if reading.timezone and type.name == "timestamptz" else ""
        key = (
            ", as a whole number, which an inferred `merge_key` or period must be"
            if reading.whole_only
            else ""
        )
        has_limit = capabilities.max_digits and type == NUMERIC
        limit = (
            f", which in {capabilities.title} is finite, with up to {capabilities.max_digits} digits"
            if has_limit and _is_number(value)
            else ""
        )
        reason = f"does not fit {type}{written}{zone}{key}{limit}"
    return Fault(f"{quote(value)} {reason}", Kind.VALUE, column=name)


def _is_number(value: str) -> bool:
    return bool(re.fullmatch(rf"[-+]?\d*\.?\d+([eE][-+]?\d+)?|{NOT_FINITE}", value.strip()))


def is_too_many(rejected: int, rows: int | None, source: Source) -> bool:
    """Whether the bad rows are past `max_rejects`.

    `rows` counts all the file's rows, or is None while more may come.
    """
    if isinstance(source.max_rejects, int):
        return rejected > source.max_rejects
    percent = float(source.max_rejects.removesuffix("%"))
    return rejected > 0 if not percent else rows is not None and rejected * 100 > percent * rows


def too_many_error(first: Reject, fault: Fault, rejected: int, source: Source) -> BadFile:
    """Build the error for a file with too many bad rows.

    It mentions `max_rejects`, but never as a suggestion, since that setting leaves rows out.
    """
    if source.max_rejects:
        counted = f"It has at least {plural(rejected, 'bad row')}, past `max_rejects: {source.max_rejects}`"
    else:
        counted = "To set bad rows aside and load the rest, set `max_rejects`"
    remedy = ". ".join(filter(None, (fault.remedy, counted)))
    return BadFile.of(Cause(fault.kind, str(first), fault.suggestions, remedy, first.line, first.column))
