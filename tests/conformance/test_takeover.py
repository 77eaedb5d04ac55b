"""A table that another tool has filled, and a source whose files have moved."""

import pytest

from bucketload.errors import ConfigError


def test_first_load_beside_foreign_rows_stops_until_the_old_files_are_adopted(landing):
    landing.destination.create(landing.table, {"id": "bigint"}, [(1,), (2,)])
    landing.put_at(-60, "old.csv", "id\n1\n2\n")
    landing.put_at(60, "new.csv", "id\n3\n")
    with pytest.raises(ConfigError, match=r"2 rows that bucketload did not load.*adopt.*modified_after"):
        landing.load()
    assert "0 files adopted, and 2 left" in landing.run("adopt", "--before", "2000-01-01").stdout
    assert "1 file adopted, and 1 left" in landing.run("adopt", "--before", "2031-01-01").stdout
    landing.load()
    assert sorted(landing.column("id")) == [1, 2, 3]

    landing.load({"old.csv": "id\n1\n5\n", "again.csv": "id\n1\n2\n"})
    assert "another tool loaded" in landing.held("old.csv")
    assert "which was adopted" in landing.held("again.csv")
    landing.act("reload")
    landing.load()
    assert sorted(landing.column("id")) == [1, 2, 3]


@pytest.mark.parametrize("settings", [{}, {"mode": "merge", "merge_key": "id"}], ids=["append", "merge"])
def test_moved_files_keep_their_rows_and_their_order(landing, settings):
    landing.configure(**settings)
    landing.put_at(-(10**9), "z.csv", "id,v\n1,old\n2,old\n")
    landing.put_at(1 - 10**9, "a.csv", "id,v\n1,new\n")
    landing.load()
    before, ids = landing.rows("*"), [it.id for it in landing.entries()]
    landing.copy_to("moved/", in_parts=True)
    landing.configure(**settings, path=f"s3://{landing.name}/moved/", moved_from=landing.uri(""))
    for _ in range(2):
        assert landing.load().exit_code == 0
    assert (landing.rows("*"), [it.id for it in landing.entries()]) == (before, ids)

    landing.act("reload", "z.csv")
    landing.load()
    kept = [(2, "old")] if settings else [(1, "old"), (2, "old")]
    assert sorted(landing.rows()) == [(1, "new"), *kept]
    landing.client.put_object(Bucket=landing.name, Key="moved/a.csv", Body=b"id,v\n1,fix\n")
    landing.load()
    assert sorted(landing.rows()) == [(1, "fix"), *kept]
