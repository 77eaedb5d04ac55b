"""Taking out a file that should never have loaded."""

MERGE = {"mode": "merge", "merge_key": "id", "order_by": "at", "delete_when": {"op": "D"}}


def test_unloaded_rows_stay_out_until_they_are_restored(landing):
    landing.load({"a.csv": "n\n1\n2\n", "b.csv": "n\n3\n"})
    before = landing.rows("*")
    asking = landing.run("unload", "a.csv")
    assert (asking.returncode, "2 rows will leave" in asking.stdout, landing.rows("*")) == (2, True, before)
    assert "1 file unloaded" in landing.run("unload", "a.csv", "--yes").stdout
    assert "already unloaded" in landing.run("unload", "a.csv", "--yes").stdout
    landing.act("reload")
    landing.load({"copy.csv": "n\n1\n2\n"})
    assert (landing.column("n"), landing.states()["a.csv"]) == ([3], "unloaded")
    assert "which was unloaded" in landing.held("copy.csv")
    assert [it.action for it in landing.audit()].count("unload") == 1

    landing.act("restore", "a.csv")
    assert landing.rows("*")[:2] == before[:2]
    assert landing.run("unload", "*", "--yes").returncode == 0
    assert (landing.rows(), landing.load({"a.csv": "n\n4\n"}).rows) == ([], 1)


def test_merge_is_as_if_the_file_had_never_come(landing):
    landing.configure(**MERGE)
    landing.load({"1.csv": "id,at,op\n1,1,U\n2,1,U\n3,1,U\n"})
    landing.load({"bad.csv": "id,at,op\n1,9,U\n2,9,D\n4,9,U\n"})
    landing.load({"3.csv": "id,at,op\n1,2,U\n3,2,D\n"})
    done = landing.run("unload", "bad.csv", "--yes")
    assert (done.returncode, "2 other files will load again" in done.stdout) == (0, True)
    assert sorted(landing.rows("id, at")) == [(1, 2), (2, 1)]


def test_snapshot_goes_back_to_the_delivery_before(landing):
    landing.configure(mode="snapshot", delivery="file")
    for second in (1, 2, 3):
        landing.put_at(second, f"{second}.csv", f"n\n{second}\n")
        landing.load()
    assert landing.run("unload", "3.csv", "--yes").returncode == 0
    assert landing.column("n") == [2]
    landing.delete("1.csv")
    assert "1.csv as it was at" in landing.run("unload", "2.csv", "--yes").stdout
    landing.put_at(4, "4.csv", "n\n4\n")
    assert (landing.rows(), landing.load().rows) == ([], 1)
