"""A held file names its cause, and each suggested setting gets it past that cause with no row of data dropped.

The `landing` fixture also follows the first suggestion for every file that any other test sees held.
"""

import json
from typing import NamedTuple

import pytest
import yaml

from tests.files import parquet, workbook, zipped


class Case(NamedTuple):
    body: str | bytes
    says: str
    rows: list
    """As text, once the first suggestion for each cause has been followed. They include those of `earlier`."""
    key: str = "a.csv"
    settings: dict | None = None
    earlier: str | bytes | None = None


def typed(type, **keys):
    return {"columns": {"v": {"type": type, **keys}}}


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


NOTES = lines(*(f"Note {letter},about {letter}" for letter in "abcdefghijklmnopqrstuvw"))
TABLE = lines("id,a,b,c,d", *(f"{n},x,2,3,4" for n in range(365)))
ABOVE = [["Sales report"], ["Period:", "March"], ["Unit:", "EUR"], []]
SHEET = [["region", "qty", "eur"], ["North", 1, 2], ["South East", 3, 4]]
SHEET_ROWS = ["North 1 2", "South East 3 4"]
REMARKS = [["Source: finance"], ["Figures are provisional"], ["Returns are left out"], ["Ask Accounts"]]
MERGE = {"mode": "merge", "merge_key": "id"}

