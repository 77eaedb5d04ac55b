"""The DAGs as Airflow parses them."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import fields
from pathlib import Path

import pytest
from airflow.dag_processing.dagbag import DagBag
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import Asset, BaseNotifier
from airflow.sdk.exceptions import AirflowFailException
from airflow.serialization.serialized_objects import DagSerialization

from bucketload.pipeline.checking import check_sources
from bucketload_airflow.events import queue_region
from bucketload_airflow.folder import build_dags
from bucketload_airflow.settings import Settings
from sandbox.airflow import DAGS
from tests.airflow.deployment import MANUAL

ENTRY_FILE = DAGS / "bucketload_dags.py"
GOOD = "path: s3://landing/good/\n"
QUEUE_URL = "https://sqs.eu-west-1.amazonaws.com/123456789012/good"
QUEUED = f"{GOOD}queue_url: {QUEUE_URL}\n"

# Airflow reads .airflowignore with a deprecated class of pathspec's.
pytestmark = pytest.mark.filterwarnings("ignore:GitWildMatchPattern")


@pytest.fixture(autouse=True)
def settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("BUCKETLOAD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("BUCKETLOAD_POD_TEMPLATE", "/etc/bucketload/pod.yaml")


@pytest.fixture
def sources(tmp_path, monkeypatch) -> Path:
    monkeypatch.setenv("BUCKETLOAD_SOURCES_DIR", str(tmp_path))
    return tmp_path


def parse():
    bag = DagBag(DAGS)
    assert bag.import_errors == {}
    return {id: dag for id, dag in bag.dags.items() if id.startswith("bucketload_")}


def test_each_example_source_has_a_dag():
    dags = parse()

    assert sorted(dags) == ["bucketload_events", "bucketload_inventory", "bucketload_orders"]
    assert all(dag.tags == {"bucketload"} for dag in dags.values())


def test_a_dag_plans_then_maps_pods_in_the_pool_then_summarises():
    dag = parse()["bucketload_events"]
    load = dag.get_task("load")

    assert load.upstream_task_ids == {"plan"}
    assert load.downstream_task_ids == {"summarise", "announce", "no_batch_failed"}
    assert issubclass(load.operator_class, KubernetesPodOperator)
    assert (load.is_mapped, load.pool, load.max_active_tis_per_dag) == (True, "warehouse", 2)
    assert dag.get_task("announce").outlets == [Asset("raw.events")]
    assert (dag.max_active_runs, dag.catchup, dag.is_paused_upon_creation) == (1, False, False)


@pytest.mark.parametrize(
    ("schedule", "summary"),
    [("'0 * * * *'", "Asset or 0 * * * *"), ("'@daily'", "Asset or 0 0 * * *"), ("null", "Asset")],
)
def test_a_queue_wakes_the_dag_and_the_schedule_remains(sources, schedule, summary):
    (sources / "good.yaml").write_text(f"{QUEUED}schedule: {schedule}")

    stored = DagSerialization.from_dict(DagSerialization.to_dict(parse()["bucketload_good"]))

    assert stored.timetable.summary == summary
    ((_, asset),) = stored.timetable.asset_condition.iter_assets()
    assert QUEUE_URL in str(asset.watchers[0].trigger)


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("sqs.eu-west-1.amazonaws.com", "eu-west-1"),
        ("sqs-fips.us-gov-east-1.amazonaws.com", "us-gov-east-1"),
        ("cn-north-1.queue.amazonaws.com.cn", "cn-north-1"),
        ("127.0.0.1:5000", None),
    ],
)
def test_a_queues_region_comes_from_its_url(host, region):
    assert queue_region(f"https://{host}/123456789012/a.us-east-2.b") == region


def test_only_default_schedules_are_staggered(sources):
    for number in range(50):
        (sources / f"source_{number}.yaml").write_text(GOOD)
        (sources / f"punctual_{number % 5}.yaml").write_text(f"{GOOD}schedule: '*/5 * * * *'")

    schedules = Counter(dag.schedule for dag in parse().values())

    assert schedules.pop("*/5 * * * *") == 5
    assert sorted(schedules) == [f"{minute}-59/5 * * * *" for minute in range(5)]
    assert max(schedules.values()) <= 20


def test_a_dags_docs_are_its_own_file_in_a_block_that_it_cannot_end(sources):
    text = f"# ```\n# <b>{{{{ 7*7 }}}}</b>\n{GOOD}"
    (sources / "good.yaml").write_text(text)
    (sources / "other.yaml").write_text("path: s3://landing/other/")

    assert parse()["bucketload_good"].doc_md == f"````yaml\n# good.yaml\n{text}````"


def test_the_stored_dag_has_the_trigger_form():
    stored = DagSerialization.from_dict(DagSerialization.to_dict(parse()["bucketload_orders"]))

    assert stored.params.dump() == {
        "reload": None,
        "reload_since": None,
        "reload_before": None,
        "dry_run": False,
    }
    with pytest.raises(Exception, match="dry_run"):
        stored.params.deep_merge({"dry_run": "yes"}).validate()


def test_notifier_objects_are_no_part_of_the_stored_dag():
    def stored(notifier):
        settings = Settings(DAGS / "sources", pod_template="pod.yaml", notifiers=[notifier])
        return DagSerialization.to_json(build_dags(settings)["bucketload_orders"])

    first, second = BaseNotifier(), BaseNotifier()

    assert stored(first) == stored(second)
    assert "Notifier" not in stored(first)


def test_a_large_pool_can_be_filled(monkeypatch):
    monkeypatch.setenv("BUCKETLOAD_POOL", "lake")
    monkeypatch.setenv("BUCKETLOAD_POOL_SLOTS", "40")

    dag = parse()["bucketload_orders"]

    assert (dag.get_task("load").pool, dag.max_active_tasks) == ("lake", 40)


@pytest.mark.parametrize(
    ("file", "text", "dag_id", "problem"),
    [
        ("bad.yaml", "path: [", "bucketload_bad", "bad.yaml is not valid YAML"),
        ("bad.yaml", GOOD + "tabel: x", "bucketload_bad", "tabel: unknown key"),
        ("bad.yaml", GOOD + "'{{ 7*7 }}': x", "bucketload_bad", "{{ 7*7 }}: unknown key"),
        ("bad.yaml", GOOD + "schedule: '61 * * * *'", "bucketload_bad", "bad.yaml: schedule: "),
        ("bad.yaml", GOOD + "schedule: '@sometimes'", "bucketload_bad", "bad.yaml: schedule: "),
        ("bad.yaml", QUEUED + "schedule: '61 * * * *'", "bucketload_bad", "bad.yaml: schedule: "),
        ("Bad name!.yaml", GOOD, "bucketload_Bad_name_", "the file's name must be"),
    ],
)
def test_a_broken_source_shows_its_problem_and_spares_the_others(sources, file, text, dag_id, problem):
    (sources / "good.yaml").write_text(GOOD)
    (sources / file).write_text(text)

    dags = parse()

    assert set(dags) == {"bucketload_good", dag_id}
    assert "load" in dags["bucketload_good"].task_ids
    assert "broken" in dags[dag_id].tags
    assert problem in dags[dag_id].description
    assert problem in dags[dag_id].doc_md
    with pytest.raises(AirflowFailException) as failure:
        dags[dag_id].get_task("plan").python_callable()
    assert problem in str(failure.value)


def test_check_refuses_just_the_schedules_that_airflow_does(sources):
    presets = ["@once", "@continuous", "@quarterly", "@daily", "@midnight", "@reboot", "@sometimes"]
    lines = [
        "0 0 29 2 *",
        "0 6 L * *",
        "0 6 * * mon#2",
        "61 * * * *",
        "*/0 * * * *",
        "0 0 * * 8",
        "a b c d e",
    ]
    for number, schedule in enumerate(presets + lines):
        (sources / f"timed_{number}.yaml").write_text(f"{GOOD}schedule: '{schedule}'")
        (sources / f"queued_{number}.yaml").write_text(f"{QUEUED}schedule: '{schedule}'")

    refused = {Path(line.partition(":")[0]).stem for line in check_sources([sources]).problems}

    assert refused == {
        name.removeprefix("bucketload_") for name, dag in parse().items() if "broken" in dag.tags
    }
    assert len(refused) == 13


def test_two_files_for_one_source_are_a_problem(sources):
    (sources / "web-logs.yaml").write_text(GOOD)
    (sources / "web_logs.yml").write_text(GOOD)

    assert "web-logs.yaml and web_logs.yml" in parse()["bucketload_web_logs"].description


def test_the_sources_folder_may_be_a_config_map(sources):
    (sources / "..2026_03_02").mkdir()
    (sources / "..2026_03_02" / "good.yaml").write_text(GOOD)
    (sources / "..data").symlink_to("..2026_03_02")
    (sources / "good.yaml").symlink_to("..data/good.yaml")

    assert list(parse()) == ["bucketload_good"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("RUNNER", "docker"), ("POOL_SLOTS", "0"), ("POD_TEMPLATE", ""), ("SOURCES_DIR", "/no/such/folder")],
)
def test_a_bad_setting_is_an_import_error_that_names_it(monkeypatch, name, value):
    monkeypatch.setenv(f"BUCKETLOAD_{name}", value)

    (error,) = DagBag(DAGS).import_errors.values()

    assert f"BUCKETLOAD_{name}" in error.splitlines()[-1]


def test_the_manual_lists_every_setting():
    rows = [f"| `{field.name}` | `BUCKETLOAD_{field.name.upper()}` |" for field in fields(Settings)]
    rows = [row.replace("`BUCKETLOAD_NOTIFIERS` ", "") for row in rows]  # Objects fit in no variable.

    assert [row for row in rows if row not in MANUAL.read_text()] == []


def test_parsing_opens_no_socket_and_no_database(sources):
    (sources / "good.yaml").write_text(QUEUED)
    (sources / "bad.yaml").write_text("path: [")
    script = """
