"""Checks, triggers, foreign keys and domains."""

import pytest

from tests.chaos.launcher import launch


@pytest.mark.parametrize("held_uploads", [1, 2])
def test_held_version_that_was_sent_again_and_loaded_is_not_doubled_by_a_retry(landing, held_uploads):
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    landing.configure(on_overwrite="keep_both")
    landing.load({"first.csv": "id\n0\n"})
    landing.sql("alter table {table} add constraint too_strict check (id < 1)")
    for _ in range(held_uploads):
        assert landing.load({"a.csv": "id\n1\n"}).held_files == 1
    landing.sql("alter table {table} drop constraint too_strict")
    assert landing.load({"a.csv": "id\n1\n"}).rows == 1
    with launch(landing, "retry", landing.source_file) as retry:
        assert retry.wait() == 0, retry
    assert landing.column("id") == [0, 1]


def test_file_that_the_table_refuses_spares_its_group_and_leaves_no_column(landing):
    landing.sql("create table {table} (id bigint unique)")
    landing.load(
        {f"{number}.csv": f"id\n{number}\n" for number in range(5)} | {"twice.csv": "id,x\n9,a\n9,b\n"}
    )
    assert landing.rows() == [(number,) for number in range(5)]
    assert "(id)=(9) already exists" in landing.held("twice.csv")


def test_refused_files_column_does_not_get_the_next_file_held(landing):
    landing.sql("create table {table} (id bigint check (id < 5))")
    landing.load({"b.csv": "id,q\n9,1\n", "c.csv": "id,r\n2,1\n"})
    assert landing.types() == {"id": "bigint", "r": "bigint"}


def test_held_file_teaches_nothing(landing):
    landing.sql("create table {table} (d date, n bigint check (n > 0))")
    landing.load({"refused.csv": "d,n\n25/03/2031,0\n"})
    landing.load({"b.csv": "d,n\n03/04/2031,1\n"})
    assert "ambiguous" in landing.held("b.csv")


def test_held_file_leaves_no_trace(landing):
    landing.load({"2031-01-01.csv": "n\n1\n2\n3\n"})
    landing.sql("alter table {table} add check (n < 5)")
    landing.load({"2031-01-02.csv": "n,more,empty\n7.5,x,\n"})
    assert landing.entry("2031-01-02.csv").state == "held"
    assert landing.types() == {"n": "bigint"}
    assert landing.load({"2031-01-03.csv": "n,other\n1,x\n2,y\n"}).rows == 2


MERGE = {"mode": "merge", "merge_key": "id"}


MODES = {"append": {}, "snapshot": {"mode": "snapshot"}, "merge": MERGE | {"delete_when": {"v": "D"}}}


@pytest.mark.parametrize("mode", MODES)
def test_trigger_that_cancels_a_delete_holds_the_file(landing, mode):
    landing.configure(**MODES[mode])
    landing.load({"a.csv": "id,v\n1,a\n"})
    landing.sql("""
        create function {table}_keep() returns trigger language plpgsql as 'begin return null; end';
        create trigger keep before delete on {table} for each row execute function {table}_keep()
    """)
    landing.load({"a.csv": "id,v\n1,D\n"})
    assert "a trigger" in landing.held("a.csv")
    assert (landing.column("v"), landing.entries()[0].state) == (["a"], "loaded")


@pytest.mark.parametrize("action", ["cascade", "set null"])
@pytest.mark.parametrize("mode", ["append", "snapshot"])
def test_correction_never_reaches_through_a_foreign_key(landing, mode, action):
    landing.sql(f"""
        create table {{table}} (id bigint primary key, v text);
        create table {{table}}_notes (id bigint constraint follows references {{table}} on delete {action})
    """)
    landing.configure(mode=mode)
    for value in "ab":
        assert landing.load({"a.csv": f"id,v\n1,{value}\n"}).rows == 1
    landing.sql("insert into {table}_notes values (1)")
    landing.load({"a.csv": "id,v\n1,c\n"})
    assert "foreign key follows" in landing.held("a.csv")
    assert landing.sql("table {table}_notes") == [(1,)]

    landing.sql("""
        alter table {table}_notes drop constraint follows,
        add foreign key (id) references {table} on delete no action deferrable initially deferred
    """)
    landing.act("retry")
    assert (landing.load().rows, landing.sql("table {table}_notes")) == (1, [(1,)])
    landing.configure(mode=mode, columns={"v": "varchar(9)"})
    assert landing.load({"a.csv": "id,v\n1,d\n"}).rows == 1


def test_key_from_a_table_to_itself_holds_no_dump(landing):
    landing.sql(
        "create table {table} (id bigint primary key, boss bigint references {table} on delete set null)"
    )
    landing.configure(mode="snapshot")
    for last in (2, 3):
        assert landing.load({"a.csv": f"id,boss\n1,\n{last},1\n"}).rows == 2


def test_key_that_was_deleted_comes_back_into_a_column_that_refuses_null(landing):
    landing.sql(
        "create domain {table}_name as text not null; create table {table} (id bigint, v {table}_name)"
    )
    landing.configure(**MODES["merge"])
    for key, value in (("a", "D"), ("b", "back")):
        landing.load({f"{key}.csv": f"id,v\n1,{value}\n"})
    assert landing.column("v") == ["back"]
