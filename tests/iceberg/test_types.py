from decimal import Decimal

import pytest

from bucketload.destinations.iceberg import parquet
from bucketload.errors import ConfigError
from tests.iceberg.other_tools import data_files

MAPPING = {
    "text": ("a", "string"),
    "varchar(3)": ("a", "string"),
    "boolean": ("true", "boolean"),
    "smallint": ("1", "int"),
    "integer": ("1", "int"),
    "bigint": ("1", "long"),
    "numeric": ("1.5", "decimal(38, 9)"),
    "numeric(12,2)": ("1.5", "decimal(12, 2)"),
    "real": ("1.5", "float"),
    "double precision": ("1.5", "double"),
    "date": ("2031-01-31", "date"),
    "timestamp": ("2031-01-31 09:00", "timestamp"),
    "timestamptz": ("2031-01-31 09:00Z", "timestamptz"),
    "time": ("09:00", "string"),
    "uuid": ("f47ac10b-58cc-4372-a567-0e02b2c3d479", "string"),
    "jsonb": ("[1]", "string"),
}


def test_the_mapping_in_the_docs(landing, table):
    names = [f"c{number}" for number in range(len(MAPPING))]
    landing.configure(columns=dict(zip(names, MAPPING, strict=True)))
    landing.load({"a.csv": f"{','.join(names)}\n{','.join(text for text, _ in MAPPING.values())}\n"})
    stored = [str(table().schema().find_field(name).field_type) for name in names]
    assert stored == [type for _, type in MAPPING.values()]


def test_a_column_of_numbers_grows_to_hold_each_exactly(landing, table):
    steps = {
        "7": "long",
        "1.25": "decimal(38, 9)",
        "0.30000000000000004": "decimal(38, 18)",
        "1" * 21: "decimal(38, 17)",
    }
    for number, (text, type) in enumerate(steps.items()):
        landing.load({f"{number}.csv": f"amount,id\n{text},{number}\n"})
        assert [str(field.field_type) for field in table().schema().fields if field.name == "amount"] == [
            type
        ]
    assert landing.column("amount") == list(map(Decimal, steps))
    assert list(landing.types()) == ["amount", "id"]

    landing.load({"fine.csv": f"amount,id\n0.{'1' * 20},9\n"})
    assert "21 digits before the point and 20 after it" in landing.held("fine.csv")


def test_old_snapshots_and_replaced_rows_keep_their_values_after_a_widening(landing, table):
    landing.load({"a.csv": "id,amount\n1,7\n2,8\n"})
    first = table().current_snapshot().snapshot_id
    landing.load({"a.csv": "id,amount\n1,7\n2,8.5\n"})
    assert table().scan(snapshot_id=first).to_arrow()["amount"].to_pylist() == [7, 8]
    landing.act("restore", "a.csv")
    assert landing.column("amount") == [7, 8]


def test_a_decimal_that_iceberg_lacks_is_refused_before_any_file_is_read(landing):
    landing.configure(columns={"amount": "numeric(40,2)"})
    with pytest.raises(ConfigError, match="up to 38 digits"):
        landing.load({"a.csv": "amount\n1\n"})


def test_bounds_never_hide_a_long_text(landing, table, monkeypatch):
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 1)
    landing.configure(mode="merge", merge_key=["name"])
    landing.load({"0.csv": "name,n\nA,1\n"})
    long = "z" * 5000
    landing.load({"a.csv": "name,n\na,1\n", "b.csv": f"name,n\n{long},1\n"})
    assert len(data_files(table())) == 2
    assert len(table().scan(f"name = '{long}'").to_arrow()) == 1
    landing.load({"c.csv": f"name,n\n{long},2\n"})
    assert sorted(landing.rows()) == [("A", 1), ("a", 1), (long, 2)]


@pytest.mark.parametrize("partitions", [[], ["day(valid_to)"]])
def test_times_outside_pythons_years_load_with_true_bounds(landing, table, partitions):
    landing.configure(partition_by=partitions)
    landing.load({"a.csv": "id,valid_to\n1,9999-12-31 23:59:59-05:00\n2,0001-01-01 00:00:00+02:00\n"})
    landing.load({"a.csv": "id,valid_to\n1,9999-12-31 23:59:59-05:00\n3,2031-01-01 00:00:00Z\n"})
    found = table().scan("valid_to > '9999-12-31T23:59:59+00:00'").to_arrow()
    assert found["valid_to"].cast("int64").to_pylist() == [(253402300799 + 5 * 3600) * 10**6]
    # ClickHouse cannot open a table that has a partition for a day after 9999.
    assert sorted(table().scan(selected_fields=("id",)).to_arrow()["id"].to_pylist()) == [1, 3]


def test_signs_and_leading_zeros_are_no_digits(landing):
    landing.load({"a.csv": f"id,share\n1,0.{'0' * 37}1\n"})
    landing.load({"b.csv": "id,share\n2,-0.5\n3,0\n"})
    assert landing.column("share") == [Decimal("1e-38"), Decimal("-0.5"), 0]


def test_replaced_rows_go_through_each_of_their_columns_conversions(landing):
    landing.load({"a.csv": "id,at\n1,2031-01-01 10:00\n2,2031-01-01 11:00\n"})
    landing.load({"a.csv": "id,at\n1,2031-01-01 10:00\n"})
    for number, (type, zone) in enumerate(
        [("timestamptz", "Europe/Berlin"), ("timestamptz(3)", "Asia/Tokyo")]
    ):
        landing.configure(columns={"at": {"type": type, "timezone": zone}})
        landing.load({f"{number}.csv": f"id,at\n{number + 8},\n"})
    landing.act("restore", "a.csv")
    assert [at.hour for at in landing.column("at") if at] == [9, 10]


@pytest.mark.parametrize(
    ("settings", "body", "problem"),
    [
        ({}, "part,share\n1,0.5\n", None),
        ({}, "part,share\n1.5,0.5\n", "the table is partitioned"),
        ({}, "part,share\n1,123456789012\n", "12 digits before the point"),
        ({"partition_by": ["day(nope)"], "table": "raw.new"}, "part\n1\n", "names the column nope"),
    ],
)
def test_preview_foresees_what_the_table_would_refuse(landing, table, tmp_path, settings, body, problem):
    landing.configure(partition_by=["part"])
    landing.load({"a.csv": f"part,share\n1,0.{'1' * 30}\n"})
    before = table().metadata_location
    landing.configure(**settings)
    (file := tmp_path / "b.csv").write_text(body)
    done = landing.command("preview", file, "--source", landing.source_file, "--against-table")
    assert (done.returncode, (problem or "") in done.stdout) == (65 if problem else 0, True), done
    assert (table().metadata_location, landing.destination.table("raw.new")) == (before, None)


@pytest.mark.parametrize(
    ("settings", "key", "exit_code"),
    [({}, "a.csv", 0), ({}, "b.csv", 65), ({"mode": "snapshot", "delivery": "file"}, "b.csv", 0)],
)
def test_preview_does_not_count_the_rows_that_would_leave(landing, settings, key, exit_code):
    landing.configure(**settings)
    landing.load({"a.csv": "id,price\n1,1.50\n"})
    landing.configure(**settings, columns={"price": "text"})
    landing.put(key, "id,price\n1,free\n")
    done = landing.command("preview", landing.uri(key), "--source", landing.source_file, "--against-table")
    assert done.returncode == landing.load().exit_code == exit_code
