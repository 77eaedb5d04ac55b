"""How the module divides its sources among IAM policies. It is planned without a provider, which is quick."""

import json
import shutil

import pytest

from tests.cluster.harness.terraform import Terraform, copy_module

INLINE_LIMIT, MANAGED_LIMIT, MANAGED_PER_ROLE = 10_240, 6_144, 10
KEY = "arn:aws:kms:ap-southeast-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"
OTHER_KEY = "arn:aws:kms:ap-southeast-2:123456789012:key/archive"
PARTNER = "arn:aws:iam::210987654321:role/reader"

IN_PLACE_OF_RESOURCES = """
locals {
  account   = "123456789012"
  partition = "aws"
  region    = "ap-southeast-2"
}
output "planned" {
  value = {
    policies    = local.policies
    oversized   = local.oversized_policies
    unspellable = local.unspellable_sources
    exposed     = local.exposed_sources
  }
}
resource "terraform_data" "policy" {
  for_each = merge(values(local.policy_sources)...)
}
"""
WITH_ARNS_THAT_ARE_NOT_YET_KNOWN = """
resource "terraform_data" "new" {}
module "bucketload" {
  source   = "../policies"
  bucket   = { name = "landing", kms_key_arn = terraform_data.new.id }
  identity = { type = "pod_identity", cluster_name = terraform_data.new.id }
  images   = { airflow = "airflow:1", loader = "loader:1" }
  sources = {
    for n in range(70) : "source_${n}" => {
      path = "s3://landing/${n}/", role_arn = terraform_data.new.id, queue_url = terraform_data.new.id
      after_load = { move_to = "s3://${terraform_data.new.id}/${n}/" }
      pod        = { service_account = "team", node_selector = { pool = terraform_data.new.id } }
    }
  }
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    module = copy_module(tmp_path_factory.mktemp("module"))
    folder = module.with_name("policies")
    shutil.copytree(module / "policies", folder / "policies")
    for name in ("variables.tf", "sources.tf", "permissions.tf"):
        shutil.copy(module / name, folder)
    (folder / "main.tf").write_text(IN_PLACE_OF_RESOURCES)
    return folder


@pytest.fixture
def plan(folder):
    def plan(sources, other_keys=(), **identity):
        terraform = Terraform(folder, {})
        terraform.set_variables(
            bucket={"name": "acme-production-landing", "kms_key_arn": KEY},
            identity={"type": "pod_identity", "cluster_name": "main", **identity},
            images={"airflow": "airflow:1", "loader": "loader:1"},
            other_kms_key_arns=other_keys,
            sources=sources,
        )
        terraform.run("plan", "-out", "plan")
        return json.loads(terraform.run("show", "-json", "plan"))["output_changes"]["planned"]["after"]

    return plan


def sources(count, folder="partners/europe/daily/exported"):
    """By default a name and its prefix have 70 characters together, as many as the docs promise."""
    names = [f"customer_orders_{n:03}" for n in range(count)]
    return {name: {"path": f"s3://acme-production-landing/{folder}/{name}/"} for name in names}


def grants(*policies):
    return sorted(
        (action, resource, prefix)
        for policy in policies
        for it in json.loads(policy)["Statement"]
        for action in it["Action"]
        for resource in it["Resource"]
        for prefix in it.get("Condition", {}).get("StringLike", {}).get("s3:prefix", [""])
    )


def test_500_sources_with_queues_fit_iams_quotas_and_get_no_wider_access(plan):
    planned = plan(sources(500))

    for policies in planned["policies"].values():
        whole, inline = policies.pop("whole"), policies.pop("inline")
        assert len(inline) <= INLINE_LIMIT
        assert len(policies) <= MANAGED_PER_ROLE
        assert max(map(len, policies.values())) <= MANAGED_LIMIT
        assert set(grants(inline, *policies.values())) == set(grants(whole))
        assert all(f"/{name}/*" in whole for name in sources(500))
        assert whole.count("/*") == 500
    assert planned["oversized"] == {"airflow": [], "loader": []}


def test_sources_that_do_not_fit_are_reported_until_there_are_enough_policies(plan):
    long = sources(60, folder="deep/" * 30)

    (problem,) = plan(long)["oversized"]["loader"]
    assert problem.endswith(f"characters, of {INLINE_LIMIT} allowed")
    assert plan(long, managed_policies=2)["oversized"] == {"airflow": [], "loader": []}


def test_only_a_path_that_goes_into_a_policy_must_be_latin_1(plan):
    given = {
        "french": {"path": "s3://landing/reçus-ÿ/"},
        "polish": {"path": "s3://landing/Łódź/"},
        "theirs": {"path": "s3://theirs/注文/", "role_arn": PARTNER},
        "moved": {"path": "s3://landing/moved/", "after_load": {"move_to": "s3://archive/Łódź/"}},
    }
    assert plan(given)["unspellable"] == ["moved", "polish"]


def test_the_number_of_policies_is_known_before_any_arn_is(folder):
    root = folder.with_name("root")
    root.mkdir()
    (root / "main.tf").write_text(WITH_ARNS_THAT_ARE_NOT_YET_KNOWN)
    terraform = Terraform(root, {})
    terraform.run("init")
    assert 'terraform_data.policy["1"] will be created' in terraform.run("plan")


def test_airflow_may_read_manifests_and_no_other_file(plan):
    own = {"delivery": "manifest", "manifest": {"name": "**/list_{a,b}?.txt"}}
    given = {
        "costs": {"path": "s3://landing/costs/", "preset": "cost_and_usage"},
        "logs": {"path": "s3://landing/logs/", "preset": "alb"},
        "vendor": {"path": "s3://landing/vendor/", **own},
    }
    granted = grants(plan(given)["policies"]["airflow"]["whole"])
    assert [
        (action, resource) for action, resource, _ in granted if action in ("s3:GetObject", "kms:Decrypt")
    ] == [
        ("kms:Decrypt", KEY),
        ("s3:GetObject", "arn:aws:s3:::landing/costs/*Manifest.json"),
        ("s3:GetObject", "arn:aws:s3:::landing/vendor/*list_*.txt"),
    ]


def rights(planned, role):
    """What a role may do, with S3's ARNs shortened."""
    granted = grants(planned["policies"][role]["whole"])
    return {f"{action} {resource.removeprefix('arn:aws:s3:::')}" for action, resource, _ in granted}


