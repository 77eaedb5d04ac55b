"""XML, fixed width, and CSV with comments."""

import json
from datetime import date

import pytest

from tests.reading import Reading, refusal

ORDERS = """<?xml version="1.0" encoding="{}"?>
<o:export xmlns:o="urn:x" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" made="today"><count>2</count>
  <o:order id="1"><zip>01067</zip><price currency="EUR">1.50</price><on>2031-01-02</on>
    <who><name>Zoë &amp; co</name></who><item>a</item><item n="2"><![CDATA[<b>]]></item></o:order>
  <o:order id="2"><zip>10115</zip><price>2</price><on xsi:nil="true"/><item>c</item></o:order>
</o:export>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_xml_rows_are_typed_as_text_is(encoding):
    body = ORDERS.format(encoding).encode(encoding)
    read = Reading("a.xml", body, xml={"records": "order", "lists": "item"}, json={"flatten": 1})
    first = dict(zip(read.types, read.rows[0], strict=True))
    assert first | {"item": json.loads(first["item"])} == {
        **{"id": 1, "zip": "01067", "price": "1.50", "price_currency": "EUR", "on": date(2031, 1, 2)},
        **{"who_name": "Zoë & co", "item": ["a", {"n": "2", "value": "<b>"}]},
    }
    assert (read.types["price"], read.rows[1][-1]) == ("numeric", '["c"]')
    assert read.notes.startswith("skipped what lies beside its rows: 'count', 'export.made';")


def test_xml_says_which_keys_it_needs():
    body = ORDERS.format("utf-8")
    for settings in ({}, {"records": "invoice"}):
        assert refusal("a.xml", body, xml=settings).suggestions[0].settings == {
            "xml": {"records": "export.order"}
        }
    assert refusal("a.xml", body, xml={"records": "order"}).suggestions[0].settings == {
        "xml": {"lists": ["item"]}
    }
    assert Reading("a.xml", "<export/>", xml={"records": "order"}).rows == []


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("<a><r><x>1</x></r><r>", "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY e "e">]><a><r><x>&e;</x></r></a>', "entities of its own"),
        (f"<a><r>{'x' * (17 << 20)}</r></a>", "16 MB"),
        (f"<a><r>{'<x/>' * 200_001}</r></a>", "200,000 elements"),
        ("<a>" * 101, "100 deep"),
    ],
    ids=lambda it: it[:20],
)
def test_xml_past_a_limit_is_held(body, reason):
    assert reason in refusal("a.xml", body, xml={"records": "r"}).problem


@pytest.mark.parametrize(
    "body",
    [
        "<a><batch><r><x>1</x></r></batch></a>",
        "<a><r/><batch><r x='1'/></batch></a>",
        "<a><s x='1'/></a>",
        "<error>no</error>",
    ],
)
def test_xml_whose_rows_are_elsewhere_is_held(body):
    assert refusal("a.xml", body, xml={"records": "a.r"}).kind.key == "place_of_rows"


@pytest.mark.parametrize("name", ["card", "r.card", "a.r.card"])
@pytest.mark.parametrize("inner", ['<card number="secret"/>', ";<card>secret</card>"])
def test_a_dropped_element_takes_its_attributes_along(name, inner):
    columns = {name: {"drop": True}, "who.ssn": {"drop": True}}
    body = f"<a><r><id>1</id>{inner}<who>Al <ssn>secret</ssn></who></r></a>"
    (row,) = Reading("a.xml", body, xml={"records": "a.r"}, columns=columns).rows
    assert (row[:2], "secret" in str(row)) == ((1, '{"value":"Al "}'), False)


BANK = {"format": "fixed_width", "fixed_width": {"account": [1, 5], "name": [7, 12], "amount": [13, 18]}}
LINES = ["00042 Zoë     1.50", "00043 Al    -20.25", "00044         3.00"]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("cp1252", "\r\n"), ("cp500", "\n")])
def test_fixed_width_with_a_header_record_and_a_trailer(encoding, end):
    settings = BANK | {
        "csv": {"encoding": encoding, "comment": "HDR"},
        "trailer": {"match": r"^TRL(?P<rows>\d+)"},
    }
    lines = ["HDR20310101", *LINES, "", "TRL003"]
    read = Reading("a.txt", end.join(lines).encode(encoding), block_bytes=7, **settings)
    assert read.rows == [("00042", "Zoë", "1.50"), ("00043", "Al", "-20.25"), ("00044", None, "3.00")]
    assert (
        "trailer says '003'"
        in refusal("a.txt", end.join(lines[:2] + lines[3:]).encode(encoding), **settings).problem
    )
    assert "may be cut short" in refusal("a.txt", end.join(lines[:-1]).encode(encoding), **settings).problem


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("00045 Bo     12.5", "ends within a number"),
        ("00045 Zoë    1.50", "padded by bytes"),
        ("00045 Bartholomew  1.50", "where most lines have 18"),
        ("00045\tBo      1.50", "a tab"),
    ],
)
def test_a_line_whose_cells_have_moved_is_bad(line, reason):
    assert reason in refusal("a.txt", "\n".join([LINES[0], line, *LINES[1:]]), **BANK).problem


def test_fixed_width_accounts_for_every_character():
    read = Reading(
        "a.txt",
        "ACCOUNT NAME\n1       Al\n2       Bo\n",
        format="fixed_width",
        fixed_width={"name": [9, 14], "account": [1, 7]},
    )
    assert read.rows == [(1, "Al"), (2, "Bo")]
    assert Reading("a.txt", "00042*Al      1.50 x\n" * 2, **BANK).notes.endswith("6 to 6, 19 to the end")
    assert "without line ends" in refusal("a.txt", "".join(LINES), **BANK).problem


@pytest.mark.parametrize("block_bytes", [8, 1 << 20])
def test_comments_are_skipped_anywhere_but_inside_a_cell(block_bytes):
    text = '# a "title\n\n#\nid,note\n1,"a\n# b"\n#2,c\n3,#d\n# the end'
    read = Reading("a.csv", text, csv={"comment": "#"}, block_bytes=block_bytes)
    assert (read.rows, read.notes) == ([(1, "a\n# b"), (3, "#d")], "skipped the lines that start with '#'")


def test_a_log_whose_fields_change_halfway_is_held():
    text = "#Fields: a b\n1 2\n#Fields: a b\n3 4\n#Fields: b a\n5 6\n"
    assert (
        "line 5 names other columns" in refusal("a.csv", text, csv={"comment": "#", "delimiter": " "}).problem
    )


def test_what_may_be_a_header_or_a_cut_file_is_held():
    assert (
        "may be its header"
        in refusal("a.csv", "#name,city\nAl,Rome\nBo,Oslo\n", csv={"comment": "#"}).problem
    )
    assert "ends within a number" in refusal("a.txt", "00045 Bo     12", **BANK).problem
    assert "may be cut short" in refusal("a.csv", "", trailer={"match": "^END"}).problem


def test_names_help_to_find_the_separator_but_never_guess():
    names = {"names": ["id", "tags"]}
    assert refusal("a.csv", "1,a|b|c\n", csv=names).suggestions[0].settings == {"csv": {"delimiter": ","}}
    assert Reading("a.csv", "C3;Doe, Cy;\nC4;Doe, Al;\n", csv=names).rows[0] == ("C3", "Doe, Cy")


def test_xml_prose_stays_text_beside_a_drop():
    body = '<a><r><body>See <a name="x">this</a></body></r></a>'
    read = Reading("a.xml", body, xml={"records": "r"}, columns={"author.name": {"drop": True}})
    assert read.rows == [('See <a name="x">this</a>',)]


@pytest.mark.parametrize(("zone", "hour"), [("Z", 9), (" GMT", 9), (" MESZ", 7)])
def test_a_literal_z_is_utc_in_any_zone(zone, hour):
    columns = {"at": {"type": "timestamptz", "format": f"%d.%m.%Y %H:%M{zone}"}}
    read = Reading("a.csv", f"at\n01.07.2031 09:00{zone}\n", timezone="Europe/Berlin", columns=columns)
    assert read.rows[0][0].hour == hour
