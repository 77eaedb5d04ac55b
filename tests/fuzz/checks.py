"""Each compiled loop beside the Python that is its judge. A check says whether the compiled code did the work."""

import io
import struct
from contextlib import ExitStack, suppress
from decimal import Decimal
from unittest import mock

import pyarrow as pa

from bucketload.compiled import loops
from bucketload.config import Source
from bucketload.destinations.postgres.binary import CopySink
from bucketload.errors import BadFile
from bucketload.formats import json as json_reader
from bucketload.formats.csv.body import BodyParser
from bucketload.formats.files import read_file
from bucketload.formats.json.rows import chunk_of
from bucketload.formats.json.scanner import Scanner
from bucketload.schema import times
from bucketload.schema.cells import Cells
from bucketload.schema.convert import convert
from bucketload.schema.reading import COMMA, POINT, UNKNOWN, Reading
from bucketload.schema.types import ColumnType
from tests.fuzz import inputs
from tests.unit.spies import results_of

WHOLE = 1 << 20
DIALECT = {"delimiter": ",", "header": True, "skip_rows": 0, "skip_footer": 0, "quote": '"'}
PARSERS = ("parse_integers", "parse_booleans", "count_digits")


def chunks_of(data, key, block_bytes, **dialect):
    return read_file(
        io.BytesIO(data), key, Source(name="test", path="s3://test/", csv=DIALECT | dialect), block_bytes
    )


def rows_of(data, key, block_bytes, **dialect):
    """Each row's place, fault and cells, or else why the file is refused. As JSON, a cell shows if it was a string."""

    def cells_at(chunk, index):
        for header, cells in zip(chunk.headers, chunk.columns, strict=True):
            fault = chunk.cell_faults.get(header, {}).get(index)
            if fault or cells.text_at(index) is not None:
                yield header, (fault, cells.text_at(index), chunk.is_grid or cells.json()[index].as_py())

    try:
        return [
            (
                chunk.place(index),
                chunk.faults[index].reason if index in chunk.faults else dict(cells_at(chunk, index)),
            )
            for chunk in chunks_of(data, key, block_bytes, **dialect)
            for index in range(chunk.size)
        ]
    except BadFile as error:
        return str(error)


def check_csv(data, block_bytes, dialect):
    return _check_reader(BodyParser, "_cut", data, "a.csv", block_bytes, dialect)


def check_json(data, block_bytes):
    if (parsed := json_reader.parse_in_bulk(data, 1)) and parsed[1] == len(data):
        exact = chunk_of(list(Scanner(iter([data]), 1).rows(())))
        assert (parsed[0].headers, [it.types for it in parsed[0].columns]) == (
            exact.headers,
            [it.types for it in exact.columns],
        )
    return _check_reader(json_reader, "parse_in_bulk", data, "a.json", block_bytes, {})


def _check_reader(owner, name, data, key, block_bytes, dialect):
    with mock.patch.object(owner, name, return_value=None):
        exact, in_blocks = (rows_of(data, key, size, **dialect) for size in (WHOLE, block_bytes))
    with results_of(owner, name) as cut:
        assert rows_of(data, key, WHOLE, **dialect) == exact, data
        found = rows_of(data, key, block_bytes, **dialect)
    # The size of the blocks decides which of two faults is met first, and how many rows a footer is judged by.
    expected = in_blocks if "skip_footer" in dialect else exact
    assert found in (exact, expected) or (isinstance(found, str) and isinstance(expected, str)), data
    return bool(cut)


def csv(dice):
    data, dialect = inputs.csv_file(dice)
    return check_csv(data, dice.randint(1, 200), dialect)


def json(dice):
    return check_json(inputs.json_file(dice), dice.randint(1, 200))


