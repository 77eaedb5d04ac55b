"""Every part of a file is a row, a reject, or named in its message."""

import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.destinations.values import parse_json
from tests.files import edited, parquet, shared_strings_workbook, strict, workbook, zipped

MB = 1 << 20


def test_strict_workbook(landing):
    def with_iso_dates(book):
        book.iso_dates = True

    book = workbook(
        with_iso_dates, S=[["id", "s", "day", "at"], [1, "a", date(2031, 3, 4), datetime(2031, 3, 4, 9, 30)]]
    )
    landing.load({"a.xlsx": strict(edited(book, {b"T09:30:00": b"T09:29:59.99999999978"}))})
    assert landing.rows() == [(1, "a", date(2031, 3, 4), datetime(2031, 3, 4, 9, 30))]


@pytest.mark.parametrize("save", [bytes, strict])
def test_shared_strings(landing, save):
    texts = {
        "<t>Zoë</t>": "Zoë",
        "<r><t>bold</t></r><r><rPr><b/></rPr><t>er</t></r>": "bolder",
        "<t>東京</t><rPh><t>トウキョウ</t></rPh>": "東京",
        "<t>a_x000D_b_x005F_x000D_</t>": "a\rb_x000D_",
    }
    landing.load({"a.xlsx": save(shared_strings_workbook(["<t>s</t>", *texts]))})
    assert landing.column("s") == list(texts.values())


def test_workbook_in_which_no_sheet_is_found_is_held(landing):
    landing.load(
        {"a.xlsx": edited(workbook(S=[["id"], [1]]), {b'worksheets/sheet1.xml" Id': b'gone.xml" Id'})}
    )
    assert "no sheet" in landing.held("a.xlsx")


def test_merged_cells_and_other_sheets_are_named(landing):
    def edit(book):
        book["S"].merge_cells("A2:A3")
        book["Hidden"].sheet_state = "hidden"

    landing.load(
        {"a.xlsx": workbook(edit, S=[["region", "n"], ["North", 1], [None, 2], ["South", 4]], Hidden=[["x"]])}
    )
    assert landing.column("region") == ["North", None, "South"]
    assert "merged cells A2:A3" in landing.entry("a.xlsx").message
    assert "other sheets: 'Hidden'" in landing.entry("a.xlsx").message


@pytest.mark.parametrize("footer", ["TRL,2", "2 rows", "Total,9", ",3", "Exported by finance,", "EOF", "2"])
def test_declared_footer_is_skipped_and_said(landing, footer):
    landing.configure(csv={"skip_footer": 1})
    assert landing.load({"a.csv": f"name,n\nAnn,1\nBo,2\n{footer}\n"}).rows == 2
    assert "skipped the footer, from line 4" in landing.entry("a.csv").message


@pytest.mark.parametrize("last", ["3,Cy,7", "3,Cy", "3,Cy,oops"])
def test_row_is_never_skipped_for_a_missing_footer(landing, last):
    landing.configure(csv={"skip_footer": 1})
    landing.load({"a.csv": f"id,name,n\n1,Ann,5\n2,Bo,6\n{last}\n"})
    assert "line 4, which looks like a row" in landing.held("a.csv")


@pytest.mark.parametrize("last", ["Bank of New York,4", "Total Wine & More,1", "Di,unknown", ",1"])
def test_nor_is_a_row_that_starts_with_words(landing, last):
    landing.configure(csv={"skip_footer": 1})
    landing.load({"a.csv": f"name,n\nAnn,5\nBo,6\n{last}\n"})
    assert "line 4, which looks like a row" in landing.held("a.csv")


def test_subtotal_among_the_rows_is_one_of_them(landing):
    assert landing.load({"a.csv": "k,n\nA,1\nB,2\nTotal,3\nC,4\nD,5\n"}).rows == 5


@pytest.mark.parametrize(
    ("value", "format", "stored"),
    [
        (1.5, "h:mm", "36:00:00"),
        (120.5, "#,##0.00 USD", "120.5"),
        (2134, "00000;@", "02134"),
        (21341234, "00000-0000", "021341234"),
    ],
)
def test_format_of_a_cell_never_changes_what_it_is(landing, value, format, stored):
    def edit(book):
        book["S"]["A2"].number_format = format

    landing.load({"a.xlsx": workbook(edit, S=[["v"], [value]])})
    assert landing.texts("v") == [stored]


