"""CSV as people really save it: the same table as a clean file, or a message that names the cause."""

import bz2
import gzip
from collections import Counter
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.files import zipped

CLEAN = "Order ID,Name,Amount,Day\n1,Zoë,1234.50,2031-03-25\n2,Bo,7.25,2031-04-03\n"
TYPES = {"order_id": "bigint", "name": "text", "amount": "numeric", "day": "date"}
ROWS = [(1, "Zoë", Decimal("1234.50"), date(2031, 3, 25)), (2, "Bo", Decimal("7.25"), date(2031, 4, 3))]
SEMICOLONS = CLEAN.replace(",", ";")
CLEAN_WITH_COMMAS = CLEAN.replace(",", "\t").replace(
    ".", ","
)  # A column keeps the decimal mark that it began with.


def with_dates(first, second):
    return CLEAN.replace("2031-03-25", first).replace("2031-04-03", second)


SAME_TABLE = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "bom": "\ufeff" + CLEAN,
    "bom and quoted header": '\ufeff"Order ID"' + CLEAN[8:],
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "space after the separator": CLEAN.replace(",", ", "),
    "space before a quote": CLEAN.replace(",", ", ").replace("Bo", '"Bo"'),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "header case": CLEAN.replace("Order ID,Name", " ORDER ID ,name"),
    "column order": "Day,Amount,Name,Order ID\n2031-03-25,1234.50,Zoë,1\n2031-04-03,7.25,Bo,2\n",
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n  \n"),
    "bare separators": ",,,\n" + CLEAN.replace("\n", "\n,,,\n") + ",,\n",
    "trailing empty column": CLEAN.replace("\n", ",\n"),
    "padded numbers": CLEAN.replace("7.25", "   7.25 "),
    "title": "Orders for March\n\n" + CLEAN,
    "padded title": "Orders for March,,,\n" + CLEAN,
    "title and semicolons": "Orders for March\n" + SEMICOLONS,
    "totals": CLEAN + "Total,,1241.75,\n",
    "decimal comma": SEMICOLONS.replace(".", ","),
    "decimal comma and thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"'),
    "day first": with_dates("25/03/2031", "03/04/2031"),
    "month first": with_dates("3/25/2031", "4/3/2031"),
    "dotted dates": with_dates("25.03.2031", "03.04.2031"),
    "slashed year first": with_dates("2031/03/25", "2031/04/03"),
    "month names": with_dates("25-Mar-2031", '"April 3, 2031"'),
}


@pytest.mark.parametrize("first", [True, False], ids=["new table", "existing table"])
@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_same_table_however_it_was_saved(landing, text, first):
    landing.load(
        {} if first else {"clean.csv": CLEAN_WITH_COMMAS if "1234,50" in text.replace("1.", "1") else CLEAN}
    )
    landing.load({"a.csv": text})
    assert landing.entry("a.csv").state == "loaded", landing.entry("a.csv").message
    assert landing.types() == TYPES
    assert landing.rows(", ".join(TYPES)) == ROWS * (1 if first else 2)


NEEDS_A_SETTING = {
    "preamble": ("Account,123\nPeriod,March\n\n" + CLEAN, "skip_rows: 3", {"csv": {"skip_rows": 3}}),
    "title with a comma": ("Orders, March\n" + CLEAN, "skip_rows: 1", {"csv": {"skip_rows": 1}}),
    "totals that differ": (CLEAN + "Total,,9.00,\n", "skip_footer: 1", {"csv": {"skip_footer": 1}}),
    "trailer": (CLEAN + "\n2 rows\nEnd\n", "skip_footer: 2", {"csv": {"skip_footer": 2}}),
    "padded remark": (CLEAN + "Exported by finance,,,\n", "skip_footer: 1", {"csv": {"skip_footer": 1}}),
    "cp1252": (CLEAN.encode("cp1252"), "line 2 is not UTF-8", {"csv": {"encoding": "cp1252"}}),
    "utf-16": (CLEAN.encode("utf-16"), "encoding", {"csv": {"encoding": "utf-16"}}),
    "two-digit years": (
        with_dates("25/03/31", "03/04/31"),
        "two-digit years",
        {"columns": {"day": {"type": "date", "format": "%d/%m/%y"}}},
    ),
    "no header": (
        CLEAN.partition("\n")[2],
        "header: false",
        {
            "csv": {"header": False},
            "columns": {
                name: {"aliases": [f"column_{number}"]} for number, name in enumerate(TYPES, start=1)
            },
        },
    ),
}


