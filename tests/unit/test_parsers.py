"""The readers give the same rows wherever their blocks are cut, and by either path."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bucketload.formats import json as json_reader
from tests.fuzz.checks import CHECKS, check_csv, check_json, chunks_of, rows_of
from tests.reading import Reading, refusal
from tests.unit.spies import results_of

EXAMPLES = max(1500, settings.default.max_examples)


pieces = st.sampled_from([*'ab,,"" \n\r\\é\ufeff\0\x1c\u00a0', "\r\n", '""', "1,2\n", '"x\r\ny",z\r\n', ", "])
headers = st.sampled_from(["k\n", "k,v\n", "k,v\r", "k, v\r\n", "k,v,\n"])
dialects = st.sampled_from([{}, {}, {"escape": "\\"}, {"quote": ""}, {"skip_footer": 1}])


def test_compiled_and_exact_csv_paths_agree():
    was_cut = []

    @settings(max_examples=EXAMPLES)
    @given(headers, st.lists(pieces, max_size=25).map("".join), st.integers(1, 40), dialects)
    def agree(header, body, block_bytes, dialect):
        was_cut.append(check_csv((header + body).encode(), block_bytes, dialect))

    agree()
    assert sum(was_cut) > EXAMPLES // 20, "the compiled path hardly ran"


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
objects = st.lists(st.dictionaries(st.sampled_from("abc"), values), max_size=6)


@given(objects, st.sampled_from(["\n", "", "array", "pretty"]), st.integers(1, 40))
def test_json_rows_do_not_depend_on_the_blocks(objects, layout, block_bytes):
    if layout in ("array", "pretty"):
        text = json.dumps(objects, indent=2 if layout == "pretty" else None, ensure_ascii=False)
    else:
        text = layout.join(map(json.dumps, objects))
    whole = rows_of(text.encode(), "a.json", 1 << 20)
    assert [json.loads(place.raw) for place, *_ in whole] == objects
    assert rows_of(text.encode(), "a.json", block_bytes) == whole


@given(
    st.lists(st.sampled_from([*'{}[]",:\n 1', '{"a":1}', '{"a":1}\n', '"a":', "true"])).map("".join),
    st.integers(1, 9),
)
def test_broken_json_does_not_depend_on_the_blocks(text, block_bytes):
    assert rows_of(text.encode(), "a.json", block_bytes) == rows_of(text.encode(), "a.json", 1 << 20)


literals = st.sampled_from(
    [
        *(
            "1",
            "-0",
            "01",
            "1.50",
            "1e3",
            "1.",
            "+1",
            "0x1",
            "9" * 20,
            "true",
            "false",
            "null",
            "NaN",
            "",
            "1 2",
        ),
        *(
            '"a"',
            '""',
            '"é,:{"',
            '"\\""',
            '"\\\\"',
            '"\\u00e9"',
            '"\\ud800"',
            '"\\x"',
            '"a""b"',
            '"a"x',
            '"\t"',
            '"a',
        ),
        *("[]", '[1,{"k":"]"}]', '{"k":1.10}', '{"k":1,"k":2}', "[}", "{]", "[1,]", "[\n]", '["a"]', "\\"),
    ]
)
members = st.tuples(st.sampled_from(['"a"', '"b"', ' "a" ', '"\\u0061"', '"c"', "1"]), literals).map(":".join)
lines = st.lists(members, max_size=3).map(lambda members: "{" + ",".join(members) + "}")
endings = st.sampled_from(["\n"] * 6 + ["\r\n", " \n\n", "", "x\n", "\r"])


def test_compiled_and_exact_json_paths_agree():
    was_cut = []

    @settings(max_examples=EXAMPLES)
    @given(
        st.lists(st.tuples(lines, endings).map("".join), max_size=3).map("".join),
        st.sampled_from([20, 1 << 20]),
    )
    def agree(text, block_bytes):
        was_cut.append(check_json(text.encode(), block_bytes))

    agree()
    assert sum(was_cut) > EXAMPLES // 50, "the compiled path hardly ran"


@pytest.mark.parametrize("check", CHECKS, ids=lambda it: it.__name__)
def test_compiled_loops_agree_with_python_on_seeded_inputs(check):
    """`make fuzz` goes on with these for longer."""
    dice = random.Random(1)
    assert sum(check(dice) for _ in range(500)) > 50, "the compiled path hardly ran"


@pytest.mark.parametrize("depth", [99, 100, 101, 5000])
def test_json_at_the_limit_of_depth(depth):
    assert check_json(b'{"a":%s%s}' % (b"[" * depth, b"]" * depth), 1 << 20) == (depth <= 100)


@pytest.mark.parametrize("keys", [1500, 1501, 2001])
def test_json_at_the_limits_of_keys(keys):
    members = json.dumps({f"key {number}": number for number in range(keys)})
    assert check_json(members.encode(), 1 << 20) == (keys <= 1500)
    assert check_json(f'{{"a":{members}}}'.encode(), 1 << 20) == (keys <= 2000)


@pytest.mark.parametrize(
    ("rows", "block_bytes"), [(100_000, 2 << 20), (100_003, 2 << 20), *((it, 2000) for it in range(230, 260))]
)
def test_totals_are_seen_wherever_a_chunk_ends(rows, block_bytes):
    text = "id,name,amount\n" + "".join(f"{number + 100_000},a,{number % 7}\n" for number in range(rows))
    text += f",,{sum(number % 7 for number in range(rows))}\n" + ",,\n" * rows
    assert "looks like a totals row" in refusal("a.csv", text, block_bytes=block_bytes).problem


def test_sparse_json_is_cut_in_several_chunks_and_keeps_its_lines():
    data = "".join(f'{{"key {number % 1000}":{number}}}\n' for number in range(9000)).encode()
    with results_of(json_reader, "parse_in_bulk") as parsed:
        chunks = list(chunks_of(data, "a.json", 2 << 20))
    assert [it.size for it, *_ in parsed] == [4000, 4000, 1000]
    assert [it.place(it.size - 1).line for it in chunks] == [4000, 8000, 9000]


@pytest.mark.parametrize("nested", ['{"k":1,"j":{"k":2},"k":3}', '{"j":{"k":2},"k":3,"\\u006b":4}'])
def test_nested_key_that_is_given_twice_is_left_to_the_scanner(nested):
    assert not check_json(f'{{"a":{nested}}}'.encode(), 1 << 20)


@pytest.mark.parametrize(
    ("cell", "type"),
    [
        ("2031-07-01 14-05", "text"),
        ("2031-07-01T22-06", "text"),
        ("2031-07-01T14", "timestamp"),
        ("2031-07-01T14Z", "timestamptz"),
    ],
)
def test_an_hour_and_a_hyphen_are_no_zone(cell, type):
    assert Reading("a.csv", f"id,at\n1,{cell}\n").types["at"] == type


def test_unclosed_quote_below_one_column_is_no_crash():
    assert refusal("a.csv", 'Sales report\r\nid\t\r\n"l1\r\nl2,z"\t\r\n1\t\r\n').kind
