"""Columns: how they are named, matched, added and changed."""

from datetime import date

import pytest

from tests.files import parquet


def test_columns_match_by_name(landing):
    landing.load({"a.csv": "lo,hi,OrderID\n1,9,5\n"})
    landing.load({"b.csv": "ORDERID,HI,lo\n6,8,2\n"})
    assert landing.rows("lo, hi, order_id") == [(1, 9, 5), (2, 8, 6)]


@pytest.mark.parametrize(
    ("header", "named"), [("qty,qty,qty_1", "'qty' twice"), ("A b,a-b,c", "'A b' and 'a-b'")]
)
def test_headers_that_collide(landing, header, named):
    landing.load({"a.csv": f"{header}\n1,2,3\n"})
    assert named in landing.held("a.csv")


def test_alias_tells_colliding_headers_apart(landing):
    landing.configure(columns={"total_usd": {"aliases": ["Total $"]}})
    landing.load({"a.csv": "Total,Total $\n1,2\n"})
    assert landing.rows("total, total_usd") == [(1, 2)]


def test_awkward_headers_are_distinct_and_stable(landing):
    headers = [
        "w" * 63 + "_in",
        "w" * 63 + "_out",
        "é" * 40,
        "xmin",
        "_file_id",
        '"50% ""off"""',
        "select",
        "名前",
        "?",
    ]
    for number in (1, 2):
        landing.load({f"{number}.csv": ",".join(headers) + "\n" + ",".join([str(number)] * len(headers))})
    assert landing.rows() == [(1,) * len(headers), (2,) * len(headers)]


def test_renamed_header_is_held_until_it_has_an_alias(landing):
    landing.load({"a.csv": "id,email\n1,a\n"})
    landing.load({"b.csv": "id,contact\n2,b\n"})
    assert "`columns: {email: {aliases: [contact]}}`" in landing.held("b.csv")
    landing.configure(columns={"email": {"aliases": ["contact"]}})
    landing.load()
    assert landing.rows() == [(1, "a"), (2, "b")]


@pytest.mark.parametrize(
    ("setting", "rows"), [("add", [(1, None), (2, "x")]), ("ignore", [(1,), (2,)]), ("hold", [(1,)])]
)
def test_new_columns(landing, setting, rows):
    landing.configure(new_columns=setting)
    landing.load({"a.csv": "id\n1\n"})
    landing.load({"b.csv": "id,extra\n2,x\n"})
    assert landing.rows() == rows


def test_held_file_leaves_no_column_and_no_widening(landing):
    landing.load({"a.csv": "id,n\n1,1\n"})
    landing.load({"b.csv": "id,n,extra\n2,2.5,x\nX,3,y\n"})
    assert landing.types() == {"id": "bigint", "n": "bigint"}


def test_type_comes_from_the_whole_file(landing):
    landing.load({"a.csv": "n,zip,late\n" + "1,10001,\n" * 400_000 + "2.5,02134,2031-01-01\n"})
    assert landing.types() == {"n": "numeric", "zip": "text", "late": "date"}


def test_type_that_the_start_of_a_file_suggests_does_not_stand(landing):
    start = '{"n": 1, "s": "x", "d": "2031-01-01"}\n' * 60_000
    landing.load({"a.json": start + '{"n": "2", "s": {"k": 1}, "d": "soon"}\n'})
    assert landing.types() == {"n": "text", "s": "jsonb", "d": "text"}


def test_nulls_alone_fix_no_type(landing):
    landing.load({"a.csv": 'id,later\n1,\n2,""\n5,NULL\n', "b.parquet": parquet(id=[3], later=[None])})
    landing.load({"c.csv": "id,later\n4,2031-01-01\n"})
    assert landing.column("later") == [None, None, None, None, date(2031, 1, 1)]


@pytest.mark.parametrize("order", [1, -1])
def test_new_table_does_not_depend_on_which_batch_is_first(landing, order):
    landing.configure(batch={"max_files": 1})
    for key, body in {"0.csv": "note\nhello\n", "a.csv": "zip\n10001\n", "b.csv": "zip\n02134\n"}.items():
        landing.put(key, body)
    for batch in landing.plan()[::order]:
        landing.load_batch(batch)
    assert sorted(landing.rows()) == [("02134",), ("10001",)]
    assert landing.states()["0.csv"] == "held"


def test_column_to_drop_cannot_slip_in_under_another_name(landing):
    landing.configure(columns={"card": {"drop": True}})
    landing.load({"a.csv": "id,Card No\n1,4111\n"})
    assert "which is to be dropped" in landing.held("a.csv")


def test_columns_from_partition_folders(landing):
    landing.load({"day=2031-01-31/month=12/city=S%C3%A3o%2FP/a=b.csv": "id\n1\n"})
    landing.load({"day=__HIVE_DEFAULT_PARTITION__/month=01/city=x/b.parquet": parquet(id=[2], City=["own"])})
    assert landing.rows() == [(1, date(2031, 1, 31), "12", "São/P"), (2, None, "01", "own")]


def test_columns_from_a_path_pattern(landing):
    landing.configure(
        path_pattern="{region}/**/orders_{day}.*", columns={"day": {"type": "date", "format": "%Y%m%d"}}
    )
    landing.load(
        {"eu/x/y/orders_20310131.csv": "id\n1\n", "us/orders_20310201.json": '{"id": 2}', "c.csv": "id\n3"}
    )
    assert sorted(landing.rows("region, day")) == [("eu", date(2031, 1, 31)), ("us", date(2031, 2, 1))]
    assert "path_pattern" in landing.held("c.csv")


def test_required(landing):
    landing.configure(columns={"id": {"required": True}}, max_rejects=1)
    landing.load({"a.csv": "id,s\n1,a\n,b\n", "b.csv": "s\nc\n", "c.json": '{"s": "d"} {"id": 2}'})
    assert landing.column("id") == [1, 2]
    assert [reject.column_name for reject in landing.rejects()] == ["id", "id"]
    assert "lacks the required column id" in landing.held("b.csv")


def test_dropped_values_are_stored_nowhere(landing):
    landing.configure(columns={"card": {"drop": True}, "n": "bigint"}, max_rejects=5)
    landing.load({"a.csv": "n,Card\n1,4111a\nx,4111b\n3,4111c,ragged\n"})
    landing.load(
        {"b.jsonl": '{"n": "y", "card": "4111d"}\n{"card": "4111e", \n', "c.csv": "n,4111f\n5,4111g\n"}
    )
    assert landing.rows() == [(1,)]
    assert [reject.raw for reject in landing.rejects()] == ['{"n": "x"}', None, '{"n": "y"}', None]
    assert "4111" not in str([landing.rejects(), [entry.message for entry in landing.entries()]])


def test_dump_that_is_held_at_its_commit_leaves_no_column_and_no_widening(landing):
    landing.configure(mode="snapshot")
    landing.load({"2031-01-01.csv": "n\n1\n2\n3\n"})
    landing.load({"2031-01-02.csv": "n,more,empty\n1.5,x,\n"})
    assert landing.entry("2031-01-02.csv").state == "held"
    assert landing.types() == {"n": "bigint"}
    assert landing.load({"2031-01-03.csv": "n,other\n1,x\n2,y\n"}).rows == 2
