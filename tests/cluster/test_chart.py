"""What the chart renders for values that the installed release does not have."""

import json

import pytest
import yaml

from tests.cluster.harness.chart import Rendered, containers, secret_keys, template
from tests.cluster.harness.kubernetes import CommandError

COMPONENTS = ("apiServer", "scheduler", "dagProcessor", "triggerer", "loader", "cleanup", "postgresql")
QUEUED = {"orders": {"path": "s3://landing/", "queue_url": "https://queue.example.com/1/orders"}}
PLACEMENT = {
    "nodeSelector": {"pool": "data"},
    "tolerations": [{"key": "data", "operator": "Exists"}],
    "priorityClassName": "data",
}
INGRESS_CONTROLLER = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ingress"}}}


@pytest.fixture(scope="module")
def default():
    return Rendered()


@pytest.fixture(scope="module")
def full():
    """With every kind of pod, and most options."""
    return Rendered(
        sources=QUEUED,
        s3={"existingSecret": "s3", "endpoint": "http://store.example.com:9000"},
        imagePullSecrets=[{"name": "registry"}],
        ingress={"enabled": True, "host": "airflow.example.com", "tls": {"secretName": "certificate"}},
        networkPolicy={"restrictEgress": True, "airflowClients": [INGRESS_CONTROLLER]},
        metrics={"enabled": True, **PLACEMENT, "podLabels": {"team": "data"}},
        **{component: {**PLACEMENT, "podLabels": {"team": "data"}} for component in COMPONENTS},
    )


@pytest.fixture(scope="module")
def external():
    return Rendered(
        airflow={"existingSecret": "keys", "admin": {"existingSecret": "login"}},
        metadata={"existingSecret": "metadata"},
        warehouse={"existingSecret": "warehouse"},
        sources=QUEUED,
        sqs={"endpoint": "http://queue.example.com:9324"},
        sts={"endpoint": "http://roles.example.com"},
        networkPolicy={"restrictEgress": True},
    )


def test_a_source_arrives_as_it_was_written():
    source = {
        "path": "s3://landing/{{ .Release.Name }}/$(HOME)/",
        "schedule": None,
        "max_rejects": 2_000_000,
        "csv": {"delimiter": "\t", "null_values": ["no", "007", "~", ""]},
    }
    files = Rendered(sources={"orders": source})["ConfigMap", "sources"]["data"]
    assert yaml.safe_load(files["orders.yaml"]) == source


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ("columns: {x: text, y: text}", "columns"),
        ("delete_when: {no: D}", "delete_when"),
        ("merge_key: [id, n]", "merge_key"),
        ("order_by: on", "order_by"),
        ("columns: {number: {aliases: [No]}}", "columns.number.aliases"),
    ],
)
def test_a_column_that_helm_reads_as_a_boolean_must_be_quoted(settings, place):
    with pytest.raises(CommandError, match=f"sources.orders.{place}: Helm read .* Put the name in quotes"):
        template(f"sources: {{orders: {{path: 's3://landing/', {settings}}}}}")


def test_a_source_that_helm_reads_as_a_boolean_must_be_quoted():
    with pytest.raises(CommandError, match=r"sources: Helm read .* Put the name in quotes"):
        template("sources: {no: {path: 's3://landing/'}}")


def test_quoted_names_and_boolean_values_arrive():
    source = """{path: "s3://landing/", mode: merge, merge_key: ["n", "true"], order_by: "on",
        delete_when: {"no": true}, columns: {"y": {aliases: ["off"], required: true}, "True": text}}"""
    manifest = template(f'sources: {{"no": {source}}}', "--show-only", "templates/sources.yaml")
    assert yaml.safe_load(yaml.safe_load(manifest)["data"]["no.yaml"]) == yaml.safe_load(source)


