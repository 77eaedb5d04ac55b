"""The DAGs run by a real scheduler, against PostgreSQL and moto. Each test has a source of its own."""

import json
import re
import subprocess
import sys

import pytest

from tests.airflow.deployment import BUCKET, MAX_MAP_LENGTH, SECRET, pool_of


def asset_events(airflow, run):
    found = airflow.api("GET", "assets/events", params={"source_dag_id": run.dag_id, "source_run_id": run.id})
    return [event["extra"] for event in found["asset_events"]]


def state(run, task_id):
    (instance,) = run.tasks(task_id)
    return instance["state"]


def log(airflow, run, task_id, map_index=-1):
    path = f"{run.path}/taskInstances/{task_id}/logs/1"
    return json.dumps(airflow.api("GET", path, params={"map_index": map_index})["content"])


def test_new_files_load_and_then_nothing_new_is_green_and_silent(airflow, drop, query):
    drop("quiet/a.csv", "id,name\n1,a\n2,b\n")
    drop("quiet/b.csv", "id,name\n3,c\n")

    first = airflow.trigger("bucketload_quiet")

    assert first.wait() == "success"
    assert query("SELECT id FROM raw.quiet ORDER BY id") == [1, 2, 3]
    (batch,) = first.batches()
    assert batch["pool"] == "warehouse"
    assert "2 files" in batch["rendered_map_index"]
    assert asset_events(airflow, first) == [{"loaded_files": 2, "rows": 3}]
    assert "3 rows" in log(airflow, first, "summarise")

    second = airflow.trigger("bucketload_quiet")

    assert second.wait() == "success"
    assert second.batches() == []
    assert [state(second, it) for it in ("summarise", "announce")] == ["skipped", "skipped"]
    assert "nothing new" in log(airflow, second, "plan")
    assert asset_events(airflow, second) == []


def test_a_held_file_turns_the_run_red_while_the_rest_load_and_are_announced(airflow, drop, query):
    drop("held/good.csv", "id,name\n1,a\n")
    drop("held/bad.parquet", "This is not Parquet.")

    run = airflow.trigger("bucketload_held")

    assert run.wait() == "failed"
    assert query("SELECT id FROM raw.held") == [1]
    batches = {batch["state"]: batch for batch in run.batches()}
    assert set(batches) == {"success", "failed"}
    assert batches["failed"]["try_number"] == 1
    assert "bad.parquet" in log(airflow, run, "load", batches["failed"]["map_index"])
    assert (state(run, "summarise"), state(run, "no_batch_failed")) == ("failed", "upstream_failed")
    assert "bad.parquet" in log(airflow, run, "summarise")
    assert asset_events(airflow, run) == [{"loaded_files": 1, "rows": 1}]


def test_clearing_a_whole_run_doubles_no_row_and_no_event(airflow, drop, query):
    drop("cleared/a.csv", "id,name\n1,a\n2,b\n")
    run = airflow.trigger("bucketload_cleared")
    assert run.wait() == "success"
    (before,) = run.batches()

    airflow.api("POST", f"{run.path}/clear", json={"dry_run": False})

    assert run.wait() == "success"
    (after,) = run.batches()
    assert (after["try_number"], after["rendered_map_index"]) == (2, before["rendered_map_index"])
    assert query("SELECT id FROM raw.cleared ORDER BY id") == [1, 2]
    assert len(asset_events(airflow, run)) == 1


def test_clearing_a_task_after_fixing_the_source_loads_its_held_file(airflow, deployment, drop, query):
    drop("mended/a.csv", "id,name\nX1,a\n")
    run = airflow.trigger("bucketload_mended")
    assert run.wait() == "failed"
    file = deployment.dags / "sources" / "mended.yaml"
    file.write_text(file.read_text().replace("bigint", "text"))

    airflow.api("POST", f"{run.path}/clear", json={"dry_run": False})

    assert run.wait() == "success"
    assert query("SELECT id FROM raw.mended") == ["X1"]


def test_a_run_that_reuses_a_deleted_runs_id_plans_afresh(airflow, drop, query):
    for number in (1, 2):
        drop(f"reused/{number}.csv", f"id,name\n{number},a\n")
        run = airflow.trigger("bucketload_reused", run_id="again")
        assert run.wait() == "success"
        airflow.api("DELETE", run.path)

    assert query("SELECT id FROM raw.reused ORDER BY id") == [1, 2]


@pytest.mark.alone
def test_a_backlog_too_large_to_map_loads_and_lets_a_later_source_in(airflow, drop, query):
    def is_waiting(run):
        return {batch["state"] for batch in run.batches()} == {"scheduled"}

    drop("small/a.csv", "id,name\n1,a\n")
    for number in range(10):
        drop(f"backlog/{number}.csv", f"id,name\n{number},a\n")

    with pool_of(airflow, 0) as resize:
        backlog = airflow.trigger("bucketload_backlog", logical_date="2020-01-01T00:00:00Z")
        small = airflow.trigger("bucketload_small", logical_date="2020-01-02T00:00:00Z")
        airflow.wait_until(lambda: is_waiting(backlog) and is_waiting(small), "both to wait for the pool")
        resize(2)
        assert (backlog.wait(), small.wait()) == ("success", "success")

    assert len(backlog.batches()) == MAX_MAP_LENGTH
    assert query("SELECT id FROM raw.backlog ORDER BY id") == list(range(10))
    assert small.batches()[0]["queued_when"] < backlog.batches()[1]["queued_when"]


