"""Settings for one version of a file."""

import pytest

from bucketload.config import Source, own_settings
from bucketload.errors import ConfigError

SOURCE = {"name": "people", "path": "s3://landing/people/", "columns": {"id": "bigint"}}
DROPPING = SOURCE | {"columns": {"ssn": {"drop": True}, "context.ip": {"drop": True}}}


def check(source, text, *suggested):
    source, settings = Source.model_validate(source), own_settings.parse(text)
    if own_settings.leaves_something_out(source):
        own_settings.check_hides_the_same(source, settings, suggested, ["id", "n"])
    return own_settings.applied(source, settings)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "path: s3://other/",
            "table: other",
            "destination: lake",
            "pod: {service_account: root}",
            "mode: snapshot",
        ),
        *(
            "role_arn: arn:aws:iam::123456789012:role/other",
            "decrypt: {key_env: HOME}",
            "preset: alb",
            "name: other",
        ),
        *("columns: {id: text}", "columns: {n: {drop: true}}", "columns: null", "csv: {delimitter: x}"),
        *("", "- a", "a: [", "null_values: &a [x]\nplaceholders: *a", "[" * 5000, "? [a]\n: b", "#" * 20_001),
    ],
)
def test_only_keys_about_reading_are_taken(text):
    with pytest.raises(ConfigError):
        check(SOURCE, text)


@pytest.mark.parametrize(
    "text",
    [
        *("columns: {ssn: {drop: false}}", "columns: {ssn: null}", "columns: {SSN: {drop: false}}"),
        *("columns: {tax: {aliases: [ssn]}}", "columns: {ip: {from: context.ip}}", "csv: {names: [id, tax]}"),
        *("csv: {header: false}", "csv: {delimiter: '|'}", "csv: {skip_rows: 1}", "json: {unwrap: context}"),
        *("format: fixed_width\nfixed_width: {type: [1, 99]}", "csv: null", "columns: {data: jsonb}"),
    ],
)
def test_dropped_column_stays_dropped(text):
    with pytest.raises(ConfigError):
        check(DROPPING, text, {"csv": {"header": False}}, {"columns": {"data": "jsonb"}})


def test_source_that_leaves_something_out_still_takes_harmless_and_suggested_settings():
    advice = {"csv": {"encoding": "cp1252"}}
    assert (
        check(DROPPING, "csv: {encoding: cp1252}\ncolumns: {SSN: text, n: text}", advice).declared("ssn").drop
    )
    with pytest.raises(ConfigError, match="leaves out"):
        check(SOURCE | {"new_columns": "ignore"}, "columns: {salary: text}")


def test_order_of_a_merge_cannot_become_that_of_text():
    with pytest.raises(ConfigError, match="order_by"):
        check(SOURCE | {"mode": "merge", "merge_key": "id", "order_by": "v"}, "columns: {v: text}")


def test_rebuild_takes_no_type_from_a_file_without_its_settings(landing):
    landing.load({"1.csv": "id,amount\n1,2.50\n", "2.csv": "id,amount\n2,3.50\n"})
    landing.load({"3.csv": "id,amount\n3,TBD\n4,4.50\n"})
    landing.load_with("3.csv", null_values=["TBD"])
    landing.destination.drop(landing.table)
    landing.act("reload")
    assert (landing.load().rows, landing.types()["amount"]) == (4, "numeric")


def test_later_drop_reaches_a_reject_under_the_files_own_alias(landing):
    landing.load({"1.jsonl": '{"n": 1, "phone": "p-1"}'})
    landing.load({"2.jsonl": '{"n": 2, "tel": "p-2"}\n{"n": "x", "tel": "p-333"}'})
    landing.load_with("2.jsonl", columns={"phone": {"aliases": ["tel"]}}, max_rejects=1)
    landing.configure(columns={"phone": {"drop": True}})
    landing.load()
    assert ["p-333" in it[-1] for it in landing.rejects()] == [False]


def test_one_files_spelling_is_not_remembered_and_a_reload_keeps_it(landing):
    landing.load({"1.csv": "day\n25/01/2031\n"})
    landing.load({"2.csv": "day\n02/26/2031\n"})
    landing.load_with("2.csv", columns={"day": {"type": "date", "format": "%m/%d/%Y"}})
    landing.load({"3.csv": "day\n04/03/2031\n"})
    landing.act("reload")
    landing.load()
    assert sorted(landing.texts("day")) == ["2031-01-25", "2031-02-26", "2031-03-04"]
    assert landing.load({"2.csv": "day\n02/27/2031\n"}).held_files == 1


def test_one_files_zone_is_not_given_to_other_files_rows(landing):
    landing.load({"1.csv": "at,n\n2031-01-01 10:00:00,1\n"})
    landing.load({"2.csv": "at,n\n2031-01-02 10:00:00,x\n2031-01-02 11:00:00,2\n"})
    assert landing.load_with("2.csv", timezone="Asia/Tokyo", max_rejects=1).held_files == 1
    assert landing.types()["at"] == "timestamp"


def test_erasure_and_a_new_drop_take_a_try_away(landing):
    landing.load({"1.csv": "email,n\nbob@example.com,1\n"})
    landing.load({"2.csv": "email,n\nann@example.com,2\ncy@example.com,3\ndi@example.com,x\n"})

    def first_rows():
        return landing.ask("try", landing.entry("2.csv").id, settings={"max_rejects": 1})["first_rows"]

    assert first_rows()[0] == ["ann@example.com", "2"]
    assert landing.run("erase", "--where", "email=ann@example.com", "--yes").returncode == 0
    assert first_rows() == [["cy@example.com", "3"]]
    assert "requests" not in landing.traces_of("ann@example.com")
    landing.configure(columns={"email": {"drop": True}})
    landing.load()
    assert "requests" not in landing.traces_of("cy@example.com")


def test_rebuild_takes_the_other_files_types_though_the_fixed_one_loads_first(landing):
    landing.load(
        {"a.csv": "id,at\n1,12\n2,13,x\n3,14\n", "b0.csv": "id,at\n4,abc\n", "b1.csv": "id,at\n5,abd\n"}
    )
    landing.load_with("a.csv", max_rejects=1)
    landing.destination.drop(landing.table)
    landing.act("reload")
    assert (landing.load().rows, landing.types()["at"]) == (4, "text")
