"""Notifications from the shared scheduler, sent by Airflow's own notifiers to loopback servers."""

import json
from unittest import mock

import pytest

from tests.airflow.deployment import SECRET, WATCH

HOSTILE = "{{ 7*7 }} <!channel> <b>&.csv"


def times_said(words, titles):
    return sum(words in title for title in titles)


def test_held_files_and_lateness_are_told_once_as_text_and_a_failed_send_is_repeated(
    airflow, deployment, drop, query
):
    slack, mail = deployment.slack, deployment.mail
    drop(f"noisy/{HOSTILE}", "id\n{% x\n")
    with mock.patch.object(slack, "down_for", "noisy"):
        assert airflow.trigger("bucketload_noisy").wait() == "failed"
    assert slack.about("noisy") == []
    (email,) = mail.about("noisy")
    overdue = (
        "SELECT now() > first_run_at + interval '1s' FROM bucketload.targets WHERE table_name = 'raw.noisy'"
    )
    airflow.wait_until(lambda: query(overdue) == [True], "the source to be late")

    assert airflow.trigger("bucketload_noisy").wait() == "success"

    (message,) = slack.about("noisy")
    assert message["text"] == "bucketload: noisy holds 1 file and is late"
    heading, body = (block["text"] for block in message["blocks"])
    assert f"<{airflow.url}/dags/bucketload_noisy/runs/" in heading["text"]
    assert body["type"] == "plain_text"
    assert "{{ 7*7 }} &lt;!channel&gt; &lt;b&gt;&amp;.csv" in body["text"]
    assert (
        f"line 2, column id: a value does not fit its column. See {airflow.url}/bucketload/dags/"
        in body["text"]
    )
    assert email["To"] == "on-call@example.com"
    assert "{{ 7*7 }} &lt;!channel&gt; &lt;b&gt;&amp;.csv" in email.get_body().get_content()
    assert (deployment.dags / "diary.txt").read_text().count(HOSTILE) == 1

    drop("noisy/second.csv", "id\ny\n")
    assert airflow.trigger("bucketload_noisy").wait() == "failed"

    assert [it["text"] for it in slack.about("noisy")[1:]] == ["bucketload: noisy holds 2 files"]
    subjects = [it["Subject"] for it in mail.about("noisy")]
    assert [times_said(words, subjects) for words in ("holds 1", "holds 2", "late", "failed")] == [1, 1, 1, 0]
    logs = "".join(log.read_text(errors="replace") for log in airflow.home.rglob("*.log"))
    assert "Could not notify Slack" in logs
    assert SECRET not in logs
    assert "{% x" not in logs + body["text"] + email.get_body().get_content()


def test_a_failure_is_told_once_and_again_when_it_returns(airflow, deployment):
    def run_and_count():
        return airflow.trigger("bucketload_flapping").wait(), len(deployment.slack.about("flapping"))

    assert [run_and_count(), run_and_count()] == [("failed", 1), ("failed", 1)]
    deployment.s3.create_bucket(Bucket="comes-and-goes")
    assert run_and_count() == ("success", 1)
    deployment.s3.delete_bucket(Bucket="comes-and-goes")
    assert run_and_count() == ("failed", 2)

    email, _ = deployment.mail.about("flapping")
    assert email["Subject"] == "bucketload: flapping failed"
    assert "comes-and-goes" in email.get_body().get_content()


def test_a_load_that_fails_is_told(airflow, deployment, drop):
    drop("forbidden/a.csv", "id,name\n1,a\n")

    assert airflow.trigger("bucketload_forbidden").wait() == "failed"

    (message,) = deployment.slack.about("forbidden")
    assert message["text"] == "bucketload: forbidden failed"
    assert "1 file did not load" in message["blocks"][1]["text"]["text"]


@pytest.mark.alone
def test_a_warehouse_out_of_reach_is_told_and_clears_no_other_trouble(airflow, deployment):
    def name_database(name):
        deployment.query_metadata(
            "UPDATE connection SET schema = %s WHERE conn_id = 'warehouse' RETURNING id", [name]
        )

    memory = "bucketload_cut_off.notified"
    airflow.api("POST", "variables", json={"key": memory, "value": json.dumps({"Slack": {"held": 7}})})
    name_database("absent")
    try:
        assert airflow.trigger("bucketload_cut_off").wait() == "failed"
    finally:
        name_database("scheduler_tests_warehouse")

    (message,) = deployment.slack.about("cut_off")
    assert "warehouse" in message["blocks"][1]["text"]["text"]
    assert json.loads(airflow.api("GET", f"variables/{memory}")["value"])["Slack"] == {"held": 7, "failed": 0}


def test_a_broken_source_is_told_once(airflow, deployment):
    assert airflow.trigger("bucketload_broken").wait() == "failed"

    (message,) = deployment.slack.about("broken")
    assert "{{ 7*7 }}: unknown key" in message["blocks"][1]["text"]["text"]


@pytest.mark.alone
def test_late_sources_without_runs_are_told_once(airflow, deployment):
    def told():
        return [[it["text"] for it in deployment.slack.about(name)] for name in ("manual", "asleep")]

    airflow.wait_until(lambda: airflow.runs("bucketload_asleep"), "its one scheduled run")[0].wait()
    airflow.api("PATCH", "dags/bucketload_asleep", json={"is_paused": True})
    airflow.api("PATCH", f"dags/{WATCH}", json={"is_paused": False})
    try:
        airflow.wait_until(lambda: airflow.trigger(WATCH).wait() and all(told()), "both to be told")
        assert airflow.trigger(WATCH).wait() == "success"
    finally:
        airflow.api("PATCH", f"dags/{WATCH}", json={"is_paused": True})
    assert told() == [["bucketload: manual is late"], ["bucketload: asleep is late"]]
