"""What people have done to a table survives its loads, or holds the file that would undo it."""

import json
from decimal import Decimal
from uuid import UUID

import pytest

from bucketload.destinations.snowflake.draft import Draft
from bucketload.destinations.snowflake.rebuilding import Rebuild
from bucketload.errors import ConfigError

MERGE = {"mode": "merge", "merge_key": "id", "order_by": "seq", "delete_when": {"op": "D"}}


def change_by_hand(sql, name, type):
    sql(f"alter table {{table}} add column wider {type}")
    sql(f"update {{table}} set wider = {name}")
    sql(f"alter table {{table}} drop column {name}")
    sql(f"alter table {{table}} rename column wider to {name}")


def test_a_rebuild_keeps_the_order_the_grants_and_the_settings(landing, sql):
    def definition():
        (shown,) = sql(f"show tables like '{landing.name}' in schema {landing.destination.schema}")
        return (
            [shown[key] for key in ("kind", "comment", "cluster_by", "retention_time", "owner")],
            [
                [it[key] for key in ("name", "null?", "default", "comment")]
                for it in sql("describe table {table}")
            ],
            {(it["privilege"], it["grantee_name"]) for it in sql("show grants on table {table}")},
        )

    sql("""
        create transient table {table} (id number not null comment 'it''s the key', note varchar default 'none')
        cluster by (id) data_retention_time_in_days = 0 comment = 'ours'
    """)
    sql("grant select on table {table} to role public")
    landing.load({"a.csv": "id,amount,last\n1,5,x\n"})
    before = definition()
    landing.load({"b.csv": "id,amount,last\n2,2.5,y\n"})
    assert landing.rows() == [(1, "none", 5, "x"), (2, "none", Decimal("2.5"), "y")]
    assert definition() == before
    assert ("SELECT", "PUBLIC") in before[2]


@pytest.mark.parametrize(
    ("column", "statement", "obstacle"),
    [
        ("id number", "alter table {table} set change_tracking = true", "as for a stream"),
        ("id number primary key", None, "it has a constraint"),
    ],
)
def test_a_table_that_a_rebuild_would_harm_is_left_to_its_owner(landing, sql, column, statement, obstacle):
    sql(f"create table {{table}} ({column})")
    landing.load({"a.csv": "id,amount\n1,5\n"})
    if statement:
        sql(statement)
    landing.put("b.csv", "id,amount\n2,2.5\n")
    arguments = landing.uri("b.csv"), "--source", landing.source_file, "--against-table", "--json"
    preview = landing.command("preview", *arguments)
    landing.load()
    assert obstacle in landing.held("b.csv")
    assert json.loads(preview.stdout)["problems"] == [landing.held("b.csv")]

    change_by_hand(sql, "amount", "number(38,9)")
    landing.act("retry")
    landing.load()
    assert landing.column("amount") == [5, Decimal("2.5")]


def run_before(monkeypatch, owner, name, action):
    """Once."""

    def act_first(*arguments):
        monkeypatch.setattr(owner, name, original)
        action()
        return original(*arguments)

    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, act_first)


@pytest.mark.parametrize("moment", ["__init__", "swap"])
def test_what_somebody_does_during_a_rebuild_is_kept(landing, sql, monkeypatch, moment):
    def change():
        sql("alter table {table} add column note varchar")
        sql("insert into {table} (n, note) values (7, 'mine')")

    landing.load({"a.csv": "n\n1\n"})
    run_before(monkeypatch, Rebuild, moment, change)
    landing.load({"b.csv": "n\n2.5\n"})
    assert landing.rows() == [(1, None), (Decimal("2.5"), None), (7, "mine")]


def test_a_grant_during_a_rebuild_is_kept(landing, sql, monkeypatch):
    landing.load({"a.csv": "n\n1\n"})
    run_before(monkeypatch, Rebuild, "swap", lambda: sql("grant select on table {table} to role public"))
    assert landing.load({"b.csv": "n\n2.5\n"}).rows == 1
    assert "PUBLIC" in [it["grantee_name"] for it in sql("show grants on table {table}")]


