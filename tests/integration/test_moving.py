"""Adopting files, and moving a source's path, in the cases that are the same for every destination."""

import json

import pytest

from bucketload.errors import ConfigError

LONG_AGO = -(10**9)


def move(landing, in_parts=True, **settings):
    landing.copy_to("new/", in_parts)
    landing.configure(**{"path": f"s3://{landing.name}/new/", "moved_from": landing.uri("")} | settings)


def put_new(landing, key, text):
    landing.client.put_object(Bucket=landing.name, Key=f"new/{key}", Body=text.encode())


def test_modified_after_adopts_for_good_and_adopted_files_can_still_be_loaded(landing):
    landing.configure("modified_after: 2031-01-01\n")
    for second, key in ((-1, "old.csv"), (0, "new.csv")):
        landing.put_at(second, key, f"n\n{second}\n")
    landing.load()
    landing.configure()
    assert (landing.plan(), landing.states()) == ([], {"old.csv": "adopted", "new.csv": "loaded"})
    for expected in ("1 file to reload", "0 files to reload"):
        assert expected in landing.run("reload", "--adopted", "--all").stdout
    assert sorted(landing.column("n")) == [-1, 0]


def test_accepted_overwrite_of_an_adopted_file_is_ours_from_then_on(landing):
    landing.put("a.csv", "n\n1\n")
    landing.run("adopt", "--before", "2999-01-01")
    landing.load({"a.csv": "n\n2\n"})
    landing.act("accept", "a.csv")
    landing.load()
    assert (landing.load({"a.csv": "n\n3\n"}).exit_code, landing.column("n")) == (0, [3])


def test_second_source_of_a_table_with_foreign_rows_is_stopped_too(landing, new_landing):
    landing.destination.create(landing.table, {"n": "bigint"}, [(1,)])
    landing.configure(modified_after="2000-01-01")
    landing.load({"a.csv": "n\n2\n"})
    with new_landing() as other:
        other.configure(table=landing.table)
        with pytest.raises(ConfigError, match="did not load"):
            other.load({"b.csv": "n\n1\n"})


@pytest.mark.parametrize("in_parts", [False, True], ids=["same ETags", "other ETags"])
def test_every_state_survives_a_move(landing, in_parts):
    landing.put_at(LONG_AGO, "adopted.csv", "n\n0\n")
    landing.configure(modified_after="2020-01-01")
    landing.load(
        {f"{name}.csv": f"n\n{n}\n" for n, name in enumerate(["loaded", "undone", "unloaded", "fixed"], 1)}
    )
    landing.load({"undone.csv": "n\n9\n", "held.csv": "n\n1,2\n", "skipped.csv": "n\n3,4\n"})
    landing.act("restore", "undone.csv")
    landing.act("skip", "skipped.csv")
    landing.run("unload", "unloaded.csv", "--yes")
    before = [(it.id, it.state) for it in landing.entries()]
    move(landing, in_parts)
    put_new(landing, "fixed.csv", "n\n5\n")  # It has the old one's size.
    for _ in range(2):
        landing.load()
    assert sorted(landing.column("n")) == [1, 2, 5]
    after = [(it.id, it.state) for it in landing.entries()]
    assert (len(set(before) - set(after)), len(after)) == (1, len(before) + 1)
    assert all("/new/" in it.uri for it in landing.entries())


@pytest.mark.parametrize("in_parts", [False, True], ids=["same ETags", "other ETags"])
def test_snapshot_does_not_go_back_to_a_dump_that_was_copied_later(landing, in_parts):
    landing.configure(mode="snapshot")
    for day, key in enumerate(("z.csv", "a.csv")):
        landing.put_at(LONG_AGO + day * 86_400, key, f"n\n{day}\n")
        landing.load()
    move(landing, in_parts, mode="snapshot")
    assert (landing.load().exit_code, landing.plan(), landing.column("n")) == (0, [], [1])


