"""Ordinary files take the fast paths. The slow ones give the same table, so no other test would notice."""

import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from bucketload.formats import files as format_files
from bucketload.formats import json as json_reader
from bucketload.formats.csv.body import BodyParser
from bucketload.formats.parquet import batches, plan
from bucketload.schema import convert, numbers, times
from bucketload.storage import s3
from tests.files import parquet
from tests.unit.spies import results_of

ROWS = 100_000  # several chunks


def repeated(header, *lines):
    return header + "".join(lines) * (ROWS // len(lines))


@pytest.mark.parametrize(
    "text",
    [
        repeated("id,s\n", "1,plain\n", "2,\n"),
        repeated("id;s\r\n", "1;Zoë\r\n"),
        repeated("id, s\n", "1, spaced\n", '2, "and, quoted"\n'),
        repeated(
            "id,s\n", f'1,"{"long " * 20}, and ""quoted"""\n', '2,"two\nlines"\n', '3,a 5" nail\n', '4,""\n'
        ),
    ],
    ids=["plain", "crlf", "spaced", "quoted"],
)
def test_compiled_cutter_takes_all_of_a_well_formed_csv_file(landing, text):
    with results_of(BodyParser, "_cut") as blocks:
        assert landing.load({"a.csv": text}).rows == ROWS
    assert sum(chunk.size for chunk, *_ in blocks) == ROWS


def test_all_of_a_sound_json_lines_file_is_cut_up_in_bulk(landing):
    text = repeated(
        "", '{"id": 1, "s": "a\\"b", "doc": {"k": [1]}}\r\n', '{"s": "\\ud83d\\ude00", "id": 2}\n'
    )
    with results_of(json_reader, "parse_in_bulk") as chunks:
        assert landing.load({"a.jsonl": text}).rows == ROWS
    assert sum(chunk.size for chunk, *_ in chunks) == ROWS


@pytest.mark.parametrize(
    ("cell", "type"),
    [
        ("-12", "bigint"),
        ("2031-03-04", "date"),
        ("2031-03-04 09:30:00", "timestamp"),
        ("2031-03-04T09:30:00Z", "timestamptz"),
        ("2031-03-04T09:30:00.25-12:00", "timestamptz"),
        ("2031-03-04T09:30+01:00", "timestamptz"),
        ("-12.50", "numeric"),
        ("-12.50", "numeric(4,2)"),
    ],
)
def test_usual_spellings_are_cast_without_a_pattern(landing, cell, type):
    landing.configure(columns={"v": type})
    with results_of(numbers, "matches") as matched_numbers, results_of(times, "parse") as matched_times:
        assert landing.load({"a.csv": f"v\n{cell}\n"}).rows == 1
    assert matched_numbers + matched_times == []


def test_typed_parquet_values_never_become_text_on_the_way(landing):
    moment = datetime(2031, 3, 4, 9, 30)
    values = [
        True,
        1,
        1.5,
        Decimal("1.50"),
        date(2031, 3, 4),
        time(9),
        moment,
        moment.replace(tzinfo=UTC),
        b"\0",
    ]
    columns = {f"c{number}": [value] for number, value in enumerate(values)}
    with results_of(convert, "parse") as parsed:
        landing.load({"a.parquet": parquet(**columns, id=pa.array([uuid.UUID(int=7).bytes], pa.uuid()))})
    assert (landing.rows(), parsed) == ([(*values, uuid.UUID(int=7))], [])


def test_small_row_groups_are_planned_from_the_footer_alone(landing):
    with results_of(plan.Planner, "_sizes") as looked_into:
        assert landing.load({"a.parquet": parquet({"row_group_size": 2}, s=[*"abcdef"])}).rows == 6
    assert looked_into == []


def test_row_group_that_fits_in_memory_never_waits_on_disk(landing):
    body = parquet(id=range(ROWS), s=[f"text {number}" for number in range(ROWS)])
    with results_of(plan.Planner, "_sizes") as looked_into, results_of(batches, "_read_spilled") as spilled:
        assert landing.load({"a.parquet": body}).rows == ROWS
    assert looked_into
    assert spilled == []


JSON_LINES = repeated("", '{"id": 1, "day": "2031-03-04"}\n')


@pytest.mark.parametrize(
    ("key", "earlier", "body", "passes"),
    [
        ("a.csv", None, repeated("id,price,day,s\n", f"1,1.50,2031-03-04,{'x' * 50}\n"), 1),
        ("a.csv", "id,day\n1,25/03/2031\n", repeated("id,day\n", "1,03/04/2031\n"), 1),
        ("a.parquet", None, parquet(id=range(ROWS)), 1),
        ("a.json", None, JSON_LINES, 1),
        ("a.json", '{"id": 1, "rare": 1}', JSON_LINES + '{"rare": 2}', 1),
        ("a.json", None, JSON_LINES + '{"rare": 2}', 2),
    ],
    ids=["csv", "a remembered spelling", "parquet", "json", "a known key comes late", "a new key comes late"],
)
def test_file_is_read_no_more_often_than_it_must_be(landing, key, earlier, body, passes):
    landing.load({f"0{key}": earlier} if earlier else {})
    with results_of(format_files, "read_file") as readings:
        assert landing.load({key: body}).rows >= ROWS
    assert len(readings) == passes


def test_times_in_a_listing_skip_botocores_parser(landing):
    landing.put("a.csv", "id\n1\n")
    with results_of(s3, "parse_timestamp") as parsed:
        assert landing.plan()
    assert (
        landing.s3._client.list_objects_v2(Bucket=landing.name)["Contents"][0]["LastModified"].tzinfo is UTC
    )
    assert parsed == []


def test_small_files_share_a_transaction(landing):
    landing.load({"first.csv": "id\n0\n"})
    landing.load({f"{number}.csv": f"id\n{number}\n" for number in range(1, 6)})
    assert landing.sql(
        "select count(*), count(distinct xmin::text) as commits from {table} where id > 0"
    ) == [(5, 1)]
