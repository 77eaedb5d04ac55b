"""Several processes at once, on direct connections and through PgBouncer in transaction mode."""

import json
import uuid
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from bucketload.warehouse import Warehouse
from sandbox import pgbouncer
from sandbox.postgres_proxy import Moment
from sandbox.processes import wait_until
from tests.chaos.gate import Gate
from tests.chaos.launcher import launch
from tests.chaos.servers import skip_without


@pytest.fixture(scope="module", params=["direct", "pgbouncer"])
def loaders_url(request, shared_database):
    if request.param == "direct":
        yield shared_database
        return
    skip_without(pgbouncer.find_program(), "PgBouncer")
    with pgbouncer.PgBouncer(shared_database) as pool:
        yield pool.url


@pytest.fixture
def landing(landing, loaders_url):
    """The test's own queries still go straight to PostgreSQL."""
    landing.warehouse.close()
    landing.url, landing.warehouse = loaders_url, Warehouse(loaders_url)
    return landing


@contextmanager
def all_at_once(landing, commands, **options):
    with ExitStack() as stack:
        yield [stack.enter_context(launch(landing, *command, **options)) for command in commands]


def succeeds(command):
    assert command.wait() == 0, command
    assert "deadlock" not in command.output


def test_eight_loaders_bring_new_columns_beside_a_long_query_and_a_view(landing, shared_database):
    landing.configure(batch={"max_files": 1})
    landing.load({"first.jsonl": '{"id": 100}'})
    landing.sql("create view {table}_ids as select id from {table}")
    for number in range(8):
        landing.put(f"{number}.jsonl", json.dumps({"id": number, f"own_{number}": number, "shared": "x"}))
    commands = [("load-batch", batch.id) for batch in landing.plan()]
    assert len(commands) == 8

    with psycopg.connect(shared_database) as long_query:
        long_query.execute(f"select * from {landing.table}_ids")
        with all_at_once(landing, commands, BUCKETLOAD_LOCK_SECONDS="5") as loaders:
            wait_until(
                lambda: all("waiting for a lock" in it.output for it in loaders), "every loader to wait"
            )
            # Other people's queries get through meanwhile.
            landing.sql("set lock_timeout = '10s'")
            assert landing.sql("select id from {table}_ids") == [(100,)]
            long_query.commit()
            for loader in loaders:
                succeeds(loader)

    assert set(landing.types()) == {"id", "shared", *(f"own_{number}" for number in range(8))}
    assert sorted(landing.sql("select id from {table}_ids")) == [(id,) for id in (*range(8), 100)]
    for number in range(8):
        assert landing.sql(f"select id, shared from {{table}} where own_{number} is not null") == [
            (number, "x")
        ]


def test_first_runs_race_to_make_the_ledger_and_the_table(landing, postgres):
    name = f"empty{uuid.uuid4().hex}"
    direct_url = postgres.create_database(name)
    landing.configure(batch={"max_files": 2})
    for number in range(6):
        landing.put(f"{number}.csv", f"id\n{number}\n")
    url = f"{landing.url.rpartition('/')[0]}/{name}"
    with all_at_once(landing, [("load", landing.source_file)] * 4, url=url) as runs:
        for run in runs:
            succeeds(run)
    with psycopg.connect(direct_url) as connection:
        assert sorted(connection.execute(f"select id from {landing.table}")) == [(id,) for id in range(6)]
        assert connection.execute("select state from bucketload.files").fetchall() == [("loaded",)] * 6


@pytest.fixture
def batch_of_version_2(landing):
    """Version 1 is loaded."""
    landing.configure(duplicates="load")  # Otherwise the lock on the file's contents would hide a race.
    landing.load({"a.csv": "version\n1\n"})
    landing.put("a.csv", "version\n2\n")
    return landing.plan()[0]


def replaced_versions(landing):
    return [row["version"] for row in landing.replaced_rows()]


def test_newer_version_overtakes_one_that_was_already_read(landing, batch_of_version_2):
    with (
        Gate(landing.url, Moment.COMMIT, Moment.BEGIN) as gate,
        launch(landing, "load-batch", batch_of_version_2.id, url=gate.url) as slow,
    ):
        gate.wait_for_arrival()
        landing.load({"a.csv": "version\n3\n"})
        gate.open()
        succeeds(slow)
    assert (landing.column("version"), replaced_versions(landing)) == ([3], [1])
    assert [entry.state for entry in landing.entries()] == ["replaced", "missing", "loaded"]


def test_newer_version_waits_for_one_that_is_committing(landing, batch_of_version_2):
    blocked = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
    with (
        Gate(landing.url, Moment.COMMIT_OF_ROWS) as gate,
        launch(landing, "load-batch", batch_of_version_2.id, url=gate.url) as older,
    ):
        gate.wait_for_arrival()
        landing.put("a.csv", "version\n3\n")
        with launch(landing, "load", landing.source_file) as newer:
            wait_until(lambda: landing.connection.execute(blocked).rowcount, "the newer version to wait")
            assert landing.column("version") == [1]
            gate.open()
            succeeds(older)
            succeeds(newer)
    assert (landing.column("version"), replaced_versions(landing)) == ([3], [1, 2])


@pytest.mark.parametrize("had_finished", [True, False])
def test_old_batch_cleared_after_a_newer_version_landed(landing, batch_of_version_2, had_finished):
    if had_finished:
        landing.load_batch(batch_of_version_2)
    landing.load({"a.csv": "version\n3\n"})
    before = landing.rows("*"), landing.entries(), landing.replaced_rows()
    assert landing.load_batch(batch_of_version_2).exit_code == 0
    assert (landing.rows("*"), landing.entries(), landing.replaced_rows()) == before
    assert landing.column("version") == [3]


@pytest.mark.parametrize("moment", [Moment.COPY, Moment.COMMIT_OF_ROWS])
def test_twin_does_not_wait_for_ever_on_a_frozen_loader(landing, batch_of_version_2, moment):
    command = ("load-batch", batch_of_version_2.id)
    with Gate(landing.url, moment) as gate, launch(landing, *command, url=gate.url) as frozen:
        gate.wait_for_arrival()
        with launch(landing, *command, BUCKETLOAD_LOCK_SECONDS="0.5") as twin:
            succeeds(twin)
        assert landing.column("version") == [2]
        gate.open()
        succeeds(frozen)
    assert (landing.column("version"), replaced_versions(landing)) == ([2], [1])