def test_rows_do_not_go_into_a_table_that_has_just_taken_the_name(landing, sql, monkeypatch):
    landing.load({"a.csv": "n\n1\n"})
    sql("create table {table}_copy clone {table}")
    run_before(monkeypatch, Draft, "begin", swap := lambda: sql("alter table {table} swap with {table}_copy"))
    with pytest.raises(ConfigError, match="was replaced"):
        landing.load({"b.csv": "n\n2\n"})
    swap()
    landing.load()
    assert landing.column("n") == [1, 2]


@pytest.mark.parametrize("mode", [{}, {"mode": "merge", "merge_key": "id"}], ids=["append", "merge"])
def test_each_file_of_a_commit_gets_the_defaults_of_its_missing_columns(landing, sql, mode):
    sql("create table {table} (id number, note varchar default 'none')")
    landing.configure(**mode)
    landing.load({"first.json": '{"id": 0, "note": "a"}'})
    landing.load(
        {"1.json": '{"id": 1}', "2.json": '{"id": 2, "note": "b"}', "3.json": '{"id": 3, "note": null}'}
    )
    assert sorted(landing.rows()) == [(0, "a"), (1, "none"), (2, "b"), (3, None)]


def test_a_winner_that_lacks_a_column_gives_it_its_default_and_deletes_nothing(landing, sql):
    sql("create table {table} (id number, note varchar not null default 'none', gone boolean default false)")
    landing.configure(mode="merge", merge_key="id", delete_when={"gone": True})
    landing.load({"a.json": '{"id": 1, "note": "a"}'})
    sql("update {table} set gone = true")
    landing.load({"b.json": '{"id": 1}'})
    assert landing.rows() == [(1, "none", True)]


def test_a_file_leaves_a_persons_column_alone_beside_one_that_brings_it(landing):
    landing.configure(mode="merge", merge_key="id")
    landing.load({"a.json": '{"id": 1, "v": 1}'})
    landing.destination.add_column(landing.table, "mine", "text", "own")
    landing.load({"b.json": '{"id": 1, "v": 2}', "c.json": '{"id": 5, "v": 2, "mine": "theirs"}'})
    assert landing.rows() == [(1, 2, "own"), (5, 2, "theirs")]


def test_advice_to_copy_times_names_their_zone(landing, sql):
    sql("create table {table} (id number primary key, seq timestamp_ntz(6))")
    landing.load({"a.csv": "id,seq\n1,2031-01-01 10:00\n"})
    landing.configure(timezone="Asia/Tokyo", columns={"seq": "timestamptz"})
    landing.load({"b.csv": "id,seq\n2,2031-01-01 10:00\n"})
    assert "In a session with `timezone = 'Asia/Tokyo'`, add a column" in landing.held("b.csv")


def test_reload_brings_a_deletion_that_no_longer_converts(landing, sql):
    landing.configure(**MERGE)
    landing.load({"a.csv": "id,seq,op\n1,1.50,D\n2,1.5,I\n"})
    change_by_hand(sql, "id", "varchar")
    change_by_hand(sql, "seq", "varchar")
    landing.configure(**MERGE, columns={"seq": "text"})
    landing.load({"b.csv": "id,seq,op\n1,1.4,U\n"})
    assert "a key that was deleted" in landing.held("b.csv")
    for operation in ("reload", "retry"):
        landing.act(operation)
        landing.load()
    assert (landing.entry("b.csv").state, landing.column("id")) == ("loaded", ["2"])


def test_side_tables_follow_a_zone_that_a_person_has_added(new_landing, destination):
    with new_landing() as merged, new_landing() as appended:
        merged.configure(**MERGE)
        merged.load({"a.csv": "id,seq,op\n1,2031-01-01 10:00,D\n2,2031-01-01 10:00,I\n"})
        for hour in (10, 11):
            appended.load({"a.csv": f"seq\n2031-01-01 {hour}:00\n"})
        for landing, settings in ((merged, MERGE), (appended, {})):
            change_by_hand(
                lambda it, own=landing: destination.sql(it.format(table=own.table)), "seq", "timestamp_tz"
            )
            landing.configure(**settings, timezone="America/New_York")
        merged.load({"late.csv": "id,seq,op\n1,2031-01-01 09:00,U\n"})
        appended.act("restore", "a.csv")
        assert (merged.states()["late.csv"], merged.column("id")) == ("loaded", [2])
        assert appended.texts("seq") == ["2031-01-01 15:00:00+00"]


