"""What `flatten`, `from`, `unwrap` and `typed` make of awkward rows."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.files import avro, json_lines, record
from tests.reading import Reading, refusal

values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.sampled_from(["x", "{", '{"a":1}', 'é"\n']),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=8,
)


def flat(row, levels, prefix=""):
    for key, value in row.items():
        if isinstance(value, dict) and levels:
            yield from flat(value, levels - 1, f"{prefix}{key}_")
        elif value is not None:
            yield prefix + key, value


@given(
    st.lists(st.dictionaries(st.sampled_from("abc"), values), min_size=1, max_size=5),
    st.integers(1, 3),
    st.sampled_from([1, 1 << 20]),
)
def test_flattening_loses_no_value_however_the_rows_are_cut(rows, levels, block_bytes):
    rows = [{"id": 1} | row for row in rows]
    read = Reading("a.json", json_lines(*rows), json={"flatten": levels}, block_bytes=block_bytes)
    assert len(read.rows) == len(rows)
    for row, stored in zip(rows, read.rows, strict=True):
        expected = dict(flat(row, levels))
        found = {name: it for name, it in zip(read.types, stored, strict=True) if it is not None}
        assert found.keys() == expected.keys()
        for name, value in expected.items():
            is_json = read.types[name] == "jsonb" or (
                read.types[name] == "text" and not isinstance(value, str)
            )
            assert (json.loads(found[name]) if is_json else found[name]) == value


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        ([{"a": {"b": 1}}, {"a_b": 2}], {}),
        ([{"a": {"b_c": 1}, "a_b": {"c": 2}}], {}),
        ([{"id": 1, "user": {"id": 2}}], {"columns": {"id": {"from": "user.id"}}}),
    ],
)
def test_two_paths_that_would_make_one_name_hold_the_file_until_one_is_named(rows, settings):
    cause = refusal("a.json", json_lines(*rows), json={"flatten": 1}, **settings)
    assert "be the column" in cause.problem
    columns = settings.get("columns", {}) | cause.suggestions[0].settings["columns"]
    read = Reading("a.json", json_lines(*rows), json={"flatten": 1}, columns=columns)
    assert {1, 2} <= {value for row in read.rows for value in row}
    assert len(read.types) >= 2


def test_from_takes_the_first_value_and_reaches_into_text():
    text = 'ID,Old ID,payload\n1,9,"{""a"":{""b"":5}}"\n,2,\n3,,"{oops"\n'
    read = Reading(
        "a.csv", text, columns={"id": {"from": ["id", "old_id"]}, "b": {"from": "payload.a.b"}}, max_rejects=1
    )
    assert (list(read.types), [row[2:] for row in read.rows]) == (
        ["old_id", "payload", "id", "b"],
        [(1, 5), (2, None)],
    )
    assert "not valid JSON" in read.rejects[0].reason


def test_from_is_not_limited_by_the_keys_that_it_does_not_take():
    rows = ({"p": {f"key{n}": 1, "id": n}} for n in range(2000))
    assert Reading("a.json", json_lines(*rows), columns={"id": {"from": "p.id"}}).rows[-1][1] == 1999


def test_a_dropped_field_is_in_no_copy_and_no_reject():
    rows = [{"after": {"id": id, "email": "secret", "ctx": {"ip": "secret", "os": "x"}}} for id in (1, "x")]
    columns = {
        "id": "bigint",
        "after.email": {"drop": True},
        "ctx.ip": {"drop": True},
        "copy": {"from": "after"},
    }
    read = Reading("a.json", json_lines(*rows), json={"unwrap": "after"}, columns=columns, max_rejects=1)
    assert read.rows == [(1, '{"os":"x"}', '{"id":1,"ctx":{"os":"x"}}')]
    assert "secret" not in read.rejects[0].raw


def test_tombstones_are_nothing_and_an_envelope_without_a_row_is_bad():
    rows = [None, {"v": None}, {"v": {"id": 1}, "op": "c"}, {"v": None, "op": "t"}, {"v": 5}]
    read = Reading("a.json", json_lines(*rows), json={"unwrap": "v"}, max_rejects=2)
    assert (read.rows, [it.line for it in read.rejects], read.notes) == (
        [(1,)],
        [4, 5],
        "skipped what lies beside its rows: 'op'",
    )
    assert Reading("a.json", '[{"id": 1}, null]').rows == [(1,)]


@pytest.mark.parametrize(
    "value", [1, {"N": "1,5"}, {"N": 1}, {"S": "a", "N": "1"}, {"X": "a"}, {"NULL": False}]
)
def test_what_is_not_dynamodbs_json_is_a_bad_row(value):
    assert "typed JSON" in refusal("a.json", json_lines({"a": value}), json={"typed": "dynamodb"}).problem


def test_days_since_1970_are_a_date():
    read = Reading("a.json", json_lines({"d": -1}), columns={"d": {"type": "date", "format": "epoch_days"}})
    assert str(read.rows[0][0]) == "1969-12-31"


SECRET = {"ip": "secret", "os": "x"}
DROP = {"drop": True}


@pytest.mark.parametrize(
    ("row", "settings", "columns"),
    [
        ({"ctx": SECRET}, {"flatten": 1}, {"context": {"aliases": ["ctx"]}, "context.ip": DROP}),
        ({"ctx": SECRET}, {"flatten": 1}, {"ctx_ip": DROP, "copy": {"from": "ctx"}}),
        ({"ctx": SECRET}, {}, {"address": {"from": "ctx.ip", **DROP}}),
        ({"all": {"main": SECRET}}, {}, {"all.*.ip": DROP}),
        ({"all": {"main": SECRET}}, {"flatten": 2}, {"all.*.ip": DROP}),
        ({"a": {"b": [SECRET]}}, {"flatten": 1}, {"a_b.ip": DROP, "copy": {"from": "a"}}),
        ({"items": [SECRET]}, {}, {"$.items.*.ip": DROP}),
        (
            {"p": {"after": SECRET, "before": SECRET}},
            {"unwrap": "p.after"},
            {"ip": DROP, "all": {"from": "p"}},
        ),
        (
            {"Records": [{"detail": SECRET}]},
            {"records": "Records", "unwrap": "detail"},
            {"Records.detail.ip": DROP},
        ),
    ],
)
def test_a_field_is_dropped_however_it_is_named_or_reached(row, settings, columns):
    stored = str(Reading("a.json", json_lines({"id": 1} | row), json=settings, columns=columns).rows)
    assert ("secret" in stored, "x" in stored) == (False, True)


def test_null_values_apply_before_types_and_from():
    rows = [{"n": 5, "work": "N/A", "home": "h"}, {"n": "N/A"}, {"n": -999}]
    read = Reading(
        "a.json",
        json_lines(*rows),
        null_values=["N/A", "-999"],
        columns={"phone": {"from": ["work", "home"]}},
    )
    columns = dict(zip(read.types, zip(*read.rows, strict=True), strict=True))
    assert (columns["n"], columns["phone"]) == ((5, None, None), ("h", None, None))


def test_json_in_a_cell_is_not_spelled_as_its_file_is():
    read = Reading(
        "a.csv", 'x;j\n5,50;"{""v"":1.234}"\n', csv={"decimal": ","}, columns={"v": {"from": "j.v"}}
    )
    assert read.rows[0][-1] == "1.234"


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_a_row_does_not_depend_on_its_neighbours(block_bytes):
    rows = json_lines({"id": 1, "data": {"id": 2}}, {"data": {"id": 3}})
    read = Reading(
        "a.json", rows, json={"unwrap": "data"}, columns={"own": {"from": "id"}}, block_bytes=block_bytes
    )
    assert read.rows == [(2, 1), (3, 3)]


def test_a_null_word_among_later_numbers_is_kept():
    read = Reading("a.json", json_lines(*[{"n": 1}] * 11, {"n": "N/A"}, {"n": 1}), block_bytes=90)
    assert read.rows[-2:] == [("N/A",), ("1",)]


@pytest.mark.parametrize(
    ("row", "settings", "columns"),
    [
        ({"data": {"items": [{"name": "kept"}]}}, {"records": "data.items"}, {"items.name": DROP}),
        ({"after": {"p": {"name": "kept"}}}, {"unwrap": "after"}, {"name": DROP, "p": {"from": "after.p"}}),
        ({"item": [{"count": "kept"}]}, {"flatten": 1}, {"item_count": DROP}),
    ],
)
def test_a_drop_takes_nothing_else(row, settings, columns):
    assert "kept" in str(Reading("a.json", json_lines({"id": 1} | row), json=settings, columns=columns).rows)


def test_avro_records_of_several_kinds_share_their_columns():
    body = avro(
        [record("a", id="long", pw="string"), record("b", id="long", n="int")],
        [{"id": 1, "pw": "x"}, {"id": 2, "n": 3}],
    )
    assert Reading("a.avro", body, columns={"pw": DROP}).rows == [(1, None), (2, 3)]
