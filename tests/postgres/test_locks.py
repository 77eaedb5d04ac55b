"""Several processes at once, meeting at PostgreSQL's locks."""

import json

import psycopg
import pytest

from sandbox.postgres_proxy import Moment
from sandbox.processes import wait_until
from tests.chaos.gate import Gate
from tests.chaos.launcher import all_at_once, launch, succeeds
from tests.conformance.test_concurrency import batch_of_version_2, replaced_versions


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
            with landing.connection.transaction():
                landing.sql("set local lock_timeout = '10s'")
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


def test_newer_version_waits_for_one_that_is_committing(landing):
    batch = batch_of_version_2(landing)
    blocked = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
    with (
        Gate(landing.url, Moment.COMMIT_OF_ROWS) as gate,
        launch(landing, "load-batch", batch.id, url=gate.url) as older,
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


@pytest.mark.parametrize("moment", [Moment.COPY, Moment.COMMIT_OF_ROWS])
def test_twin_does_not_wait_for_ever_on_a_frozen_loader(landing, moment):
    batch = batch_of_version_2(landing)
    command = ("load-batch", batch.id)
    with Gate(landing.url, moment) as gate, launch(landing, *command, url=gate.url) as frozen:
        gate.wait_for_arrival()
        with launch(landing, *command, BUCKETLOAD_LOCK_SECONDS="0.5") as twin:
            succeeds(twin)
        assert landing.column("version") == [2]
        gate.open()
        succeeds(frozen)
    assert (landing.column("version"), replaced_versions(landing)) == ([2], [1])


def test_prune_does_not_take_the_rows_that_a_restore_is_putting_back(landing):
    def waiting():
        query = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
        return landing.connection.execute(query).rowcount

    landing.load({"a.csv": "version\n1\n"})
    landing.load({"a.csv": "version\n2\n"})
    with psycopg.connect(landing.url) as delay:
        delay.execute(f"lock table {landing.table} in share mode")
        with launch(landing, "restore", landing.source_file, "a.csv") as restore:
            wait_until(waiting, "the restore to reach the table")
            with launch(landing, "prune", landing.source_file, "--older-than", 0) as prune:
                wait_until(lambda: prune.exit_code is not None or waiting() == 2, "the prune to end or wait")
                delay.commit()
                assert (restore.wait(), prune.wait()) == (0, 0)
    assert landing.column("version") == [1]


def test_two_reloads_of_an_emptied_table_take_turns(landing, shared_database):
    """If each held the table's lock shared before it asked for it alone, they would wait for each other."""
    landing.load({"a.csv": "id\n1\n"})
    landing.destination.empty(landing.table)
    waiting = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
    with psycopg.connect(shared_database) as in_the_way:
        in_the_way.execute(f"lock table {landing.table}")
        with all_at_once(landing, [("reload", landing.source_file, "--all")] * 2) as reloads:
            wait_until(lambda: landing.connection.execute(waiting).rowcount == 2, "both to wait")
            in_the_way.commit()
            for reload in reloads:
                succeeds(reload)
    assert landing.column("id") == [1]
