"""Nothing that removes rows rests on a guess."""

import json

import pytest

from bucketload.errors import ConfigError
from bucketload.health import health_of
from bucketload.source import read_source
from bucketload.warehouse import kept, operations, reloading

MERGE = {"mode": "merge", "merge_key": "id"}


def rows(start, count, more=""):
    return f"id,v{more and ',more'}\n" + "".join(f"{id},x{more}\n" for id in range(start, start + count))


@pytest.mark.parametrize(
    "name",
    [
        "data_0_{}_0.csv",
        "export_2031-01-05_00{}.csv",
        "dump_20310105_000{}.csv",
        "region={}/all.csv",
        "e_20310105_10150{}.csv",
        "users_200{}.csv",
    ],
)
def test_parts_of_a_dump_that_come_together_are_held(landing, name):
    landing.configure(mode="snapshot")
    for parts in ((0, 1), (2,)):
        landing.load({name.format(part): rows(part * 100, 100) for part in parts})
    for part in range(3):
        assert "`delivery: folder`" in landing.held(name.format(part))
    assert landing.rows() == []


@pytest.mark.parametrize(("name", "count"), [("data_0_{}_0.csv", 2), ("export-{}.csv", 30)])
def test_part_that_comes_just_after_another_has_loaded_is_held(landing, name, count):
    landing.configure(mode="snapshot")
    for part in range(2):
        landing.load({name.format(part): rows(part * 100, count)})
    assert "no row in common" in landing.held(name.format(1))
    assert (landing.column("id"), landing.replaced_rows()) == (list(range(count)), [])


def test_dump_that_comes_just_after_another_loads_if_they_have_a_row_in_common(landing):
    landing.configure(mode="snapshot")
    for start in range(2):
        landing.load({f"export-{start}.csv": rows(start, 30)})
    assert (landing.column("id")[0], landing.replaced_rows()) == (1, [])


@pytest.mark.parametrize(
    "name",
    [
        *(
            "p-2031-01-0{}.csv",
            "p_2031010{}.csv",
            "p_0{}.01.2031.csv",
            "p_20310101T0{}00.csv",
            "p_193000000{}.csv",
        ),
        *("2031/01/0{}/data_0_0_0.csv", "y=2031/m=01/d=01/h=0{}/p.csv", "p_0{}Jan2031.csv", "p-2031-0{}.csv"),
    ],
)
def test_backlog_of_dated_dumps_loads_and_says_what_left(landing, name):
    landing.configure(mode="snapshot")
    summary = landing.load({name.format(day): rows(day * 100, 30) for day in (1, 2, 3)})
    assert landing.column("id")[0] == 300
    assert "90 rows loaded" in summary.lines()[0]
    assert "60 rows removed" in summary.lines()[0]


def test_numbered_parts_are_held_however_slowly_they_come(landing):
    landing.configure(mode="snapshot")
    for part in (1, 2):
        landing.put_at(part * 3600, f"customers_{part}_of_2.csv", rows(part * 100, 30))
    assert landing.load().held_files == 2
    landing.act(reloading.reload, "customers_2_of_2.csv")
    assert (landing.load().held_files, landing.rows()) == (1, [])


def test_daily_dumps_in_a_months_folder_load(landing):
    landing.configure(mode="snapshot")
    for day in (1, 2):
        landing.put_at(day * 86_400, f"2031/01/stock_run{day}.csv", rows(day * 100, 30))
        assert landing.load().rows == 30


def test_undated_dumps_load_if_time_or_a_setting_sets_them_apart(landing):
    landing.configure(mode="snapshot")
    for hour in (1, 2):
        landing.put_at(hour * 3600, f"dump{hour}.csv", rows(hour * 100, 30))
    assert landing.load().exit_code == 0
    landing.configure(mode="snapshot", delivery="file")
    for number in (3, 4):
        landing.put_at(3 * 3600, f"dump{number}.csv", rows(number * 100, 30))
    landing.load()
    assert landing.column("id")[0] == 400


