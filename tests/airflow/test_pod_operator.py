"""What the pod operator decides by itself. The cluster tests run its pods."""

import json
from pathlib import Path
from unittest import mock

import pytest
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from kubernetes.client import ApiClient, V1Pod

from bucketload.config import Source
from bucketload.errors import ConfigError
from bucketload_airflow.operators.pod import LoadBatchPodOperator, loader_failure
from bucketload_airflow.operators.pod_secret import owned_secret
from bucketload_airflow.settings import Settings

TEMPLATE = """
apiVersion: v1
kind: Pod
metadata:
  namespace: data
  labels: {app.kubernetes.io/component: loader}
spec:
  automountServiceAccountToken: false
  containers:
    - name: base
      image: loader:1
      env:
        - name: BUCKETLOAD_WAREHOUSE_URL
          valueFrom: {secretKeyRef: {name: warehouse, key: url}}
      securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
"""


SIZED_TEMPLATE = (
    TEMPLATE
    + """      resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 2Gi}}
  nodeSelector: {pool: general}
  tolerations: [{key: general, operator: Exists}]
  volumes: [{name: scratch, emptyDir: {sizeLimit: 10Gi}}]
"""
)


def make_operator(pod=None, destination=None, **settings):
    return LoadBatchPodOperator(
        task_id="load",
        batch={"id": 12, "label": "3 files"},
        source=Source(name="web_logs", path="s3://landing/logs/", pod=pod or {}, destination=destination),
        settings=Settings(Path("sources"), **settings),
    )


def manifest(operator):
    """The pod as Kubernetes would receive it, after Airflow has rendered what it renders."""
    operator.render_template_fields({})
    return ApiClient().sanitize_for_serialization(operator.build_pod_request_obj(dry_run=True))


def variables(container):
    return {it["name"]: it.get("value", it.get("valueFrom")) for it in container["env"]}


@pytest.fixture
def template(tmp_path):
    return tmp_path / "pod.yaml"


@pytest.fixture
def operator(template):
    template.write_text(TEMPLATE)
    return make_operator(pod_template=template)


def pod_in_state(**state):
    status = {"name": "base", "image": "loader:1", "imageID": "", "ready": False, "restartCount": 0}
    return V1Pod.from_dict({"status": {"phase": "Failed", "containerStatuses": [{**status, "state": state}]}})


def test_the_pod_is_the_template_plus_the_batch_id(operator):
    pod = operator.build_pod_request_obj(dry_run=True)

    (container,) = pod.spec.containers
    assert container.command + container.args == ["bucketload", "load-batch", "12"]
    assert [(variable.name, variable.value) for variable in container.env] == [
        ("BUCKETLOAD_WAREHOUSE_URL", None),
        ("BUCKETLOAD_OUTCOME_FILE", "/dev/termination-log"),
    ]
    assert (pod.metadata.namespace, container.image) == ("data", "loader:1")
    assert pod.metadata.labels["app.kubernetes.io/component"] == "loader"
    assert pod.metadata.labels["bucketload/source"] == "web_logs"
    assert pod.spec.automount_service_account_token is False
    assert container.security_context.allow_privilege_escalation is False
    assert pod.spec.active_deadline_seconds == 6 * 3600


def test_without_overrides_the_template_stands_and_the_loader_is_told_its_scratch_size(template):
    template.write_text(SIZED_TEMPLATE)

    spec = manifest(make_operator(pod_template=template))["spec"]

    assert spec["nodeSelector"] == {"pool": "general"}
    assert spec["tolerations"] == [{"key": "general", "operator": "Exists"}]
    assert variables(spec["containers"][0])["BUCKETLOAD_SCRATCH_MB"] == "10737"
    assert not spec.get("schedulingGates")


