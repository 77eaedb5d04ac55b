"""One source under test: put files, load them, and look at the warehouse as a user would."""

import copy
import os
import subprocess
import sys
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import psycopg
import yaml
from psycopg.rows import namedtuple_row

from bucketload.config import read_source
from bucketload.ledger.connection import Ledger
from bucketload.ledger.picks import Pick
from bucketload.pipeline.load import load_batch
from bucketload.pipeline.plan import plan_run
from bucketload.reporting.summary import summarise
from bucketload.storage.s3 import S3


@cache
def clients_of(server):
    """One to set the scene, and the loader's."""
    return server.client(), S3()


class Landing:
    def __init__(self, name, url, server, folder):
        self.name, self.url, self.server = name, url, server
        self.table = f"raw.{name}"
        self.client, self.s3 = clients_of(server)
        self._times = {}
        self.seen_held = set()
        self.source_file = folder / f"{name}.yaml"
        self.configure()

    def __enter__(self):
        self.client.create_bucket(Bucket=self.name)
        self.ledger = Ledger(self.url).__enter__()
        self.connection = psycopg.connect(self.url, autocommit=True, row_factory=namedtuple_row)
        self.connection.execute("create schema if not exists raw")
        return self

    def __exit__(self, *_):
        self.ledger.close()
        self.connection.close()

    def configure(self, **settings):
        self.source_file.write_text(yaml.safe_dump({"path": self.uri(""), **settings}, sort_keys=False))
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

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=f"in/{key}")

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

    def load(self, files=None):
        for key, body in (files or {}).items():
            self.put(key, body)
        run_key = uuid.uuid4().hex
        for batch in self.plan(run_key):
            self.load_batch(batch)
        return summarise(self.source, self.ledger, run_key)

    def start(self, *arguments, **environment):
        """The real command, in a process of its own."""
        environment = (
            os.environ | self.server.environment | {"BUCKETLOAD_WAREHOUSE_URL": self.url} | environment
        )
        command = [sys.executable, "-m", "bucketload", *map(str, arguments)]
        return subprocess.Popen(
            command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def command(self, *arguments, **environment):
        process = self.start(*arguments, **environment)
        output, errors = process.communicate(timeout=120)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def sql(self, query, *values):
        """`{table}` stands for the source's table."""
        cursor = self.connection.execute(query.replace("{table}", self.table), values or None)
        return cursor.fetchall() if cursor.description else None

    def types(self):
        query = """
            select attname, format_type(atttypid, atttypmod) from pg_attribute
            where attrelid = to_regclass(%s) and attnum > 0 and not attisdropped
              and attname not in ('_file_id', '_row_number', '_loaded_at') order by attnum
        """
        short = {"timestamp without time zone": "timestamp", "timestamp with time zone": "timestamptz"}
        short["time without time zone"] = "time"
        return {name: short.get(type, type) for name, type in self.sql(query, self.table)}

    def rows(self, columns=None):
        if not self.sql("select to_regclass(%s) as found", self.table)[0].found:
            return []
        columns = columns or ", ".join(f'"{name}"' for name in self.types())
        query = f"select {columns} from {self.table} order by _file_id, _row_number"
        return self.connection.cursor(row_factory=psycopg.rows.tuple_row).execute(query).fetchall()

    def column(self, expression):
        return [value for (value,) in self.rows(expression)]

    def entries(self):
        return self.sql("select * from bucketload.files where table_name = %s order by id", self.table)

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

    def act(self, operation, *keys, **pick):
        return self.ledger.run(operation, self.source, Pick(patterns=keys, **pick), "me")

    def rejects(self):
        query = """
            select line, column_name, reason, raw from bucketload.rejects
            join bucketload.files on id = file_id where table_name = %s order by id, line
        """
        return self.sql(query, self.table)

    def replaced_rows(self):
        query = """
            select "row" from bucketload.replaced_rows join bucketload.files on id = file_id
            where table_name = %s order by id, "row" -> '_row_number'
        """
        return [row for (row,) in self.sql(query, self.table)]
