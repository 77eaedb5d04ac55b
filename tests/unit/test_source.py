import pytest

from bucketload.config import read_source
from bucketload.errors import ConfigError


@pytest.fixture
def read(tmp_path):
    def read(text, name="orders"):
        (tmp_path / f"{name}.yaml").write_text(text)
        return read_source(tmp_path / f"{name}.yaml")

    return read


def test_path_is_all_it_takes(read):
    source = read("path: s3://landing/orders")
    assert (source.name, source.table, source.bucket, source.prefix) == (
        "orders",
        "raw.orders",
        "landing",
        "orders/",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("csv: {delimeter: ';'}", "csv.delimeter: unknown key"),
        ("table: 'a;b'", "table: it must be schema.table"),
        ("table: bucketload.entries", "reserved"),
        ("max_rejects: lots", "max_rejects: it must be a whole number, or a percentage"),
        ("schedule: often", "cron expression"),
        ("columns: {a: moneyz}", "'moneyz' is not one of text"),
        ("columns: {a: 'text); drop table x'}", "is not one of"),
        ("columns: {a: {format: '%d/%m/%Y'}}", "needs a `type`"),
        ("columns: {a: {type: date, format: dd/mm/yyyy}}", "needs codes"),
        ("columns: {a: {drop: true}, a: text}", "'a' is given twice"),
        ("columns: {a: {aliases: [x]}, b: {aliases: [x]}}", "alias of two columns"),
        ("columns: {}\ntable: a\ncolumns: {}", "line 4: 'columns' is given twice, first on line 2"),
        ("columns: {at: timestamp(9)}", "must be from 0 to 6"),
        ("columns: {a: varchar(0)}", "must be from 1"),
        ("columns: {'true': text}", "what Helm makes of y"),
        ("columns: {a: {type: timestamptz, format: '%d.%m.%Y %H:%M'}}", "or a `timezone`"),
        ("timezone: Mars/Olympus", "not a time zone"),
        ("trailer: {match: '('}", "not a regular expression"),
        ("csv: {encoding: klingon}", "not a known text encoding"),
        ("include: [", "not valid YAML: line"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(ConfigError) as raised:
        read(f"path: s3://landing/\n{text}")
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_only_settings_that_bear_on_rows_change_the_digest(read):
    plain = read("path: s3://landing/").digest
    assert read("path: s3://landing/\nschedule: '@daily'\nmax_rejects: 0").digest == plain
    assert read("path: s3://landing/\nmax_rejects: 1").digest != plain
