"""What only an Iceberg table keeps of a person: old snapshots, rows that are marked as deleted, and stray files."""

from tests.iceberg import other_tools

ANN = "ann@example.com"


def erase(landing):
    done = landing.run("erase", "--where", f"email={ANN}", "--yes")
    assert done.returncode == 0, done.stderr
    return done.stdout


def table_of(landing):
    return landing.destination.table(landing.table)


def test_rows_that_another_tool_has_deleted_leave_the_files_too(landing):
    landing.load({"a.csv": f"email\n{ANN}\nbob@example.com\n"})
    landing.destination.compact(landing.table)
    (path,) = other_tools.data_files(table_of(landing))
    other_tools.delete_by_position(table_of(landing), path, [1])
    assert landing.column("email") == ["bob@example.com"]
    assert "older snapshots" in erase(landing)
    assert (landing.traces_of(ANN), landing.column("email")) == ([], ["bob@example.com"])
    assert landing.load({"b.csv": "email\ncy@example.com\n"}).rows == 1


def test_history_stays_if_it_never_had_the_person(landing):
    landing.load({"a.csv": "email\nbob@example.com\n"})
    before = {it.snapshot_id for it in table_of(landing).snapshots()}
    erase(landing)
    assert before <= {it.snapshot_id for it in table_of(landing).snapshots()}


def test_tag_is_reported_and_erasing_again_finishes_the_job(landing):
    landing.load({"a.csv": f"email\n{ANN}\nbob@example.com\n"})
    table = table_of(landing)
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "audit").commit()
    assert "tags or branches (audit)" in erase(landing)
    table = table_of(landing)
    assert len(table.scan(snapshot_id=table.refs()["audit"].snapshot_id).to_arrow()) == 2
    table.manage_snapshots().remove_tag("audit").commit()
    erase(landing)
    assert landing.traces_of(ANN) == []


def test_pruned_rows_do_not_wait_for_the_sweep(landing):
    for name in ("ann", "bob"):
        landing.load({"a.csv": f"email\n{name}@example.com\n"})
    landing.run("prune", "--older-than", 0)
    landing.destination.expire_history(landing.table)
    assert landing.traces_of(ANN)
    erase(landing)
    assert landing.traces_of(ANN) == []
