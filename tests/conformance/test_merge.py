"""One row per key, whatever the order of loading."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bucketload.errors import ConfigError

CHANGES = {"mode": "merge", "merge_key": "id", "order_by": "seq", "delete_when": {"op": "D"}}


def test_last_row_of_the_newest_file_wins_whole(landing):
    landing.configure(mode="merge", merge_key=["Region", "id"], max_rejects=1)
    landing.put_at(2, "a.csv", "region,id,v\nEU,1,first\nEU,1,last\nUS,1,other\nEU,,no key\n")
    landing.load()
    landing.put_at(1, "older.csv", "region,id,v,extra\nEU,1,old,x\nEU,2,only,y\n")
    landing.load()
    assert sorted(landing.rows()) == [
        ("EU", 1, "last", None),
        ("EU", 2, "only", "y"),
        ("US", 1, "other", None),
    ]
    assert [reject.column_name for reject in landing.rejects()] == ["id"]
    landing.put_at(3, "older.csv", "region,id,v\nEU,2,corrected\n")
    landing.load()
    assert ("EU", 2, "corrected", None) in landing.rows()


def test_deleted_row_stays_deleted_even_when_its_key_changes_type(landing):
    landing.configure(**CHANGES)
    landing.load({"a.csv": "op,id,seq\nI,1,1\n"})
    landing.load({"b.csv": "op,id,seq\nD,1,10\n"})
    assert landing.rows() == []
    landing.load({"late.csv": "op,id,seq\nU,1,9.5\n"})
    landing.configure(**CHANGES, columns={"id": "text"})
    landing.load({"later.csv": "op,id,seq\nU,1,9\n"})
    assert landing.rows() == []
    landing.load({"back.csv": "op,id,seq\nI,1,11\n"})
    assert landing.rows() == [("I", "1", 11)]


def test_file_without_the_order_column_is_held(landing):
    landing.configure(**CHANGES)
    landing.load({"a.json": '{"id": 1}'})
    assert "`order_by` column seq" in landing.held("a.json")


def test_parallel_loaders_with_keys_in_opposite_orders(landing, caplog):
    landing.configure(**CHANGES, batch={"max_files": 1})
    for seq in range(6):
        landing.put(f"{seq}.csv", "id,seq\n" + "".join(f"{id},{seq}\n" for id in range(2000)[:: (-1) ** seq]))

    with ThreadPoolExecutor(6) as pool:
        assert [it.exit_code for it in pool.map(landing.load_batch_apart, landing.plan())] == [0] * 6
    assert sorted(landing.rows("id, seq")) == [(id, 5) for id in range(2000)]
    assert "deadlock" not in caplog.text


@pytest.mark.parametrize(
    "settings",
    [{}, {"mode": "snapshot"}, CHANGES | {"merge_key": "seq"}, CHANGES | {"order_by": []}],
    ids=str,
)
def test_another_rule_is_refused_until_the_table_is_built_again(landing, settings):
    landing.configure(**CHANGES)
    landing.load({"a.csv": "id,seq\n1,2\n1,1\n"})
    landing.configure(**settings)
    with pytest.raises(ConfigError, match=r"cannot change.*reload SOURCE.yaml --all"):
        landing.plan()
    landing.destination.empty(landing.table)
    landing.act("reload")
    landing.load()
    assert sorted(landing.column("seq")) == ([1] if settings.get("order_by") == [] else [1, 2])


def test_deletion_needs_only_its_key_and_a_boolean_in_any_spelling(landing):
    types = {"id": "bigint", "name": "text", "gone": "boolean"}
    landing.destination.create(landing.table, types, required=["name"])
    landing.configure(mode="merge", merge_key="id", delete_when={"gone": "Y"})
    landing.load({"a.csv": "id,name,gone\n1,a,N\n2,b,N\n"})
    landing.load({"b.csv": "id,name,gone\n1,,Y\n"})
    assert landing.column("id") == [2]
