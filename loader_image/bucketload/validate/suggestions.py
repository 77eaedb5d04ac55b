"""Suggests the settings under which a value would load. Each is tried on that value before it is offered."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from bucketload.config import Source
from bucketload.errors.causes import SourceKeys, Suggestion, suggest
from bucketload.schema.cells import Cells
from bucketload.schema.convert import convert
from bucketload.schema.date_formats import formats_like, puts_day_first
from bucketload.schema.names import column_name
from bucketload.schema.reading import COMMA, POINT, Reading, declared_marks
from bucketload.schema.types import DATED, INTEGERS, NUMBERS, NUMERIC, TEXTS, ColumnType
from bucketload.schema.zones import usual_zone

_LONGEST_NON_TEXT = 1000
_GROUP_MARKS = {",": ",", ".": ".", " ": " \u00a0\u202f", "'": "'\u2019"}

# A setting, and how the column would then be read.
Candidate = tuple[Suggestion, Reading]


def suggest_for_column(name: str, when: str = "", /, **keys: object) -> Suggestion:
    """Suggest keys for one column, under the source's `columns`."""
    return Suggestion({"columns": {column_name(name): keys}}, when)


def safe_for_merging(
    found: list[Suggestion], name: str, source: Source, stored: ColumnType | None
) -> list[Suggestion]:
    """Remove the suggestion to make a column text, where that would break a merge.

    As text, an `order_by` column would sort differently, and stored keys would no longer match the way that files
    write them.
    """
    is_changed_key = column_name(name) in source.key_columns and stored and stored.name not in INTEGERS
    is_unsafe = is_changed_key or column_name(name) in source.order_by
    return [it for it in found if not (is_unsafe and it == _suggest_text(name, source))]


def for_doubtful_value(
    name: str, value: str, reading: Reading, source: Source, is_new: bool
) -> list[Suggestion]:
    """Suggest settings for a value that can be read in two ways, or that contradicts the earlier files."""
    cell = Cells(pa.array([value]))
    if reading.type.name in NUMBERS:
        marks = _working_suggestions(cell, _other_marks(value, replace(reading, type=NUMERIC), source))
        may_be_a_list = is_new and "," in value
        return (
            [_suggest_text(name, source), *marks] if may_be_a_list else [*marks, _suggest_text(name, source)]
        )
    if is_new and ":" not in value and reading.type.name == "timestamp" and not re.search(r"\d{4}", value):
        reading = replace(reading, type=ColumnType("date"))
    return [*_working_suggestions(cell, _formats(name, value, reading)), _suggest_text(name, source)]


def for_misfit(
    name: str, cell: Cells, reading: Reading, source: Source, section: str, stored: ColumnType | None
) -> list[Suggestion]:
    """Suggest settings for a cell that does not fit its column, the likeliest first.

    `section` is the source's section for the file's format, and `stored` is the column's type in the table.
    """
    if cell.values.nbytes > _LONGEST_NON_TEXT:
        return [_suggest_text(name, source)]
    value, type = (cell.text_at(0) or "").strip(), reading.type
    if (
        not value
        or "\0" in value
        or not _working_suggestions(
            cell, iter([(as_text := _suggest_text(name, source), Reading(ColumnType("text")))])
        )
    ):
        return []
    if type.name in TEXTS:
        return [as_text]
    converted = (
        suggest_for_column(name, "to convert it", type=str(type)),
        replace(reading, declared=True, whole_only=False),
    )
    if plainly := _working_suggestions(cell, iter([converted])):
        return [as_text, *plainly]

    rounded = suggest_for_column(name, "to round it", round=True), replace(reading, rounds=True)
    exact = _working_suggestions(
        cell, _other_types(name, value, replace(reading, declared=True, whole_only=False), stored)
    )
    is_spelled_right = not len(convert(cell, replace(reading, type=NUMERIC, whole_only=False), ()).misfits)
    marks = (
        _working_suggestions(cell, _other_marks(value, reading, source))
        if section == "csv" and not is_spelled_right
        else []
    )
    if reading.whole_only:
        return [as_text, *marks]
    is_code = any("thousands" in it.settings["csv"] or type.name in INTEGERS for it in marks)
    found = (
        [as_text, *exact, *marks]
        if is_code
        else [*exact, *marks, *_working_suggestions(cell, iter([rounded])), as_text]
    )
    if section and not re.search(r"[1-9]", value):
        words = getattr(source, section).null_values or []
        as_null = suggest(section, "if it means null", null_values=[*words, cell.text_at(0)])
        found.insert(len(found) if re.fullmatch(r"[^\W\d][\w ]*", value) else 0, as_null)
    return found


