"""Retention, and the details of unloading and erasing that are the same for every destination."""

import pytest

from tests.files import json_lines, zipped


def age(landing, table, column, own):
    landing.sql(
        f"update bucketload.{table} set {column} = {column} - interval '31d' where {own} = %s", landing.name
    )


def test_runs_prune_only_what_is_set_and_old(landing):
    def runs():
        return len(landing.sql("select id from bucketload.runs where source = %s", landing.name))

    landing.configure(max_rejects=1)
    for text in ("n\n1\n2,3\n", "n\n4\n"):
        landing.load({"a.csv": text})
    landing.load({"held.csv": "n\n1,2\n3,4\n"})
    landing.configure(max_rejects=1, retain={"replaced_rows": "30d", "rejects": "60d", "runs": "30d"})
    assert landing.plan() == []
    for table, column in (("entries", "replaced_at"), ("entries", "settled_at"), ("runs", "planned_at")):
        age(landing, table, column, "source")
    landing.load()
    assert (landing.replaced_rows(), len(landing.rejects()), runs()) == (
        [],
        1,
        2,
    )  # The held file's, and this one.
    assert (landing.plan(), landing.column("n")) == ([], [4])


def test_pruning_leaves_another_source_of_the_table_alone(landing, new_landing):
    with new_landing() as other:
        other.configure(table=landing.table)
        for number in (1, 2):
            other.load({"a.csv": f"n\n{number}\n"})
        landing.configure(retain={"replaced_rows": "0s"})
        assert (landing.load().is_empty, landing.maintain(), len(landing.replaced_rows())) == (True, [], 1)


def test_unloaded_version_loads_again_only_when_it_is_named(landing):
    landing.load({"a.csv": "n\n1\n"})
    assert landing.run("unload", "a.csv", "typo.csv", "--yes").returncode == 1
    landing.act("reload")
    landing.run("unload", "a.csv", "--yes")
    landing.load({"a.csv": "n\n1,2\n"})
    landing.load({"a.csv": "n\n1\n"})
    assert (landing.rows(), landing.entry("a.csv").state) == ([], "ignored")
    landing.act("reload", "a.csv")
    assert landing.load().rows == 1


def test_unloading_from_a_merge_refills_from_no_file_older_than_one_that_is_gone(landing):
    landing.configure(mode="merge", merge_key="id")
    for second, rows in enumerate(("1,1\n", "1,2\n", "2,3\n", "1,9\n2,9\n")):
        landing.put_at(second, f"{second}.csv", f"id,v\n{rows}")
        landing.load()
    landing.delete("1.csv")
    assert "will be missing if they came from" in landing.run("unload", "3.csv", "--yes").stdout
    assert landing.rows() == [(2, 3)]


def test_unloading_a_restatement_brings_its_period_back(landing):
    landing.configure(mode="snapshot", delivery="file", snapshot={"per": "month"})
    for second, rows in enumerate(("1,a\n2,a\n", "2,b\n", "2,bad\n3,bad\n")):
        landing.put_at(second, f"{second}.csv", f"month,v\n{rows}")
        landing.load()
    assert landing.run("unload", "2.csv", "--yes").returncode == 0
    assert sorted(landing.rows()) == [(1, "a"), (2, "b")]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--where", "emial=a"], "has no column emial. It has id, email, day"),
        (["--where", "email="], "takes COLUMN=VALUE"),
        (["--where", "id=ann"], "id is bigint, and a value is not"),
        (["--where", "day=2031-01-01"], "cannot name a person"),
        (["--where", "id=1", "--where", "email=a"], "must name the same column"),
    ],
)
def test_doubtful_erasure_is_refused(landing, arguments, problem):
    landing.load({"a.csv": "id,email,day\n1,a,2031-01-01\n"})
    assert problem in landing.run("erase", *arguments, "--yes").stderr
    landing.act("reload")
    assert landing.load().rows == 1


def test_erasing_an_id_spares_others_who_have_that_number_or_another_case(landing):
    landing.configure(max_rejects=5, columns={"day": "date"})
    landing.load({"a.csv": "id,code,amount,day\n7,aB,1,x\n8,ab,7,x\n7,aB,1,\n8,ab,7,\n9,aB,2,\n"})
    assert landing.run("erase", "--where", "id=7").returncode == 2
    assert len(landing.rows()) == 3
    landing.run("erase", "--where", "id=7", "--where", "id=70", "--yes")
    landing.run("erase", "--where", "code=aB", "--yes")
    assert (landing.column("id"), [it.raw for it in landing.rejects()]) == ([8], ["8,ab,7,x"])


