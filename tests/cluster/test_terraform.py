"""The Terraform module: what it refuses, what it plans, and the local example, applied to moto and the cluster."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import boto3
import pytest
import yaml
from pyiceberg.catalog import load_catalog

from sandbox.processes import wait_until
from sandbox.s3 import MotoServer
from tests.cluster.harness import latency
from tests.cluster.harness.kubernetes import CommandError, Namespace
from tests.cluster.harness.release import Release
from tests.cluster.harness.terraform import Terraform, copy_module
from tests.destinations import clickhouse

NAMESPACE = Namespace("bucketload-terraform")
DAG_ID = "bucketload_orders"
TIMED_FILES = 5


class MendedMoto(MotoServer):
    module = "tests.cluster.harness.moto_server"


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return copy_module(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="module")
def aws():
    if "E2E_HOST_ADDRESS" not in os.environ:
        pytest.exit("Run these tests with tests/cluster/e2e.sh, so that they act only on its cluster.")
    with MendedMoto(os.environ["E2E_HOST_ADDRESS"]) as server:
        yield server


@pytest.fixture(scope="module")
def example(module, aws):
    terraform = Terraform(module / "examples/local", aws.environment)
    terraform.run("init")
    return terraform


@pytest.fixture(scope="module")
def variables_alone(module):
    """Without a resource, no provider has to start."""
    folder = module.with_name("variables")
    folder.mkdir()
    for name in ("variables.tf", "sources.tf"):
        shutil.copy(module / name, folder)
    return Terraform(folder, {})


GOOD = {
    "bucket": {"name": "landing"},
    "identity": {"type": "pod_identity", "cluster_name": "main"},
    "images": {"airflow": "airflow:1", "loader": "loader:1"},
}


# A plan reports one fault of each variable, so each case spoils several variables in one way each.
@pytest.mark.parametrize(
    "faults",
    [
        {
            "name": ("My_Loader", "name must be up to 24"),
            "bucket": ({"name": "s3://landing"}, "bucket.name must be"),
            "identity": ({"type": "pod_identity"}, "needs identity.cluster_name"),
            "pool": ({"slots": 0}, "pool.slots must be"),
            "secrets": ({"warehouse": "postgresql://user:password@host/database"}, "not their values"),
            "sources": ({"My-Orders": {"path": "s3://landing/"}}, "A source's name must be"),
        },
        {
            "bucket": ({"name": "landing", "kms_key_arn": "alias/landing"}, "must be a key's ARN"),
            "identity": ({"type": "irsa"}, "needs identity.oidc_provider_arn"),
            "sources": ({"orders": {"path": "s3://landing/*.csv"}}, "Every source needs a path"),
        },
        {"sources": ({"orders": {"path": "s3://landing/", "shedule": None}}, "an unknown key")},
        {"sources": ({"orders": {"path": "s3://landing/", "queue_url": "orders"}}, "A queue_url must")},
        {"sources": ({"a": {"path": "s3://landing/", "after_load": {"move_to": "old/"}}}, "move_to must")},
        {"sources": ({"a": {"path": "s3://landing/", "pod": {"service_account": "A_"}}}, "account must")},
    ],
)
def test_bad_variables_are_refused(variables_alone, faults):
    variables_alone.set_variables(**GOOD | {name: value for name, (value, _) in faults.items()})
    with pytest.raises(CommandError) as refusal:
        variables_alone.run("plan")
    for _, message in faults.values():
        assert message in " ".join(str(refusal.value).split())


@pytest.fixture(scope="module")
def mocked_plans(module, aws):
    """The module's own tests, in terraform/tests. They run while the example's apply waits for pods."""
    terraform = Terraform(module, aws.environment)
    terraform.run("init")
    with ThreadPoolExecutor(1) as background:
        yield background.submit(terraform.run, "test")


@pytest.fixture(scope="module")
def outputs(example, aws, mocked_plans):
    """Of the example, applied. moto forgets the AWS side, and the namespace takes the rest with it."""
    values = yaml.safe_load((Path(__file__).parent / "values.yaml").read_text())
    if image := os.environ.get("E2E_POSTGRES_IMAGE"):
        values["postgresql"]["image"] = image
    example.set_variables(
        moto_endpoint=aws.endpoint,
        kubeconfig=os.environ["KUBECONFIG"],
        namespace=NAMESPACE.name,
        helm_values=[json.dumps(values)],
    )
    NAMESPACE.create()
    try:
        NAMESPACE.put_secret("aws-credentials", aws.environment)
        example.run("apply", "-auto-approve")
        yield json.loads(example.run("output", "-json", "bucketload"))
    finally:
        print(NAMESPACE.diagnosis())  # pytest shows it only after a failure.
        NAMESPACE.kubectl("delete", "namespace", NAMESPACE.name, "--timeout", "5m")


def test_plans_with_mocked_providers(outputs, mocked_plans):
    assert " passed, 0 failed" in mocked_plans.result()


def test_a_second_plan_is_empty(example, outputs):
    assert "No changes." in example.run("plan", "-detailed-exitcode")


def test_the_bucket_is_versioned_encrypted_private_and_tidied(outputs, aws):
    s3, bucket = aws.client(), {"Bucket": outputs["bucket_arn"].rpartition(":")[2]}
    assert s3.get_bucket_versioning(**bucket)["Status"] == "Enabled"
    (encryption,) = s3.get_bucket_encryption(**bucket)["ServerSideEncryptionConfiguration"]["Rules"]
    assert encryption["ApplyServerSideEncryptionByDefault"]["SSEAlgorithm"] == "AES256"
    assert list(s3.get_public_access_block(**bucket)["PublicAccessBlockConfiguration"].values()) == [True] * 4
    (rule,) = s3.get_bucket_lifecycle_configuration(**bucket)["Rules"]
    assert rule["AbortIncompleteMultipartUpload"] == {"DaysAfterInitiation": 7}


def test_each_role_trusts_the_service_account_that_names_it(outputs, aws):
    iam = boto3.Session("sandbox", "sandbox", region_name="us-east-1").client(
        "iam", endpoint_url=aws.endpoint
    )
    for role in ("airflow", "loader"):
        account, arn = outputs["service_accounts"][role], outputs["role_arns"][role]
        assert (
            NAMESPACE.get("serviceaccount", account)["metadata"]["annotations"]["eks.amazonaws.com/role-arn"]
            == arn
        )
        (trust,) = iam.get_role(RoleName=arn.rpartition("/")[2])["Role"]["AssumeRolePolicyDocument"][
            "Statement"
        ]
        subject = trust["Condition"]["StringEquals"]["cluster.invalid:sub"]
        assert subject == f"system:serviceaccount:{NAMESPACE.name}:{account}"


def test_a_dropped_file_is_loaded_by_its_event(outputs, aws, capsys):
    release, s3 = Release(NAMESPACE, {}), aws.client()
    with release.log_in() as airflow, release.connect() as warehouse:

        def orders():
            if not warehouse.execute("SELECT to_regclass('raw.orders')").fetchone()[0]:
                return []
            return warehouse.execute("SELECT order_id, zip FROM raw.orders ORDER BY 1").fetchall()

        def drop(order):
            uploaded = datetime.now(UTC)
            s3.put_object(Bucket="landing", Key=f"orders/{order}.csv", Body=f"order_id,zip\n{order},00420\n")
            wait_until(lambda: len(orders()) > order, f"the row of order {order}", timeout=300)
            return uploaded, datetime.now(UTC)

        def finished_runs():
            runs = airflow.runs(DAG_ID)
            assert {run.wait() for run in runs} == {"success"}
            return {run.id: run for run in runs}

        drop(0)  # Not timed: it waits for Airflow to find the DAG and start watching the queue.
        timings = []
        for order in range(1, TIMED_FILES + 1):
            earlier = finished_runs()
            uploaded, queryable = drop(order)
            (run,) = (run for run in finished_runs().values() if run.id not in earlier and run.batches())
            assert airflow.api("GET", run.path)["run_type"] == "asset_triggered"
            timings.append(latency.stages(airflow, run, uploaded, queryable))
        assert orders() == [(order, "00420") for order in range(TIMED_FILES + 1)]

    with capsys.disabled():
        print(f"\n{latency.report(timings)}")


def test_a_source_loads_into_the_lake_through_glue(outputs, aws):
    aws.client().put_object(Bucket="landing", Key="visits/a.csv", Body="id,visited_at\n1,2031-01-31 09:00\n")
    with Release(NAMESPACE, {}).log_in() as airflow:
        assert airflow.trigger("bucketload_visits").wait() == "success"
    keys = {
        "client.access-key-id": "sandbox",
        "client.secret-access-key": "sandbox",
        "client.region": "us-east-1",
    }
    glue = load_catalog(
        "lake", type="glue", **keys, **{"glue.endpoint": aws.endpoint, "s3.endpoint": aws.endpoint}
    )
    table = glue.load_table("raw.visits")
    assert (table.location(), [field.name for field in table.spec().fields]) == (
        "s3://lake/raw/visits",
        ["visited_at_day"],
    )
    assert clickhouse.query(table, aws, "id").to_pydict() == {"id": [1]}
