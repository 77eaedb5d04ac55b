"""One source under test: put files, load them, and look at the warehouse as a user would."""

import copy
import os
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import psycopg
import yaml
from psycopg.rows import namedtuple_row

from bucketload.config import own_settings, read_source
from bucketload.ledger import picks, requests
from bucketload.ledger.connection import Ledger
from bucketload.ledger.picks import Pick
from bucketload.pipeline import lost_tables, operations, reloading, restoring
from bucketload.pipeline.answering import answer
from bucketload.pipeline.load import load_batch, load_pending
from bucketload.pipeline.maintenance import maintain
from bucketload.pipeline.plan import plan_run
from bucketload.pipeline.worker import Worker
from bucketload.reporting.health import health_of
from bucketload.reporting.summary import summarise
from bucketload.storage.s3 import S3
from tests.chaos.launcher import launch
from tests.destinations import PATIENCE
from tests.destinations.base import LINEAGE
from tests.destinations.postgres import PostgresDestination
from tests.destinations.values import as_text

OPERATIONS = {
    "accept": operations.accept,
    "accept empty table": lost_tables.accept_empty_table,
    "reload": reloading.reload,
    "restore": restoring.restore,
    "retry": operations.retry,
    "skip": operations.skip,
}


@cache
def clients_of(server):
    """One to set the scene, and the loader's."""
    return server.client(), S3()


@contextmanager
def connections_to(url):
    """The loader's, and the test's own."""
    with (
        Ledger(url) as warehouse,
        psycopg.connect(url, autocommit=True, row_factory=namedtuple_row) as connection,
    ):
        connection.execute("create schema if not exists raw")
        yield warehouse, connection


