"""S3 events that reach a real triggerer and scheduler through moto's SQS."""

import pytest

from tests.airflow.deployment import pool_of


def woken_runs(airflow, source):
    found = airflow.api("GET", f"dags/bucketload_{source}/dagRuns", params={"run_type": "asset_triggered"})
    return found["dag_runs"]


def wakes(deployment, source):
    """How often the source was woken, and whether a wake-up still waits for its run."""
    return deployment.query_metadata(
        """SELECT count(*), EXISTS (SELECT FROM asset_dag_run_queue WHERE target_dag_id = %s)
           FROM asset_event JOIN asset ON asset.id = asset_id WHERE asset.name = %s""",
        [f"bucketload_{source}", f"bucketload.{source}.arrivals"],
    )[0]


def settle(airflow, deployment, source):
    """Wait until the queue is empty and each wake-up has had its run, and count the runs."""

    def is_settled():
        counts = deployment.sqs.get_queue_attributes(
            QueueUrl=deployment.queues[source], AttributeNames=["All"]
        )
        if counts["Attributes"]["ApproximateNumberOfMessages"] != "0" or wakes(deployment, source)[1]:
            return None
        runs = woken_runs(airflow, source)
        return runs if all(run["state"] in ("success", "failed") for run in runs) else None

    airflow.wait_for_dag(f"bucketload_{source}")
    runs = airflow.wait_until(is_settled, f"the runs of {source} to end")
    assert {run["state"] for run in runs} == {"success"}
    return len(runs)


@pytest.mark.alone
def test_an_upload_starts_a_run_and_uploads_during_it_share_one_more(airflow, deployment, drop, query):
    def upload_and_wait_for_wake(key, number):
        before, _ = wakes(deployment, "woken")
        drop(key, f"id,name\n{number},a\n")
        airflow.wait_until(lambda: wakes(deployment, "woken")[0] > before, "a wake-up")

    runs_before = settle(airflow, deployment, "woken")

    with pool_of(airflow, 0):
        upload_and_wait_for_wake("woken/first.csv", 1)
        airflow.wait_until(
            lambda: query("SELECT id FROM bucketload.files WHERE source = 'woken'"), "a listing"
        )
        upload_and_wait_for_wake("woken/{{ 7*7 }} private-name.csv", 2)
        upload_and_wait_for_wake("woken/third.csv", 3)

    assert settle(airflow, deployment, "woken") == runs_before + 2
    assert query("SELECT id FROM raw.woken ORDER BY id") == [1, 2, 3]
    assert deployment.metadata_tables_with("private-name") == set()


def test_a_burst_of_events_is_a_few_runs(airflow, deployment, drop, query):
    runs_before = settle(airflow, deployment, "burst")

    for number in range(100):
        drop(f"burst/{number}.csv", f"id,name\n{number},a\n")
    noise = [{"Id": str(number), "MessageBody": "{% not even JSON"} for number in range(10)]
    for _ in range(10):
        deployment.sqs.send_message_batch(QueueUrl=deployment.queues["burst"], Entries=noise)

    loaded = "SELECT count(*) FROM bucketload.files WHERE source = 'burst' AND state = 'loaded'"
    airflow.wait_until(lambda: query(loaded) == [100], "the files to load")
    runs = settle(airflow, deployment, "burst") - runs_before
    assert runs <= 8
    assert query("SELECT id FROM raw.burst ORDER BY id") == list(range(100))