import gc, runpy, sys
gc.disable()
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "sqlite3.connect"):
        print("tried", event)
        raise OSError(event)
sys.addaudithook(refuse)
print("built", *sorted(name for name in runpy.run_path(sys.argv[1]) if name.startswith("bucketload_")))
"""
    connections = {f"BUCKETLOAD_{it}_CONN_ID": "absent" for it in ("WAREHOUSE", "AWS", "SLACK")}

    output = subprocess.check_output(
        [sys.executable, "-c", script, ENTRY_FILE], env=os.environ | connections, text=True, timeout=120
    )

    assert "tried" not in output
    assert "built bucketload_bad bucketload_good" in output


def test_a_task_builds_only_its_own_dag(monkeypatch):
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "bucketload_orders")

    assert list(parse()) == ["bucketload_orders"]


@pytest.mark.parametrize(("task_id", "needs_kubernetes"), [("load", True), ("plan", False)])
def test_parsing_imports_no_reader_s3_client_or_driver(sources, task_id, needs_kubernetes):
    (sources / "good.yaml").write_text(QUEUED)
    script = "import gc, runpy, sys; gc.disable(); runpy.run_path(sys.argv[1]); print(*sys.modules)"

    modules = subprocess.check_output(
        [sys.executable, "-c", script, ENTRY_FILE],
        env={**os.environ, "_AIRFLOW_PARSING_CONTEXT_TASK_ID": task_id},
        text=True,
        timeout=120,
    ).split()

    assert "bucketload_airflow.events" in modules
    assert ("kubernetes" in modules) == needs_kubernetes
    assert not {"pyarrow", "numpy", "boto3", "psycopg"} & set(modules)


def test_each_folder_and_warehouse_has_shared_dags_of_its_own(tmp_path):
    def shared(folder, **settings):
        (tmp_path / folder).mkdir(exist_ok=True)
        return sorted(build_dags(Settings(tmp_path / folder, runner="local", **settings)))

    assert shared("sources") == ["bucketload.requests"]
    assert shared("team a", warehouse_conn_id="eu", slack_conn_id="slack") == [
        "bucketload.requests.eu.team_a",
        "bucketload.watch.eu.team_a",
    ]