def test_second_snapshot_source_of_a_table_is_refused(landing):
    landing.configure(mode="snapshot", path=landing.uri("eu/"))
    landing.load({"eu/a.csv": rows(0, 3), "us/a.csv": rows(10, 3)})
    first = landing.source
    landing.source = first.model_copy(update={"name": f"{landing.name}_us", "path": landing.uri("us/")})
    with pytest.raises(ConfigError, match="a `table` of its own"):
        landing.load()
    landing.source = first.model_copy(update={"name": f"{landing.name}_renamed"})
    landing.load({"eu/a.csv": rows(1, 3)})
    assert landing.column("id") == [1, 2, 3]


def test_new_rows_under_an_old_name_are_held(landing):
    landing.load({"export.csv": rows(0, 20)})
    landing.load({"export.csv": rows(20, 5), "other.csv": rows(90, 1)})
    assert "`on_overwrite: keep_both`" in landing.held("export.csv")
    assert "`on_overwrite: replace`" in landing.held("export.csv")
    assert (landing.column("id"), landing.replaced_rows()) == ([*range(20), 90], [])


@pytest.mark.parametrize("way", ["accept", "replace", "keep_both"])
def test_and_load_once_a_person_has_chosen(landing, way):
    for start in (0, 20):
        landing.load({"export.csv": rows(start, 20)})
    landing.act(operations.accept, "export.csv") if way == "accept" else landing.configure(on_overwrite=way)
    summary = landing.load()
    assert landing.column("id") == list(range(0 if way == "keep_both" else 20, 40))
    assert summary.removed_rows == (0 if way == "keep_both" else 20)


@pytest.mark.parametrize(
    "corrected",
    [rows(2999, 2000), rows(0, 3000, ",new"), rows(0, 1) + "0.5,y\n"],
    ids=["only the last row in common", "a new column", "a wider type"],
)
def test_correction_with_a_row_in_common_loads(landing, corrected):
    landing.load({"a.csv": rows(0, 3000)})
    assert landing.load({"a.csv": corrected}).removed_rows == 3000


@pytest.mark.parametrize(
    ("key", "body"), [("a.csv", "id\n1.1\n1.10\n"), ("a.json", '{"id":1.1}\n{"id":1.10}\n')]
)
def test_inferred_key_is_compared_as_written(landing, key, body):
    landing.configure(**MERGE)
    landing.load({key: body})
    assert landing.column("id") == ["1.1", "1.10"]


@pytest.mark.parametrize("way", ["accept", "replace", "reload"])
def test_correction_that_its_own_earlier_version_outranks_is_held(landing, way):
    settings = MERGE | {"order_by": "year", "delete_when": {"op": "D"}}
    landing.configure(**settings)
    landing.load({"a.csv": "id,year,op\n1,2131,U\n2,2131,D\n", "b.csv": "id,year,op\n3,2040,U\n"})
    landing.load({"a.csv": "id,year,op\n1,2031,U\n2,2031,U\n3,2031,U\n"})
    assert "its earlier version" in landing.entry("a.csv").message
    if way == "replace":
        landing.configure(**settings, on_overwrite=way)
    else:
        landing.act(operations.accept if way == "accept" else reloading.reload, "a.csv")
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
    landing.act(reloading.reload)
    assert (landing.load().loaded_files, landing.column("v"), landing.plan()) == (2, ["new"], [])


def test_merge_leaves_a_persons_column_alone(landing):
    landing.configure(**MERGE)
    landing.load({"a.json": '{"id": 1, "n": 1}'})
    landing.sql("alter table {table} add notes text; update {table} set notes = 'mine'")
    landing.load({"b.json": '{"id": 1, "n": 2}'})
    landing.configure(**MERGE, columns={"n": "integer"})
    landing.act(reloading.reload)
    assert (landing.load().exit_code, landing.rows()) == (0, [(1, 2, "mine")])


