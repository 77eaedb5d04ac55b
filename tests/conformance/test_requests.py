"""What a loader does for the UI."""


def test_try_changes_nothing_and_its_settings_then_load_that_file_alone(landing):
    landing.load({"a.csv": "id,n\n1,5\n"})
    landing.load({"b.csv": "id,n\n2,six\n"})
    tried = landing.ask("try", landing.entry("b.csv").id, settings={"columns": {"n": {"type": "text"}}})
    assert (tried["causes"], tried["first_rows"]) == ([], [["2", "six"]])
    assert tried["columns"][1] == {"name": "n", "type": "text", "stored_type": "bigint"}
    assert (landing.types()["n"], landing.states()["b.csv"]) == ("bigint", "held")
    landing.load_with("b.csv", columns={"n": "text"})
    landing.load({"c.csv": "id,n\n3,7\n"})
    assert landing.column("n") == ["5", "six", "7"]


def test_unload_and_restore_keep_to_what_was_agreed(landing):
    landing.load({"a.csv": "n\n1\n2\n"})
    file_id = landing.entry("a.csv").id
    assert "more would now be lost" in landing.ask("unload", file_id, loss=[1, False, False])["refusal"]
    assert (
        "no longer as its page" in landing.ask("unload", file_id, loss=[2, False, False], stamp="")["refusal"]
    )
    for kind, rows in (("unload", []), ("restore", [1, 2])):
        for _ in range(2):
            assert landing.ask(kind, file_id, loss=[2, False, False]) == {"lines": []}
            assert landing.column("n") == rows
    assert [it.action for it in landing.audit()] == ["unload", "restore"]


def test_unloaded_snapshot_gives_way_to_the_one_before_and_to_nothing_new(landing):
    landing.configure(mode="snapshot", delivery="file")
    for second in (1, 2):
        landing.put_at(second, f"{second}.csv", f"n\n{second}\n")
        landing.load()
    landing.put_at(3, "3.csv", "n\n3\n")
    counted = landing.ask("count", landing.entry("2.csv").id)
    assert (counted["loss"][0], landing.column("n")) == (1, [2])
    landing.ask("unload", landing.entry("2.csv").id, **counted)
    assert landing.column("n") == [1]
