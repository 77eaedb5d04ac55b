"""How the module divides its sources among IAM policies. It is planned without a provider, which is quick."""

import json
import shutil

import pytest

from tests.cluster.harness.terraform import Terraform, copy_module

INLINE_LIMIT, MANAGED_LIMIT, MANAGED_PER_ROLE = 10_240, 6_144, 10
KEY = "arn:aws:kms:ap-southeast-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"

IN_PLACE_OF_RESOURCES = """
locals {
  account   = "123456789012"
  partition = "aws"
  region    = "ap-southeast-2"
}
output "planned" {
  value = { policies = local.policies, oversized = local.oversized_policies, unspellable = local.unspellable_sources }
}
resource "terraform_data" "policy" {
  for_each = local.policy_sources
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
    def plan(sources, **identity):
        terraform = Terraform(folder, {})
        terraform.set_variables(
            bucket={"name": "acme-production-landing", "kms_key_arn": KEY},
            identity={"type": "pod_identity", "cluster_name": "main", **identity},
            images={"airflow": "airflow:1", "loader": "loader:1"},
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
    partner = "arn:aws:iam::210987654321:role/reader"
    given = {
        "french": {"path": "s3://landing/reçus-ÿ/"},
        "polish": {"path": "s3://landing/Łódź/"},
        "theirs": {"path": "s3://theirs/注文/", "role_arn": partner},
    }
    assert plan(given)["unspellable"] == ["polish"]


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
