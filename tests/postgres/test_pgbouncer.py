"""The tests of several processes again, through PgBouncer in transaction mode."""

import pytest

from bucketload.ledger.connection import Ledger
from sandbox import pgbouncer
from tests.chaos.servers import skip_without
from tests.conformance.test_concurrency import (  # noqa: F401
    test_first_runs_race_to_make_the_ledger_and_the_table,
    test_newer_version_overtakes_one_that_was_already_read,
    test_old_batch_cleared_after_a_newer_version_landed,
)
from tests.postgres.test_locks import (  # noqa: F401
    test_eight_loaders_bring_new_columns_beside_a_long_query_and_a_view,
    test_newer_version_waits_for_one_that_is_committing,
    test_twin_does_not_wait_for_ever_on_a_frozen_loader,
)


@pytest.fixture(scope="module")
def pool(shared_database):
    skip_without(pgbouncer.find_program(), "PgBouncer")
    with pgbouncer.PgBouncer(shared_database) as pool:
        yield pool


@pytest.fixture
def landing(landing, pool):
    """The test's own queries still go straight to PostgreSQL."""
    landing.url = pool.url
    with Ledger(pool.url) as landing.ledger:
        yield landing