@pytest.mark.parametrize("in_parts", [False, True], ids=["same ETags", "other ETags"])
@pytest.mark.parametrize("delivery", ["folder", "manifest", "versions"])
def test_deliveries_of_every_kind_are_known_again(landing, delivery, in_parts):
    settings = {
        "folder": {"delivery": "folder"},
        "manifest": {"delivery": "manifest", "manifest": {"name": "_list"}},
        "versions": {"on_overwrite": "keep_both"},
    }[delivery]
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    landing.configure(**settings)
    landing.load({"d/1.csv": "n\n1\n", "d/_SUCCESS": "", "d/_list": json.dumps([landing.uri("d/1.csv")])})
    move(landing, in_parts, **settings)
    assert (landing.load().is_empty, landing.plan(), len(landing.entries())) == (True, [], 1)
    landing.configure(**settings, path=f"s3://{landing.name}/new/")
    landing.act("reload")
    assert (landing.load().rows, landing.column("n")) == (1, [1])


@pytest.mark.parametrize("settings", [{}, {"mode": "merge", "merge_key": "n"}], ids=["append", "merge"])
def test_move_without_the_key_is_held_and_the_message_names_it(landing, settings):
    landing.configure(**settings)
    landing.load({"a.csv": "n\n1\n", "b.csv": "n\n2\n"})
    move(landing, moved_from=None, **settings)
    put_new(landing, "b.csv", "n\n2\n3\n")
    summary = landing.load()
    assert [f'`moved_from: "{landing.uri("")}"`' in it.message for it in summary.held] == [True, True]
    landing.configure(**settings, path=f"s3://{landing.name}/new/", moved_from=landing.uri(""))
    assert (landing.load().exit_code, sorted(landing.column("n"))) == (0, [1, 2, 3])


def test_rows_that_a_move_has_doubled_are_put_right_by_the_key(landing):
    landing.load({"a.csv": "n\n1\n"})
    move(landing, moved_from=None, duplicates="load")
    landing.load()
    assert landing.column("n") == [1, 1]
    move(landing)
    landing.load()
    assert landing.column("n") == [1]


def test_mistyped_old_path_is_refused(landing):
    landing.load({"a.csv": "n\n1\n"})
    move(landing, moved_from="s3://elsewhere/in/")
    with pytest.raises(ConfigError, match=f"last path was {landing.uri('')}"):
        landing.load()


def test_move_to_a_subfolder_or_under_a_new_name_is_held_too(landing, new_landing):
    merge = {"mode": "merge", "merge_key": "n"}
    landing.configure(**merge)
    landing.load({"a.csv": "n\n1\n"})
    landing.configure(**merge, path=landing.uri("orders/"))
    assert landing.load({"orders/a.csv": "n\n2\n"}).held_files == 1
    with new_landing() as renamed:
        renamed.configure(**merge, table=landing.table)
        assert renamed.load({"a.csv": "n\n1\n", "b.csv": "n\n3\n"}).held_files == 1


def test_folder_that_was_copied_in_part_waits_and_says_so(landing):
    landing.configure(delivery="folder")
    landing.load({"d/1.csv": "n\n1\n", "d/2.csv": "n\n2\n", "d/_SUCCESS": ""})
    landing.delete("d/2.csv")
    move(landing, delivery="folder")
    assert ("fewer parts" in landing.load().lines()[-1], landing.column("n")) == (True, [1, 2])
    put_new(landing, "d/2.csv", "n\n2\n")
    landing.configure(path=f"s3://{landing.name}/new/", delivery="folder")
    assert (landing.load().lines(), landing.column("n")) == ([f"{landing.name}: nothing new"], [1, 2])


def test_archive_inside_the_path_moves_with_it(landing):
    merge = {"mode": "merge", "merge_key": "id"}
    landing.configure(**merge, after_load={"move_to": landing.uri("done/")})
    landing.load({"a.csv": "id\n1\n"})
    move(landing, in_parts=False, **merge, after_load={"move_to": f"s3://{landing.name}/new/done/"})
    landing.delete("done/a.csv")
    assert landing.load().is_empty
    landing.act("reload")
    assert landing.load().rows == 1


