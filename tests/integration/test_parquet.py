"""Parquet: values that Arrow alone would read as something else, and files that are far larger than they look."""

import json
import struct
import uuid
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bucketload.formats.parquet import batches, footer, plan
from tests import parquet_files as files
from tests.destinations.values import Interval
from tests.files import parquet
from tests.integration.test_limits import MOST_MEMORY_MB, load_measured
from tests.parquet_files import INT96, MB, annotated, bare, from_java, spark_schema
from tests.unit.spies import results_of

SPARK_2 = {"org.apache.spark.version": "2.4.8"}
SPARK_3_0 = {"org.apache.spark.version": "3.0.3"}
SPARK_3_5 = {"org.apache.spark.version": "3.5.1"}
LEGACY = SPARK_3_5 | {"org.apache.spark.legacyDateTime": ""}
LEGACY_INT96 = SPARK_3_5 | {"org.apache.spark.legacyINT96": ""}
IN_UTC = {"org.apache.spark.timeZone": "UTC"}
IN_LOS_ANGELES = {"org.apache.spark.timeZone": "America/Los_Angeles"}
JULIAN_DAYS = {
    "0001-01-01": -719164,
    "1000-01-01": -354280,
    "1000-02-28": -354222,
    "1000-03-01": -354220,
    "1582-10-04": -141428,
    "1582-10-15": -141427,
    "2031-01-01": 22280,
}


def dates(*days):
    return pa.array(days, pa.date32())


def noons(*days):
    return pa.array([(2 * day + 1) * 43_200_000_000 for day in days], pa.timestamp("us", "UTC"))


def nested(values):
    """Each value in a map, in a struct, in a list."""
    offsets = np.arange(len(values) + 1, dtype=np.int32)
    maps = pa.MapArray.from_arrays(offsets, ["k"] * len(values), values)
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays([maps], ["m"]))


def innermost(landing, column):
    return [document[0]["m"]["k"] for document in landing.column(column)]


@pytest.mark.parametrize("keys", [LEGACY, SPARK_2, {"writer.date.proleptic": "false"}])
def test_julian_dates_keep_their_year_month_and_day(landing, keys):
    days = dates(*JULIAN_DAYS.values(), None)
    landing.load({"a.parquet": from_java(keys, day=days, doc=nested(days))})
    assert landing.texts("day") == innermost(landing, "doc") == [*JULIAN_DAYS, None]


@pytest.mark.parametrize("keys", [{}, SPARK_3_0, LEGACY_INT96, {"writer.date.proleptic": "true"}])
def test_other_old_dates_are_left_alone(landing, keys):
    landing.load({"a.parquet": from_java(keys, day=[date(1000, 1, 1)])})
    assert landing.column("day") == [date(1000, 1, 1)]


@pytest.mark.parametrize(("keys", "options"), [(LEGACY, {}), (LEGACY_INT96, INT96)])
def test_julian_times_written_in_utc_are_converted(landing, keys, options):
    times = noons(*JULIAN_DAYS.values())
    landing.load({"a.parquet": from_java(keys | IN_UTC, options, at=times, doc=nested(times))})
    assert [text.removesuffix("+00") for text in landing.texts("at")] == [
        f"{day} 12:00:00" for day in JULIAN_DAYS
    ]
    assert [text[:19] for text in innermost(landing, "doc")] == [f"{day}T12:00:00" for day in JULIAN_DAYS]


def test_sparks_times_without_a_zone_were_never_julian(landing):
    landing.load({"a.parquet": from_java(LEGACY | IN_UTC, at=[datetime(1000, 1, 1)])})
    assert landing.column("at") == [datetime(1000, 1, 1)]


@pytest.mark.parametrize(
    ("keys", "options"),
    [(LEGACY | IN_LOS_ANGELES, {}), (SPARK_2, {}), (SPARK_3_0, INT96), (spark_schema(), INT96)],
)
def test_times_before_1900_from_another_or_unknown_zone_are_held(landing, keys, options):
    landing.load(
        {
            "old.parquet": from_java(keys, options, at=noons(0, -25_568)),
            "modern.parquet": from_java(keys, options, at=noons(-25_567)),
        }
    )
    assert "row 2, column at: it is an old date or time" in landing.held("old.parquet")
    assert [at.replace(tzinfo=at.tzinfo or UTC) for at in landing.column("at")] == [
        datetime(1900, 1, 1, 12, tzinfo=UTC)
    ]


