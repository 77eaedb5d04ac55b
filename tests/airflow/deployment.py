"""The one Airflow that the scheduler's tests share, set up as the manual says for an existing Airflow.

It runs the manual's DAG file, and finds the warehouse and AWS through connections alone.
"""

import json
import re
from contextlib import contextmanager

import boto3
import psycopg
import yaml
from psycopg import sql

from sandbox.airflow import DAGS, POOL_SLOTS, Airflow
from sandbox.processes import LOOPBACK
from tests.airflow.inboxes import Mailbox, Webhook

MANUAL = DAGS.parent / "docs" / "existing-airflow.md"
BUCKET = "scheduler-tests"
MAX_MAP_LENGTH = 3
SECRET = "not4anyone2see"
PASSWORD = f"{SECRET} '@/%\\"
SOURCES = {
    "quiet": {},
    "held": {"batch": {"max_files": 1}},
    "cleared": {},
    "mended": {"columns": {"id": "bigint"}},
    "reused": {},
    "backlog": {"batch": {"max_files": 1}},
    "hostile": {"path": f"s3://{BUCKET}/hostile/{{{{ run_id }}}}/"},
    "no_bucket": {"path": "s3://no-such-bucket/"},
    "secrets": {},
    "small": {},
    "reloaded": {},
    "removed": {},
    "noisy": {"columns": {"id": "bigint"}, "expect_every": "1s"},
    "forbidden": {"table": "public.forbidden"},
    "cut_off": {},
    "flapping": {"path": "s3://comes-and-goes/"},
    "manual": {"expect_every": "1s"},
    "asleep": {"expect_every": "1s", "schedule": "@yearly"},
    "woken": {},
    "burst": {"schedule": "@yearly"},
}
WITH_QUEUES = ("woken", "burst")

_NOTIFYING = """
from dataclasses import replace
from airflow.sdk import DAG, BaseNotifier

class Diary(BaseNotifier):
    template_fields = ("line",)
    line = "{{ bucketload.title }}: {{ bucketload.text }}"

    def notify(self, context):
        with open(settings.sources_dir.parent / "diary.txt", "a") as diary:
            print(self.line, file=diary)

settings = replace(settings, slack_conn_id="slack", email_to="on-call@example.com", notifiers=[Diary()])
if (settings.sources_dir / "removed.yaml").exists():
    somebody_elses = DAG("bucketload_lookalike", tags=["bucketload"])
"""
WATCH = "bucketload.watch.warehouse"
_WATCH_WAITS = f"""
if "{WATCH}" in globals():  # It would tell of late sources in the middle of other scenarios.
    globals()["{WATCH}"].is_paused_upon_creation = True
"""


@contextmanager
def pool_of(airflow, slots):
    """Gives a function that resizes the pool again."""

    def resize(slots):
        airflow.api(
            "PATCH", "pools/warehouse", json={"pool": "warehouse", "slots": slots, "include_deferred": False}
        )

    resize(slots)
    try:
        yield resize
    finally:
        resize(POOL_SLOTS)


class WatchedAirflow(Airflow):
    """Scenarios ask for their runs' states all the time, which costs the database far less than the API."""

    def __init__(self, home, metadata_url, environment, metadata):
        super().__init__(home, metadata_url, environment, triggerer=True)
        self._metadata = metadata

    def state_of(self, run):
        query = "SELECT state FROM dag_run WHERE dag_id = %s AND run_id = %s"
        return self._metadata.execute(query, [run.dag_id, run.id]).fetchone()[0]


