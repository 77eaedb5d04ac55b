"""The readers give the same rows wherever their blocks are cut, and by either path."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.checks import CHECKS, check_csv, check_json, chunks_of, rows_of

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


def test_many_short_rows_come_in_several_chunks_and_the_last_is_not_tiny():
    for rows in (100_001, 250_000):
        sizes = [chunk.size for chunk in chunks_of(b"k,v\n" + b"1,2\n" * rows, "a.csv", 2 << 20)]
        assert (sum(sizes), max(sizes) < 120_000, min(sizes) > 1000) == (rows, True, True)
