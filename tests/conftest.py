"""Real servers, started once and only if a test asks for them."""

import gc
import os
import uuid
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from sandbox.postgres import Postgres
from sandbox.s3 import LeanMotoServer
from tests import state_diagram
from tests.destinations import destination_class
from tests.landing import Landing, connections_to

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("deep", max_examples=2000, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=32)
settings.load_profile(
    os.environ.get("HYPOTHESIS_PROFILE", "brief" if os.environ.get("TEST_BRIEFLY") else "seeded")
)

# These run first, in this order. At the end, one of them would leave the other workers idle.
LONGEST = ("airflow/", "chaos/", "s3_faults", "limits", "advice", "parsers", "model", "promise", "postgres/")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One for each core, and one that mostly waits for Airflow. More would only repeat the servers' start."""
    return min(os.cpu_count() or 1, 6) + 1


def rank(item):
    return next((place for place, part in enumerate(LONGEST) if part in item.nodeid), len(LONGEST))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """A file's tests stay on one worker, so that its fixtures are made once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))
    yield
    items.sort(key=rank)


def pytest_sessionstart():
    gc.set_threshold(100_000)


def pytest_collection_finish():
    """Spare every garbage collection a walk through all that has been imported, which includes Airflow."""
    gc.freeze()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres"), durable=False) as server:
        yield server


@pytest.fixture(scope="session")
def moto():
    with LeanMotoServer() as server, mock.patch.dict(os.environ, server.environment):
        yield server


@pytest.fixture(scope="session")
def shared_database(postgres):
    url = postgres.create_database("shared")
    state_diagram.enforce(url)
    return url


@pytest.fixture
def landing(new_landing):
    """A bucket and a table of its own. Whatever a test has seen held must then yield to its first suggestion."""
    with new_landing() as landing:
        yield landing
        for key in sorted(landing.seen_held):
            for cause in [it for it in landing.causes(key) if it.suggestions][:1]:
                assert landing.gets_past(key, cause, cause.suggestions[0]), cause


@pytest.fixture
def new_landing(shared_database, shared_connections, moto, destination, tmp_path):
    """For a test that needs more than one."""
    return lambda: Landing(
        f"t{uuid.uuid4().hex[:12]}", shared_database, moto, tmp_path, destination, shared_connections
    )


@pytest.fixture(scope="session")
def shared_connections(shared_database):
    """A new session would cost more than most tests do."""
    with connections_to(shared_database) as connections:
        yield connections


@pytest.fixture(scope="session")
def destination(request, shared_database, moto):
    """Where the tables are: in each destination for tests/conformance and tests/chaos, and otherwise in PostgreSQL."""
    with (
        destination_class(getattr(request, "param", "postgres"))(shared_database, moto) as destination,
        mock.patch.dict(os.environ, destination.environment),
    ):
        yield destination


@pytest.fixture
def small_disk(monkeypatch):
    """A scratch disk of 100 kB, of which no file may overfill its share. Gives that size."""
    monkeypatch.setenv("BUCKETLOAD_SCRATCH_MB", "0.1")
    monkeypatch.setattr("bucketload.storage.scratch.IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr("bucketload.pipeline.batching._GROUP_BYTES", 10_000)
    # Chunks are as much smaller, so that a file has many.
    monkeypatch.setattr("bucketload.formats.files.read_file.__defaults__", (200_000, ""))
    return 100_000
