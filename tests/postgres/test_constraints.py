"""Things that people do beside the loader, none of which may lose or double a row."""

import psycopg
import pytest

from bucketload.errors import ConfigError
from sandbox.processes import wait_until
from tests.chaos.launcher import launch


def test_renamed_table_is_not_filled_a_second_time(landing):
    landing.load({"a.csv": "id\n1\n"})
    landing.sql(f"alter table {{table}} rename to {landing.name}_new")
    landing.table += "_new"
    landing.configure(table=landing.table)
    with pytest.raises(ConfigError, match="rows that the ledger does not know"):
        landing.load()
    assert landing.column("id") == [1]

    landing.sql("truncate {table}")
    landing.load()
    assert landing.column("id") == [1]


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


@pytest.mark.parametrize("held_uploads", [1, 2])
def test_held_version_that_was_sent_again_and_loaded_is_not_doubled_by_a_retry(landing, held_uploads):
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    landing.configure(on_overwrite="keep_both")
    landing.load({"first.csv": "id\n0\n"})
    landing.sql("alter table {table} add constraint too_strict check (id < 1)")
    for _ in range(held_uploads):
        assert landing.load({"a.csv": "id\n1\n"}).held_files == 1
    landing.sql("alter table {table} drop constraint too_strict")
    assert landing.load({"a.csv": "id\n1\n"}).rows == 1
    with launch(landing, "retry", landing.source_file) as retry:
        assert retry.wait() == 0, retry
    assert landing.column("id") == [0, 1]
