"""Tables that a person made or changed with what only PostgreSQL has."""

import re
from uuid import UUID

import pytest

from bucketload.errors import ConfigError


def test_table_made_beforehand(landing):
    landing.sql("""
        create type {table}_mood as enum ('good', 'bad');
        create table {table} (key serial primary key, "Unit Price" numeric(6,2) not null, mood {table}_mood,
                              region text default 'EU', twice numeric generated always as ("Unit Price" * 2) stored);
        insert into {table} ("Unit Price") values (9)
    """)
    landing.configure(modified_after="2000-01-01")
    landing.load({"a.csv": "unit price,mood\n1.5,good\n", "b.csv": "unit price,mood\n1.005,bad\n"})
    landing.load({"c.csv": "unit price,mood\n,bad\n", "d.csv": "unit price,mood\n2,so-so\n"})
    query = (
        'select "Unit Price"::text, mood, region, twice, _loaded_at is null from {table} order by _file_id'
    )
    assert landing.sql(query) == [
        ("1.50", "good", "EU", 3, False),
        ("9.00", None, "EU", 18, True),
    ]
    assert "round: true" in landing.held("b.csv")
    assert "required" in landing.held("c.csv")
    assert "so-so" in landing.held("d.csv")


def test_table_made_beforehand_keeps_its_key_and_its_own_columns(landing):
    landing.sql("create table {table} (id bigint primary key, v text, checked boolean)")
    landing.sql("insert into {table} values (1, 'mine', true)")
    landing.configure(mode="merge", merge_key="id", modified_after="2000-01-01")
    landing.load({"a.csv": "id,v\n1,theirs\n"})
    assert landing.rows() == [(1, "theirs", True)]
    assert landing.sql(
        "select count(*) from pg_index where indrelid = '{table}'::regclass and indisunique"
    ) == [(1,)]


def test_restore_refuses_to_change_a_value(landing):
    landing.load({"a.csv": "n\n1.25\n"})
    landing.load({"a.csv": "n\n2\n"})
    landing.sql("alter table {table} alter n type numeric(5,1)")
    refused = landing.command("restore", landing.source_file, "a.csv")
    assert (refused.returncode, landing.column("n")) == (78, [2])
    assert "column n" in refused.stderr


def test_table_whose_rows_were_all_deleted_on_purpose_can_go_on(landing):
    """Unlike a truncated one, it still has its pages."""
    landing.load({"a.csv": "n\n1\n"})
    landing.sql("delete from {table}")
    with pytest.raises(ConfigError, match="--empty-table"):
        landing.load({"b.csv": "n\n2\n"})
    assert landing.command("accept", landing.source_file, "--empty-table").returncode == 0
    assert (landing.column("n"), landing.plan()) == ([2], [])


def test_delete_when_cannot_change_once_the_key_column_is_gone(landing):
    landing.configure(mode="merge", merge_key="id", delete_when={"op": "D"})
    landing.load({"a.csv": "id,op\n1,I\n2,D\n"})
    landing.sql("alter table {table} rename id to ident")
    landing.configure(mode="merge", merge_key="id", delete_when={"op": "X"})
    with pytest.raises(ConfigError, match="cannot change"):
        landing.load()


MERGE = {"mode": "merge", "merge_key": "id", "order_by": "seq", "delete_when": {"op": "D"}}
TEN, ELEVEN = "2031-01-01 10:00:00", "2031-01-01 11:00:00"


@pytest.mark.parametrize("is_by_hand", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "deleted", "live"),
    [
        ("bigint", "text", ["1"], "2"),
        ("timestamp", "text", [TEN], ELEVEN),
        ("timestamp", "timestamptz", [TEN], ELEVEN),
        ("char(4)", "text", ["a"], "b"),
        ("text", "char(4)", ["abcd", "b"], "live"),
        ("text", "uuid", [str(UUID(int=10)), str(UUID(int=11)).upper()], str(UUID(int=1))),
    ],
)
def test_a_deleted_key_stays_deleted_when_its_type_changes(landing, old, new, deleted, live, is_by_hand):
    landing.configure(**MERGE, columns={"id": old})
    landing.load({"a.csv": "id,seq,op\n" + "".join(f"{it},5,D\n" for it in deleted) + f"{live},1,I\n"})
    landing.sql(f"create domain raw.{landing.name}_mine as text not null")
    landing.sql(f"alter table {{table}} add mine raw.{landing.name}_mine default 'own'")
    if is_by_hand:
        value = "id at time zone 'Asia/Tokyo'" if new == "timestamptz" else f"id::{new}"
        landing.sql(f"alter table {{table}} alter id type {new} using {value}")
    landing.configure(**MERGE, columns={"id": new}, timezone="Asia/Tokyo")
    landing.load({"b.csv": "id,seq,op\n" + "".join(f"{it},4,U\n" for it in (*deleted, live))})
    assert (landing.entry("b.csv").state, landing.column("seq")) == ("loaded", [4])


def test_a_deleted_key_that_a_persons_type_cannot_hold_is_theirs_to_settle(landing):
    landing.configure(**MERGE)
    landing.load({"a.csv": "id,seq,op\nx,5,D\n1,1,I\n"})
    landing.sql("alter table {table} alter id type bigint using id::bigint")
    landing.load({"b.csv": "id,seq,op\n2,1,I\n"})
    target_id = re.search(r"bucketload.deleted_keys, where target_id is (\d+)", landing.held("b.csv"))[1]
    landing.sql(f"delete from bucketload.deleted_keys where target_id = {target_id}")
    landing.act("retry")
    landing.load()
    assert landing.column("id") == [1, 2]
