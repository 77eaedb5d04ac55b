"""Keys, ordering and deletion marks are declared or beyond doubt."""

import pytest

from bucketload.errors import ConfigError
from tests.files import parquet

MERGE = {"mode": "merge", "merge_key": "id"}


@pytest.mark.parametrize(
    ("key", "body"), [("a.csv", "id\n1.1\n1.10\n"), ("a.json", '{"id":1.1}\n{"id":1.10}\n')]
)
def test_inferred_key_is_compared_as_written(landing, key, body):
    landing.configure(**MERGE)
    landing.load({key: body})
    assert landing.column("id") == ["1.1", "1.10"]


@pytest.mark.parametrize("way", ["accept", "replace"])
def test_correction_that_its_own_earlier_version_outranks_is_held(landing, way):
    settings = MERGE | {"order_by": "year", "delete_when": {"op": "D"}}
    landing.configure(**settings)
    landing.load({"a.csv": "id,year,op\n1,2131,U\n2,2131,D\n", "b.csv": "id,year,op\n3,2040,U\n"})
    landing.load({"a.csv": "id,year,op\n1,2031,U\n2,2031,U\n3,2031,U\n"})
    assert "its earlier version" in landing.entry("a.csv").message
    if way == "replace":
        landing.configure(**settings, on_overwrite=way)
    else:
        landing.act(way, "a.csv")
    landing.load()
    assert sorted(landing.rows("id, year")) == [(1, 2031), (2, 2031), (3, 2040)]


def test_reload_of_bytes_that_were_sent_again_outranks_no_newer_file(landing):
    landing.configure(**MERGE, delivery="folder")
    for second, key, body in (
        (1, "a/x.csv", "id,v\n1,old\n"),
        (1, "a/_SUCCESS", ""),
        (2, "b/x.csv", "id,v\n1,new\n"),
        (2, "b/_SUCCESS", ""),
    ):
        landing.put_at(second, key, body)
    landing.load()
    landing.put_at(3, "a/_SUCCESS", "")
    landing.load()
    landing.act("reload")
    assert (landing.load().loaded_files, landing.column("v"), landing.plan()) == (2, ["new"], [])


@pytest.mark.parametrize("rule", [{"order_by": "day"}, {"merge_key": ["id", "day"]}], ids=["order", "key"])
def test_text_is_never_advised_for_a_column_that_decides_a_merge(landing, rule):
    landing.configure(**MERGE | rule)
    landing.load({"a.csv": "id,day\n1,25/03/2031\n"})
    landing.load({"b.csv": "id,day\n1,13/04/2031\n2,unknown\n"})
    assert "text" not in landing.entry("b.csv").message


def test_empty_key_is_a_bad_row(landing):
    landing.configure(**MERGE, max_rejects=2)
    assert landing.load({"a.csv": '"id","v"\n"a","1"\n"","2"\n"","7"\n'}).rejected_rows == 2


def test_second_source_cannot_correct_the_first_ones_delete_when(landing):
    landing.configure(**MERGE, delete_when={"op": "D"})
    landing.load({"a.csv": "id,op\n1,I\n"})
    landing.configure(**MERGE, delete_when={"op": "I"}, path=landing.uri("other/"))
    landing.source = landing.source.model_copy(update={"name": f"{landing.name}_other"})
    with pytest.raises(ConfigError, match="cannot change"):
        landing.plan()
    assert landing.column("id") == [1]


def test_deletion_without_its_order_is_a_bad_row(landing):
    landing.configure(**MERGE, order_by="seq", delete_when={"op": "D"}, max_rejects=1)
    landing.load({"a.csv": "id,seq,op\n1,1,I\n1,,D\n2,,I\n"})
    assert [(it.line, it.column_name) for it in landing.rejects()] == [(3, "seq")]


@pytest.mark.parametrize(("mark", "cell", "other"), [(1, "1.0", "0.0"), ("1.00", "1", "0"), (True, "1", "0")])
def test_deletion_mark_is_compared_as_its_columns_type(landing, mark, cell, other):
    landing.configure(**MERGE, delete_when={"deleted": mark})
    landing.load({"a.csv": f"id,deleted\n1,{other}\n2,{other}\n"})
    assert landing.load({"b.csv": f"id,deleted\n1,{cell}\n"}).removed_rows == 1
    assert landing.column("id") == [2]


def test_words_that_old_yaml_took_for_booleans(landing):
    settings = "mode: merge\nmerge_key: no\ndelete_when: {y: yes}\ncolumns: {no: {type: text, required: yes}}"
    landing.configure(settings)
    landing.load({"a.csv": "no,y\n1,no\n2,yes\n"})
    assert landing.rows() == [("1", "no")]


def test_misspelt_deletion_column_is_flagged_and_can_be_corrected(landing):
    landing.configure(**MERGE, delete_when={"opp": "D"})
    summary = landing.load({"a.csv": "id,op\n1,I\n2,I\n2,D\n"})
    warning = "no file has had the `delete_when` column opp"
    assert warning in summary.lines()[-1]
    assert warning in landing.command("status", landing.name).stdout
    assert warning in landing.health().concerns[0]

    landing.configure(**MERGE, delete_when={"op": "D"})
    summary = landing.load()
    assert (landing.column("id"), summary.removed_rows, summary.concerns) == ([1], 1, [])
    landing.configure(**MERGE, delete_when={"op": "X"})
    with pytest.raises(ConfigError, match="cannot change"):
        landing.plan()


EAN = 4006381333931


def test_id_that_became_a_float_is_the_same_key(landing):
    landing.configure(mode="merge", merge_key="ean")
    landing.load({"a.parquet": parquet(ean=[str(EAN)], n=[1])})
    landing.load({"b.parquet": parquet(ean=[float(EAN)], n=[2])})
    assert landing.rows() == [(str(EAN), 2)]


@pytest.mark.parametrize("name", ["id", "version"])
def test_a_table_that_has_lost_a_column_of_its_rule_takes_no_file(landing, name):
    landing.configure(mode="merge", merge_key=["id"], order_by=["version"])
    landing.load({"a.csv": "id,version,name\n1,2,new\n"})
    landing.destination.drop_column(landing.table, name)
    landing.load({"b.csv": "id,version,name\n1,1,old\n"})
    assert f"has lost its column {name}" in landing.held("b.csv")
    assert landing.column("name") == ["new"]


@pytest.mark.parametrize(("keys", "type"), [(["1.1", "1.10"], "numeric"), (["1", " 1"], "bigint")])
def test_a_new_type_never_makes_one_key_of_two(landing, keys, type):
    landing.configure(mode="merge", merge_key=["id"], columns={"id": "text"})
    landing.load({"a.csv": "id\n" + "".join(f'"{key}"\n' for key in keys)})
    landing.configure(mode="merge", merge_key=["id"], columns={"id": type})
    landing.load({"b.csv": "id\n2\n"})
    assert (landing.entry("b.csv").state, landing.column("id")) == ("held", keys)


def test_padding_and_the_sign_of_zero_make_no_other_key_or_mark(landing):
    types = {"id": "char(4)", "op": "char(2)", "gone": "double precision"}
    landing.configure(mode="merge", merge_key=["id"], columns=types, delete_when={"op": "D", "gone": 0})
    landing.load({"a.csv": "id,op,gone\nab,I,1\ncd,I,1\n"})
    landing.load({"b.csv": "id,op,gone\nab ,D ,-0.0\n"})
    assert [id.strip() for id in landing.column("id")] == ["cd"]
