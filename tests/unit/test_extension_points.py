"""The places that CONTRIBUTING.md sends a newcomer to are the only ones."""

import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

import pyarrow as pa
import pytest

import bucketload
from bucketload.config import FormatName, ModeName, Source
from bucketload.errors import BadFile
from bucketload.formats.registry import FORMATS
from bucketload.ledger.states import State
from bucketload.modes import mode_of
from bucketload.schema.arrow_types import arrow_type
from bucketload.schema.capabilities import Capabilities
from bucketload.schema.types import NAMES, ColumnType
from tests.reading import typed_rows
from tests.state_diagram import drawn_changes

PACKAGE = Path(bucketload.__file__).parent


def test_every_value_of_format_has_a_reader():
    assert FORMATS.keys() == set(get_args(FormatName))
    assert all(callable(resolve_name(format.reader)) for format in FORMATS.values())


def test_every_value_of_mode_has_a_mode_of_its_own():
    sources = [Source.model_construct(mode=name) for name in get_args(ModeName)]
    assert len({type(mode_of(source)) for source in sources}) == len(sources)


def test_only_transitions_writes_a_state():
    writes = re.compile(
        r"(insert into|delete from) bucketload\.entries"
        r"|update bucketload\.entries(?:(?!where)[^\"])*\b(state|is_open|awaits_marker|is_resend|rows_lost) ="
    )
    assert [it.name for it in PACKAGE.rglob("*.py") if writes.search(it.read_text())] == ["transitions.py"]


def test_every_state_is_in_the_diagram():
    assert {change.split()[-1] for change in drawn_changes()} == {*State, "ignored_for_now"}


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("bucketload.pipeline.plan, bucketload.destinations.postgres.destination", {"pyarrow", "numpy"}),
        ("bucketload.pipeline.preview, bucketload.destinations.postgres", {"psycopg", "openpyxl"}),
        ("bucketload.cli", {"psycopg", "pydantic", "boto3", "pyarrow"}),
    ],
)
def test_drivers_and_readers_are_imported_on_demand(modules, unwanted):
    script = f"import sys, {modules}; print(*sys.modules)"
    assert unwanted & set(subprocess.check_output([sys.executable, "-c", script], text=True).split()) == set()


@pytest.mark.parametrize("name", NAMES)
def test_a_destination_gets_each_logical_type_in_its_arrow_type(name):
    value = {
        "date": "2031-01-31",
        "timestamp": "2031-01-31",
        "timestamptz": "2031-01-31T00:00:00Z",
        "time": "12:30:00",
        "interval": "12:30:00",
        "uuid": "0" * 32,
        "inet": "::1",
        "bytea": "\\\\x00",
    }.get(name, "1")
    rows = typed_rows(f'{{"given": "{value}"}}', key="a.json", columns={"given": name, "absent": name})
    expected = arrow_type(ColumnType.parse(name))
    assert rows.schema == pa.schema({"_row_number": pa.int64(), "given": expected, "absent": expected})
    assert [column.null_count for column in rows.columns] == [0, 0, 1]


def test_a_file_is_validated_against_its_destinations_capabilities():
    text = 'id,note,more\n1,a\0b,"[""\\u0000""]"\n'
    rows = typed_rows(text, columns={"more": "jsonb"}).select(["note", "more"])
    assert rows.to_pylist() == [{"note": "a\0b", "more": '["\\u0000"]'}]
    with pytest.raises(BadFile, match="a NUL character, which Strict cannot store"):
        typed_rows(text, Capabilities("Strict", max_columns=1000, stores_nul=False))
    with pytest.raises(BadFile, match="needs 3 columns or more, and the limit is 2"):
        typed_rows(text, Capabilities("Narrow", max_columns=2, stores_nul=True))
