import json

import httpx
from prometheus_client.parser import text_string_to_metric_families

from sandbox.processes import free_port, is_listening, wait_until
from tests.files import numbered_csv


def test_source_is_late_until_a_new_file_loads(landing):
    landing.configure(expect_every="24h")
    landing.load()
    assert not landing.health().late
    landing.sql(
        "update bucketload.targets set first_run_at = now() - '25h'::interval where table_name = '{table}'"
    )
    assert landing.health().late
    landing.load({"a.csv": "id\n1\n"})
    assert not landing.health().late

    landing.sql(
        "update bucketload.entries set settled_at = now() - '25h'::interval where source = %s", landing.name
    )
    landing.act("reload")
    landing.load()
    assert landing.health().late
    assert landing.health().last_load


def test_held_file_stays_flagged_through_green_runs_and_a_new_name(landing):
    landing.load({"bad.csv": "id\n1,2\n"})
    assert landing.load({"good.csv": "id\n1\n"}).exit_code == 0
    assert landing.health().held_files == 1
    landing.source = landing.source.model_copy(update={"name": f"{landing.name}_renamed"})
    landing.load()
    assert landing.health().held_files == 1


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


def test_folder_that_waits_long_is_flagged(landing):
    landing.configure(delivery="folder")
    assert landing.load({"d/part-0.csv": numbered_csv(0, 1)}).concerns == []
    landing.sql(
        "update bucketload.entries set seen_at = now() - interval '2h' where source = %s", landing.name
    )
    (warning,) = json.loads(landing.command("status", landing.name, "--json").stdout)["warnings"]
    assert warning["text"] == f"{landing.uri('d/')}: waiting for a _SUCCESS, for over an hour"