def _suggest_text(name: str, source: Source) -> Suggestion:
    without_format = {"format": None} if source.declared(name).format else {}
    return suggest_for_column(name, "to keep it as written", type="text", **without_format)


def _working_suggestions(cell: Cells, candidates: Iterator[Candidate]) -> list[Suggestion]:
    """Return the candidates' suggestions under which the cell converts."""
    return [setting for setting, reading in candidates if not len(convert(cell, reading, ()).misfits)]


def _other_marks(value: str, reading: Reading, source: Source) -> Iterator[Candidate]:
    """Yield the decimal and thousands marks that might make a number of the value."""
    if reading.type.name not in NUMBERS:
        return
    if reading.type.name in INTEGERS and not reading.declared:
        reading = replace(reading, type=NUMERIC)
    csv = source.csv
    for decimal in (it for it in ".," if value.count(it) == 1 and it != csv.decimal):
        keys: SourceKeys = {"decimal": decimal, **({"thousands": None} if csv.thousands == decimal else {})}
        marks = (POINT if decimal == "." else COMMA) if csv.thousands is None else declared_marks(decimal, "")
        yield suggest("csv", "if that is its decimal mark", **keys), replace(reading, spelling=marks)
    for thousands, alike in _GROUP_MARKS.items():
        if thousands == "." and "," in value:
            continue  # The decimal comma says it all.
        if any(mark in value for mark in alike) and thousands != csv.decimal:
            decimal = csv.decimal or ("," if thousands == "." or ("," in value and thousands != ",") else ".")
            keys = {"thousands": thousands} | (
                {"decimal": ","} if decimal == "," and thousands != "." else {}
            )
            marks = declared_marks(decimal, thousands)
            yield suggest("csv", "if that mark groups thousands", **keys), replace(reading, spelling=marks)


def _other_types(name: str, value: str, reading: Reading, stored: ColumnType | None) -> Iterator[Candidate]:
    """Yield other types, zones and formats to try.

    It offers only types that a stored column can safely be changed to.
    """
    type = reading.type
    if type.name in NUMBERS and type != NUMERIC:
        yield suggest_for_column(name, "to keep every digit", type="numeric"), replace(reading, type=NUMERIC)
    if type.name not in DATED:
        return
    if type.name == "date" or (type.name == "timestamptz" and not stored and not reading.timezone):
        plain = replace(reading, type=ColumnType("timestamp"))
        yield suggest_for_column(name, "to keep the time as it is written", type="timestamp"), plain
    if type.name != "timestamptz" and not stored:
        yield (
            suggest_for_column(name, "to keep its zone", type="timestamptz"),
            replace(reading, type=ColumnType("timestamptz")),
        )
    if type.name == "timestamptz" and not reading.timezone:
        zone = usual_zone(value.rpartition(" ")[2]) or "UTC"
        yield suggest_for_column(name, "if that is its zone", timezone=zone), replace(reading, timezone=zone)
    yield from _formats(name, value, reading)


def _formats(name: str, value: str, reading: Reading) -> Iterator[Candidate]:
    for format in formats_like(value):
        if format != reading.format:
            when = {True: "if the day comes first", False: "if the month does", None: "if it is written so"}
            order = None if "%b" in format else puts_day_first(format)
            window = ", and the years are from 1969 to 2068" if "%y" in format else ""
            setting = suggest_for_column(name, when[order] + window, type=str(reading.type), format=format)
            yield setting, replace(reading, format=format, declared=True)
