from datetime import date

import pytest

from bucketload.destinations.iceberg import writing
from tests.destinations import clickhouse
from tests.iceberg.other_tools import data_files

VISITS = (
    "id,at,land\n1,1969-12-31T23:30:00Z,a/b\n2,1970-01-01T00:30:00+01:00,Ü\n3,1971-02-01T05:00:00Z,a/b\n4,,\n"
)


def ids_by_partition(landing, table):
    found = {}
    for path, file in data_files(table()).items():
        found.setdefault(tuple(file.partition), []).extend(
            landing.destination.read_parquet(path)["id"].to_pylist()
        )
    return found


@pytest.mark.parametrize(
    ("partition", "values"),
    [("year(at)", (-1, 1)), ("month(at)", (-1, 13)), ("day(at)", (-1, 396)), ("hour(at)", (-1, 9509))],
)
def test_times_are_counted_from_1970_in_utc(landing, table, partition, values):
    landing.configure(partition_by=[partition])
    landing.load({"a.csv": VISITS})
    assert ids_by_partition(landing, table) == {(values[0],): [1, 2], (values[1],): [3], (None,): [4]}


def test_an_engine_that_skips_partitions_finds_every_row(landing, table):
    landing.configure(partition_by=["day(at)", "land"])
    landing.load({"a.csv": VISITS})
    assert len(data_files(table())) == 4
    for condition, ids in {"land = 'a/b'": [1, 3], "at > '1971-01-01'": [3], "land is null": [4]}.items():
        found = clickhouse.query(
            table(), landing.destination.lake_server, "id", f"where {condition} order by id"
        )
        assert found["id"].to_pylist() == ids


@pytest.mark.parametrize("type", ["boolean", "numeric(5,2)", "date", "double precision", "uuid"])
def test_any_type_can_be_a_partition(landing, table, type):
    values = {
        "boolean": ("true", "false"),
        "date": ("2031-01-01", "1960-01-01"),
        "uuid": [f"{digit * 8}-0000-4000-8000-000000000000" for digit in "1f"],
    }.get(type, ("-1.25", "128"))
    landing.configure(partition_by=["part"], columns={"part": type})
    landing.load({"a.csv": f"id,part\n1,{values[0]}\n2,{values[1]}\n3,{values[0]}\n"})
    landing.load({"a.csv": f"id,part\n1,{values[0]}\n2,{values[1]}\n4,{values[1]}\n"})
    assert sorted(ids_by_partition(landing, table).values()) == [[1], [2, 4]]
    assert len(set(landing.column("part"))) == 2


def test_a_zero_keeps_its_sign(landing):
    landing.configure(partition_by=["part"], columns={"part": "double precision"})
    landing.load({"a.csv": "part\n-0.0\n0.0\n"})
    assert list(map(str, landing.column("part"))) == ["-0.0", "0.0"]


def test_a_changed_partitioning_is_for_new_rows_and_corrections_span_both(landing, table):
    landing.load({"a.csv": "id,day\n1,2031-01-01\n2,2031-02-01\n", "b.csv": "id,day\n3,2031-01-05\n"})
    for number, partition in enumerate(["month(day)", "day", "month(day)"], start=4):
        landing.configure(partition_by=[partition])
        landing.load({"a.csv": f"id,day\n1,2031-01-01\n{number},2031-03-01\n"})
        assert sorted(landing.rows()) == [
            (1, date(2031, 1, 1)),
            (3, date(2031, 1, 5)),
            (number, date(2031, 3, 1)),
        ]
    assert len(table().specs()) == 3


def test_a_merge_moves_a_row_to_its_new_partition(landing, table):
    landing.configure(mode="merge", merge_key=["id"], partition_by=["land"])
    landing.load({"a.csv": "id,land\n1,de\n2,fr\n"})
    landing.load({"b.csv": "id,land\n1,fr\n"})
    assert {key: sorted(ids) for key, ids in ids_by_partition(landing, table).items()} == {("fr",): [1, 2]}


def test_rows_that_spill_to_disk_all_reach_their_partitions(landing, table, monkeypatch):
    monkeypatch.setattr(writing, "_SORTED_BYTES", 1)
    monkeypatch.setattr(writing, "_SPILLED_BYTES", 3000)
    landing.configure(partition_by=["part"])
    landing.load(
        {
            f"{file}.csv": "id,part\n"
            + "".join(f"{id},{id % 3}\n" for id in range(file, 60, 6))
            + f"{60 + file * 3},0\n"
            for file in range(6)
        }
    )
    expected = {(part,): [*range(part, 60, 3), *(range(60, 78, 3) if not part else [])] for part in range(3)}
    assert {key: sorted(ids) for key, ids in ids_by_partition(landing, table).items()} == expected


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ("day(name)", "the column name is text"),
        ("nmae", "names the column nmae"),
        ("id", "more than 10,000 partitions"),
    ],
)
def test_a_partitioning_that_cannot_work_holds_the_file_until_it_is_changed(landing, partition, message):
    landing.configure(partition_by=[partition])
    landing.load({"a.csv": "id,name\n" + "".join(f"{id},a\n" for id in range(10_001))})
    assert message in landing.held("a.csv")
    landing.configure(partition_by=["name"])
    landing.load()
    assert len(landing.rows()) == 10_001


@pytest.mark.parametrize("before", [[], ["region"], ["month(day)"]], ids=str)
@pytest.mark.parametrize("rewrite", ["widening", "correction", "merge"])
def test_a_new_partitioning_in_a_commit_that_writes_old_rows_again(landing, table, before, rewrite):
    header = "id,region,country,day,amount\n"
    settings = {"mode": "merge", "merge_key": ["id"]} if rewrite == "merge" else {}
    landing.configure(partition_by=before, **settings)
    for id in range(4):
        landing.load({f"{id}.csv": f"{header}{id},eu,de,2031-01-05,10\n"})
    landing.maintain()
    landing.configure(partition_by=["country" if before == ["region"] else "day(day)"], **settings)
    key, amount = ("3.csv", 11) if rewrite == "correction" else ("4.csv", 1.5)
    landing.load({key: f"{header}{key[0]},am,us,2031-01-06,{amount}\n"})

    old = list(range(int(key[0])))
    assert landing.column("country") == ["de"] * len(old) + ["us"]
    for condition in ("country = 'de'", "day = '2031-01-05'"):
        assert sorted(table().scan(condition).to_arrow()["id"].to_pylist()) == old


def test_rows_of_a_partitioning_whose_column_was_dropped_can_be_corrected(landing):
    landing.configure(partition_by=["region"])
    landing.load({"a.csv": "id,region,land\n1,eu,de\n", "b.csv": "id,region,land\n2,am,us\n"})
    landing.configure(partition_by=["land"], columns={"region": {"drop": True}})
    landing.load({"c.csv": "id,land\n3,fr\n"})
    landing.destination.drop_column(landing.table, "region")
    landing.load({"a.csv": "id,land\n1,at\n"})
    assert sorted(landing.rows()) == [(1, "at"), (2, "us"), (3, "fr")]
