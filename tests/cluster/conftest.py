"""One cluster and one release, shared by every scenario. e2e.sh starts the cluster and runs pytest in it."""

import json
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import psycopg
import pytest
import yaml

from sandbox.s3 import MotoServer
from sandbox.snowflake import ENVIRONMENT, FakeSnowflake
from tests.cluster.harness import lake
from tests.cluster.harness.airflow import ClusterAirflow
from tests.cluster.harness.kubernetes import Namespace
from tests.cluster.harness.landing import Landing
from tests.cluster.harness.loader_pods import LoaderPods
from tests.cluster.harness.release import Release
from tests.gnupg import GnuPG

NAMESPACE = Namespace("bucketload")
S3_PORT = 15055  # Fixed, because a new endpoint would restart the scheduler of a kept cluster.
SNOWFLAKE_PORT = 15056


# These bring an Airflow of their own, so they run before the shared one starts and after it has stopped.
PLACE = {"test_terraform.py": -1, "test_gitops.py": 1}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: PLACE.get(item.path.name, 0))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and "release" in getattr(item, "fixturenames", ()):
        report.sections.append(("The cluster", NAMESPACE.diagnosis()))
    return report


@pytest.fixture(scope="session")
def cluster_s3() -> Iterator[MotoServer]:
    """moto, at the address by which pods reach this machine."""
    if "E2E_HOST_ADDRESS" not in os.environ:
        pytest.exit("Run these tests with tests/cluster/e2e.sh, so that they act only on its cluster.")
    with MotoServer(os.environ["E2E_HOST_ADDRESS"], S3_PORT) as server:
        yield server


@pytest.fixture(scope="session")
def snowflake(cluster_s3: MotoServer) -> Iterator[FakeSnowflake]:
    with FakeSnowflake(cluster_s3.host, SNOWFLAKE_PORT) as server:
        yield server


@pytest.fixture(scope="session")
def gnupg() -> Iterator[GnuPG]:
    with GnuPG() as sender:
        yield sender


@pytest.fixture(scope="session")
def uninstalled_release(cluster_s3: MotoServer, snowflake: FakeSnowflake) -> Release:
    values = yaml.safe_load((Path(__file__).parent / "values.yaml").read_text())
    values["s3"]["endpoint"] = cluster_s3.endpoint
    values["destinations"] = {"lake": {"existingSecret": "lake"}, "connected": {"connection": "connected"}}
    login = {name: it for name, it in snowflake.connection.items() if name != "private_key"}
    values["destinations"]["snow"] = {
        "type": "snowflake",
        "connection": login,
        "privateKeySecret": "snowflake",
    }
    for pods in ("airflow", "loader"):
        values[pods]["extraEnv"] = [{"name": name, "value": value} for name, value in ENVIRONMENT.items()]
    key = {
        "secretKeyRef": {"name": "vendor-pgp", "key": "key", "optional": True}
    }  # Other namespaces lack it.
    values["loader"]["extraEnv"].append({"name": "VENDOR_PGP_KEY", "valueFrom": key})
    # Keys win over a role, so only a pod that is given none falls back to this.
    values["loader"]["extraEnv"] += [
        {"name": name, "value": it} for name, it in cluster_s3.web_identity.items()
    ]
    values["loader"]["sourceServiceAccounts"] = {"vendor": {}}
    if image := os.environ.get("E2E_POSTGRES_IMAGE"):
        values["postgresql"]["image"] = image
    return Release(NAMESPACE, values)


@pytest.fixture(scope="session")
def landings(
    request: pytest.FixtureRequest, uninstalled_release: Release, cluster_s3: MotoServer
) -> dict[str, Landing]:
    """One for each entry of a test module's `SOURCES`. They come with the install, so none costs an upgrade."""
    landings = {}
    for module in {item.module for item in request.session.items}:
        for name, settings in getattr(module, "SOURCES", {}).items():
            landings[name] = Landing(uninstalled_release, cluster_s3.client())
            landings[name].declare_source(**settings)
    return landings


@pytest.fixture(scope="session")
def release(
    uninstalled_release: Release,
    landings: dict[str, Landing],
    cluster_s3: MotoServer,
    snowflake: FakeSnowflake,
    gnupg: GnuPG,
) -> Release:
    release = uninstalled_release
    NAMESPACE.create()
    NAMESPACE.put_secret(release.values["s3"]["existingSecret"], cluster_s3.environment)
    cluster_s3.client().create_bucket(Bucket="lake")
    NAMESPACE.put_secret("lake", {"settings": json.dumps(lake.settings("lake"))})
    NAMESPACE.put_secret("snowflake", {"private_key": snowflake.private_key})
    NAMESPACE.put_secret("vendor-pgp", {"key": gnupg.new_key("vendor")})
    release.deploy()
    release.wait_for_sources()
    with release.log_in() as airflow:
        lake.add_connection(airflow, "connected")
    return release


@pytest.fixture
def airflow(release: Release) -> Iterator[ClusterAirflow]:
    with release.log_in() as api:
        yield api


@pytest.fixture
def warehouse(release: Release) -> Iterator[psycopg.Connection[Any]]:
    with release.connect() as connection:
        yield connection


@pytest.fixture
def landing(release: Release, cluster_s3: MotoServer) -> Landing:
    return Landing(release, cluster_s3.client())


@pytest.fixture
def loader_pods(release: Release, tmp_path: Path) -> Iterator[LoaderPods]:
    with LoaderPods(release.namespace, tmp_path / "loader-pods.log") as pods:
        yield pods
