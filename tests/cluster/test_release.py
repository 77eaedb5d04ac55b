"""What `helm install --wait` leaves behind, before any file is loaded."""

import httpx
import psycopg
import pytest

from tests.cluster.harness.chart import template
from tests.cluster.harness.kubernetes import CommandError


def test_airflow_is_healthy_and_has_the_pool(release, airflow):
    def is_healthy():
        health = airflow.api("GET", "monitor/health")
        return all(
            health[part]["status"] == "healthy" for part in ("metadatabase", "scheduler", "dag_processor")
        )

    assert airflow.api("GET", "pools/warehouse")["slots"] == release.values["pool"]["slots"]
    airflow.wait_until(is_healthy, "Airflow to report itself healthy", timeout=60)


def test_airflow_needs_the_generated_password(airflow):
    with httpx.Client(base_url=airflow.url, timeout=60, trust_env=False) as visitor:
        assert visitor.get("/api/v2/dags").status_code == 401
        assert visitor.post("/auth/token", json={"username": "admin", "password": "admin"}).status_code == 401


def test_the_warehouse_role_cannot_open_airflows_database(release):
    with pytest.raises(psycopg.OperationalError, match='permission denied for database "airflow"'):
        release.connect("airflow")


@pytest.mark.parametrize(
    ("account", "granted"),
    [("scheduler", {"pods", "pods/log", "events", "secrets"}), ("loader", set()), ("unprivileged", set())],
)
def test_an_account_has_rights_only_to_what_it_uses(release, account, granted):
    user = f"system:serviceaccount:{release.namespace.name}:{release.name}-{account}"
    rights = release.namespace.kubectl("auth", "can-i", "--list", "--no-headers", "--as", user)
    resources = {line.split()[0] for line in rights.splitlines() if not line.startswith(" ")}
    assert {name for name in resources if not name.startswith("selfsubject")} == granted


def test_keys_rendered_without_the_cluster_cannot_replace_the_real_ones(release):
    secrets = template({}, "--namespace", release.namespace.name, "--show-only", "templates/secrets.yaml")
    with pytest.raises(CommandError) as refusal:
        release.namespace.kubectl("apply", "--dry-run=server", "--filename", "-", stdin=secrets)
    assert str(refusal.value).count("field is immutable") == 3


def test_kubernetes_accepts_every_optional_object(release):
    values = {
        "ingress": {"enabled": True, "host": "airflow.example.com", "className": "nginx"},
        "networkPolicy": {"restrictEgress": True},
        "apiServer": {"replicas": 2},
        "sources": {"orders": {"path": "s3://landing/", "queue_url": "https://queue.example.com/1/orders"}},
    }
    # Under other names, so that the installed objects are no obstacle.
    manifests = template(values, "--namespace", release.namespace.name, "--skip-tests")
    manifests = manifests.replace("bucketload-", "trial-")
    options = ("--dry-run=server", "--validate=strict", "--warnings-as-errors", "--output", "name")
    accepted = release.namespace.kubectl("create", *options, "--filename", "-", stdin=manifests).split()
    assert {
        "ingress.networking.k8s.io/trial-api-server",
        "networkpolicy.networking.k8s.io/trial-default",
        "poddisruptionbudget.policy/trial-api-server",
        "deployment.apps/trial-triggerer",
    } <= set(accepted)