def test_adoption_covers_only_its_own_path_and_holds_what_it_did_not_see(landing):
    landing.destination.create(landing.table, {"n": "bigint"}, [(1,)])
    landing.put("a.csv", "n\n1\n")
    landing.configure(path=landing.uri("typo/"))
    landing.run("adopt", "--before", "2999-01-01")
    landing.configure()
    with pytest.raises(ConfigError, match="did not load"):
        landing.load()
    landing.run("adopt", "--before", "2999-01-01")
    landing.put_at(LONG_AGO, "seen-late.csv", "n\n2\n")
    landing.load({"new.csv": "n\n3\n"})
    assert "run `adopt` again" in landing.held("seen-late.csv")
    assert sorted(landing.column("n")) == [1, 3]


def test_file_that_grew_after_it_was_listed_and_before_the_adoption_is_held(landing):
    landing.destination.create(landing.table, {"n": "bigint"}, [(1,)])
    landing.put_at(LONG_AGO, "a.csv", "n\n1\n")
    with pytest.raises(ConfigError, match="did not load"):
        landing.load()
    landing.put_at(0, "a.csv", "n\n1\n2\n")
    landing.configure(modified_after="2020-01-01")
    assert (landing.load().held_files, landing.column("n")) == (1, [1])


@pytest.mark.parametrize("settings", [{"delivery": "folder"}, {}], ids=["as a folder", "rewritten"])
def test_adopted_parts_do_not_load_again_in_another_form(landing, settings):
    for key in ("d/part-0-a.csv", "d/_SUCCESS"):
        landing.put(key, "n\n1\n")
    landing.run("adopt", "--before", "2999-01-01")
    landing.configure(**settings)
    if not settings:
        landing.delete("d/part-0-a.csv")
        landing.put("d/part-0-b.csv", "n\n2\n")
    assert (landing.load().held_files, landing.rows()) == (1, [])


def test_dropped_table_of_adopted_rows_stops_and_can_be_filled_again(landing):
    landing.destination.create(landing.table, {"id": "bigint", "v": "text"}, [(1, "new")])
    landing.configure(mode="merge", merge_key="id", modified_after="2020-01-01")
    for second, word in enumerate(("old", "new")):
        landing.put_at(LONG_AGO + second, f"{word}.csv", f"id,v\n1,{word}\n")
    landing.load()
    landing.destination.drop(landing.table)
    with pytest.raises(ConfigError, match="dropped or emptied"):
        landing.load()
    assert "left out 2 adopted files" in landing.run("reload", "--all").stdout
    assert "could replace those of the newer" in landing.run("reload", "--adopted", "old.csv").stderr
    landing.run("reload", "--adopted", "--all")
    assert landing.rows() == [(1, "new")]


@pytest.mark.parametrize("settings", [{"mode": "merge", "merge_key": "id"}, {"mode": "snapshot"}], ids=str)
def test_unloading_says_or_restores_what_another_tool_had_loaded(landing, settings):
    landing.destination.create(landing.table, {"id": "bigint", "v": "text"}, [(1, "good")])
    landing.configure(**settings, modified_after="2020-01-01")
    landing.put_at(LONG_AGO, "a.csv", "id,v\n1,good\n")
    landing.load({"bad.csv": "id,v\n1,bad\n"})
    if "another tool had loaded" in landing.run("unload", "bad.csv", "--yes").stdout:
        assert settings["mode"] == "merge"
        landing.run("reload", "--adopted", "--all")
    assert landing.rows() == [(1, "good")]


def test_archive_that_was_copied_without_the_key_is_held(landing):
    landing.configure(mode="merge", merge_key="id", after_load={"move_to": landing.uri("done/")})
    for day in (1, 2):
        landing.put_at(LONG_AGO + day, f"{day}.csv", f"id,day\n1,{day}\n")
        landing.run("load")
    move(landing, moved_from=None, mode="merge", merge_key="id")
    assert (len(landing.load().held), landing.column("day")) == (2, [2])
    landing.configure(
        mode="merge", merge_key="id", path=f"s3://{landing.name}/new/", moved_from=landing.uri("")
    )
    assert (landing.load().is_empty, len(landing.entries())) == (True, 2)
