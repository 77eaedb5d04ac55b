"""The three kinds of workbook give the same rows."""

from datetime import date, datetime, time

import pytest

from tests.files import edited, ods, workbook, xls
from tests.reading import Reading, refusal

HEADER = ["zip", "amount", "day", "at", "clock", "took", "ok", "note"]
STORED = (
    "01067",
    "5.5",
    date(2031, 1, 2),
    datetime(2031, 1, 2, 3, 4, 5),
    time(9, 30),
    "36:15:00",
    True,
    "a  b\nc\td ",
)


def test_an_xls_cell_gives_its_stored_value():
    row = [
        (1067, "00000"),
        (5.5, "0 USD"),
        (STORED[2], "d/m/yy"),
        (STORED[3], "d/m/yy"),
        (STORED[4], "h:mm"),
        (1.5104166666666667, "[h]:mm"),
        True,
        STORED[7],
    ]
    assert Reading("a.xls", xls(S=[HEADER, row])).rows == [STORED]
    assert "shows the error #DIV/0!" in refusal("a.xls", xls(S=[["a", "b"], [1, "#DIV/0!"]])).problem
    assert "cannot be read" in refusal("a.xls", xls(S=[HEADER, *[row] * 200])[:-3000]).problem
    assert "limit of 20 MB" in refusal("a.xls", xls(S=[HEADER]) + bytes(20 << 20)).problem


def number(value, text, **more):
    return {"valuetype": "float", "value": value, "text": text, **more}


def test_an_ods_cell_gives_its_stored_value():
    days = ({"valuetype": "date", "datevalue": it.isoformat(), "text": "2/1/31"} for it in STORED[2:4])
    times = ({"valuetype": "time", "timevalue": it} for it in ("PT09H30M00S", "P1DT12H15M"))
    row = [
        number(1067, "01067"),
        number(5.5, "6 USD"),
        *days,
        *times,
        {"valuetype": "boolean", "booleanvalue": "true"},
        STORED[7],
    ]
    assert Reading("a.ods", ods(S=[HEADER, [*row, {"numbercolumnsrepeated": 16_000}]])).rows == [STORED]
    for reason, cell in {
        "shows the error #DIV/0!": {"valuetype": "string", "text": "#DIV/0!"},
        "never calculated": {},
    }.items():
        assert reason in refusal("a.ods", ods(S=[["a", "b"], ["x", cell | {"formula": "of:=1/0"}]])).problem


def test_an_ods_date_that_shows_only_its_time_is_a_timestamp():
    cell = {"valuetype": "time", "timevalue": "PT1148403H00M59.999999162S"}
    assert Reading("a.ods", ods(S=[["at"], [cell]])).rows == [(datetime(2031, 1, 2, 3, 1),)]


def test_an_ods_repeats_its_rows_and_cells_up_to_the_limit():
    def repeated(count, text):
        book = ods(S=[["a", "b"], [{"valuetype": "string", "text": text, "numbercolumnsrepeated": 2}]])
        between = b"</table:table-row><table:table-row"
        return edited(book, {between: between + b' table:number-rows-repeated="%d"' % count})

    assert Reading("a.ods", repeated(3, "x")).rows == [("x", "x")] * 3
    assert Reading("a.ods", repeated(10**9, "")).rows == []
    assert "500 times its size" in refusal("a.ods", repeated(10**9, "x")).problem


@pytest.mark.parametrize(("key", "write"), [("a.xlsx", workbook), ("a.xls", xls), ("a.ods", ods)])
def test_several_sheets_load_with_their_names(key, write):
    sheets = {
        "2031-01": [["id", "v"], ["1", "a"]],
        "Notes": [["hello"]],
        "2031-02": [["v", "id"], ["b", "2"]],
        "2031-03": [],
    }
    settings = {"xlsx": {"sheet": "2031-*", "sheet_column": "month"}}
    read = Reading(key, write(**sheets), **settings)
    assert (read.rows, read.notes) == (
        [(1, "a", "2031-01"), (2, "b", "2031-02")],
        "skipped the other sheets: 'Notes'",
    )
    assert (
        "sheet 2031-04 shares no column"
        in refusal(key, write(**sheets | {"2031-04": [["x", "y"], ["1", "2"]]}), **settings).problem
    )
    assert "no sheet '2030-*'" in refusal(key, write(**sheets), xlsx={"sheet": ["Notes", "2030-*"]}).problem