class Deployment:
    def __init__(self, postgres, moto, folder):
        self._postgres, self._moto, self._folder = postgres, moto, folder
        self.dags = folder / "dags"
        self.slack, self.mail = Webhook(), Mailbox()
        self.metadata_url = postgres.create_database("scheduler_tests_airflow")
        self.warehouse_url = postgres.create_database("scheduler_tests_warehouse")
        with psycopg.connect(self.warehouse_url) as connection:
            connection.execute(sql.SQL("CREATE ROLE scheduler_tests LOGIN PASSWORD {}").format(PASSWORD))
            connection.execute("GRANT CREATE ON DATABASE scheduler_tests_warehouse TO scheduler_tests")
            connection.execute(
                "REVOKE CREATE ON SCHEMA public FROM PUBLIC"
            )  # The default from PostgreSQL 15.
        self.s3 = moto.client()
        self.s3.create_bucket(Bucket=BUCKET)
        self.sqs = boto3.client("sqs", endpoint_url=moto.endpoint)
        self.queues = {name: self.sqs.create_queue(QueueName=name)["QueueUrl"] for name in WITH_QUEUES}
        self._notify_queues()

    @contextmanager
    def airflow(self):
        environment = {
            "AIRFLOW__CORE__DAGS_FOLDER": str(self._write_dags()),
            "AIRFLOW__CORE__MAX_MAP_LENGTH": str(MAX_MAP_LENGTH),
            "AIRFLOW__DAG_PROCESSOR__STALE_DAG_THRESHOLD": "3",
            "AIRFLOW__SCHEDULER__PARSING_CLEANUP_INTERVAL": "2",
            "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",  # Other tests have use for the CPU.
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with (
            self.slack,
            self.mail,
            psycopg.connect(self.metadata_url, autocommit=True) as metadata,
            WatchedAirflow(self._folder / "airflow", self.metadata_url, environment, metadata) as airflow,
        ):
            for connection in self._connections():
                airflow.api("POST", "connections", json=connection)
            yield airflow

    def query_metadata(self, statement, parameters=None):
        with psycopg.connect(self.metadata_url) as database:
            return database.execute(statement, parameters).fetchall()

    def metadata_tables_with(self, text):
        search = sql.SQL("SELECT {} FROM {} AS it WHERE strpos(it::text, {}) > 0")
        tables = self.query_metadata("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        searches = [search.format(table, sql.Identifier(table), text) for (table,) in tables]
        return {table for (table,) in self.query_metadata(sql.SQL(" UNION ALL ").join(searches))}

    def _notify_queues(self):
        configurations = [
            {
                "QueueArn": f"arn:aws:sqs:us-east-1:123456789012:{name}",
                "Events": ["s3:ObjectCreated:*"],
                "Filter": {"Key": {"FilterRules": [{"Name": "prefix", "Value": f"{name}/"}]}},
            }
            for name in self.queues
        ]
        self.s3.put_bucket_notification_configuration(
            Bucket=BUCKET, NotificationConfiguration={"QueueConfigurations": configurations}
        )

    def _write_dags(self):
        dags = self.dags
        (dags / "sources").mkdir(parents=True)
        *settings, loop = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1].splitlines()
        (dags / "bucketload_dags.py").write_text("\n".join([*settings, _NOTIFYING, loop, _WATCH_WAITS]))
        for name, settings in SOURCES.items():
            source = {"path": f"s3://{BUCKET}/{name}/", "schedule": None, "queue_url": self.queues.get(name)}
            (dags / "sources" / f"{name}.yaml").write_text(yaml.safe_dump(source | settings))
        (dags / "sources" / "broken.yaml").write_text("'{{ 7*7 }}': 1")
        return dags

    def _connections(self):
        yield {
            "connection_id": "slack",
            "conn_type": "slackwebhook",
            "password": f"{self.slack.url}/{SECRET}",
        }
        yield {
            "connection_id": "smtp_default",
            "conn_type": "smtp",
            "host": LOOPBACK,
            "port": self.mail.port,
            "extra": json.dumps(
                {"from_email": "bucketload@example.com", "disable_tls": True, "disable_ssl": True}
            ),
        }
        yield {
            "connection_id": "warehouse",
            "conn_type": "postgres",
            "host": LOOPBACK,
            "port": self._postgres.port,
            "schema": "scheduler_tests_warehouse",
            "login": "scheduler_tests",
            "password": PASSWORD,
        }
        yield {
            "connection_id": "landing",
            "conn_type": "aws",
            "login": "sandbox",
            "password": f"aws-{SECRET}",
            "extra": json.dumps(
                {"endpoint_url": self._moto.endpoint, "aws_session_token": f"token-{SECRET}"}
            ),
        }
