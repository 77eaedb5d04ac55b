"""Where each AWS service's requests are addressed. None of them is sent."""

import json
import os

import pytest
from botocore.httpsession import URLLib3Session

from bucketload.config import Source
from bucketload_airflow.events import _Queue
from bucketload_airflow.settings.connections import AwsAccess, Connections

STORE, OTHER = "http://127.0.0.1:9000", "http://127.0.0.1:9324"
AT_AWS = "https://sqs.eu-west-1.amazonaws.com"
ELSEWHERE = "http://localhost:4566"


class Addressed(Exception):
    """Raised with a request's URL, in place of sending it."""


@pytest.fixture(autouse=True)
def nothing_is_sent(monkeypatch):
    def send(_, request):
        raise Addressed(request.url.rstrip("/"))

    monkeypatch.setattr(URLLib3Session, "send", send)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def connect(monkeypatch):
    def connect(**extra):
        login = {"conn_type": "aws", "login": "sandbox", "password": "sandbox"}
        monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(login | {"extra": extra}))
        return Connections(aws_conn_id="lake")

    return connect


def address_of(call):
    with pytest.raises(Addressed) as request:
        call()
    return str(request.value)


@pytest.mark.parametrize(
    ("services", "sts"),
    [({}, "https://sts.eu-west-1.amazonaws.com"), ({"sts": {"endpoint_url": OTHER}}, OTHER)],
)
def test_a_connections_endpoint_is_not_where_roles_are_assumed(connect, services, sts):
    s3 = connect(endpoint_url=STORE, region_name="eu-west-1", service_config=services).s3()
    source = Source(name="orders", path="s3://landing/", role_arn="arn:aws:iam::123456789012:role/reader")

    assert address_of(lambda: next(s3.pages(source.path))).startswith(f"{STORE}/landing")
    assert address_of(lambda: s3.for_source(source)) == sts


def test_a_loader_is_given_each_services_own_endpoint(connect):
    connections = connect(endpoint_url=STORE, service_config={"sts": {"endpoint_url": OTHER}})

    assert {name: url for name, url in connections.loader_environment().items() if "ENDPOINT" in name} == {
        "AWS_ENDPOINT_URL_S3": STORE,
        "AWS_ENDPOINT_URL_STS": OTHER,
    }


@pytest.mark.parametrize(
    ("queue_host", "endpoints", "variables", "expected"),
    [
        (AT_AWS, {"s3": STORE}, {}, AT_AWS),
        (AT_AWS, {}, {"AWS_ENDPOINT_URL_S3": STORE}, AT_AWS),
        (AT_AWS, {"s3": STORE, "sqs": OTHER}, {}, OTHER),
        (ELSEWHERE, {"s3": STORE}, {}, STORE),
        (ELSEWHERE, {"s3": STORE, "sqs": OTHER}, {}, OTHER),
        (ELSEWHERE, {}, {"AWS_ENDPOINT_URL_S3": STORE}, STORE),
        (ELSEWHERE, {}, {"AWS_ENDPOINT_URL_S3": STORE, "AWS_ENDPOINT_URL_SQS": OTHER}, OTHER),
        (ELSEWHERE, {}, {"AWS_ENDPOINT_URL_S3": STORE, "AWS_ENDPOINT_URL": OTHER}, OTHER),
    ],
)
def test_only_a_queue_outside_aws_falls_back_on_s3s_endpoint(
    monkeypatch, queue_host, endpoints, variables, expected
):
    for name, url in variables.items():
        monkeypatch.setenv(name, url)
    queue = _Queue(f"{queue_host}/123456789012/orders", AwsAccess("sandbox", "sandbox", endpoints=endpoints))

    assert address_of(lambda: queue.take(0)) == expected
