"""Faults that strike real pods mid-load. They share one run, so that its retry delays overlap."""

from contextlib import suppress

from tests.cluster.harness.gate import Gate
from tests.cluster.harness.kubernetes import CommandError

SOURCES = {"faults": {"batch": {"max_files": 1}}}
ROWS_PER_FILE = 1000
FAILED = ("up_for_retry", "failed")

# A memory file counts against the container but no process, so the kernel kills the largest: the loader.
FILL_MEMORY = (
    "import os\nfile = os.memfd_create('ballast')\nfor _ in range(2048): os.write(file, bytes(1 << 20))"
)


def orders(files):
    def content(file):
        ids = range(file * ROWS_PER_FILE, (file + 1) * ROWS_PER_FILE)
        return ("order_id\n" + "".join(f"{order}\n" for order in ids)).encode()

    return {f"{file}.csv": content(file) for file in files}


def map_index(pod):
    return int(pod["metadata"]["labels"]["map_index"])


def try_number(pod):
    return pod["metadata"]["labels"]["try_number"]


def test_faults_lose_no_row_double_none_and_leave_no_pod(release, landings, airflow, warehouse, loader_pods):
    landing, namespace, slots = landings["faults"], release.namespace, release.values["pool"]["slots"]
    files = 1 + slots + 2  # The first makes the table. Two wait for the slots of the two pods that die.

    def assert_loaded_once(count):
        rows = warehouse.execute(f"SELECT order_id FROM {landing.table} ORDER BY 1").fetchall()
        assert rows == [(order,) for order in range(count * ROWS_PER_FILE)]
        loaded = "SELECT count(*) FROM bucketload.files WHERE source = %s AND state = 'loaded'"
        assert warehouse.execute(loaded, [landing.name]).fetchone() == (count,)

    def wait_for_a_full_pool_at(gate):
        def pods_at_the_gate():
            waiting = gate.waiting()
            pods = [pod for pod in namespace.pods("loader") if pod["status"].get("podIP") in waiting]
            return pods if len(pods) == slots else None

        return airflow.wait_until(pods_at_the_gate, f"{slots} loaders to be about to commit")

    def outcome(pod):
        """The state in which the try that started this pod ends."""
        path = f"{run.path}/taskInstances/load/{map_index(pod)}/tries/{try_number(pod)}"
        airflow.wait_until(lambda: airflow.api("GET", path)["state"] != "running", "the task to notice")
        return airflow.api("GET", path)["state"]

    def task_log(pod):
        path = f"{run.path}/taskInstances/load/logs/{try_number(pod)}"
        return str(airflow.api("GET", path, params={"map_index": map_index(pod)})["content"])

    def stop_task_of(pod):
        """As a rollout does where signals reach the tasks. KubernetesPodOperator alone would report success."""
        release.in_scheduler("sh", "-c", f"kill -TERM {run.batches()[map_index(pod)]['pid']}")

    def clear(index):
        task = {"dag_run_id": run.id, "task_ids": [["load", index]], "only_failed": False, "dry_run": False}
        airflow.api("POST", f"dags/{landing.dag_id}/clearTaskInstances", json=task)

    def has_gone(pod):
        return pod["metadata"]["uid"] not in [it["metadata"]["uid"] for it in namespace.pods("loader")]

    def restart_scheduler():
        (old,) = (pod["metadata"] for pod in namespace.pods("scheduler"))
        namespace.delete_pod(old["name"])
        airflow.wait_until(
            lambda: old["uid"] not in [pod["metadata"]["uid"] for pod in namespace.pods("scheduler")],
            "the scheduler to stop",
        )

    def assert_ends_well():
        assert run.wait() == "success"
        assert [batch["state"] for batch in run.batches()] == ["success"] * (files - 1)
        assert_loaded_once(files)
        airflow.wait_until(lambda: not namespace.pods("loader"), "every loader pod to go", timeout=60)

    landing.drop(orders([0]))
    assert airflow.trigger(landing.dag_id).wait() == "success"
    landing.drop(orders(range(1, files)))

    with Gate(warehouse, landing.table) as gate:
        run = airflow.trigger(landing.dag_id)
        deleted, starved, *_ = wait_for_a_full_pool_at(gate)
        namespace.delete_pod(deleted["metadata"]["name"])
        with suppress(CommandError):  # The command dies with the container.
            namespace.kubectl("exec", starved["metadata"]["name"], "--", "python", "-c", FILL_MEMORY)
        assert outcome(deleted) in FAILED
        assert outcome(starved) in FAILED
        airflow.wait_until(lambda: "ran out of memory" in task_log(starved), "the log to say why", timeout=60)

        airflow.wait_until(lambda: len(loader_pods.started()) >= files, "two pods to take their slots")
        stopped, cleared, *_ = wait_for_a_full_pool_at(gate)
        stop_task_of(stopped)
        clear(map_index(cleared))
        assert outcome(stopped) in FAILED
        airflow.wait_until(lambda: has_gone(cleared), "the cleared task's pod to go")
        wait_for_a_full_pool_at(gate)
        restart_scheduler()

        # Nothing could commit, so a green task would be a false one.
        assert "success" not in [batch["state"] for batch in run.batches()]
        assert_loaded_once(1)
    assert_ends_well()

    pods_before = len(loader_pods.started())
    clear(0)
    assert_ends_well()
    assert len(loader_pods.started()) == pods_before + 1