def test_trailer(landing):
    landing.configure(trailer={"match": r"^9,(?P<rows>\d+)$"})
    landing.load(
        {"a.csv": "k,n\n1,5\n1,6\n9,002\n", "cut.csv": "k,n\n1,5\n1,6\n", "short.csv": "k,n\n1,5\n9,2\n"}
    )
    assert landing.column("n") == [5, 6]
    assert "may be cut short" in landing.held("cut.csv")
    assert "1 row, and its trailer says '2'" in landing.held("short.csv")


@pytest.mark.parametrize(
    ("key", "body"),
    [
        ("a.csv", "id,s\n1,a\r\n\x1a"),
        ("a.csv", "id,s\n1,a\x1a"),
        ("a.csv", "id,s\n1,a\n\x1a\r\n"),
        ("a.json", '{"id":1,"s":"a"}\x1a'),
    ],
)
def test_final_ctrl_z_is_nothing(landing, key, body):
    landing.load({key: body})
    assert landing.rows() == [(1, "a")]


def test_archive_members_that_are_left_out_are_named(landing):
    landing.configure(exclude=["*.txt"])
    others = dict.fromkeys(
        ("_b.csv", "../out/c.csv", "notes.txt", "__MACOSX/._a.csv", ".DS_Store"), "id\n2\n"
    )
    landing.load({"a.zip": zipped({"a.csv": "id\n1\n", **others})})
    assert landing.column("id") == [1]
    assert landing.entry("a.zip").message == "skipped '_b.csv', '../out/c.csv', 'notes.txt' in the archive"


def test_partition_that_starts_with_an_underscore(landing):
    landing.load({"_dt=2031-01-01/a.csv": "id\n1\n", "_dt=2031-01-01/_SUCCESS": ""})
    assert landing.rows("id, _dt") == [(1, date(2031, 1, 1))]


MANIFEST = json.dumps({"entries": ["a.csv"], "count": 1})


@pytest.mark.parametrize("together", [True, False], ids=["in the first run", "later"])
@pytest.mark.parametrize(
    ("key", "body"), [("r.csv", "id\n1\n"), ("r.parquet", parquet(id=[1, 2]))], ids=["csv", "parquet"]
)
def test_file_that_shares_no_column_is_held(landing, together, key, body):
    landing.load({} if together else {f"day=1/{key}": body})
    landing.load({"day=1/m.json": MANIFEST} | ({f"day=1/{key}": body} if together else {}))
    assert "shares no column" in landing.held("day=1/m.json")
    assert list(landing.types()) == ["id", "day"]


def test_member_of_another_table_holds_its_archive(landing):
    landing.load({"a.zip": zipped({"orders.jsonl": '{"id": 1}', "people.jsonl": '{"name": "Ann"}'})})
    assert "people.jsonl shares no column" in landing.held("a.zip")


def test_member_that_describes_its_archive_holds_it(landing):
    landing.load(
        {"a.zip": zipped({"orders.csv": "name,n\nAnn,2\n", "meta.json": '{"name": "export", "rows": 1}'})}
    )
    assert "lacks the columns n" in landing.held("a.zip")


def test_one_order_with_its_items_is_a_row(landing):
    assert landing.load({"a.json": '{"order_id": 1, "items": [{"sku": "A"}, {"sku": "B"}]}'}).rows == 1


def test_rows_at_a_path(landing):
    landing.configure(json={"records": "page.rows"})
    page = {"page": {"number": 1, "rows": [{"v": 1}, {"v": 2}]}, "sent": {"at": [1]}}
    landing.load(
        {"a.json": json.dumps(page, indent=1) + json.dumps(page), "b.json": '{"page": {"rows": []}}'}
    )
    landing.load({"other.json": '{"page": {}}'})
    assert landing.column("v") == [1, 2, 1, 2]
    assert "'number', 'sent'" in landing.entry("a.json").message
    assert landing.entry("b.json").state == "loaded"
    assert "nothing at `json.records" in landing.held("other.json")


def test_rows_past_the_limit_together_load_at_their_path(landing):
    landing.load({"a.json": json.dumps({"Records": [{"s": "x" * 100_000}] * 170})})
    assert "`json: {records: Records}`" in landing.held("a.json")