class Landing:
    """`url` is the ledger's. Without a `destination` and `connections` to share, it opens its own."""

    def __init__(self, name, url, server, folder, destination=None, connections=None):
        self.name, self.url, self.server = name, url, server
        self.table = f"{destination.schema if destination else 'raw'}.{name}"
        self.client, self.s3 = clients_of(server)
        self.destination, self._connections = destination, connections
        self._times = {}
        self.seen_held = set()
        self.source_file = folder / f"{name}.yaml"
        self.configure()

    def __enter__(self):
        self.client.create_bucket(Bucket=self.name)
        with ExitStack() as own:
            self.ledger, self.connection = self._connections or own.enter_context(connections_to(self.url))
            self.destination = self.destination or own.enter_context(
                PostgresDestination(self.url, self.server)
            )
            self._own = own.pop_all()
        return self

    def __exit__(self, *_):
        self._own.close()

    # The source and its bucket

    def configure(self, text="", /, **settings):
        """`text` is more of the source's file, for YAML that has to be spelled just so."""
        selecting = self.destination.settings if self.destination else {}
        if not self.table.startswith("raw."):
            selecting = selecting | {"table": self.table}
        settings = {"path": self.uri(""), **selecting, **settings}
        self.source_file.write_text(yaml.safe_dump(settings, sort_keys=False) + text)
        self.source = read_source(self.source_file)

    def uri(self, key):
        return f"s3://{self.name}/in/{key}"

    def put(self, key, body, **options):
        body = body.encode() if isinstance(body, str) else body
        self.client.put_object(Bucket=self.name, Key=f"in/{key}", Body=body, **options)

    def put_at(self, second, key, body):
        """As if uploaded at that second of 2031, which is how the loader's listings then show it."""
        self.put(key, body)
        self._times[self.uri(key)] = datetime(2031, 1, 1, tzinfo=UTC) + timedelta(seconds=second)

    def copy_to(self, folder, in_parts=False):
        """Copy the source's files to another folder of its bucket. `in_parts` gives them other ETags."""
        for key in self.in_bucket():
            body = self.client.get_object(Bucket=self.name, Key=f"in/{key}")["Body"].read()
            place = {"Bucket": self.name, "Key": folder + key}
            if not in_parts:
                self.client.put_object(**place, Body=body)
                continue
            place["UploadId"] = self.client.create_multipart_upload(**place)["UploadId"]
            etag = self.client.upload_part(**place, PartNumber=1, Body=body)["ETag"]
            self.client.complete_multipart_upload(
                **place, MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": etag}]}
            )

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=f"in/{key}")

    def shorten_pages(self, keys):
        """S3 may end a page of a listing wherever it likes."""

        def limit(params, **_):
            params["MaxKeys"] = keys

        events = self.s3._client.meta.events
        for listing in ("ListObjectsV2", "ListObjectVersions"):
            events.register(f"provide-client-params.s3.{listing}", limit)
            self._own.callback(events.unregister, f"provide-client-params.s3.{listing}", limit)

    # Loading, and operations

    def plan(self, run_key=None, **options):
        s3 = copy.copy(self.s3)
        if self._times:
            s3.pages = lambda folder: (
                [replace(it, modified=self._times.get(it.uri, it.modified)) for it in page]
                for page in self.s3.pages(folder)
            )
        return plan_run(self.source, self.ledger, s3, run_key or uuid.uuid4().hex, **options)

    def load_batch(self, batch):
        return load_batch(batch.id, self.ledger, self.s3)

    def load_batch_apart(self, batch):
        """On a connection of its own, as another loader would."""
        with Ledger(self.url) as warehouse:
            return load_batch(batch.id, warehouse, self.s3)

    def load(self, files=None):
        for key, body in (files or {}).items():
            self.put(key, body)
        run_key = uuid.uuid4().hex
        for batch in self.plan(run_key):
            load_pending(batch.id, self.ledger, self.s3)
        return summarise(self.source, self.ledger, run_key)

    def act(self, operation, *keys, **pick):
        """Do one of OPERATIONS to those files, or to all."""
        pick = Pick(**{"patterns": keys} | pick)
        return operations.perform(self.ledger, OPERATIONS.get(operation, operation), self.source, pick, "me")

    def ask(self, kind, file_id, **terms):
        """As a page would, and then the pod that is sent for. Gives the answer."""
        terms = {"stamp": self.ledger.run(picks.stamp_of, file_id), **terms}
        request_id = self.ledger.run(requests.add, self.source, file_id, requests.Ask(kind), terms, "me")
        self.ledger.run(requests.give_source, request_id, self.source)
        answer(request_id, self.ledger, self.s3)
        return self.ledger.run(requests.with_id, request_id).answer

    def load_with(self, key, **settings):
        """Load a held file under settings of its own."""
        self.act(operations.RetryWith(own_settings.in_full(settings)), key)
        return self.load()

    def before_next_commit(self, monkeypatch, action):
        """Do something once, between a loader's reading of its files and their commit."""
        commit = Worker._commit

        def act_first(*arguments):
            monkeypatch.setattr(Worker, "_commit", commit)
            action()
            return commit(*arguments)

        monkeypatch.setattr(Worker, "_commit", act_first)

    def maintain(self):
        done = []
        maintain(self.source, self.ledger, self.s3, "me", done.append)
        return done

    def audit(self):
        query = "select action, actor from bucketload.audit where table_name = %s order by acted_at"
        return self.sql(query, self.full_table)

    def in_bucket(self, prefix="in/"):
        """The keys below that prefix, without it."""
        listed = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])
        return [it["Key"].removeprefix(prefix) for it in listed]

    def traces_of(self, text):
        """The ledger's tables, and the destination's own tables or files, that have the text anywhere."""
        tables = self.sql("select tablename from pg_tables where schemaname = 'bucketload'")
        query = "select 1 from bucketload.{} it where strpos(lower(it::text), %s) > 0 limit 1"
        found = [name for (name,) in tables if self.sql(query.format(name), text.lower())]
        return found + self.destination.traces_of(self.table, text.lower())

    # The command line

    def run(self, command, *arguments):
        """A command on this source."""
        return self.command(command, self.source_file, *arguments)

    @property
    def environment(self):
        return self.server.environment | self.destination.environment | {"BUCKETLOAD_WAREHOUSE_URL": self.url}

    def start(self, *arguments, **environment):
        """The real command, in a new interpreter."""
        return subprocess.Popen(
            [sys.executable, "-m", "bucketload", *map(str, arguments)],
            env=os.environ | self.environment | environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def command(self, *arguments, fresh=False, **environment):
        """Run it to its end. It is forked, which spares a second of imports, unless it has to start `fresh`."""
        if fresh or any(name.startswith("PYTHON") for name in environment):
            process = self.start(*arguments, **environment)
            output, errors = process.communicate(timeout=120 * PATIENCE)
            return subprocess.CompletedProcess(arguments, process.returncode, output, errors)
        errors = self.source_file.with_name(f"{uuid.uuid4()}.errors.log")
        with launch(self, *arguments, error_log=errors, **environment) as run:
            return subprocess.CompletedProcess(arguments, run.wait(), run.output, errors.read_text())

    # The table, through its destination

    def types(self):
        types = self.destination.types(self.table)
        return {name: type for name, type in types.items() if name not in LINEAGE}

    def rows(self, names=None):
        """Of columns such as "id, name", by file and row. By default LINEAGE is left out, and with "*" it is not."""
        return self._read(names)[1]

    def column(self, name):
        return [value for (value,) in self.rows(name)]

    def text_rows(self, names=None):
        """As `rows`, with every digit and the scale in view."""
        types, rows = self._read(names)
        return [tuple(map(as_text, row, types)) for row in rows]

    def as_kept(self, texts, name):
        """Those texts of a column's values, less any zeros that its destination does not keep."""
        if self.destination.keeps_scale or self.types()[name] != "numeric":
            return texts
        return [text.rstrip("0").rstrip(".") if text and "." in text else text for text in texts]

    def texts(self, name):
        return [text for (text,) in self.text_rows(name)]

    def _read(self, names):
        if not (types := self.destination.types(self.table)):
            return [], []
        if names is None:
            names = [name for name in types if name not in LINEAGE]
        else:
            names = list(types) if names == "*" else names.split(", ")
        assert set(names) <= set(types), f"the table has only the columns {list(types)}"
        order = [name for name in LINEAGE[:2] if name in types]
        rows = self.destination.rows(self.table, [*order, *names])
        if order:  # A user's own rows have no file, and come last.
            rows = sorted(rows, key=lambda row: (row[0] is None, row[: len(order)]))
        return [types[name] for name in names], [row[len(order) :] for row in rows]

    def replaced_rows(self):
        rows = self.destination.replaced_rows(self.table)
        return sorted(rows, key=lambda row: (row["_file_id"], row["_row_number"]))

    # The ledger

    def sql(self, query, *values):
        """In the ledger's database. `{table}` stands for the source's table, for tests of PostgreSQL itself."""
        cursor = self.connection.execute(query.replace("{table}", self.table), values or None)
        return cursor.fetchall() if cursor.description else None

    @property
    def full_table(self):
        return self.destination.full_name(self.table)

    def health(self):
        (only,) = health_of([self.source], self.ledger)
        return only

    def entries(self):
        return self.sql("select * from bucketload.files where table_name = %s order by id", self.full_table)

    def entry(self, key):
        """The newest version's."""
        return [entry for entry in self.entries() if entry.uri == self.uri(key)][-1]

    def states(self):
        return {entry.uri.removeprefix(self.uri("")): entry.state for entry in self.entries()}

    def held(self, key):
        entry = self.entry(key)
        assert entry.state == "held", entry
        self.seen_held.add(key)
        return entry.message

    def causes(self, key):
        return self.sql("select * from bucketload.causes where file_id = %s", self.entry(key).id)

    def follow(self, suggestion):
        """As a program would, with no knowledge of the keys: merge them into the source's file."""

        def merged(old, new):
            if not isinstance(new, dict):
                return new
            old = {"type": old} if isinstance(old, str) else old or {}
            return old | {key: merged(old.get(key), value) for key, value in new.items()}

        self.configure(**merged(yaml.safe_load(self.source_file.read_text()), suggestion["settings"]))

    def gets_past(self, key, cause, suggestion):
        """Whether the suggestion, once followed, leaves the file with no more bad rows and without that cause."""
        self.follow(suggestion)
        self.load()
        same = [it for it in self.causes(key) if (it.kind, it.problem) == (cause.kind, cause.problem)]
        return not same and (cause.line, cause.column_name) not in [it[:2] for it in self.rejects()]

    def rejects(self):
        query = """
            select line, column_name, reason, raw from bucketload.rejects
            join bucketload.files on id = file_id where table_name = %s order by id, line
        """
        return self.sql(query, self.full_table)