def test_argo_cd_applies_sources_on_the_server_once_an_annotation_cannot_hold_them(default):
    wide = {"path": "s3://landing/", "columns": {f"{'long_' * 10}{n}": "text" for n in range(500)}}
    large = Rendered(sources={f"source_{n}": wide for n in range(9)})["ConfigMap", "sources"]
    assert len(json.dumps(large)) > 256 * 1024
    assert large["metadata"]["annotations"] == {"argocd.argoproj.io/sync-options": "ServerSideApply=true"}
    assert "annotations" not in default["ConfigMap", "sources"]["metadata"]


def test_existing_secrets_leave_nothing_to_generate_and_no_database_to_run(external):
    assert not external.names("Secret")
    assert "postgresql" not in json.dumps(list(external.manifests.values()))


def test_every_container_is_hardened_and_bounded(full):
    for pod in full.pods().values():
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        for container in containers(pod):
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }
            assert container["resources"]["limits"]["memory"]


def test_every_pod_takes_its_placement_labels_and_pull_secrets(full):
    for pod in full.pods().values():
        assert {key: pod["spec"][key] for key in PLACEMENT} == PLACEMENT
        assert pod["spec"]["imagePullSecrets"] == [{"name": "registry"}]
        assert pod["metadata"]["labels"]["team"] == "data"


def test_only_the_scheduler_gets_an_api_token(full):
    assert [name for name, pod in full.pods().items() if pod["spec"]["automountServiceAccountToken"]] == [
        "scheduler"
    ]


def test_each_pod_has_the_identity_of_its_job(full):
    accounts = {name: pod["spec"]["serviceAccountName"] for name, pod in full.pods().items()}
    assert {name: it for name, it in accounts.items() if it != "bucketload-unprivileged"} == {
        "scheduler": "bucketload-scheduler",
        "triggerer": "bucketload-scheduler",
        "test-airflow": "bucketload-scheduler",
        "loader": "bucketload-loader",
        "test-loader": "bucketload-loader",
    }


def test_sources_accounts_are_made_unless_they_exist_and_each_is_tested(default):
    role = {"eks.amazonaws.com/role-arn": "arn:aws:iam::123456789012:role/finance"}
    accounts = {"finance": {"annotations": role}, "007": {"create": False}, "spare": {}}
    named = {"invoices": "finance", "refunds": "finance", "salaries": "007", "orders": None}
    sources = {name: {"path": f"s3://{name}/", "pod": {"service_account": it}} for name, it in named.items()}
    rendered = Rendered(loader={"sourceServiceAccounts": accounts}, sources=sources)

    assert rendered.names("ServiceAccount") - default.names("ServiceAccount") == {"finance", "spare"}
    made = rendered["ServiceAccount", "finance"]
    assert (made["metadata"]["annotations"], made["automountServiceAccountToken"]) == (role, False)
    assert {
        name: (pod["spec"]["serviceAccountName"], *pod["spec"]["containers"][0]["command"][3:])
        for name, pod in rendered.pods().items()
        if pod["metadata"]["labels"]["app.kubernetes.io/component"] == "test-loader"
    } == {
        "test-loader": ("bucketload-loader",),
        "test-loader-finance": ("finance", "finance"),
        "test-loader-007": ("007", "007"),
    }
    assert rendered.pods()["scheduler"] == default.pods()["scheduler"]


