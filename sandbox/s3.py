"""An S3 stand-in: moto's server, in a process of its own."""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import boto3

from sandbox.processes import LOOPBACK, ProcessGroup, free_port, is_listening

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_REGION = "us-east-1"
_DUMMY_KEY = "sandbox"


class MotoServer:
    """An empty S3 for the length of a `with` block."""

    module = "moto.server"

    def __init__(self, host: str = LOOPBACK, port: int | None = None) -> None:
        self.host = host
        self.port = port or free_port()
        self.endpoint = f"http://{host}:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": _DUMMY_KEY,
            "AWS_SECRET_ACCESS_KEY": _DUMMY_KEY,
            "AWS_DEFAULT_REGION": _REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        # What IRSA gives a pod. moto takes any text for a token, and every machine and pod has this file.
        self.web_identity = {
            "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/service-account",
            "AWS_WEB_IDENTITY_TOKEN_FILE": "/etc/hosts",
            "AWS_ENDPOINT_URL_STS": self.endpoint,
        }

    def __enter__(self) -> "MotoServer":
        with ExitStack() as cleanup:
            log = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="moto-"))) / "moto.log"
            command = [sys.executable, "-m", self.module, "--host", self.host, "--port", str(self.port)]
            server = cleanup.enter_context(ProcessGroup(command, log, cwd=Path(__file__).parents[1]))
            server.wait_until(lambda: is_listening(self.port, self.host), "moto to start")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def let_anyone_write(self, bucket: str) -> None:
        """For `curl -T`, which signs nothing. Otherwise moto refuses it a name that exists."""
        anyone = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": "s3:*",
            "Resource": f"arn:aws:s3:::{bucket}/*",
        }
        self.client().put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Statement": [anyone]}))

    def client(self) -> "S3Client":
        return boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name=_REGION,
            aws_access_key_id=_DUMMY_KEY,
            aws_secret_access_key=_DUMMY_KEY,
        )


class LeanMotoServer(MotoServer):
    module = "sandbox.moto_server"
