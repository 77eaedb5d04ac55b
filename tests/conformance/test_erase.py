"""Erasing a person, and dropping a column, from all that is kept."""

import pytest

from tests.files import json_lines

ANN = "ann@example.com"


def erase(landing, condition):
    done = landing.run("erase", "--where", condition, "--yes")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_person_leaves_no_trace_and_stays_out(landing):
    landing.configure(max_rejects=1, columns={"n": "bigint"})
    landing.load({"a.csv": f"email,n\n{ANN},1\nbob@example.com,2\n{ANN},3\njo{ANN},4\n"})
    first = landing.entry("a.csv").id
    landing.load({"a.csv": f"email,n\nbob@example.com,2\n{ANN},3\n Ann@Example.com,5\n{ANN},x\n"})
    landing.load({"held.csv": f"n,email\n{ANN},6\n{ANN},7\n", "other.csv": "email,n\ncy@example.com,8\n"})
    landing.act("skip", "held.csv")
    erase(landing, f"email=jo{ANN}")
    report = erase(landing, f"email={ANN}")
    assert "erased 2 rows, 1 replaced row, 0 deleted keys, 1 reject, 1 message" in report
    assert [key for key in landing.in_bucket() if landing.uri(key) in report] == ["a.csv", "held.csv"]
    assert (landing.traces_of(ANN), sorted(landing.column("n"))) == ([], [2, 8])

    landing.act("reload")
    landing.load({"b.csv": f"email,n\nANN@example.com,bad\n{ANN},too,wide\ndi@example.com,9\n"})
    assert "left out 1 erased row; 1 bad row" in landing.entry("b.csv").message
    assert (3, 9) in landing.rows("_row_number, n")
    landing.act("restore", ids=[first])
    assert (landing.traces_of(ANN), sorted(landing.column("n"))) == ([], [2, 8, 9])
    assert "erased 0 rows, 0 replaced rows" in erase(landing, f"email={ANN}")


@pytest.mark.parametrize("key", ["email", "id"])
def test_merge_brings_back_no_older_row_and_keeps_no_key(landing, key):
    landing.configure(mode="merge", merge_key=key, order_by="at", delete_when={"op": "D"})
    landing.load({"1.csv": "id,email,at,op\n1,old@example.com,1,U\n2,bob@example.com,1,U\n"})
    landing.load(
        {"2.csv": f"id,email,at,op\n1,{ANN},2,{'D' if key == 'email' else 'U'}\n3,cy@example.com,2,D\n"}
    )
    assert ("1 deleted key" if key == "email" else "1 row") in erase(landing, f"email={ANN}")
    left = sorted(landing.column("email"))
    landing.act("reload")
    landing.load({"0.csv": "id,email,at,op\n3,cy@example.com,0,U\n"})
    assert (
        sorted(landing.column("email"))
        == left
        == ["bob@example.com", *["old@example.com"] * (key == "email")]
    )
    assert landing.traces_of(ANN) == []


def test_erasing_by_a_number_or_by_a_field_inside_json(landing):
    people = [
        {"id": 42, "who": {"Mails": ["x@y.zz"]}},
        {"id": 420, "who": {"Mails": [ANN]}},
        {"id": 4, "who": {"cc": ANN}},
    ]
    landing.load({"a.jsonl": json_lines(*people)})
    erase(landing, "ID=042")
    erase(landing, f"who.mails={ANN}")
    landing.act("reload")
    landing.load({"b.csv": "id\n42.0\n5\n"})
    assert sorted(landing.column("id")) == [4, 5]


def test_file_that_was_read_before_the_erasure_is_read_again(landing, monkeypatch):
    landing.load({"a.csv": "email\nbob@example.com\n"})
    landing.put("b.csv", f"email\n{ANN}\ncy@example.com\n")
    landing.before_next_commit(monkeypatch, lambda: erase(landing, f"email={ANN}"))
    landing.load()
    assert landing.column("email") == ["bob@example.com", "cy@example.com"]