@pytest.mark.parametrize(("body", "message", "settings"), NEEDS_A_SETTING.values(), ids=NEEDS_A_SETTING)
def test_held_until_the_named_setting_is_added(landing, body, message, settings):
    landing.load({"a.csv": body})
    assert message in landing.held("a.csv")
    assert landing.types() == {}
    landing.configure(**settings)
    landing.load()
    assert landing.rows(", ".join(TYPES)) == ROWS


PACKED = {
    "a.csv.gz": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "a.CSV.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "a.zip": zipped({"orders/a.csv": CLEAN, "__MACOSX/._a.csv": "junk"}),
}


@pytest.mark.parametrize("key", PACKED)
def test_compressed(landing, key):
    landing.load({key: PACKED[key]})
    assert landing.rows() == ROWS


@pytest.mark.parametrize("key", PACKED)
def test_compressed_and_cut_in_half(landing, key):
    landing.load({key: PACKED[key][: len(PACKED[key]) * 2 // 3]})
    assert "cut short" in landing.held(key)
    assert landing.rows() == []


def test_zip_loads_as_one_file_or_not_at_all(landing):
    landing.load({"good.zip": zipped({"1.csv": "id\n1\n", "2.jsonl": '{"id": 2}'})})
    landing.load({"bad.zip": zipped({"3.csv": "id\n3\n", "4.csv": "id\nX\n"})})
    landing.load({"more.zip": zipped({"5.csv": "id\n5\n", "README.txt": "hello"})})
    assert landing.rows("id, _row_number") == [(1, 1), (2, 2)]
    assert "4.csv" in landing.held("bad.zip")
    assert "README.txt" in landing.held("more.zip")
    landing.configure(exclude=["README.txt"])
    assert landing.load().rows == 1


def test_quoted_line_breaks_across_many_blocks(landing):
    landing.load(
        {"a.csv": "k,t\n" + '1,"up\ndown"\n' * 200_000, "b.csv": "k,t\n" + '2,"up\r\ndown"\r\n' * 200_000}
    )
    assert Counter(landing.rows()) == {(1, "up\ndown"): 200_000, (2, "up\r\ndown"): 200_000}


@pytest.mark.parametrize("rest", ["2,b\n3,c\n", '2,b\n3,"c"\n'])
def test_unclosed_quote_holds_the_file_even_if_rejects_are_allowed(landing, rest):
    landing.configure(max_rejects=10)
    landing.load({"a.csv": 'id,s\n1,"open\n' + rest})
    assert "line 2 has an unclosed quote" in landing.held("a.csv")


def test_one_column_with_a_semicolon_in_it(landing):
    landing.load({"a.csv": "note\nalpha\nleft;right\n"})
    assert landing.column("note") == ["alpha", "left;right"]


def test_ragged_rows(landing):
    landing.load({"a.csv": "k,v\n1,x\n2,y\n3,z,extra\n4,w,extra\n"})
    assert "line 4: it has 3 cells where the header has 2" in landing.held("a.csv")
    landing.configure(max_rejects=2)
    landing.load()
    assert landing.rows() == [(1, "x"), (2, "y")]
    assert [(reject.line, reject.raw) for reject in landing.rejects()] == [(4, "3,z,extra"), (5, "4,w,extra")]


@pytest.mark.parametrize("row", ["3", "3,z,", '3,"ab"cd', "k,v", "\ufeffk,v", "3,a\0b"])
def test_bad_row_is_set_aside_with_its_line(landing, row):
    landing.configure(max_rejects=1)
    landing.load({"a.csv": f'k,v\n1,"x\ny"\n\n{row}\n4,w\n'})
    assert landing.rows("k, _row_number") == [(1, 1), (4, 3)]
    assert [(reject.line, reject.raw) for reject in landing.rejects()] == [(5, row.replace("\0", "\\x00"))]


@pytest.mark.parametrize(
    ("settings", "text", "values"),
    [
        ({"escape": "\\"}, 'id,s\n1,"a \\"b\\""\n2,c\\,d\n3,C:\\temp\n', ['a "b"', "c,d", "C:\\temp"]),
        ({"quote": ""}, 'id,s\n1,"open\n2,b"\n', ['"open', 'b"']),
        ({"quote": "'"}, "id,s\n1,'a,b'\n", ["a,b"]),
        ({"delimiter": "||"}, "id||s\n1||a|b\n", ["a|b"]),
        ({"null_values": ["-"]}, "id,s\n1,-\n2,NA\n", [None, "NA"]),
        ({"skip_footer": 0}, "s,id\nNorth,1\nSouth,2\nTotal,3\n", ["North", "South", "Total"]),
    ],
)
def test_declared_dialects(landing, settings, text, values):
    landing.configure(csv=settings)
    landing.load({"a.csv": text})
    assert landing.column("s") == values


def test_files_without_rows_fix_no_type(landing):
    landing.load({"empty.csv": "", "header.csv": "id,s\n"})
    assert landing.types() == {}
    landing.load({"normal.csv": "id,s\n1,a\n"})
    assert [(entry.state, entry.rows) for entry in landing.entries()] == [
        ("loaded", 0),
        ("loaded", 0),
        ("loaded", 1),
    ]
    assert landing.types() == {"id": "bigint", "s": "text"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,unit,n\na,x,10\nb,y,20\nTotal,USD,30\n", "skip_footer: 1"),
        ("item,n\na,10\nb,20\nTotal Sales,30\n", "skip_footer: 1"),
        ("item,n\nred cup,10\nblue cup,20\nTotal,30\nMade by finance,\n", "skip_footer: 2"),
        ("item,n\na,10\nb,20\n,30\n", "skip_footer: 1"),
        ("item,n\n" + "abcdefghijklmnopqrstuvwxyz,1\n" * 100_000 + ",100000\n", "skip_footer: 1"),
        ("id,surname\n1,Lee\n2,Wong\n3,Sum\n", "skip_footer: 0"),
        ("Sales report, March\nid,amt\n1,2\n3,4\n", "skip_rows: 1"),
        ("Report:,Sales\n\nid,amt\n1,2\n3,4\n", "skip_rows: 2"),
        ("id,kg,price\n,kg,EUR\n1,2,3\n4,5,6\n", "skip_below_header: 1"),
        ("name,\nalice,n/a\nbob,5\ncarol,6\n", "skip_rows"),
        ("address\nMain St, Springfield\nElm St, 12\nOak St, Dover\n", "skip_rows"),
        ("a@example.com,NULL,2031-01-01\nb@example.com,7,2031-01-02\n", "header: false"),
        ("alice,1990\nbob,1985\n", "header: false"),
    ],
    ids=lambda text: text[:40],
)
def test_doubtful_edges_hold_the_file(landing, text, message):
    landing.load({"a.csv": text})
    assert message in landing.held("a.csv")


@pytest.mark.parametrize(
    "text",
    [
        "id,company,rank\n1,Shell,40\n2,BP,17\n3,Total,99\n",
        "code,dept,pop\n1,Ain,650\n2,Aisne,520\n80,Somme,570\n",
        "city,pop\nParis,1\nRome,2\nNew York,\n",
        "country,2030,2031\nFR,5,6\nDE,7,8\nIT,9,9\n",
        "site,2031-01-01,2031-01-02\nA,5,6\nB,7,8\nC,9,9\n",
        "a,b\n1,2,\n3,4,\n5,6,\n",
        "a,b,\n1,2,\n3,4, \n5,6,\n",
        "id,1,2\n1,5,6\n2,7,8\n3,9,9\n",
        "title,year\nAlien,1979\nHeat,1995\nMission: Impossible,\n",
        "event,at,who,why\nstart,10:00,Ann,x\nrun,10:01,Bo,y\nend,10:02,,\n",
        'name,address\nAnn,"12 High St\nLeeds,UK"\nBo,"3 Low Rd"\nCy,"Flat 2\n12, High St"\n',
        "Created At\n2031-01-01 10:00:00\n2031-01-02 11:00:00\n2031-01-03 11:00:00\n",
        "Respondent,Email,Phone\nAnn,Email,\nBo,,Phone\nCy,Email,\n",
        "gene,p,q\nBRCA1,1e-10,2e-08\nTP53,0.01,0.04\nEGFR,0.2,0.3\n",
        "name,a,b\nAnn,none,-\nBo,1,2\nCy,3,4\n",
        "# of items,name\nfew,Ann\nmany,Bo\nsome,Cy\n",
        ",name\n0,a\n1,b\n2,c\n",
    ],
)
def test_rows_that_only_resemble_a_header_or_footer_load(landing, text):
    assert landing.load({"a.csv": text}).rows == 3, landing.entry("a.csv").message


def test_row_of_units(landing):
    landing.configure(csv={"skip_below_header": 1})
    landing.load({"a.csv": "id,weight\n,kg\n1,2\n"})
    assert landing.rows() == [(1, 2)]
