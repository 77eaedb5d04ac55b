"""The readers give the same rows wherever their blocks are cut, and by either path."""

import io
import json
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.formats import json as json_reader
from bucketload.formats.csv.body import BodyParser
from bucketload.formats.files import read_file
from tests.unit.spies import results_of

EXAMPLES = max(1500, settings.default.max_examples)
DIALECT = {"delimiter": ",", "header": True, "skip_rows": 0, "skip_footer": 0, "quote": '"'}


def rows_of(text, key, block_bytes, **dialect):
    source = Source(name="test", path="s3://test/", csv=DIALECT | dialect)
    try:
        return [
            (
                chunk.place(index),
                chunk.faults[index].reason
                if index in chunk.faults
                else {
                    header: cells.text_at(index)
                    for header, cells in zip(chunk.headers, chunk.columns, strict=True)
                    if cells.text_at(index) is not None
                },
            )
            for chunk in read_file(io.BytesIO(text.encode()), key, source, block_bytes)
            for index in range(chunk.size)
        ]
    except BadFile as error:
        return str(error)


pieces = st.sampled_from([*'ab,,"" \n\r\\é\ufeff\0\x1c\u00a0', "\r\n", '""', "1,2\n", '"x\r\ny",z\r\n', ", "])
headers = st.sampled_from(["k\n", "k,v\n", "k,v\r", "k, v\r\n", "k,v,\n"])
dialects = st.sampled_from([{}, {}, {"escape": "\\"}, {"quote": ""}, {"skip_footer": 1}])


def test_fast_and_exact_csv_paths_agree():
    parsed_by_arrow = []

    @settings(max_examples=EXAMPLES)
    @given(headers, st.lists(pieces, max_size=25).map("".join), st.integers(1, 40), dialects)
    def agree(header, body, block_bytes, dialect):
        with results_of(BodyParser, "_parse_with_arrow") as blocks:
            with mock.patch.object(BodyParser, "_is_safe_for_arrow", return_value=False):
                exact = rows_of(header + body, "a.csv", 1 << 20, **dialect)
            assert not blocks
            assert rows_of(header + body, "a.csv", 1 << 20, **dialect) == exact
            cut = rows_of(header + body, "a.csv", block_bytes, **dialect)
            assert cut == exact
        parsed_by_arrow.append(bool(blocks))

    agree()
    assert sum(parsed_by_arrow) > EXAMPLES // 20, "the fast path hardly ran"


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
    whole = rows_of(text, "a.json", 1 << 20)
    assert [json.loads(place.raw) for place, _ in whole] == objects
    assert rows_of(text, "a.json", block_bytes) == whole


@given(
    st.lists(st.sampled_from([*'{}[]",:\n 1', '{"a":1}', '{"a":1}\n', '"a":', "true"])).map("".join),
    st.integers(1, 9),
)
def test_broken_json_does_not_depend_on_the_blocks(text, block_bytes):
    assert rows_of(text, "a.json", block_bytes) == rows_of(text, "a.json", 1 << 20)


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


def with_json(text, block_bytes):
    """Also each column as JSON and the cells' faults, which show what was a string."""
    source = Source(name="test", path="s3://test/")
    try:
        return [
            [
                chunk.place(index),
                chunk.faults.get(index),
                *(
                    (header, chunk.cell_faults[header].get(index), value)
                    for header, cells in sorted(zip(chunk.headers, chunk.columns, strict=True))
                    if (value := cells.json()[index].as_py()) or index in chunk.cell_faults[header]
                ),
            ]
            for chunk in read_file(io.BytesIO(text.encode()), "a.json", source, block_bytes)
            for index in range(chunk.size)
        ]
    except BadFile as error:
        return str(error)


def test_bulk_and_exact_json_paths_agree():
    cut_up_in_bulk = []

    @settings(max_examples=EXAMPLES)
    @given(
        st.lists(st.tuples(lines, endings).map("".join), max_size=3).map("".join),
        st.sampled_from([20, 1 << 20]),
    )
    def agree(text, block_bytes):
        with mock.patch.object(json_reader, "parse_in_bulk", return_value=None):
            exact = with_json(text, 1 << 20)
        with results_of(json_reader, "parse_in_bulk") as blocks:
            assert with_json(text, block_bytes) == exact
        cut_up_in_bulk.append(bool(blocks))

    agree()
    assert sum(cut_up_in_bulk) > EXAMPLES // 50, "the bulk path hardly ran"
