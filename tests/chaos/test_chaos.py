"""No fault loses or doubles a row. `make chaos` runs this for longer."""

import os

import pytest

from sandbox.postgres import Postgres
from tests.chaos.harness import Harness
from tests.chaos.patches import shrink_the_disk
from tests.chaos.senders import SENDERS
from tests.destinations import DESTINATIONS, destination_class

FAULTS = int(os.environ.get("CHAOS_FAULTS", "40"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """Not the server that other tests share, since this one gets crashed."""
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.mark.parametrize("name", DESTINATIONS)
def test_every_row_is_there_once_whatever_goes_wrong(postgres, moto, name, tmp_path):
    print(f"\nseed {SEED}, with logs in {tmp_path}")
    with Harness(
        postgres, moto, destination_class(name), tmp_path, SEED, SENDERS, every_other=[shrink_the_disk]
    ) as harness:
        while harness.faults.total() < FAULTS or harness.rounds <= len(SENDERS):
            assert harness.rounds < FAULTS + len(SENDERS), "the faults are not striking"
            harness.play_round()
        print(harness.report())