def test_report_finds_files_whose_rows_were_deleted_by_hand_or_never_loaded(landing):
    landing.configure(after_load={"move_to": f"s3://{landing.name}/archive/"})
    landing.load(
        {"a.jsonl": json_lines({"name": "Jose\u0301"}, {"name": "Bo"}), "b.jsonl": json_lines({"name": "Cy"})}
    )
    landing.load({"broken.csv.gz": b"\x1f\x8b\x08broken"})
    landing.sql("delete from {table} where name like 'Jos%'")
    report = landing.run("erase", "--where", "name=Jos\u00e9", "--yes").stdout
    assert (
        f"still have them:\n  s3://{landing.name}/archive/a.jsonl\nThese could not be searched:\n" in report
    )
    landing.act("reload")
    landing.load()
    assert landing.column("name") == ["Bo", "Cy"]


def test_message_about_a_file_that_comes_later_does_not_quote_the_person(landing):
    landing.load({"a.csv": "email,n\nbob@example.com,1\n"})
    landing.run("erase", "--where", "email=ann@example.com", "--yes")
    landing.load({"shifted.csv": "email,n\n2,ann@example.com\n"})
    assert (landing.entry("shifted.csv").state, landing.traces_of("ann@example.com")) == ("held", [])


def test_malformed_row_with_an_erased_number_is_never_left_out_unseen(landing):
    landing.configure(max_rejects=5)
    landing.load(
        {"a.csv": "id,name,qty\n2,Ann,1\n44,Smith, Jr,2\n43,Bob,5\n", "other.csv": "sku,stock\nA,2\n"}
    )
    assert "other.csv" not in landing.run("erase", "--where", "id=2", "--yes").stdout
    landing.load({"b.csv": 'id,name,qty\n2,Lee, Ann,7\n45,Di,7\n"0,002",Ann,1\n'})
    assert [it.raw for it in landing.rejects()] == ["44,Smith, Jr,2", None]


@pytest.mark.parametrize("is_gone", [False, True], ids=["in S3", "gone"])
def test_rejects_are_found_by_a_padded_number_or_by_their_path(landing, is_gone):
    landing.configure(max_rejects=5, columns={"id": "bigint", "n": "bigint"})
    files = {"a.csv": "id,n\n001042,x\n7,y\n8,1\n", "id=1042/b.csv": "n\nz\n1\n"}
    landing.load(files)
    for key in files if is_gone else ():
        landing.delete(key)
    for _ in range(2):
        assert ("still have them" in landing.run("erase", "--where", "id=1042", "--yes").stdout) != is_gone
    assert [it.raw for it in landing.rejects()] == ["7,y"]


def test_reject_on_the_same_line_of_another_member_stays(landing):
    landing.configure(max_rejects=5, columns={"n": "bigint"})
    landing.load({"a.zip": zipped({"north.csv": "id,n\n42,x\n2,6\n", "south.csv": "id,n\n1420,y\n4,7\n"})})
    landing.run("erase", "--where", "id=42", "--yes")
    assert [it.raw for it in landing.rejects()] == ["1420,y"]


def test_erasure_follows_a_column_that_is_renamed_and_refuses_one_that_is_dropped(landing):
    landing.load({"a.csv": "id,email\n1,a@example.com\n2,b@example.com\n"})
    landing.run("erase", "--where", "email=a@example.com", "--yes")
    landing.sql("alter table {table} rename email to address")
    landing.configure(columns={"address": {"aliases": ["email"]}, "ssn": {"drop": True}})
    landing.load({"b.csv": "id,address\n1,a@example.com\n3,c@example.com\n"})
    assert landing.column("id") == [2, 3]
    assert "the source drops ssn" in landing.run("erase", "--where", "ssn=1", "--yes").stderr


def test_field_that_is_dropped_by_an_alias_leaves_the_kept_rows(landing):
    columns = {"person": {"aliases": ["user"]}}
    landing.configure(columns=columns)
    for number in (1, 2):
        landing.load({"a.jsonl": json_lines({"id": number, "user": {"ssn": "secret", "os": "kept"}})})
    landing.configure(columns=columns | {"user.ssn": {"drop": True}})
    landing.load()
    assert [word in repr(landing.replaced_rows()) for word in ("secret", "kept")] == [False, True]


def test_unloading_several_dumps_brings_none_of_them_back(landing):
    landing.configure(mode="snapshot", delivery="file")
    for second, key in enumerate(("good.csv", "bad1.csv", "bad2.csv")):
        landing.put_at(second, key, f"n\n{second}\n")
        landing.load()
    for _ in range(2):
        assert (landing.run("unload", "bad*", "--yes").returncode, landing.column("n")) == (0, [0])