def test_sparks_marks_prove_nothing_in_a_file_that_another_program_rewrote(landing):
    landing.load({"a.parquet": files.in_groups(pa.table({"day": dates(-354280)}, metadata=LEGACY), 1)})
    assert "Julian calendar" in landing.held("a.parquet")


def test_int96_keeps_its_nanoseconds_at_any_depth(landing):
    times = pa.array([1001, None, -1, 5000], pa.timestamp("ns"))
    landing.configure(columns={"at": "text"})
    landing.load({"a.parquet": parquet(INT96 | {"row_group_size": 3}, doc=nested(times), at=times)})
    written = [
        "1970-01-01T00:00:00.000001001",
        None,
        "1969-12-31T23:59:59.999999999",
        "1970-01-01T00:00:00.000005",
    ]
    assert innermost(landing, "doc") == written
    assert [text and text.replace(" ", "T") for text in landing.column("at")] == written


def test_nested_int96_outside_the_range_of_nanoseconds(landing):
    landing.load({"a.parquet": parquet(INT96, doc=nested(pa.array([datetime(9999, 12, 31)])))})
    assert innermost(landing, "doc") == ["9999-12-31T00:00:00.000000"]


def test_footer_is_parsed_once_however_many_row_groups_have_int96(landing, monkeypatch):
    parsed, read_metadata = [], pq.read_metadata
    monkeypatch.setattr(footer.pq, "read_metadata", lambda file: parsed.append(file) or read_metadata(file))
    landing.configure(columns={"at": "timestamp", "c0": "bigint"})
    landing.load({"a.parquet": files.many_row_groups(groups=100, columns=2, rows=2)})
    assert landing.column("at") == [datetime(1970, 1, 1), datetime(1970, 1, 1, 0, 0, 1)] * 100
    assert len(parsed) == 1


def with_id(values, **annotations):
    return annotated(bare(id=range(len(values)), odd=values), **annotations)


def in_struct(values):
    return pa.StructArray.from_arrays([values], ["inner"])


UNSTORABLE = {
    "VARIANT": lambda: with_id(files.variants(1), odd=files.VARIANT),
    "holds a VARIANT": lambda: with_id(nested(in_struct(files.variants(1))), inner=files.VARIANT),
    "a VARIANT": lambda: from_java(spark_schema(odd="variant"), id=[0], odd=files.variants(1)),
    "newer than this loader": lambda: with_id([b"?"], odd=files.FROM_THE_FUTURE),
    "29 February": lambda: from_java(LEGACY, id=[0], odd=nested(dates(-354221))),
    "not UTF-8": lambda: with_id(nested(pa.array([b"\xff"]).view(pa.string()))),
    "holds JSON that is not valid": lambda: with_id(in_struct(pa.array(['1, "more": 2'], pa.json_()))),
    "one key twice": lambda: with_id(in_struct(pa.array(['{"a": 1, "a": 2}'], pa.json_()))),
    "time of day": lambda: with_id(pa.array([86_400_000_000]).view(pa.time64("us"))),
    "infinity": lambda: with_id(pa.array([2**63 - 1], pa.timestamp("us"))),
    "more months": lambda: with_id(pa.array([b"\xff" * 12], pa.binary(12)), odd=files.INTERVAL),
    "pandas period": lambda: files.in_groups(
        pa.table(
            [[0], [732]],
            pa.schema(
                [
                    ("id", "int64"),
                    pa.field("odd", "int64", metadata={"ARROW:extension:name": "pandas.period"}),
                ]
            ),
        ),
        1,
    ),
}


@pytest.mark.parametrize("cause", UNSTORABLE)
def test_value_that_cannot_be_stored_holds_its_file_until_its_column_is_dropped(landing, cause):
    landing.load({"a.parquet": UNSTORABLE[cause]()})
    assert "row 1, column odd" in (message := landing.held("a.parquet"))
    assert cause in message
    assert "`columns: {odd: {drop: true}}`" in message
    landing.configure(columns={"odd": {"drop": True}})
    landing.load()
    assert landing.rows() == [(0,)]