CASES = {
    # Values
    "a list of numbers": Case('id,v\n1,200\n2,"301,302,200"\n', "csv.thousands", ["1 200", "2 301,302,200"]),
    "a list beside a price": Case(
        'v,price\n101,9.99\n"101,102",5.00\n', "csv.thousands", ["101 9.99", "101,102 5.00"]
    ),
    "a list under a declared point": Case(
        'id,v\n1,"301,302"\n', "csv.thousands", ["1 301,302"], settings={"csv": {"decimal": "."}}
    ),
    "a list among stored numbers": Case(
        "id|v\n2|502 200\n", "does not fit bigint", ["1 200", "2 502 200"], earlier="id|v\n1|200\n"
    ),
    "unproven narrow spaces": Case("id;v\n1;1\u202f234\n", "csv.thousands", ["1 1234"]),
    "another decimal mark": Case("v;n\n7,25;1\n", "contradicts", ["1.5 1", "7.25 1"], earlier="v;n\n1.5;1\n"),
    "another order of dates": Case(
        "v\n03/04/2031\n13/04/2031\n",
        "contradicts",
        ["2031-03-25", "2031-04-03", "2031-04-13"],
        settings={"max_rejects": 5},
        earlier="v\n03/25/2031\n",
    ),
    "day or month": Case("v\n03/04/2031 9:30 PM\n", "ambiguous", ["2031-04-03 21:30:00"]),
    "a named month and a short year": Case("v\n09-Mar-11\n", "%d-%b-%y", ["2011-03-09"]),
    "a short year and a time": Case("v\n25/03/31 09:30\n", "two-digit", ["2031-03-25 09:30:00"]),
    "a date in digits": Case("v\n25032031\n", "%d%m%Y", ["2031-03-25"], settings=typed("date")),
    "a date in words": Case(
        'v\n"Tue, 25 Mar 2031"\n', "%a, %d %b %Y", ["2031-03-25"], settings=typed("date")
    ),
    "a time in a date": Case(
        "v\n2031-03-25 09:30\n", "timestamp", ["2031-03-25 09:30:00"], settings=typed("date")
    ),
    "a zone's abbreviation": Case(
        "v\n2031-07-01 09:00:00 CEST\n2031-01-01 09:00:00 CET\n",
        "timezone: Europe/Berlin",
        ["2031-07-01 07:00:00+00", "2031-01-01 08:00:00+00"],
        settings=typed("timestamptz"),
    ),
    "no zone": Case(
        "v\n2031-07-01 09:00:00\n", "timezone", ["2031-07-01 09:00:00"], settings=typed("timestamptz")
    ),
    "a currency sign": Case('v\n"$1,234.56"\n', "{v: text}", ["$1,234.56"], settings=typed("numeric")),
    "too many decimals": Case("v\n1.005\n", "round: true", ["1.005"], settings=typed("numeric(5,2)")),
    "a dash for null": Case(
        "id,v\n1,5\n2,-\n", 'csv: {null_values: ["-"]}', ["1 5", "2"], settings=typed("bigint")
    ),
    "a word in JSON": Case('{"v":"none"}', "{v: text}", ["none"], "a.json", typed("bigint")),
    "NaN in JSON": Case('[{"v":1.5},{"v":NaN}]', "{v: numeric}", ["1.5", "NaN"], "a.json"),
    "an error cell": Case(
        workbook(S=[["id", "v"], [1, 5], [2, "#N/A"]]), "xlsx: {null_values:", ["1 5", "2"], "a.xlsx"
    ),
    "a pair among stored numbers": Case(
        'id,v\n2,"5,7"\n', "does not fit", ["1 5", "2 5,7"], earlier="id,v\n1,5\n"
    ),
    "pairs among new numbers": Case("id\tv\n1\t1,3\n2\t2\n", "ambiguous", ["1 1,3", "2 2"], "a.tsv"),
    "another separator": Case(
        "id,v\n2,1.250\n", "ambiguous", ["1 7.25", "2 1.250"], earlier="id;v\n1;7,25\n"
    ),
    "other marks in a date": Case(
        "v\n03.04.2031\n", "ambiguous", ["2031-03-25", "2031-04-03"], earlier="v\n03/25/2031\n"
    ),
    "one column of decimal commas": Case("v\n7,25\n8,50\n", "one column", ["7.25", "8.50"]),
    # Encodings, separators and quotes
    "utf-16": Case("id,v\n1,Zoë\n".encode("utf-16"), "encoding: utf-16", ["1 Zoë"]),
    "utf-16 without a mark": Case("id,v\n1,Zoë\n".encode("utf-16-be"), "utf-16-be", ["1 Zoë"]),
    "utf-16 JSON": Case('{"v":"Zoë"}'.encode("utf-16"), "json: {encoding: utf-16}", ["Zoë"], "a.json"),
    "cp1252": Case("id,v\n1,Zoë\n".encode("cp1252"), "cp1252", ["1 Zoë"]),
    "cp1252 JSON": Case('{"v":"Zoë"}'.encode("cp1252"), "json: {encoding: cp1252}", ["Zoë"], "a.json"),
    "utf-8 after all": Case(
        "id,v\n1,Zoë\n", "it is utf-8", ["1 Zoë"], settings={"csv": {"encoding": "cp1252"}}
    ),
    "a padded separator": Case("id~|~name\n1~|~Ann\n", "~|~", ["1 Ann"]),
    "a rare separator": Case("id^name\n1^Ann\n", "delimiter", ["1 Ann"]),
    "spaces": Case("id name city\n1 Ann Rome\n2 Bo Oslo\n", "whole lines", ["1 Ann Rome", "2 Bo Oslo"]),
    "a log": Case(
        lines('10.0.0.1 - 2031-01-05 "GET /a" 200', '10.0.0.2 - 2031-01-06 "GET /b" 404'),
        "whole lines",
        ["10.0.0.1 - 2031-01-05 GET /a 200", "10.0.0.2 - 2031-01-06 GET /b 404"],
    ),
    "CloudFront": Case(
        "#Version: 1.0\n#Fields: date sc-bytes cs(Host)\n2031-01-05\t10\ta.example\n2031-01-06\t-\tb.example\n",
        'comment: "#"',
        ["2031-01-05 10 a.example", "2031-01-06 b.example"],
    ),
    "single quotes": Case("'id','name'\n1,'Ann'\n", "single quotes", ["1 Ann"]),
    "rows within quotes": Case(
        'id\ttitle\n1\t"Rolling on\n2\tMiddle\n3\tSingle 12"\n',
        "csv.quote",
        ['1 "Rolling on', "2 Middle", '3 Single 12"'],
        "a.tsv",
    ),
    "unlike rows within quotes": Case(
        'n,t,p\nAnn,"On,5\nBo,In,N/A\nCy,12",6\n', "csv.quote", ['Ann "On 5', "Bo In", 'Cy 12" 6']
    ),
    "an escaped quote at the end": Case('id,v\n1,x\n2,"a\\"b"\n', "escape", ["1 x", '2 a"b']),
    "an unclosed quote": Case('id,v\n1,"x\n2,y\n', "unclosed", ['1 "x', "2 y"]),
    # Headers and footers
    "a comment": Case("# exported 2031-01-05, by ops\nname,city\nAnn,Rome\n", "skip_rows: 1", ["Ann Rome"]),
    "many notes": Case(NOTES + TABLE, "skip_rows: 23", [f"{n} x 2 3 4" for n in range(365)]),
    "more notes than are sampled": Case(
        NOTES * 3 + TABLE, "skip_rows: 69", [f"{n} x 2 3 4" for n in range(365)]
    ),
    "notes as wide as the table": Case(
        "Account,123\nPeriod,March\n\nid,v\n1,2\n3,4\n", "skip_rows: 3", ["1 2", "3 4"]
    ),
    "no header": Case("1,Ann\n2,Bo\n", "header: false", ["1 Ann", "2 Bo"]),
    "no header, and only text": Case(
        "Ann,Rome\nBo,Oslo\nCy,Rome\n", "header: false", ["Ann Rome", "Bo Oslo", "Cy Rome"]
    ),
    "a repeated header": Case("x;x;x\n1;2;3\n", "names: [x, x_2, x_3]", ["1 2 3"]),
    "headers that collide": Case("Total,Total $\n1,2\n", "aliases", ["1 2"]),
    "one cell more": Case("id,v\n1,a,x\n2,b,y\n", "3 cells where the header has 2", ["1 a x", "2 b y"]),
    "one word more": Case("name,city\nAnn,Rome,x\nBo,Oslo,y\n", "3 cells", ["Ann Rome x", "Bo Oslo y"]),
    "two cells fewer": Case("id,v,w,x\n1,a\n2,b\n", "2 cells where the header has 4", ["1 a", "2 b"]),
    "a value under no header": Case("id,v,\n1,a,\n2,b,x\n", "under no header", ["1 a", "2 b x"]),
    "two header rows": Case(
        "Sales,,Returns,\nqty,eur,qty,eur\n1,2,3,4\n5,6,7,8\n",
        "sales_qty, sales_eur, returns_qty",
        ["1 2 3 4", "5 6 7 8"],
    ),
    "two header rows and a label": Case(
        workbook(
            S=[
                ["Region", "Sales", None, "Returns"],
                [None, "qty", "eur", "qty", "eur"],
                ["N", 1, 2, 3, 4],
                ["S", 5, 6, 7, 8],
            ]
        ),
        "region, sales_qty, sales_eur",
        ["N 1 2 3 4", "S 5 6 7 8"],
        "a.xlsx",
    ),
    "units": Case("id,weight,price\n,kg,EUR\n1,2,3\n4,5,6\n", "skip_below_header: 1", ["1 2 3", "4 5 6"]),
    "one unit": Case("id,name,price\n,,$\n1,a,3\n4,b,6\n", "skip_below_header: 1", ["1 a 3", "4 b 6"]),
    "an underlined header": Case("id,v\n--,----\n1,a\n", "underlines", ["1 a"]),
    "a survey's answers": Case(
        "ID,Likes,,Notes\n,Apples,Pears,Text\n1,Apples,,good\n2,,Pears,bad\n",
        "likes_pears",
        ["1 Apples good", "2 Pears bad"],
    ),
    "two rows of descriptions": Case(
        "a,b\nFirst,Second\nQ one,Q two\n1,2\n3,4\n", "skip_below_header: 2", ["1 2", "3 4"]
    ),
    "a title with a number": Case(
        "Account,12345678\nname,n\nAnn,1\nBo,2\n", "skip_rows: 1", ["Ann 1", "Bo 2"]
    ),
    "no header, and a code": Case(
        "A1,2031-01-01\n2,2031-01-02\n", "header: false", ["A1 2031-01-01", "2 2031-01-02"]
    ),
    "no header after all": Case(
        "Bo,Oslo\n", "names: [name, city]", ["Ann Rome", "Bo Oslo"], earlier="name,city\nAnn,Rome\n"
    ),
    "a header that is not the one named": Case(
        "id,tax,v\n2,1,6\n",
        "another order",
        ["2 1 6"],
        settings={"csv": {"header": True, "names": ["id", "v", "column_3"]}},
    ),
    "totals and an average": Case("k,n\nA,1\nB,3\nTotal,4\nAverage,2\n", "skip_footer: 2", ["A 1", "B 3"]),
    "totals in the second column": Case(
        "k,item,n\nX,A,1\nX,B,3\nX,Total,4\n", "skip_footer: 1", ["X A 1", "X B 3"]
    ),
    "a count as wide as the rows": Case("k,n\nA,5\nB,6\nRecord Count,2\n", "skip_footer: 1", ["A 5", "B 6"]),
    "a copyright": Case("k,s\nA,x\nB,y\n\nCopyright 2031 Acme, Inc.\n", "skip_footer: 1", ["A x", "B y"]),
    "totals that differ": Case("item,n\na,10\nb,20\nTotal,31\n", "skip_footer: 1", ["a 10", "b 20"]),
    "a count at the end": Case("id,v\n1,a\n2,b\n(2 rows)\n", "skip_footer: 1", ["1 a", "2 b"]),
    "no trailer": Case(
        "id,v\n1,a\n2,b\n", "looks like a row", ["1 a", "2 b"], settings={"csv": {"skip_footer": 1}}
    ),
    "no title": Case(
        "1,a\n2,b\n", "looks like a row", ["1 a", "2 b"], settings={"csv": {"skip_rows": 1, "header": False}}
    ),
    "no units": Case(
        "id,v\n1,5\n2,6\n", "looks like a row", ["1 5", "2 6"], settings={"csv": {"skip_below_header": 1}}
    ),
    "a sheet's header on row 5": Case(workbook(S=ABOVE + SHEET), "skip_rows: 4", SHEET_ROWS, "a.xlsx"),
    "a sheet's remarks": Case(
        workbook(S=[["Sales"], [], [], [], *SHEET, *REMARKS]), "skip_footer: 4", SHEET_ROWS, "a.xlsx"
    ),
    "a sheet's notes and remarks": Case(
        workbook(S=[*ABOVE, *SHEET, [], *REMARKS]), "skip_rows: 4", SHEET_ROWS, "a.xlsx"
    ),
    "a sheet without its totals": Case(
        workbook(S=SHEET), "looks like a row", SHEET_ROWS, "a.xlsx", {"xlsx": {"skip_footer": 1}}
    ),
    "a first sheet to read": Case(
        workbook(**{"Read me": [["About this book"], ["See the next sheet"]], "Data": SHEET}),
        "Set `xlsx: {sheet: Data}`",
        SHEET_ROWS,
        "a.xlsx",
    ),
    # Columns, and where the rows are
    "wrapped rows": Case('{"Records": [{"v": 1}, {"v": 2}]}', "json.records", ["1", "2"], "a.json"),
    "rows among other keys": Case(
        '{"count": 2, "data": [{"v": 1}, {"v": 2}]}\n', "{data: jsonb}", ["1", "2"], "a.json"
    ),
    "rows further down": Case(
        '{"meta": {}, "response": {"docs": [{"v": 1}]}}', "response.docs", ["1"], "a.json"
    ),
    "a renamed header": Case("id,mail\n2,b\n", "aliases", ["1 a", "2 b"], earlier="id,email\n1,a\n"),
    "another currency": Case("id,Paid (€)\n2,6\n", "has had $", ["1 5", "2 6"], earlier="id,Paid ($)\n1,5\n"),
    "a new column": Case(
        "id,v\n2,b\n", "`hold`", ["1", "2 b"], settings={"new_columns": "hold"}, earlier="id\n1\n"
    ),
    # Merging
    "a renamed Parquet column": Case(
        parquet(id=[1], mail=["b"]), "aliases", ["1 b"], "a.parquet", MERGE, parquet(id=[1], email=["a"])
    ),
    "a renamed key": Case('{"id":1,"mail":"b"}', "aliases", ["1 b"], "a.json", MERGE, '{"id":1,"email":"a"}'),
    "a fraction among whole keys": Case(
        "id,v\n1.1,b\n1.10,c\n",
        "merge_key",
        ["1 a", "1.1 b", "1.10 c"],
        settings=MERGE,
        earlier="id,v\n1,a\n",
    ),
    "an order in strings": Case(
        '{"id":1,"v":"10"}\n{"id":1,"v":"9"}', "order_by", ["1 10"], "a.json", MERGE | {"order_by": "v"}
    ),
    "a deletion in lower case": Case(
        "id,op\n1,I\n2,I\n2,d\n", "almost", ["1 I"], settings=MERGE | {"delete_when": {"op": "D"}}
    ),
    "a deletion that Helm made a boolean": Case(
        "id,gone\n1,N\n2,N\n2,Y\n", "almost", ["1 N"], settings=MERGE | {"delete_when": {"gone": True}}
    ),
}