def test_malformed_row_takes_nobody_else_with_it(landing):
    landing.load({"a.csv": "id,email\n1,bob@example.com\n"})
    landing.run("erase", "--where", "email=ann@example.com", "--yes")
    landing.load({"b.csv": "id,email\n2,ann@example.com,3,cy@example.com\n4,di@example.com\n"})
    assert ("line 2" in landing.held("b.csv"), landing.traces_of("ann@example.com")) == (True, [])


@pytest.mark.parametrize(("where", "left"), [("user_id=2", 7), ("user.id=2", 2)])
def test_field_is_not_taken_for_a_column_of_a_like_name(landing, where, left):
    landing.load(
        {"a.jsonl": json_lines({"user_id": 2, "user": {"id": 7}}, {"user_id": 7, "user": {"id": 2}})}
    )
    assert "erased 1 row," in landing.run("erase", "--where", where, "--yes").stdout
    landing.run("reload", "--all")
    assert landing.column("user_id") == [left]


def test_alias_is_not_taken_for_the_tables_own_column(landing):
    landing.destination.create(landing.table, {"id": "bigint generated always as identity"})
    landing.configure(columns={"customer_id": {"aliases": ["id"]}})
    landing.load({"a.csv": "id\n2\n9\n"})
    landing.run("erase", "--where", "customer_id=2", "--yes")
    assert landing.column("customer_id") == [9]


@pytest.mark.parametrize(("where", "before"), [("user", 0), ("user.email", 0), ("user_email", 1)])
def test_person_stays_out_when_flattening_changes(landing, where, before):
    landing.configure(json={"flatten": before})
    landing.load({"a.jsonl": json_lines(*({"id": n, "user": {"email": f"{n}@example.com"}} for n in (1, 2)))})
    landing.run("erase", "--where", f"{where}=1@example.com", "--yes")
    landing.configure(json={"flatten": 1 - before})
    assert (landing.run("reload", "--all").returncode, landing.column("id")) == (0, [2])


def test_rebuilding_a_merge_says_that_overwritten_versions_are_left_out(landing):
    landing.configure(mode="merge", merge_key="id")
    for number in (1, 2):
        landing.load({"a.csv": f"id\n{number}\n"})
    assert "overwritten" not in landing.run("reload", "--all").stdout
    landing.destination.drop(landing.table)
    assert "left out 1 overwritten version" in landing.run("reload", "--all").stdout


def test_erased_person_stays_out_of_the_sources_next_table(landing):
    landing.load({"a.csv": "id,email\n1,ann@example.com\n2,bob@example.com\n"})
    assert landing.run("erase", "--where", "email=ann@example.com", "--yes").returncode == 0
    landing.table += "_new"
    landing.configure(table=landing.table)
    landing.load()
    assert landing.column("id") == [2]
    report = landing.run("erase", "--where", "email=cy@example.com", "--yes").stdout
    assert f"former table raw.{landing.name}," in report
    landing.load({"b.csv": "id,email\n1,ann@example.com\n3,cy@example.com\n4,di@example.com\n"})
    assert (landing.column("id"), landing.traces_of("ann@")) == ([2, 4], [])


def test_erasure_that_a_source_brings_along_spares_the_tables_other_sources(landing, new_landing):
    landing.load({"a.csv": "id,name\n1,Ann\n2,Bob\n"})
    assert landing.run("erase", "--where", "id=1", "--yes").returncode == 0
    with new_landing() as other:
        other.load({"a.csv": "id,name\n1,Cy\n"})
        landing.configure(table=other.table)
        landing.load()
        other.act("reload")
        other.load()
        assert sorted(other.column("name")) == ["Bob", "Cy"]


def test_restore_calls_off_a_reload_of_the_version_that_it_undoes(landing):
    for body in ("n\n1\n", "n\n2\n"):
        landing.load({"a.csv": body})
    landing.act("reload", "a.csv")
    landing.act("restore", "a.csv")
    landing.load()
    assert landing.column("n") == [1]


def test_unload_says_when_its_rows_cannot_come_back(landing):
    landing.configure(mode="merge", merge_key="id")
    landing.load({"a.csv": "id\n1\n"})
    assert "only a `reload`" in landing.run("unload", "a.csv").stdout
    landing.delete("a.csv")
    assert "cannot be brought back" in landing.run("unload", "a.csv").stdout