def under(account, path, **keys):
    return {"path": path, "pod": {"service_account": account}, **keys}


def test_a_source_with_a_service_account_is_read_by_that_accounts_role_alone(plan):
    planned = plan(
        {
            "orders": {"path": "s3://landing/orders/"},
            "invoices": under("finance", "s3://finance/invoices/"),
            "bank": under("finance", "s3://theirs/out/", role_arn=PARTNER),
            "salaries": under("people", "s3://landing/salaries/"),
        }
    )

    shared = {"s3:ListBucket landing", f"kms:Decrypt {KEY}"}
    assert rights(planned, "loader") == {"s3:GetObject landing/orders/*", *shared}
    assert rights(planned, "loader-people") == {"s3:GetObject landing/salaries/*", *shared}
    assert rights(planned, "loader-finance") == {
        "s3:GetObject finance/invoices/*",
        "s3:ListBucket finance",
        f"kms:Decrypt {KEY}",
        f"sts:AssumeRole {PARTNER}",
        f"sts:TagSession {PARTNER}",
    }
    listed = {prefix for *_, prefix in grants(planned["policies"]["airflow"]["whole"]) if prefix}
    assert listed == {"orders/*", "invoices/*", "salaries/*"}
    assert planned["exposed"] == []


def test_files_that_another_role_can_read_are_reported(plan):
    given = {
        "everything": {"path": "s3://landing/", "exclude": ["invoices/**"]},
        "invoices": under("finance", "s3://landing/invoices/"),
        "refunds": under("finance", "s3://landing/invoices/refunds/", role_arn=PARTNER),
        "salaries": under("people", "s3://people/", after_load={"move_to": "s3://landing/old/"}),
        "apart": under("people", "s3://landing-people/"),
    }
    assert plan(given)["exposed"] == [
        f"{name} (through everything)" for name in ("invoices", "refunds", "salaries")
    ]


def test_only_the_pods_of_a_source_with_after_load_may_remove_its_files(plan):
    deleting = {"after_load": {"delete": True}}
    given = {
        "kept": {"path": "s3://landing/kept/", "on_overwrite": "keep_both", "after_load": None},
        "deleted": {"path": "s3://landing/deleted/", **deleting},
        "versions": {"path": "s3://landing/versions/", "on_overwrite": "keep_both", **deleting},
        "theirs": {
            "path": "s3://theirs/",
            "role_arn": PARTNER,
            "after_load": {"move_to": "s3://theirs/old/"},
        },
        "near": under("near", "s3://landing/a/", after_load={"move_to": "s3://acme-production-landing/old"}),
        "far": under("far", "s3://landing/b/", after_load={"move_to": "s3://archive/$b?/", "delete": False}),
        "relocated": {"path": "s3://landing/new/", "moved_from": "s3://former/"},
    }
    without = {name: source | {"after_load": None, "moved_from": None} for name, source in given.items()}
    planned, before = plan(given, [OTHER_KEY]), plan(without, [OTHER_KEY])

    def archiving(bucket, folder, key):
        actions = ("GetObject", "PutObject", "AbortMultipartUpload")
        on_objects = (f"s3:{action} {bucket}/{folder}/*" for action in actions)
        return {*on_objects, f"s3:ListBucket {bucket}", f"kms:GenerateDataKey {key}"}

    assert {role: rights(planned, role) - rights(before, role) for role in planned["policies"]} == {
        "airflow": set(),
        "loader": {
            "s3:DeleteObject landing/deleted/*",
            "s3:DeleteObject landing/versions/*",
            "s3:DeleteObjectVersion landing/versions/*",
        },
        "loader-near": {"s3:DeleteObject landing/a/*", *archiving("acme-production-landing", "old", KEY)},
        "loader-far": {"s3:DeleteObject landing/b/*", *archiving("archive", "${$}b${?}", OTHER_KEY)},
    }


def test_sources_that_archive_get_more_policies_for_their_loader_only(plan):
    archiving = {
        name: source | {"after_load": {"move_to": f"s3://acme-production-archive/{name}/"}}
        for name, source in sources(60).items()
    }
    planned = plan(archiving)
    assert planned["oversized"] == {"airflow": [], "loader": []}
    assert planned["policies"]["airflow"].keys() == {"inline", "whole"}