def test_a_sources_overrides_win_over_the_template_and_are_not_rendered(template):
    template.write_text(SIZED_TEMPLATE)
    term = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["{{ 7*7 }}"]}]}
    overrides = {
        "resources": {"requests": {"memory": "8Gi"}, "limits": {"cpu": 4}},
        "node_selector": {"size": "{{ 7*7 }}"},
        "tolerations": [{"key": "spot", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        },
        "scratch_size": "1.5G",
    }

    spec = manifest(make_operator(overrides, pod_template=template))["spec"]

    (container,) = spec["containers"]
    assert container["resources"] == {
        "requests": {"cpu": "1", "memory": "8Gi", "ephemeral-storage": "1.5G"},
        "limits": {"cpu": "4", "memory": "2Gi"},
    }
    assert spec["nodeSelector"] == overrides["node_selector"]
    assert (spec["tolerations"], spec["affinity"]) == (overrides["tolerations"], overrides["affinity"])
    assert spec["volumes"] == [{"name": "scratch", "emptyDir": {"sizeLimit": "1.5G"}}]
    assert variables(container)["BUCKETLOAD_SCRATCH_MB"] == "1500"


@pytest.mark.parametrize(
    ("overrides", "size", "requested"),
    [
        ({}, "4Gi", "4Gi"),
        ({"scratch_size": "100Gi"}, "100Gi", "100Gi"),
        ({"scratch_size": "100Gi", "resources": {"requests": {"ephemeral-storage": 0}}}, "100Gi", "0"),
        ({"resources": {"limits": {"ephemeral-storage": "900Mi"}}}, "4Gi", "900Mi"),
    ],
)
def test_a_pod_requests_its_scratch_disk(overrides, size, requested):
    spec = manifest(make_operator(overrides, pod_image="loader:2", pod_secret="keys"))["spec"]

    assert spec["volumes"][0]["emptyDir"]["sizeLimit"] == size
    assert spec["containers"][0]["resources"]["requests"]["ephemeral-storage"] == requested


def test_a_scratch_volume_in_memory_requests_no_disk(template):
    template.write_text(SIZED_TEMPLATE.replace("sizeLimit: 10Gi", "medium: Memory"))

    spec = manifest(make_operator({"scratch_size": "1Gi"}, pod_template=template))["spec"]

    assert "ephemeral-storage" not in spec["containers"][0]["resources"]["requests"]


@pytest.mark.parametrize(
    ("text", "overrides", "problem"),
    [
        (TEMPLATE, {"scratch_size": "1Gi"}, "needs an emptyDir volume named scratch"),
        (TEMPLATE, {"tolerations": [{"keey": "spot"}]}, "tolerations.*keey"),
        (
            SIZED_TEMPLATE,
            {"scratch_size": "1Gi", "resources": {"limits": {"ephemeral-storage": "9 GB"}}},
            "9 GB is not a size",
        ),
        ("kind: Pod", {}, "must be the YAML of a Pod"),
        (None, {}, "cannot read the pod template"),
    ],
)
def test_a_pod_that_cannot_be_built_says_why(template, text, overrides, problem):
    if text:
        template.write_text(text)

    with pytest.raises(ConfigError, match=problem):
        manifest(make_operator(overrides, pod_template=template))


def test_an_image_is_enough_for_a_hardened_pod():
    pod = manifest(
        make_operator(
            pod_image="loader:2", pod_namespace="etl", pod_service_account="reader", pod_secret="keys"
        )
    )

    spec = pod["spec"]
    (container,) = spec["containers"]
    assert (pod["metadata"]["namespace"], spec["serviceAccountName"]) == ("etl", "reader")
    assert (container["image"], container["envFrom"]) == ("loader:2", [{"secretRef": {"name": "keys"}}])
    assert spec["automountServiceAccountToken"] is False
    assert spec["securityContext"]["runAsNonRoot"] is True
    assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def test_connections_reach_a_pod_only_through_a_secret_that_it_owns(template, monkeypatch):
    monkeypatch.setenv(
        "AIRFLOW_CONN_DWH", "postgres://loader:hunter2pg@db/dwh?sslmode=require&cursor=dictcursor"
    )
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", "aws://AKIADUMMY:hunter2aws@")
    template.write_text(TEMPLATE)
    operator = make_operator(pod_template=template, warehouse_conn_id="dwh", aws_conn_id="lake")

    pod = manifest(operator)

    name = pod["metadata"]["name"]
    assert "hunter2" not in json.dumps(pod)
    assert pod["spec"]["schedulingGates"] == [{"name": "bucketload/credentials"}]
    for key in ("BUCKETLOAD_WAREHOUSE_URL", "AWS_SECRET_ACCESS_KEY"):
        assert variables(pod["spec"]["containers"][0])[key] == {"secretKeyRef": {"name": name, "key": key}}

    pod["metadata"]["uid"] = "1234"
    secret = owned_secret(V1Pod.from_dict(pod), operator.settings.connections.loader_environment())

    assert [(owner.name, owner.uid) for owner in secret.metadata.owner_references] == [(name, "1234")]
    assert sorted(secret.string_data["BUCKETLOAD_WAREHOUSE_URL"].split()) == [
        "dbname=dwh",
        "host=db",
        "password=hunter2pg",
        "sslmode=require",
        "user=loader",
    ]


@pytest.mark.parametrize("shared", [{}, {"pod_secret": "keys"}, {"aws_conn_id": "lake"}])
def test_a_pod_with_its_own_service_account_gets_none_of_the_shared_keys(template, monkeypatch, shared):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", "aws://AKIADUMMY:hunter2aws@/?region_name=eu-west-1")
    template.write_text(TEMPLATE.replace("BUCKETLOAD_WAREHOUSE_URL", "AWS_ACCESS_KEY_ID"))
    settings = {"pod_template": template, "pod_service_account": "everyone", **shared}

    spec = manifest(make_operator({"service_account": "finance"}, **settings))["spec"]

    assert spec["serviceAccountName"] == "finance"
    given = variables(spec["containers"][0])
    assert len(given) == len(spec["containers"][0]["env"])
    assert [given[f"AWS_{it}"] for it in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")] == [""] * 3
    assert given["AWS_EC2_METADATA_DISABLED"] == "true"
    assert ("AWS_DEFAULT_REGION" in given) == ("aws_conn_id" in shared)


def test_a_pod_gets_its_own_destinations_connection_and_no_other(template, monkeypatch):
    settings = {"type": "iceberg", "catalog": {"type": "rest", "token": "hunter2"}}
    monkeypatch.setenv("AIRFLOW_CONN_MY_LAKE", json.dumps({"conn_type": "generic", "extra": settings}))
    template.write_text(TEMPLATE)
    conn_ids = {"lake": "my_lake", "other": "absent"}
    operator = make_operator(destination="lake", pod_template=template, destination_conn_ids=conn_ids)

    pod = manifest(operator)

    assert "hunter2" not in json.dumps(pod)
    assert "secretKeyRef" in variables(pod["spec"]["containers"][0])["BUCKETLOAD_DESTINATION_LAKE"]
    given = operator.settings.connections.loader_environment("lake")
    assert {name: json.loads(it) for name, it in given.items()} == {"BUCKETLOAD_DESTINATION_LAKE": settings}


@pytest.mark.parametrize(
    ("uri", "problem"),
    [
        ("aws://?role_arn=other", "sets `role_arn`"),
        ("aws://?service_config=sqs", "`service_config` in the connection lake must look like"),
        ("aws://AKIADUMMY@", "a login and a password, or neither"),
    ],
)
def test_a_connection_that_cannot_be_honoured_is_refused(template, monkeypatch, uri, problem):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", uri)
    template.write_text(TEMPLATE)

    with pytest.raises(ConfigError, match=problem):
        manifest(make_operator(pod_template=template, aws_conn_id="lake"))


def test_a_task_that_was_killed_is_not_a_success(operator, monkeypatch):
    def be_killed_while_waiting(self, context):
        # What SIGTERM leads to. The provider's own cleanup then lets even a failed pod pass.
        self.on_kill()
        pod = pod_in_state(terminated={"exitCode": 143})
        KubernetesPodOperator.cleanup(self, pod, pod)

    monkeypatch.setattr(KubernetesPodOperator, "execute_sync", be_killed_while_waiting)

    with pytest.raises(AirflowException, match="stopped before its pod had finished") as failure:
        operator.execute({"ti": mock.Mock(try_number=1, log_url="http://airflow/dags/x"), "dag": mock.Mock()})
    assert not isinstance(failure.value, AirflowFailException)


@pytest.mark.parametrize(
    ("ended", "is_retried", "message"),
    [
        ({"exitCode": 65, "message": "1 file held\n"}, False, "1 file held"),
        ({"exitCode": 78, "message": "no such bucket"}, False, "no such bucket"),
        ({"exitCode": 75, "message": "the warehouse is down"}, True, "the warehouse is down"),
        ({"exitCode": 1}, True, "exit code 1."),
        ({"exitCode": 137, "reason": "OOMKilled"}, True, "ran out of memory"),
    ],
)
def test_only_failures_that_may_pass_are_retried(ended, is_retried, message):
    failure = loader_failure(pod_in_state(terminated=ended), "base")

    assert type(failure) is (AirflowException if is_retried else AirflowFailException)
    assert message in str(failure)


def test_a_pod_that_never_started_is_not_blamed_on_the_loader():
    assert loader_failure(pod_in_state(waiting={"reason": "ErrImagePull"}), "base") is None


def evicted(why):
    pod = pod_in_state(terminated={"exitCode": 143, "message": "stopped by SIGTERM"})
    return pod.status.to_dict() | {"reason": "Evicted", "message": why}


def unschedulable(why):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": why}
    return {"phase": "Pending", "conditions": [condition]}


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (evicted('Usage of EmptyDir volume "scratch" exceeds the limit "4Gi". '), "evicted for lack of disk"),
        (evicted("The node was low on resource: ephemeral-storage. "), "disk. Raise `pod.scratch_size`"),
        (evicted("The node was low on resource: memory. "), "evicted: The node was low on resource: memory"),
        (unschedulable("0/2 nodes are available: 2 Insufficient ephemeral-storage."), "pod for lack of disk"),
    ],
)
def test_a_pod_that_its_node_failed_says_why_and_is_retried(operator, status, message):
    metadata = {"name": "load", "namespace": "data"}
    as_created = V1Pod.from_dict({"metadata": metadata, "status": {"phase": "Pending"}})
    operator.client = mock.Mock()
    operator.client.read_namespaced_pod.return_value = V1Pod.from_dict(
        {"metadata": metadata, "status": status}
    )

    with (
        mock.patch.object(
            KubernetesPodOperator, "cleanup", side_effect=AirflowException("returned a failure")
        ),
        pytest.raises(AirflowException, match=message) as failure,
    ):
        operator.cleanup(as_created, as_created)
    assert not isinstance(failure.value, AirflowFailException)