@pytest.mark.parametrize("rule", [{"order_by": "day"}, {"merge_key": ["id", "day"]}], ids=["order", "key"])
def test_text_is_never_advised_for_a_column_that_decides_a_merge(landing, rule):
    landing.configure(**MERGE | rule)
    landing.load({"a.csv": "id,day\n1,25/03/2031\n"})
    landing.load({"b.csv": "id,day\n1,13/04/2031\n2,unknown\n"})
    assert "text" not in landing.entry("b.csv").message


def test_empty_key_is_a_bad_row(landing):
    landing.configure(**MERGE, max_rejects=2)
    assert landing.load({"a.csv": '"id","v"\n"a","1"\n"","2"\n"","7"\n'}).rejected_rows == 2


def test_copy_of_a_file_that_was_corrected_stays_out(landing):
    landing.load({"jan.csv": "id,n\n1,5\n2,999\n"})
    landing.load({"jan (1).csv": "id,n\n1,5\n2,999\n"})
    landing.load({"jan.csv": "id,n\n1,5\n2,9\n"})
    landing.load()
    assert landing.column("n") == [5, 9]
    assert "since been corrected" in landing.entry("jan (1).csv").message


def test_following_the_advice_to_keep_both_loads_the_days_that_were_held(landing):
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    for day in range(3):
        landing.load({"export.csv": rows(day * 20, 20)})
    landing.configure(on_overwrite="keep_both")
    landing.load()
    assert (sorted(landing.column("id")), landing.plan()) == (list(range(60)), [])
    landing.sql("drop table {table}")
    landing.act(reloading.reload)
    landing.load()
    assert sorted(landing.column("id")) == list(range(60))


def test_outer_folder_does_not_take_away_the_rows_of_one_that_has_expired(landing):
    landing.configure(delivery="folder")
    landing.load({"a/x.csv": rows(0, 20), "a/_SUCCESS": "", "b/x.csv": rows(20, 20), "b/_SUCCESS": ""})
    for key in ("a/x.csv", "a/_SUCCESS"):
        landing.delete(key)
    landing.load({"_SUCCESS": ""})
    assert "no row in common" in landing.entry("").message
    assert len(landing.rows()) == 40


def test_table_without_its_lineage_stops(landing):
    landing.load({"a.csv": rows(0, 1)})
    landing.sql("alter table {table} drop _file_id")
    with pytest.raises(ConfigError, match="lost its column _file_id"):
        landing.load({"a.csv": rows(0, 2)})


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
    landing.source_file.write_text(f"path: {landing.uri('')}\n{settings}")
    landing.source = read_source(landing.source_file)
    landing.load({"a.csv": "no,y\n1,no\n2,yes\n"})
    assert landing.rows() == [("1", "no")]


def test_misspelt_deletion_column_is_flagged_and_can_be_corrected(landing):
    landing.configure(**MERGE, delete_when={"opp": "D"})
    summary = landing.load({"a.csv": "id,op\n1,I\n2,I\n2,D\n"})
    warning = "no file has had the `delete_when` column opp"
    assert warning in summary.lines()[-1]
    assert warning in landing.command("status", landing.name).stdout
    assert warning in health_of([landing.source], landing.warehouse)[0].concerns[0]

    landing.configure(**MERGE, delete_when={"op": "D"})
    summary = landing.load()
    assert (landing.column("id"), summary.removed_rows, summary.concerns) == ([1], 1, [])
    landing.configure(**MERGE, delete_when={"op": "X"})
    with pytest.raises(ConfigError, match="cannot change"):
        landing.plan()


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
    landing.act(operations.retry)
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