@pytest.mark.parametrize("name", ["context", "context.ip"])
def test_dropped_column_leaves_the_rows_that_are_kept(landing, name):
    def version(number):
        return json_lines(
            {"id": number, "context": {"ip": "10.9.8.7", "os": "kept"}},
            {"id": "bad", "context": {"ip": "10.9.8.7"}},
        )

    settings = {"max_rejects": 1, "columns": {"id": "bigint"}}
    landing.configure(**settings)
    landing.load({"a.jsonl": version(1)})
    first = landing.entry("a.jsonl").id
    landing.load({"a.jsonl": version(2)})
    landing.configure(**settings | {"columns": {"id": "bigint", name: {"drop": True}}})
    landing.load()
    assert "10.9.8.7" not in repr([landing.replaced_rows(), landing.rejects()])
    landing.act("reload")
    landing.load()
    assert "10.9.8.7" not in repr([landing.replaced_rows(), landing.rows()])
    assert landing.plan() == []
    landing.act("restore", ids=[first])
    assert landing.rows() == [(1, None if name == "context" else {"os": "kept"})]


@pytest.mark.parametrize("mode", ["merge", "periods"])
def test_older_row_stays_out_of_a_rebuilt_table_and_a_later_one_replaces_its_key(landing, mode):
    per_id = {"mode": "snapshot", "delivery": "file", "snapshot": {"per": "id"}}
    landing.configure(**{"mode": "merge", "merge_key": "id"} if mode == "merge" else per_id)
    for second, rows in enumerate(("1,old@example.com\n2,bob@example.com\n", f"1,{ANN}\n")):
        landing.put_at(second, f"{second}.csv", f"id,email\n{rows}")
        landing.load()
    erase(landing, f"email={ANN}")
    for rebuilds in (False, True):
        if rebuilds:
            landing.destination.empty(landing.table)
        landing.act("reload")
        assert (landing.load().exit_code, landing.column("id")) == (0, [2])
    for second, rows, ids in ((2, f"2,{ANN}\n,{ANN}\n", []), (3, f"3,{ANN}\n1,di@example.com\n", [1])):
        landing.put_at(second, f"{second}.csv", f"id,email\n{rows}")
        assert (landing.load().exit_code, landing.column("id")) == (0, ids)
    assert landing.traces_of(ANN) == []


def test_person_is_found_under_a_columns_other_names(landing):
    landing.load({"a.jsonl": json_lines({"id": 1, "user": {"email": ANN}}, {"id": 2, "user": {}})})
    landing.load({"a.jsonl": json_lines({"id": 2, "user": {}}, {"id": 3, "user": {"email": ANN}})})
    landing.configure(columns={"person": {"aliases": ["user"]}})
    assert "erased 1 row, 1 replaced row" in erase(landing, f"person.email={ANN}")
    landing.configure(columns={"person": {"aliases": ["user"]}}, json={"flatten": 1})
    landing.load({"b.jsonl": json_lines({"id": 4, "user": {"email": ANN}}, {"id": 5, "user": {"n": 1}})})
    assert (sorted(landing.column("id")), landing.traces_of(ANN)) == ([2, 5], [])


def test_erasure_from_a_dropped_table_is_finished_or_says_that_it_is_not(landing):
    for rows in (f"{ANN}\nbob@example.com\n", "bob@example.com\n"):
        landing.load({"a.csv": f"email\n{rows}"})
    landing.destination.drop(landing.table)
    if (done := landing.run("erase", "--where", f"email={ANN}", "--yes")).returncode:
        assert "and then erase again" in done.stderr
        landing.run("reload", "--all")
        erase(landing, f"email={ANN}")
    assert ANN not in repr(landing.replaced_rows())


def test_reload_does_not_give_an_emptied_period_to_an_older_dump(landing):
    landing.configure(mode="snapshot", snapshot={"per": "id"}, delivery="file")
    landing.put_at(1, "1.csv", "id,email\n1,ann@old.example.com\n2,bob@example.com\n")
    landing.put_at(2, "2.csv", "id,email\n1,ann@example.com\n")
    landing.load()
    assert landing.run("erase", "--where", "email=ann@example.com", "--yes").returncode == 0
    landing.delete("2.csv")
    landing.act("reload")
    landing.load()
    assert landing.rows() == [(2, "bob@example.com")]