def held_landing(case, landing):
    landing.configure(**case.settings or {})
    if case.earlier:
        assert landing.load({f"0{case.key}": case.earlier}).rows
    landing.load({case.key: case.body})
    return landing.causes(case.key)[0]


def rows_after_following_the_rest(landing, key):
    for _ in range(5):
        if causes := [it for it in landing.causes(key) if it.suggestions]:
            assert landing.gets_past(key, causes[0], causes[0].suggestions[0]), causes
    if landing.entry(key).state != "loaded":
        return None
    assert landing.rejects() == []
    return [" ".join(text for text in row if text is not None) for row in landing.text_rows()]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_suggestion_works(landing, new_landing, case):
    cause = held_landing(case, landing)
    assert case.says in landing.entry(case.key).message
    first, *others = cause.suggestions
    assert landing.gets_past(case.key, cause, first)
    assert rows_after_following_the_rest(landing, case.key) == case.rows

    for suggestion in others:
        with new_landing() as again:
            assert again.gets_past(case.key, held_landing(case, again), suggestion), suggestion
            rows = rows_after_following_the_rest(again, case.key)
            is_kept_whole = "jsonb" in str(suggestion) or suggestion["settings"].get("csv", {}).get("quote")
            is_other_data = "sheet" in str(suggestion) or "header" in str(suggestion)
            assert rows is None or is_kept_whole or is_other_data or len(rows) >= len(case.rows), suggestion