@pytest.mark.parametrize(
    ("stored", "declared", "value"),
    [("float", "real", "0.1"), ("varchar(2)", "char(2)", "DE"), ("varchar(36)", "uuid", str(UUID(int=255)))],
)
def test_a_type_that_is_stored_alike_needs_no_rebuild(landing, sql, stored, declared, value):
    sql(f"create table {{table}} (id number primary key, x {stored})")
    landing.load({"a.csv": f"id,x\n1,{value}\n"})
    landing.configure(columns={"x": declared})
    landing.load({"b.csv": f"id,x\n2,{value}\n"})
    assert (landing.types()["x"], landing.texts("x")) == (declared, [value, value])


def test_a_deleted_key_that_would_change_holds_the_file_as_a_preview_says(landing):
    landing.configure(**MERGE)
    landing.load({"a.csv": "id,seq,op\nx,5,D\n1,1,I\n"})
    landing.configure(**MERGE, columns={"id": "bigint"})
    landing.put("b.csv", "id,seq,op\n2,1,I\n")
    arguments = landing.uri("b.csv"), "--source", landing.source_file, "--against-table", "--json"
    preview = landing.command("preview", *arguments)
    landing.load()
    assert "a key that was deleted" in landing.held("b.csv")
    assert json.loads(preview.stdout)["problems"] == [landing.held("b.csv")]


def test_a_column_that_no_file_can_fill_comes_through_a_restore_and_a_rebuild(landing, sql):
    sql('create table {table} ("id" varchar, tags array)')
    landing.load({"a.csv": "id,n\nsmall,1\n"})
    sql("update {table} set tags = parse_json('[1]')")
    landing.load({"a.csv": "id,n\nother,2.5\n"})
    landing.act("restore", "a.csv")
    assert sql('select n, "id", to_json(tags) as tags from {table}') == [
        {"N": 1, "id": "small", "TAGS": "[1]"}
    ]


def test_a_merge_refuses_a_key_that_the_table_has_twice(landing, sql):
    landing.destination.create(landing.table, {"id": "bigint"}, [(1,), (1,)])
    landing.configure(mode="merge", merge_key="id", modified_after="2000-01-01")
    landing.load({"a.csv": "id\n1\n", "b.csv": "id\n2\n"})
    assert "two rows with one `merge_key`" in landing.held("a.csv")
    assert sorted(landing.column("id")) == [1, 1, 2]


def test_a_table_of_another_role_takes_rows_but_no_column(landing, sql, emulator):
    landing.load({"a.csv": "n\n1\n"})
    sql("grant ownership on table {table} to role analyst")
    landing.load({"b.csv": "n,more\n2,x\n", "c.csv": "n\n2.5\n", "d.csv": "n\n3\n"})
    assert "only the table's owner" in landing.held("b.csv")
    assert "belongs to the role ANALYST" in landing.held("c.csv")
    assert landing.rows() == [(1,), (3,)]


def test_a_role_that_sees_masked_values_loads_nothing(landing, sql, account):
    """It needs Enterprise Edition."""
    landing.load({"a.csv": "email\na\n"})
    sql("create masking policy {table}_mask as (it varchar) returns varchar -> '***'")
    sql("alter table {table} modify column email set masking policy {table}_mask")
    with pytest.raises(ConfigError, match="masking policies"):
        landing.load({"a.csv": "email\nb\n"})
    assert landing.replaced_rows() == []


def test_a_rebuild_never_drops_a_row_access_policy(landing, sql, account):
    """It needs Enterprise Edition."""
    landing.load({"a.csv": "id,n\n1,1\n"})
    sql("create row access policy {table}_rows as (it number) returns boolean -> true")
    sql("alter table {table} add row access policy {table}_rows on (id)")
    landing.load({"b.csv": "id,n\n2,2.5\n"})
    assert "it has a policy" in landing.held("b.csv")


def test_grant_select(landing, sql, emulator):
    landing.configure(grant_select=["analyst"])
    landing.load({"a.csv": "n\n1\n"})
    assert [tuple(it.values()) for it in sql("show grants on table {table}")] == [("SELECT", "ANALYST")]
    assert landing.plan() == []
