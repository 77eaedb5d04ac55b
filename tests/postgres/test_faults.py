"""Faults at a COPY or at its commit, which only PostgreSQL's tables have."""

import pytest

from sandbox.postgres import Postgres
from sandbox.postgres_proxy import Moment
from tests.chaos.checker import BrokenPromise
from tests.chaos.faults import Fault
from tests.chaos.harness import Harness
from tests.chaos.patches import remove_the_guard
from tests.chaos.senders import OneFile
from tests.destinations.postgres import PostgresDestination

SEED = 1


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """Not the server that other tests share, since this one gets crashed."""
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.mark.parametrize("fault", [Fault.RESTART, Fault.CRASH], ids=lambda fault: fault.name)
def test_postgresql_goes_down_as_rows_are_committed(postgres, moto, tmp_path, fault):
    """Too rare for a short run to be sure of meeting."""
    odds = {Moment.COMMIT_OF_ROWS: (1, {fault: 1})}
    with Harness(postgres, moto, PostgresDestination, tmp_path, SEED, [OneFile], odds) as harness:
        harness.play_round()
    assert harness.faults == {(fault, Moment.COMMIT_OF_ROWS): 1}


def freeze_a_loader_while_its_twin_runs(postgres, moto, folder, patches):
    odds = {Moment.COPY: (1, {Fault.FREEZE: 1})}
    with Harness(postgres, moto, PostgresDestination, folder, SEED, [OneFile], odds, patches) as harness:
        harness.play_round([["load", harness.sources[0].file]])
    return harness


def test_twin_takes_over_from_a_frozen_loader(postgres, moto, tmp_path):
    harness = freeze_a_loader_while_its_twin_runs(postgres, moto, tmp_path, [])
    assert harness.events["twin started"]
    assert any("has stopped responding" in log.read_text() for log in tmp_path.glob("round-*.log"))


def test_checker_fails_without_the_guard_on_the_commit(postgres, moto, tmp_path):
    """If the frozen loader has to start its commit again, it replaces its twin's rows instead of doubling them."""
    for attempt in range(5):
        (folder := tmp_path / str(attempt)).mkdir()
        with pytest.raises(BrokenPromise) as broken:
            freeze_a_loader_while_its_twin_runs(postgres, moto, folder, [remove_the_guard])
        if "rows doubled" in broken.value.found:
            return
    pytest.fail("no row was doubled")