@pytest.mark.parametrize(
    ("key", "row"), [("a.json", '{{"s":"{}"}}\n'), ("a.csv", "s\n{}\n")], ids=["json", "csv"]
)
def test_limit_for_a_row_is_exact(landing, key, row):
    landing.load({key: row.format("x" * (16 * MB + 100))})
    assert "16 MB" in landing.held(key)


def test_large_row_keeps_its_values(landing):
    document = {"list": [{"n": number, "s": "é\n"} for number in range(80_000)], "k": {"deep": [1.5]}}
    landing.load({"a.json": json.dumps({"id": 1, "doc": document}) + '\n{"id": 2}'})
    assert landing.rows() == [(1, document), (2, None)]


def test_two_spellings_of_a_key_are_one_column(landing):
    landing.load({"a.json": '{"id":1,"UserUPN":"a"}\n{"id":2,"UserUpn":"b"}\n{"id":3,"user_upn":5}\n'})
    assert landing.column("user_upn") == ["a", "b", "5"]
    landing.load(
        {"both.json": '{"id":4,"UserUPN":"a","UserUpn":"b"}', "sign.json": '{"id":5,"t":1}\n{"id":6,"t $":2}'}
    )
    for key in ("both.json", "sign.json"):
        assert "would both be the column" in landing.held(key)


def test_two_aliases_of_a_key_are_one_column(landing):
    landing.configure(columns={"user": {"aliases": ["UserUPN", "login"]}})
    landing.load({"a.json": '{"UserUPN":"a"}\n{"login":"b"}'})
    assert landing.rows() == [("a",), ("b",)]


CONTEXT = {"ip": "10.9.8.7", "hops": [{"IP": "10.9.8.6", "ms": 1}], "n": 1.10}


@pytest.mark.parametrize(
    ("key", "body"),
    [
        ("a.json", "".join(json.dumps({"id": id, "context": CONTEXT}) + "\n" for id in ("1", "x"))),
        ("a.parquet", parquet(id=["1", "x"], context=[CONTEXT] * 2)),
        ("a.tsv", "id\tcontext\n" + "".join(f"{id}\t{json.dumps(CONTEXT)}\n" for id in ("1", "x"))),
    ],
    ids=["json", "parquet", "tsv"],
)
def test_dropped_field_is_stored_nowhere(landing, key, body):
    dropped = {"context.ip": {"drop": True}, "context.hops.ip": {"drop": True}}
    landing.configure(columns={"id": "bigint", **dropped}, max_rejects=1)
    landing.load({key: body})
    assert [parse_json(it) for it in landing.texts("context")] == [{"hops": [{"ms": 1}], "n": Decimal("1.1")}]
    assert len(landing.rejects()) == 1
    assert "10.9" not in str([landing.rejects(), landing.entries()])


def test_dropped_name_with_a_dot_is_still_a_header(landing):
    landing.configure(columns={"context.ip": {"drop": True}})
    landing.load({"a.csv": "id,context.ip\n1,10.9.8.7\n", "b.json": '{"id":2,"context.ip":"10.9.8.7"}'})
    assert landing.rows() == [(1,), (2,)]


@pytest.mark.parametrize("cell", ["#DIV/0!", "NaN", "ca. 5", "007"])
@pytest.mark.parametrize("at", [0, 2])
def test_cell_that_makes_a_column_text_is_named(landing, cell, at):
    cells = ["1", "2.5", "3"]
    cells.insert(at, cell)
    landing.load({"a.csv": "id,v,word\n" + "".join(f"1,{it},x\n" for it in cells)})
    assert landing.entry("a.csv").message == f"v is text because of {cell!r} in line {at + 2}"


def test_impossible_date_that_makes_a_column_text_is_named(landing):
    landing.load({"a.csv": "id,v\n1,2031-02-27\n2,2031-02-30\n3,2031-03-01\n"})
    assert "'2031-02-30' in line 3" in landing.entry("a.csv").message


def test_header_of_a_first_file_of_text_is_said(landing):
    landing.load({"a.csv": "Ann,Rome\nBo,Oslo\n"})
    assert "its columns were taken to be ann, rome" in landing.entry("a.csv").message


def test_zstd_that_starts_with_a_skippable_frame(landing):
    frame = pa.compress(b"id\n1\n", "zstd", asbytes=True)
    landing.load({"a.csv.zst": b"\x50\x2a\x4d\x18\x04\0\0\0" + len(frame).to_bytes(4, "little") + frame})
    assert landing.column("id") == [1]
