"""Every type of Avro and of ORC is stored exactly."""

import struct
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyorc

from tests.destinations.values import Interval
from tests.files import avro, orc, record

ID = uuid.UUID(int=7)
LAST = datetime(9999, 12, 31, 23, 59, 59, 999_999)
LAST_SECOND = 253_402_300_799
MOMENT, MILLIS = datetime(2031, 7, 1, 9, 0, 0, 123_000), 1_940_662_800_123
LONG_NUMBER = Decimal("-1234567890123456789012345678.0123456789")


def logical(name, type, **more):
    fixed = {"name": f"fixed_{name.replace('-', '_')}"} if type == "fixed" else {}
    return {"type": type, "logicalType": name, **fixed, **more}


# The type in the file, the value written, the column's type and the value stored.
AVRO = {
    "boolean": ("boolean", True, "boolean", True),
    "int": ("int", -(2**31), "bigint", -(2**31)),
    "long": ("long", 2**63 - 1, "bigint", 2**63 - 1),
    "float": ("float", 1.5, "real", 1.5),
    "double": ("double", 0.1, "double precision", 0.1),
    "bytes": ("bytes", b"\0\xff", "bytea", b"\0\xff"),
    "fixed": ({"type": "fixed", "name": "two", "size": 2}, b"ab", "bytea", b"ab"),
    "string": ("string", "007", "text", "007"),
    "enum": ({"type": "enum", "name": "suit", "symbols": ["A", "B"]}, "B", "text", "B"),
    "decimal": (logical("decimal", "bytes", precision=38, scale=10), LONG_NUMBER, "numeric", LONG_NUMBER),
    "fixed_decimal": (
        logical("decimal", "fixed", size=4, precision=9, scale=2),
        Decimal("-0.01"),
        "numeric",
        Decimal("-0.01"),
    ),
    "big_decimal": (logical("big-decimal", "bytes"), b"\x04\x30\x39\x06", "numeric", Decimal("12.345")),
    "uuid": (logical("uuid", "string"), ID, "uuid", ID),
    "fixed_uuid": (logical("uuid", "fixed", size=16), ID.bytes, "uuid", ID),
    "date": (logical("date", "int"), date(1, 1, 1), "date", date(1, 1, 1)),
    "time_ms": (logical("time-millis", "int"), 86_399_999, "time", time(23, 59, 59, 999_000)),
    "time_us": (logical("time-micros", "long"), 1, "time", time(0, 0, 0, 1)),
    "at_ms": (
        logical("timestamp-millis", "long"),
        -1,
        "timestamptz",
        datetime(1969, 12, 31, 23, 59, 59, 999_000, UTC),
    ),
    "at_us": (
        logical("timestamp-micros", "long"),
        LAST_SECOND * 10**6 + 999_999,
        "timestamptz",
        LAST.replace(tzinfo=UTC),
    ),
    "at_ns": (logical("timestamp-nanos", "long"), MILLIS * 10**6, "timestamptz", MOMENT.replace(tzinfo=UTC)),
    "local_ms": (logical("local-timestamp-millis", "long"), MILLIS, "timestamp", MOMENT),
    "local_us": (logical("local-timestamp-micros", "long"), MILLIS * 1000, "timestamp", MOMENT),
    "local_ns": (logical("local-timestamp-nanos", "long"), MILLIS * 10**6, "timestamp", MOMENT),
    "duration": (
        logical("duration", "fixed", size=12),
        struct.pack("<III", 14, 3, 1500),
        "interval",
        Interval(14, 3, timedelta(seconds=1.5)),
    ),
    "unknown": (logical("colour", "long"), 5, "bigint", 5),
    "array": (
        {"type": "array", "items": ["null", "long", "string"]},
        [5, "5", None],
        "jsonb",
        [5, "5", None],
    ),
    "map": ({"type": "map", "values": logical("date", "int")}, {"a": 1}, "jsonb", {"a": "1970-01-02"}),
    "record": (
        record("node", n=logical("decimal", "bytes", precision=3, scale=2), next=["null", "node"]),
        {"n": Decimal("1.25"), "next": {"n": Decimal("0.01"), "next": None}},
        "jsonb",
        {"n": Decimal("1.25"), "next": {"n": Decimal("0.01"), "next": None}},
    ),
    "integers": (["int", "long"], 2**40, "bigint", 2**40),
    "scalars": (["string", logical("date", "int")], date(2031, 1, 2), "text", "2031-01-02"),
    "anything": (["string", record("point", x="int")], {"x": 1}, "jsonb", {"x": 1}),
}
ORC = {
    "boolean": ("boolean", False, "boolean", False),
    "tinyint": ("tinyint", -128, "bigint", -128),
    "smallint": ("smallint", 32767, "bigint", 32767),
    "int": ("int", -(2**31), "bigint", -(2**31)),
    "bigint": ("bigint", 2**63 - 1, "bigint", 2**63 - 1),
    "float": ("float", 1.5, "real", 1.5),
    "double": ("double", 0.1, "double precision", 0.1),
    "string": ("string", "007", "text", "007"),
    "varchar": ("varchar(3)", "é", "text", "é"),
    "char": ("char(3)", "abc", "text", "abc"),
    "binary": ("binary", b"\0\xff", "bytea", b"\0\xff"),
    "decimal": ("decimal(38,10)", LONG_NUMBER, "numeric", LONG_NUMBER),
    "small_decimal": ("decimal(5,2)", Decimal("-0.01"), "numeric", Decimal("-0.01")),
    "date": ("date", -719_162, "date", date(1, 1, 1)),
    "local": ("timestamp", (LAST_SECOND, 999_999_000), "timestamp", LAST),
    "before": ("timestamp", (-2, 500_000_000), "timestamp", datetime(1969, 12, 31, 23, 59, 58, 500_000)),
    "instant": (
        "timestamp with local time zone",
        (MILLIS // 1000, 123_000_000),
        "timestamptz",
        MOMENT.replace(tzinfo=UTC),
    ),
    "array": ("array<date>", [1, None], "jsonb", ["1970-01-02", None]),
    "map": ("map<int,decimal(3,2)>", {1: Decimal("1.25")}, "jsonb", {"1": Decimal("1.25")}),
    "struct": ("struct<a:int,b:struct<c:string>>", (1, ("x",)), "jsonb", {"a": 1, "b": {"c": "x"}}),
    "scalars": ("uniontype<int,string>", 5, "text", "5"),
    "anything": ("uniontype<int,array<int>>", [5], "jsonb", [5]),
}


def check_stored(landing, cases):
    assert list(landing.types().items()) == [(f"c_{name}", it[2]) for name, it in cases.items()]
    assert landing.rows() == [tuple(it[3] for it in cases.values()), (None,) * len(cases)]


def test_every_avro_type(landing):
    fields = {
        f"c_{name}": ["null", *(type if isinstance(type, list) else [type])]
        for name, (type, *_) in AVRO.items()
    }
    row = dict(zip(fields, (it[1] for it in AVRO.values()), strict=True))
    landing.load({"a.avro": avro(record("row", **fields), [row, dict.fromkeys(fields)])})
    check_stored(landing, AVRO)


def test_every_orc_type(landing):
    schema = f"struct<{','.join(f'c_{name}:{it[0]}' for name, it in ORC.items())}>"
    landing.load({"a.orc": orc(schema, [tuple(it[1] for it in ORC.values()), (None,) * len(ORC)])})
    check_stored(landing, ORC)


def test_orc_has_the_writers_clock_and_the_types_that_attributes_name(landing):
    noted = {
        "ntz": ("spark.sql.catalyst.type", "timestamp_ntz"),
        "took": ("spark.sql.catalyst.type", "interval day to second"),
        "clock": ("iceberg.long-type", "TIME"),
    }
    fields = {name: pyorc.BigInt() for name in noted}
    for name, (key, value) in noted.items():
        fields[name].set_attributes({key: value})
    row = ((MILLIS // 1000, 123_000_000), MILLIS * 1000, 1_500_000, 1)
    schema = pyorc.Struct(at=pyorc.Timestamp(), **fields)
    landing.load({"a.orc": orc(schema, [row], timezone=ZoneInfo("Europe/Berlin"))})
    assert landing.rows() == [(MOMENT.replace(hour=11), MOMENT, timedelta(seconds=1.5), time(0, 0, 0, 1))]


def test_nanoseconds_are_never_cut_silently(landing):
    files = {
        "a.avro": avro(
            record("row", at=logical("local-timestamp-nanos", "long")), [{"at": MILLIS * 10**6 + 1}]
        ),
        "b.orc": orc("struct<at:timestamp>", [((MILLIS // 1000, 123_000_001),)]),
    }
    landing.load(files)
    assert all("123000001" in landing.held(key) for key in files)
    landing.configure(columns={"at": {"round": True}})
    landing.load()
    assert landing.column("at") == [MOMENT, MOMENT]
