import httpx
from prometheus_client.parser import text_string_to_metric_families

from bucketload.ledger.picks import Pick
from bucketload.pipeline import reloading
from bucketload.reporting.health import health_of
from sandbox.processes import free_port, is_listening, wait_until


def health(landing):
    (only,) = health_of([landing.source], landing.ledger)
    return only


def test_source_is_late_until_a_new_file_loads(landing):
    landing.configure(expect_every="24h")
    landing.load()
    assert not health(landing).late
    landing.sql(
        "update bucketload.targets set first_run_at = now() - '25h'::interval where table_name = '{table}'"
    )
    assert health(landing).late
    landing.load({"a.csv": "id\n1\n"})
    assert not health(landing).late

    landing.sql(
        "update bucketload.entries set settled_at = now() - '25h'::interval where source = %s", landing.name
    )
    landing.ledger.run(reloading.reload, landing.source, Pick(), "me")
    landing.load()
    assert health(landing).late
    assert health(landing).last_load


def test_held_file_stays_flagged_through_green_runs_and_a_new_name(landing):
    landing.load({"bad.csv": "id\n1,2\n"})
    assert landing.load({"good.csv": "id\n1\n"}).exit_code == 0
    assert health(landing).held_files == 1
    landing.source = landing.source.model_copy(update={"name": f"{landing.name}_renamed"})
    landing.load()
    assert health(landing).held_files == 1


def samples(text):
    families = text_string_to_metric_families(text)
    return {
        (it.name.removeprefix("bucketload_"), it.labels.get("source")): it.value
        for f in families
        for it in f.samples
    }


def test_metrics(landing):
    landing.load({"good.csv": "id\n1\n2\n", "bad.csv": "id\n1,2\n"})
    landing.put("waiting.csv", "id\n3\n")
    landing.plan()
    folder = landing.source_file.parent
    (folder / "broken.yaml").write_text("path: nowhere")
    port = free_port()
    with landing.start("metrics", folder, "--port", port) as server:
        try:
            wait_until(lambda: is_listening(port), "the metrics server")
            found = samples(httpx.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text)
        finally:
            server.terminate()
    expected = {"backlog_files": 1, "backlog_bytes": 5, "held_files": 1, "loaded_rows_total": 2, "late": 0}
    assert {name: found[name, landing.name] for name in expected} == expected
    assert ("last_load_age_seconds", landing.name) in found
    assert (found["source_broken", "broken"], found["warehouse_up", None]) == (1, 1)

    down = landing.command(
        "metrics", folder, BUCKETLOAD_WAREHOUSE_URL=f"postgresql://127.0.0.1:{free_port()}/db"
    )
    assert samples(down.stdout)["warehouse_up", None] == 0
