"""No file, name or table stops a source for good."""

import pytest

from bucketload.destinations.changes import TableChanged
from bucketload.errors import TransientError
from bucketload.pipeline.plan import update_batch


def test_rereading_a_file_for_a_changing_table_ends(landing, monkeypatch):
    monkeypatch.setattr("bucketload.pipeline.schema_changes.add_columns", lambda *_: TableChanged())
    with pytest.raises(TransientError, match="keep changing"):
        landing.load({"a.csv": "id\n1\n"})


@pytest.mark.parametrize(
    "variable", ["BUCKETLOAD_LOCK_SECONDS", "BUCKETLOAD_SCRATCH_MB", "BUCKETLOAD_CONNECTIONS"]
)
def test_variable_that_is_no_number(landing, variable):
    landing.put("a.csv", "id\n1\n")
    result = landing.command("load", landing.source_file, **{variable: "30s"})
    assert (result.returncode, result.stderr.count("\n"), landing.entries()) == (78, 1, [])
    assert f"{variable} must be a number" in result.stderr


def test_batch_that_runs_again_tries_its_held_file_again(landing):
    landing.sql("create table {table} (n bigint constraint small check (n < 5))")
    landing.put("a.csv", "n\n9\n")
    (batch,) = landing.plan()
    assert landing.load_batch(batch).exit_code == 65
    landing.sql("alter table {table} drop constraint small")
    assert (landing.load_batch(batch).exit_code, landing.column("n")) == (0, [9])


def test_and_does_so_under_the_source_as_it_is_now(landing):
    landing.configure(columns={"n": "bigint"})
    for key, cell in {"a.csv": "x", "stray.csv": "y", "skipped.csv": "z"}.items():
        landing.put(key, f"n\n{cell}\n")
    (batch,) = landing.plan()
    assert landing.load_batch(batch).held_files == 3
    landing.act("skip", "skipped.csv")
    landing.configure(exclude=["stray.csv"])
    update_batch(batch.id, landing.source, landing.ledger, landing.s3)
    assert (landing.load_batch(batch).exit_code, landing.column("n"), landing.plan()) == (0, ["x"], [])


def test_pod_logs_no_value(landing, tmp_path):
    landing.configure(columns={"n": "bigint"})
    landing.put("a.csv", "n,m\nsecret,1\n")
    landing.put("b.csv", "n,m\n1,1\n2,2\n3,secret\n")
    (batch,) = landing.plan()
    outcome, pages = tmp_path / "outcome", "http://airflow.example/files/"
    pod = landing.command(
        "load-batch", batch.id, BUCKETLOAD_OUTCOME_FILE=outcome, BUCKETLOAD_FILE_PAGES=pages
    )
    assert all("secret" in landing.entry(key).message for key in ("a.csv", "b.csv"))
    assert "secret" not in pod.stdout + pod.stderr + outcome.read_text()
    assert (
        f"line 2, column n: a value does not fit its column. See {pages}{landing.entry('a.csv').id}"
        in pod.stdout
    )
