"""The chart as Argo CD applies it in production: rendered without a cluster, with nothing bundled or generated."""

import secrets
from base64 import urlsafe_b64encode
from copy import deepcopy

import httpx
import pytest

from tests.cluster.harness.chart import template
from tests.cluster.harness.kubernetes import Namespace
from tests.cluster.harness.release import Release


@pytest.fixture
def namespace(request, release, landing):
    release.stop_airflow()
    namespace = Namespace(landing.name)
    namespace.create()
    failures = request.session.testsfailed
    yield namespace
    if request.session.testsfailed > failures:
        print(namespace.diagnosis())
    namespace.delete()


def external_database(release, name):
    """A new database on the shared release's server, which is external to any other release."""
    password = secrets.token_hex(16)
    release.as_superuser(
        "postgres", f"CREATE ROLE {name} LOGIN PASSWORD '{password}'", f"CREATE DATABASE {name} OWNER {name}"
    )
    return f"{name}:{password}@{release.name}-postgresql.{release.namespace.name}.svc/{name}"


def test_rendered_manifests_load_into_an_external_warehouse(release, namespace, landing, cluster_s3):
    metadata, warehouse = f"{landing.name}_metadata", f"{landing.name}_warehouse"
    for name, keys in {
        "metadata": {"url": f"postgresql+psycopg://{external_database(release, metadata)}"},
        "warehouse": {"url": f"postgresql://{external_database(release, warehouse)}"},
        "keys": {
            "fernet-key": urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            "jwt-secret": secrets.token_hex(32),
            "api-secret-key": secrets.token_hex(32),
        },
        "bucketload-admin": {"password": secrets.token_hex(16)},
        release.values["s3"]["existingSecret"]: cluster_s3.environment,
    }.items():
        namespace.put_secret(name, keys)
    values = deepcopy(release.values) | {
        "sources": {landing.name: {"path": f"s3://{landing.name}/", "schedule": None}},
        "metadata": {"existingSecret": "metadata"},
        "warehouse": {"existingSecret": "warehouse"},
        "destinations": {},
        "ingress": {"enabled": True, "host": "airflow.example.com"},
        "networkPolicy": {"restrictEgress": True},
    }
    values["airflow"] |= {"existingSecret": "keys", "admin": {"existingSecret": "bucketload-admin"}}
    landing.drop({"orders.csv": b"order_id\n1\n2\n"})

    options = ("--namespace", namespace.name, "--skip-tests")
    manifests = template(values, *options)
    assert template(values, *options) == manifests  # Or Argo CD would never be in sync.
    namespace.kubectl("apply", "--filename", "-", stdin=manifests)
    namespace.kubectl("rollout", "status", "deployment/bucketload-api-server", "--timeout", "8m")

    with Release(namespace, values).log_in() as airflow:
        assert airflow.trigger(landing.dag_id).wait() == "success"
        as_a_proxy = {"Host": "airflow.example.com", "X-Forwarded-Proto": "https"}
        redirect = httpx.get(f"{airflow.url}/auth/login", headers=as_a_proxy, timeout=60, trust_env=False)
        assert redirect.headers["Location"].startswith("https://airflow.example.com/")
    assert release.as_superuser(warehouse, f"SELECT sum(order_id) FROM {landing.table}") == "3"