def test_loader_pods_get_no_secret_of_airflows(full):
    expected = {"warehouse-password", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
    assert secret_keys(full.pods()["loader"]) == expected


def test_an_endpoint_serves_one_service(full, external):
    def endpoints(pod):
        variables = pod["spec"]["containers"][0]["env"]
        return {it["name"]: it["value"] for it in variables if it["name"].startswith("AWS_ENDPOINT")}

    for name in ("scheduler", "triggerer", "loader"):
        assert endpoints(full.pods()[name]) == {"AWS_ENDPOINT_URL_S3": "http://store.example.com:9000"}
        assert endpoints(external.pods()[name]) == {
            "AWS_ENDPOINT_URL_SQS": "http://queue.example.com:9324",
            "AWS_ENDPOINT_URL_STS": "http://roles.example.com",
        }


def test_a_loader_requests_its_scratch_disk_unless_its_resources_say_otherwise(default):
    def size_and_request(rendered):
        spec = rendered.pods()["loader"]["spec"]
        requests = spec["containers"][0]["resources"]["requests"]
        return spec["volumes"][0]["emptyDir"]["sizeLimit"], requests.get("ephemeral-storage")

    assert size_and_request(default) == ("4Gi", "4Gi")
    for loader, expected in [
        ({"scratchSize": "50Gi"}, ("50Gi", "50Gi")),
        ({"resources": {"requests": {"ephemeral-storage": 0}}}, ("4Gi", 0)),
        ({"resources": {"limits": {"ephemeral-storage": "1Gi"}}}, ("4Gi", None)),
    ]:
        assert size_and_request(Rendered(loader=loader)) == expected


def test_a_queue_brings_a_triggerer_and_a_new_pool_size_restarts_only_the_api_server(default):
    before = default.pods()
    after = Rendered(sources=QUEUED, pool={"slots": 9}).pods()
    assert {name for name in after if after[name] != before.get(name)} == {"triggerer", "api-server"}


def test_notifications_become_airflows_settings(default):
    notifications = {"slackConnection": "slack", "emailTo": ["a@example.com", "b@example.com"]}
    settings = Rendered(notifications=notifications)["ConfigMap", "airflow"]["data"]
    assert dict(settings.items() - default["ConfigMap", "airflow"]["data"].items()) == {
        "BUCKETLOAD_SLACK_CONN_ID": "slack",
        "BUCKETLOAD_EMAIL_TO": "a@example.com,b@example.com",
        "BUCKETLOAD_SMTP_CONN_ID": "smtp_default",
    }


def test_an_ingress_becomes_airflows_address(default, full):
    assert not default.names("Ingress")
    tls = full["Ingress", "api-server"]["spec"]["tls"]
    assert tls == [{"hosts": ["airflow.example.com"], "secretName": "certificate"}]
    assert full["ConfigMap", "airflow"]["data"]["AIRFLOW__API__BASE_URL"] == "https://airflow.example.com"
    assert "--proxy-headers" in full.pods()["api-server"]["spec"]["containers"][0]["args"]


def test_the_database_admits_exactly_the_pods_that_have_a_password_for_it(full):
    (rule,) = full["NetworkPolicy", "postgresql"]["spec"]["ingress"]
    (peer,) = rule["from"]
    passwords = {"airflow-password", "warehouse-password"}
    clients = {name for name, pod in full.pods().items() if secret_keys(pod) & passwords} - {"postgresql"}
    assert set(peer["podSelector"]["matchExpressions"][0]["values"]) == clients


def test_airflow_is_closed_to_other_pods_until_it_is_published(default, full):
    def outsiders(rendered):
        (rule,) = rendered["NetworkPolicy", "api-server"]["spec"]["ingress"]
        return rule["from"][1:] if "from" in rule else "anyone"

    assert outsiders(default) == []
    assert outsiders(full) == [INGRESS_CONTROLLER]
    assert outsiders(Rendered(apiServer={"service": {"type": "LoadBalancer"}})) == "anyone"


def test_restricted_egress_follows_the_store_and_the_databases(default, full, external):
    def open_ports(rendered):
        rules = rendered["NetworkPolicy", "default"]["spec"]["egress"]
        return {port["port"] for rule in rules if "to" not in rule for port in rule["ports"]}

    assert default["NetworkPolicy", "default"]["spec"]["policyTypes"] == ["Ingress"]
    assert open_ports(full) == {53, 443, 6443, 9000}
    assert open_ports(external) == {53, 443, 6443, 5432, 9324, 80}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sources": {"My-Orders": {"path": "s3://landing/"}}}, "sources.My-Orders: a name starts with"),
        ({"sources": {"orders": {"path": "s3://landing/", "csv": {"delimeter": ";"}}}}, "delimeter"),
        ({"loader": {"resources": {"limit": {"cpu": 1}}}}, "limit"),
        (
            {"sources": {"orders": {"path": "s3://landing/", "pod": {"service_account": "finanse"}}}},
            "there is no finanse under loader.sourceServiceAccounts",
        ),
        ({"loader": {"sourceServiceAccounts": {"bucketload-scheduler": {}}}}, "one of the chart's own"),
        ({"pool": {"slots": 16}}, "pool.slots must be below"),
        ({"ingress": {"enabled": True}}, "needs ingress.host"),
    ],
)
def test_values_that_cannot_work_fail_the_install(values, message):
    with pytest.raises(CommandError, match=message):
        Rendered(**values)