def values(dice):
    type, text = inputs.spelled_values(dice)
    reading = Reading(
        ColumnType.parse(type), dice.choice([UNKNOWN, UNKNOWN, POINT, COMMA]), declared=dice.random() < 0.5
    )
    with ExitStack() as stack:
        for name in PARSERS:
            stack.enter_context(mock.patch.object(loops, name, return_value=None))
        stack.enter_context(mock.patch.object(times, "iso_times", return_value=None))
        exact = convert(Cells(text), reading, ()).values
    with ExitStack() as stack:
        parsed = [
            stack.enter_context(results_of(*it))
            for it in ((times, "iso_times"), *((loops, it) for it in PARSERS))
        ]
        found = convert(Cells(text), reading, ()).values
    found.validate(full=True)
    assert found == exact, (reading, text)
    return any(parsed)


def copy(dice):
    rows, encoded = dice.randint(1, 12), io.BytesIO()
    names, columns = zip(*(inputs.typed_column(rows, dice) for _ in range(dice.randint(1, 4))), strict=True)
    CopySink(map(ColumnType, names), encoded.write).write(pa.record_batch(list(columns), names=names))
    encoded.seek(0)
    for row in range(rows):
        assert int.from_bytes(encoded.read(2)) == len(columns)
        for name, column in zip(names, columns, strict=True):
            size = int.from_bytes(encoded.read(4), signed=True)
            if not column[row].is_valid:
                assert size == -1
            elif name == "numeric":
                assert _read_numeric(encoded.read(size)) == _with_scale(Decimal(column[row].as_py())), column[
                    row
                ]
            else:
                assert encoded.read(size) == _field(name, column[row]), column[row]
    assert not encoded.read()
    return True


def _field(name, scalar):
    match name:
        case "date":
            return struct.pack(">i", scalar.value - 10_957)
        case "timestamp":
            return struct.pack(">q", scalar.value - 10_957 * times.DAY)
        case "text" | "jsonb":
            return b"\1" * (name == "jsonb") + scalar.as_py().encode()
    layouts = {"smallint": ">h", "integer": ">i", "bigint": ">q", "double precision": ">d", "boolean": "?"}
    return struct.pack(layouts[name], scalar.as_py())


def _read_numeric(data):
    count, weight, sign, scale, *groups = struct.unpack(f">HhHH{len(data) // 2 - 4}H", data)
    assert (count, max(groups, default=0) < 10_000) == (len(groups), True)
    if sign > 0x4000:
        return {0xC000: "NaN", 0xD000: "Infinity", 0xF000: "-Infinity"}[sign]
    digits = "".join(f"{it:04}" for it in groups)
    return Decimal(f"{'-' * bool(sign)}0{digits}e{4 * (weight + 1 - count)}"), scale


def _with_scale(number):
    return (number, max(-number.as_tuple().exponent, 0)) if number.is_finite() else str(number)


def any_bytes(dice):
    """With no judge, many more and worse inputs fit in the time. Nothing but Irregular may be raised."""
    data, was_cut = (
        b"".join(dice.choice([inputs.json_file(dice), inputs.csv_file(dice)[0]]) for _ in range(2)),
        False,
    )
    for _ in range(50):
        data = inputs.damaged(data, dice)
        start = dice.choice([0, dice.randint(0, len(data))])
        block = data[start : dice.randint(start, len(data))]
        dialect = (
            dice.randint(1, 4),
            dice.choice([b",", b";", b"\t"]),
            dice.choice([b'"', b""]),
            dice.random() < 0.5,
        )
        for cutter, arguments in (
            (loops.JsonCutter, (4, 3, 9)),
            (loops.CsvCutter, (*dialect, dice.randint(1, 9))),
        ):
            with suppress(loops.Irregular):
                for column in cutter(block, *arguments).columns()[0]:
                    column.validate(full=True)
                    was_cut = True
        value = inputs.damaged(dice.choice(inputs.ALL_SPELLINGS), dice)
        text = pa.array([value[dice.choice([0, 0, 5]) : dice.randint(0, 40)]]).view(pa.string())
        for name in (*PARSERS, "parse_dates", "parse_timestamps", "parse_instants"):
            getattr(loops, name)(text)
    return was_cut


CHECKS = (csv, json, values, copy, any_bytes)
