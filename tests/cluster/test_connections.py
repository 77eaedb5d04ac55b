"""The pod of an Airflow that people already run: an image's name, and credentials from connections.

The operator's steps run in this process, which spares the cluster a second Airflow.
"""

import json
import os

from bucketload.config import Source
from bucketload.pipeline.plan import plan_run
from sandbox.processes import wait_until

LOADER_IMAGE = "localhost/bucketload-loader:dev"


def test_a_default_pod_loads_with_a_secret_that_is_deleted_with_it(
    release, cluster_s3, landing, warehouse, monkeypatch, tmp_path
):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))  # Importing Airflow writes to it.
    from bucketload_airflow.operators.pod import LoadBatchPodOperator
    from bucketload_airflow.settings import Settings

    namespace, login = release.namespace, warehouse.info
    connections = {
        "DWH": {
            "conn_type": "postgres",
            "host": login.host,
            "port": login.port,
            "schema": login.dbname,
            "login": login.user,
            "password": login.password,
        },
        "LAKE": {
            "conn_type": "aws",
            "login": "sandbox",
            "password": "sandbox",
            "extra": {"endpoint_url": cluster_s3.endpoint},
        },
        "CLUSTER": {"conn_type": "kubernetes", "extra": {"kube_config_path": os.environ["KUBECONFIG"]}},
    }
    for name, connection in connections.items():
        monkeypatch.setenv(f"AIRFLOW_CONN_{name}", json.dumps(connection))
    settings = Settings(
        tmp_path,
        warehouse_conn_id="dwh",
        aws_conn_id="lake",
        kubernetes_conn_id="cluster",
        pod_image=LOADER_IMAGE,
        pod_namespace=namespace.name,
    )
    small = {"resources": {"requests": {"cpu": "50m"}}}
    source = Source(name=landing.name, path=f"s3://{landing.name}/", pod=small)
    landing.drop({"a.csv": b"id,name\n1,a\n2,b\n"})
    with settings.connections.ledger() as ledger:
        (batch,) = plan_run(source, ledger, settings.connections.s3(), run_key=landing.name)
    operator = LoadBatchPodOperator(
        task_id="load", batch={"id": batch.id, "label": batch.label}, source=source, settings=settings
    )

    pod = operator.pod_manager.create_pod(operator.build_pod_request_obj())
    name = pod.metadata.name
    try:
        operator.await_pod_start(pod)
        operator.await_pod_completion(pod)
        assert login.password in namespace.secret(name)["BUCKETLOAD_WAREHOUSE_URL"]
        assert login.password not in json.dumps(namespace.get("pod", name))
    finally:
        operator.process_pod_deletion(pod)

    assert warehouse.execute(f"SELECT id FROM {landing.table} ORDER BY id").fetchall() == [(1,), (2,)]
    wait_until(lambda: not namespace.kubectl("get", "secret", name, "--ignore-not-found"), "the Secret to go")