def test_the_form_rehearses_a_reload_and_then_does_it_once(airflow, drop, query):
    def ledger():
        return query("SELECT (id, state)::text FROM bucketload.files WHERE source = 'reloaded' ORDER BY id")

    drop("reloaded/{{ 7*7 }}.csv", "id,name\n1,a\n")
    drop("reloaded/49.csv", "id,name\n2,b\n")
    assert airflow.trigger("bucketload_reloaded").wait() == "success"
    drop("reloaded/new.csv", "id,name\n3,c\n")
    form = {"reload": ["{{ 7*7 }}.*"], "reload_since": "2020-01-01T00:00:00Z", "reload_before": None}
    before = ledger()

    rehearsal = airflow.trigger("bucketload_reloaded", conf=form | {"dry_run": True})

    assert rehearsal.wait() == "success"
    report = log(airflow, rehearsal, "plan")
    assert re.search(r"1 file would load.*new\.csv.*1 file would reload.*\{\{ 7\*7 \}\}\.csv", report)
    assert (ledger(), rehearsal.batches(), asset_events(airflow, rehearsal)) == (before, [], [])

    run = airflow.trigger("bucketload_reloaded", conf=form)

    assert run.wait() == "success"
    after = ledger()
    assert len(after) == 4

    airflow.api("POST", f"{run.path}/clear", json={"dry_run": False})

    assert run.wait() == "success"
    assert ledger() == after
    assert query("SELECT id FROM raw.reloaded ORDER BY id") == [1, 2, 3]
    assert query(
        """SELECT concat_ws(' ', actor, action, uri) FROM bucketload.actions
           JOIN bucketload.files ON id = file_id WHERE source = 'reloaded'"""
    ) == [f"admin (trigger form) reload s3://{BUCKET}/reloaded/{{{{ 7*7 }}}}.csv"]


def test_a_removed_source_leaves_the_display_and_prune_erases_only_its_dag(airflow, deployment, drop, query):
    def prune(answer):
        command = [sys.executable, "-m", "bucketload", "dags", "prune", deployment.dags / "sources"]
        return subprocess.run(
            command, input=answer, env=airflow.environment, capture_output=True, text=True, timeout=120
        )

    def stored():
        return {dag_id for (dag_id,) in deployment.query_metadata("SELECT dag_id FROM dag")}

    drop("removed/a.csv", "id,name\n1,a\n")
    assert airflow.trigger("bucketload_removed").wait() == "success"
    before = stored()
    gone = {"bucketload_removed", "bucketload_lookalike"}
    assert gone <= before

    (deployment.dags / "sources" / "removed.yaml").unlink()
    airflow.api("PUT", f"parseDagFile/{airflow.api('GET', 'dags/bucketload_removed')['file_token']}")
    airflow.wait_until(lambda: airflow.dag_ids() == before - gone, "the DAGs to leave the display")

    declined = prune("n\n")
    assert "1 DAG without a source\n  bucketload_removed\n" in declined.stdout, declined.stderr
    assert stored() == before
    assert prune("y\n").returncode == 0
    assert stored() == before - {"bucketload_removed"}
    assert query("SELECT h.id FROM raw.removed h JOIN bucketload.files f ON f.id = _file_id") == [1]


def test_paths_and_keys_are_never_rendered(airflow, drop, query):
    names = ["{{ 7*7 }}.csv", "{% broken.csv", "$(HOME) `id`; '.csv"]
    keys = [f"hostile/{{{{ run_id }}}}/{name}" for name in names]
    for number, key in enumerate(keys):
        drop(key, f"id,name\n{number},a\n")

    run = airflow.trigger("bucketload_hostile")

    assert run.wait() == "success"
    assert query(
        "SELECT uri FROM raw.hostile h JOIN bucketload.files f ON f.id = _file_id ORDER BY h.id"
    ) == [f"s3://{BUCKET}/{key}" for key in keys]


def test_a_missing_bucket_fails_the_run_without_retries(airflow):
    run = airflow.trigger("bucketload_no_bucket")

    assert run.wait() == "failed"
    assert [(plan["state"], plan["try_number"]) for plan in run.tasks("plan")] == [("failed", 1)]
    assert "no-such-bucket" in log(airflow, run, "plan")
    assert "Planning failed" in log(airflow, run, "summarise")
    assert asset_events(airflow, run) == []


def test_a_broken_source_fails_its_scheduled_runs_with_the_problem(airflow):
    def scheduled_runs():
        return [run for run in airflow.runs("bucketload_broken") if run.id.startswith("scheduled")]

    airflow.wait_for_dag("bucketload_broken")
    run, *_ = airflow.wait_until(scheduled_runs, "a scheduled run")

    assert run.wait() == "failed"
    assert "{{ 7*7 }}: unknown key" in log(airflow, run, "plan")


@pytest.mark.alone
def test_no_secret_is_logged_or_stored_outside_its_connection(airflow, deployment, drop):
    drop("secrets/a.csv", "id,name\n1,a\n")
    assert airflow.trigger("bucketload_secrets").wait() == "success"

    logs = "".join(log.read_text(errors="replace") for log in airflow.home.rglob("*.log"))

    assert "1 batch to load" in logs
    assert SECRET not in logs
    assert "xcom" in deployment.metadata_tables_with("loaded_files")
    assert deployment.metadata_tables_with(SECRET) <= {"connection"}