def test_folder_copied_in_key_order_is_held_until_it_is_accepted(landing):
    landing.configure(delivery="folder")
    landing.put_at(0, "d/_SUCCESS", "")
    landing.put_at(0, "d/part-0.csv", rows(0, 1))
    landing.load()
    landing.put_at(3, "d/part-1.csv", rows(1, 1))
    assert landing.load().exit_code == 65
    assert "newer than its _SUCCESS" in landing.held("d/")
    landing.act(operations.accept, "d/")
    landing.load()
    assert (landing.column("id"), landing.plan()) == ([0, 1], [])


def test_folder_that_waits_long_is_flagged(landing):
    landing.configure(delivery="folder")
    assert landing.load({"d/part-0.csv": rows(0, 1)}).concerns == []
    landing.sql(
        "update bucketload.entries set seen_at = now() - interval '2h' where source = %s", landing.name
    )
    (warning,) = json.loads(landing.command("status", landing.name, "--json").stdout)["warnings"]
    assert warning["text"] == f"{landing.uri('d/')}: no marker has come for over an hour"


def test_accept_is_only_for_a_doubt(landing):
    landing.load({"a.csv": "n\n1\n2,3\n"})
    refused = landing.command("accept", landing.source_file, "a.csv")
    assert (refused.returncode, "doubt" in refused.stderr) == (1, True)
    landing.configure(max_rejects=1)
    landing.load()
    landing.load({"copy.csv": "n\n1\n2,3\n"})
    assert "same bytes" in landing.held("copy.csv")


def test_accepted_duplicate_is_an_original_to_the_next(landing):
    landing.load({"a.csv": "n\n1\n", "copy.csv": "n\n1\n"})
    landing.act(operations.accept, "copy.csv")
    landing.load({"a.csv": "n\n2\n"})
    landing.load({"third.csv": "n\n1\n"})
    assert "copy.csv" in landing.held("third.csv")


def test_accept_of_a_bad_row_does_not_let_a_small_dump_through(landing):
    landing.configure(mode="snapshot")
    landing.load({"2031-01-01.csv": rows(0, 10)})
    landing.load({"2031-01-02.csv": rows(0, 1) + "bad\n"})
    assert landing.act(operations.accept, "2031-01-02.csv") == []
    landing.configure(mode="snapshot", max_rejects=1)
    landing.load()
    assert "under 50%" in landing.held("2031-01-02.csv")


def test_accept_overrules_one_doubt_at_a_time(landing):
    landing.load({"a.csv": rows(0, 20), "b.csv": rows(50, 20)})
    landing.load({"a.csv": rows(50, 20)})
    for doubt in ("same bytes", "no row in common"):
        assert doubt in landing.entry("a.csv").message
        landing.act(operations.accept, "a.csv")
        landing.load()
    assert landing.entry("a.csv").state == "loaded"


@pytest.mark.parametrize("other", ["skipped", "undone", "held"])
def test_reload_never_brings_in_another_version(landing, other):
    landing.load({"a.csv": "n\n1\n", "b.csv": "n\n5\n"})
    good = landing.entry("a.csv").id
    landing.load({"a.csv": "n\n2\n" if other == "undone" else "n\n2\n3,4\n"})
    if other != "held":
        landing.act(kept.restore if other == "undone" else operations.skip, "a.csv")
        landing.configure(max_rejects=1)
    for pick in ({"ids": [good]}, {"patterns": ["a.csv"]})[: 1 if other == "held" else 2]:
        with pytest.raises(ConfigError, match=f"another version.*file {landing.entry('a.csv').id}"):
            landing.warehouse.run(reloading.reload, landing.source, operations.Pick(**pick), "me")
    everything = landing.command("reload", landing.source_file, "--all")
    assert other == "held" or f"left {landing.uri('a.csv')} as it is" in everything.stdout
    assert sorted(landing.column("n")) == [1, 5]


def test_restore_after_a_reload_brings_back_other_bytes(landing):
    for value in (1, 2):
        landing.load({"a.csv": f"n\n{value}\n"})
    landing.act(reloading.reload, "a.csv")
    landing.load()
    landing.act(kept.restore, "a.csv")
    assert landing.column("n") == [1]
