"""A source that names a role, against a moto that enforces IAM."""

import json
import os
from unittest import mock

import boto3
import httpx
import pytest

from bucketload.errors import ConfigError
from bucketload.storage.s3 import S3
from sandbox.s3 import MotoServer
from tests.landing import Landing


def policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


def test_bucket_that_only_the_role_may_read(shared_database, tmp_path):
    with (
        MotoServer() as server,
        mock.patch.dict(os.environ, server.environment),
        Landing("vendor", shared_database, server, tmp_path) as landing,
    ):
        landing.put("a.csv", "id\n1\n")
        iam = boto3.Session().client("iam")
        user = iam.create_user(UserName="loader")["User"]["Arn"]
        key = iam.create_access_key(UserName="loader")["AccessKey"]
        iam.put_user_policy(
            UserName="loader", PolicyName="p", PolicyDocument=policy(Action="sts:*", Resource="*")
        )
        trust = policy(Action="sts:AssumeRole", Principal={"AWS": user})
        role = iam.create_role(RoleName="reader", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
        reading = policy(Action=["s3:ListBucket", "s3:GetObject"], Resource="*")
        iam.put_role_policy(RoleName="reader", PolicyName="p", PolicyDocument=reading)
        httpx.post(f"{server.endpoint}/moto-api/reset-auth", content="0")

        landing.s3 = S3(boto3.Session(key["AccessKeyId"], key["SecretAccessKey"]))
        with pytest.raises(ConfigError, match="refused to list"):
            landing.load()
        landing.configure(role_arn=role, external_id="ours")
        assert landing.load().rows == 1