def test_only_the_rows_that_hold_a_variant_are_bad(landing):
    lists = pa.ListArray.from_arrays([0, 0, 2, 2], in_struct(files.variants(2)))
    landing.configure(max_rejects=1)
    landing.load({"a.parquet": with_id(lists, inner=files.VARIANT)})
    assert landing.rows() == [(0, []), (2, [])]
    assert [(reject.line, reject.column_name) for reject in landing.rejects()] == [(2, "odd")]


def test_struct_that_only_looks_like_a_variant_loads(landing):
    landing.load({"a.parquet": bare(doc=files.variants(1))})
    assert landing.column("doc") == [{"metadata": "\\x010000", "value": "\\x0c07"}]


def test_nested_enums_and_intervals(landing):
    span = pa.array([struct.pack("<3I", 14, 3, 1500), None], pa.binary(12))
    pair = pa.StructArray.from_arrays([pa.array([b"calm", None]), span], ["mood", "span"])
    landing.load({"a.parquet": annotated(bare(doc=nested(pair)), mood=files.ENUM, span=files.INTERVAL)})
    assert innermost(landing, "doc") == [
        {"mood": "calm", "span": "14 months 3 days 1500000000 ns"},
        {"mood": None, "span": None},
    ]


def test_sparks_intervals_are_not_bare_numbers(landing):
    waits = {"type": "array", "elementType": "interval day to second"}
    keys = SPARK_3_5 | spark_schema(term="interval year to month", wait="interval hour", waits=waits)
    landing.load(
        {"a.parquet": from_java(keys, term=pa.array([-14], "int32"), wait=[3600 * 10**6], waits=[[5]])}
    )
    assert landing.rows("term, wait, waits") == [(Interval(months=-14), timedelta(hours=1), ["5 us"])]


def test_types_that_only_arrows_own_schema_gives(landing):
    flags = pa.bool8().wrap_array(pa.array([2], "int8"))
    landing.load({"a.parquet": parquet(flag=flags, waits=pa.array([[5]], pa.list_(pa.duration("ms"), 1)))})
    assert landing.rows() == [(True, ["5 ms"])]


def test_nested_unsigned_numbers_half_floats_and_uuids(landing):
    fields = {
        "u32": pa.array([2**32 - 1], "uint32"),
        "u64": pa.array([2**64 - 1], "uint64"),
        "half": pa.array([0.5], pa.float16()),
        "id": pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
    }
    landing.load({"a.parquet": bare(doc=nested(pa.StructArray.from_arrays(fields.values(), list(fields))))})
    assert innermost(landing, "doc") == [
        {"u32": 2**32 - 1, "u64": 2**64 - 1, "half": 0.5, "id": str(uuid.UUID(int=7))}
    ]


def test_message_says_what_no_column_type_keeps(landing):
    body = bare(place=[b"\1"], doc=[b"\5\0\0\0\0"], clock=[1_000_000])
    landing.load({"a.parquet": annotated(body, place=files.GEOMETRY, doc=files.BSON, clock=files.UTC_TIME)})
    assert landing.rows("place, doc, clock") == [(b"\1", b"\5\0\0\0\0", time(0, 0, 1))]
    for note in ("place, geometry is read as its WKB", "doc, BSON is read", "clock, times of day in UTC"):
        assert note in landing.entry("a.parquet").message


def test_column_with_a_dot_is_not_taken_for_a_nested_one(landing):
    body = bare(**{"a.mood": [b"\xff"], "a": pa.array([{"mood": b"calm"}])})
    landing.load({"a.parquet": annotated(body, mood=files.ENUM)})
    assert landing.rows() == [(b"\xff", {"mood": "calm"})]


