"""The Terraform module's policies, and whether they allow just some requests."""

import json
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path
from string import Template
from typing import NamedTuple

ROOT = Path(__file__).parents[1].resolve()


class Request(NamedTuple):
    action: str
    resource: str
    prefix: str = ""


def grants(role, **scope):
    """Each action of each statement. As in permissions.tf, a statement with no resource is dropped."""
    lists = defaultdict(lambda: "[]", {name: json.dumps([item]) for name, item in scope.items()})
    filled = Template((ROOT / f"terraform/policies/{role}.json.tftpl").read_text()).substitute(lists)
    return [it | {"Action": action} for it in json.loads(filled) if it["Resource"] for action in it["Action"]]


def allows(grant, request):
    prefixes = grant.get("Condition", {}).get("StringLike", {}).get("s3:prefix", ["*"])
    return (
        request.action == grant["Action"]
        and any(fnmatchcase(request.resource, pattern) for pattern in grant["Resource"])
        and any(fnmatchcase(request.prefix, pattern) for pattern in prefixes)
    )


def assert_exact(policy, requests):
    missing = [request for request in requests if not any(allows(grant, request) for grant in policy)]
    unused = [grant for grant in policy if not any(allows(grant, request) for request in requests)]
    assert (missing, unused) == ([], [])