@pytest.mark.parametrize("name", ["a sheet's notes and remarks", "a log", "a named month and a short year"])
def test_preview_prints_the_source_with_the_advice_followed(landing, name):
    case = CASES[name]
    landing.put(case.key, case.body)
    report = json.loads(landing.command("preview", landing.uri(case.key), "--json").stdout)
    assert report["causes"][0]["suggestions"][0]["settings"]
    assert report["source_yaml"].startswith("# Check this choice: ")
    landing.configure(**yaml.safe_load(report["source_yaml"]))
    assert landing.load().rows == len(case.rows)


@pytest.mark.parametrize("row", ["3,c,extra", "3", "3,c,d,e"])
def test_last_row_of_data_is_never_called_a_footer(landing, row):
    landing.load({"a.csv": f"id,v\n1,a\n2,b\n{row}\n"})
    assert "line 4" in landing.held("a.csv")
    assert "skip_footer" not in landing.held("a.csv")


@pytest.mark.parametrize("cells", [("9:00 AM EST", "10:00 AM EST"), ("9", "10", "unknown")])
def test_order_in_text_is_held_unless_it_is_declared(landing, cells):
    landing.configure(**MERGE, order_by="v")
    landing.load({"a.csv": lines("id,v", *(f"1,{cell}" for cell in cells))})
    assert "Only if alphabetical order is right, set `columns: {v: text}`" in landing.held("a.csv")


FOREIGN = {
    "a.pdf": (b"%PDF-1.7", "a PDF document"),
    "a.xml": (b'<?xml version="1.0"?><a/>', "XML"),
    "a.csv.pgp": (b"-----BEGIN PGP MESSAGE-----\n\nhQEMA\n-----END PGP MESSAGE-----\n", "PGP"),
}


@pytest.mark.parametrize("key", FOREIGN)
def test_format_that_is_not_read_is_named(landing, key):
    body, name = FOREIGN[key]
    landing.load({"good.csv": "id\n1\n", key: body, "misnamed.csv": body, "in.zip": zipped({key: body})})
    for message in (landing.entry(key).message, landing.held("misnamed.csv"), landing.held("in.zip")):
        assert name in message
        assert "`format`" not in message