def test_slice_of_a_map_of_structs_with_a_field_of_nulls(landing):
    """A bad row is shown from a slice of its chunk."""
    type = pa.map_(pa.string(), pa.struct({"s": pa.struct({"none": pa.null(), "n": pa.int8()})}))
    documents = [{"a": {"s": {"none": None, "n": number}}} for number in range(9)]
    landing.configure(columns={"id": "smallint"}, max_rejects=1)
    landing.load({"a.parquet": parquet(id=[*range(8), 10**6], doc=pa.array(documents, type))})
    assert landing.column("doc") == documents[:8]
    assert json.loads(json.loads(landing.rejects()[0].raw)["doc"]) == documents[8]


def test_two_columns_of_one_name_are_held(landing):
    landing.load({"a.parquet": files.in_groups(pa.table([[1], [2]], ["x", "x"]), 1)})
    assert "would both be the column x" in landing.held("a.parquet")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "data_page_version": "2.0", "compression": "lz4"},
        {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}, "compression": "gzip"},
        {
            "use_dictionary": False,
            "column_encoding": {"text": "DELTA_LENGTH_BYTE_ARRAY"},
            "compression": "none",
        },
    ],
)
def test_rows_are_the_same_when_the_columns_are_read_one_by_one(landing, monkeypatch, options):
    def document(number):
        item = {"n": number, "tags": ["t" * (number % 5)] * (number % 3), "m": {"k": None}}
        return {"items": [item, None][: number % 3], "last": number} if number % 7 else None

    rows = [(f"{number:<400}" if number % 4 else None, document(number)) for number in range(4000)]
    item = pa.struct({"n": pa.int64(), "tags": pa.list_(pa.string()), "m": pa.map_(pa.string(), pa.int8())})
    documents = pa.array([row[1] for row in rows], pa.struct({"items": pa.list_(item), "last": pa.int64()}))
    for name, value in {"MEMORY.left": 0, "_LEAST_BAND_MEMORY": 0, "_LEAST_WORKING_MEMORY": 0}.items():
        monkeypatch.setattr(f"{plan.__name__}.{name}", value)
    with results_of(batches, "_read_spilled") as spilled:
        landing.load({"a.parquet": parquet(options, text=[row[0] for row in rows], doc=documents)})
    assert spilled
    assert landing.rows() == rows


def test_files_past_each_limit_are_held_at_the_first_try(landing):
    beyond = {
        "pages": (files.huge_pages(110), "the limit is 210 MB"),
        "footer": (files.large_footer(17), "the limit is 16 MB"),
        "row groups": (files.many_column_chunks(), "the limit is 100,000"),
        "fields": (files.many_fields(), "the limit is 10,000"),
        "list": (files.long_lists(rows=1, length=3_000_000), "16 MB for one row"),
        "text in a list": (files.repeated_in_one_list(), "16 MB for one row"),
        "keys": (files.long_keys(rows=1, items=100_000), "16 MB for one row"),
        "row": (files.repeated_after_small_rows(1, MB, columns=40), "the limit is 32 MB"),
        "damaged": (files.with_damaged_column_chunk(), "cannot be read as Parquet"),
        "encrypted": (bare(id=[1])[:-4] + b"PARE", "without encryption"),
    }
    for name, (body, _) in beyond.items():
        landing.put(f"{name}.parquet", body)
    assert load_measured(landing) < MOST_MEMORY_MB
    for name, (_, message) in beyond.items():
        assert message in landing.held(f"{name}.parquet")


@pytest.mark.parametrize(
    ("make", "rows"),
    [
        (lambda: files.huge_pages(100), 100_000),
        (lambda: files.wide(250), 1000),
        (lambda: files.repeated_after_small_rows(3000, store_schema=False), 3100),
        (lambda: files.repeated_prefixes(3000), 3100),
        (lambda: files.long_lists(30), 130),
    ],
    ids=["huge pages", "dictionaries", "repeated", "prefixes", "lists"],
)
def test_files_that_unpack_to_hundreds_of_megabytes_load(landing, make, rows):
    """Their columns are dropped, which spares PostgreSQL and makes no difference to the reader."""
    body = make()
    names = pq.read_schema(pa.BufferReader(body)).names
    landing.configure(columns={name: {"drop": True} for name in names if name != "id"} | {"id": "bigint"})
    landing.put("a.parquet", body)
    assert load_measured(landing) < MOST_MEMORY_MB
    assert landing.column("id") == list(range(rows))