def test_destinations_reach_only_the_pods_that_load_or_plan(default):
    glue = {"type": "iceberg", "catalog": {"type": "glue", "warehouse": "s3://lake/$(HOME)/"}}
    rendered = Rendered(
        destinations={"lake": glue, "rest": {"existingSecret": "rest"}, "other": {"connection": "it"}}
    )
    variables = {
        name: {
            it["name"]: it
            for it in pod["spec"]["containers"][0].get("env", [])
            if "DESTINATION" in it["name"]
        }
        for name, pod in rendered.pods().items()
    }
    assert {name for name, own in variables.items() if own} == {
        "loader",
        "scheduler",
        "test-loader",
        "test-airflow",
    }
    plain, secret = variables["loader"].values()
    assert json.loads(plain["value"].replace("$$", "$")) == glue != json.loads(plain["value"])
    assert secret["valueFrom"]["secretKeyRef"] == {"name": "rest", "key": "settings"}
    assert rendered["ConfigMap", "airflow"]["data"]["BUCKETLOAD_DESTINATION_CONN_IDS"] == "other=it"
    assert rendered["Role", "scheduler"]["rules"][-1] == {
        "apiGroups": [""],
        "resources": ["secrets"],
        "verbs": ["create"],
    }
    assert "secrets" not in json.dumps(default["Role", "scheduler"])


@pytest.mark.parametrize(
    "catalog", [{"credential": "a:b"}, {"s3.secret-access-key": "a"}, {"uri": "postgresql://a:b@c/d"}]
)
def test_a_secret_among_a_destinations_plain_settings_is_refused(catalog):
    with pytest.raises(CommandError, match=r"destinations\.lake has a secret"):
        template({"destinations": {"lake": {"type": "iceberg", "catalog": catalog}}})


def test_snowflakes_key_comes_from_a_secret_and_never_from_the_values():
    settings = {"type": "snowflake", "connection": {"account": "acme", "database": "landing"}}
    rendered = Rendered(destinations={"snow": settings | {"privateKeySecret": "key"}})
    variables = {it["name"]: it for it in rendered.pods()["loader"]["spec"]["containers"][0]["env"]}
    assert json.loads(variables["BUCKETLOAD_DESTINATION_SNOW"]["value"]) == settings
    from_the_secret = (variables[f"BUCKETLOAD_{it}_SNOW"] for it in ("PRIVATE_KEY", "PASSPHRASE"))
    assert [it["valueFrom"]["secretKeyRef"] for it in from_the_secret] == [
        {"name": "key", "key": "private_key"},
        {"name": "key", "key": "passphrase", "optional": True},
    ]
    assert not rendered["ConfigMap", "airflow"]["data"].get("BUCKETLOAD_DESTINATION_CONN_IDS")
    for secret in ("private_key", "private_key_file_pwd", "password"):
        with pytest.raises(CommandError, match=r"destinations\.snow has a secret"):
            template(
                {"destinations": {"snow": settings | {"connection": settings["connection"] | {secret: "a"}}}}
            )


def test_a_source_cannot_name_a_destination_that_is_not_there():
    with pytest.raises(CommandError, match="there is no lake under destinations"):
        template({"sources": {"orders": {"path": "s3://landing/", "destination": "lake"}}})
