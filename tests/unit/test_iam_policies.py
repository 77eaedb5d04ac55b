"""The Terraform module's policies against the calls that the code makes: nothing missing, nothing unused."""

import ast
import asyncio
import re
import sys
import traceback
from contextlib import aclosing, contextmanager
from datetime import UTC, datetime
from unittest import mock

import boto3
import botocore.session
import pytest
from botocore import xform_name
from botocore.client import BaseClient
from botocore.exceptions import ClientError

from bucketload.errors import FileGone
from bucketload.ledger.picks import Pick
from bucketload.pipeline.naming_a_person import erasure_for
from bucketload.pipeline.plan import update_batch, would_load
from bucketload.pipeline.preview import preview
from bucketload.pipeline.searching import Search
from bucketload.pipeline.unloading import look_before_unloading
from bucketload.storage.s3 import S3
from bucketload_airflow.chart.check_loader import check_can_read
from tests.files import parquet
from tests.iam import ROOT, Request, assert_exact, grants

PARTNER_ROLE = "arn:aws:iam::123456789012:role/partner"
KEY = "arn:aws:kms:us-east-1:123456789012:key/landing"
KEEP_BOTH_MERGED = {"on_overwrite": "keep_both", "mode": "merge", "merge_key": "name"}
WRITES = ("CopyObject", "CreateMultipartUpload", "UploadPartCopy", "CompleteMultipartUpload")


def request_of(operation, arguments):
    """A call as IAM sees it."""
    match operation, arguments:
        case "ListObjectsV2", {"Bucket": bucket, "Prefix": prefix}:
            return Request("s3:ListBucket", f"arn:aws:s3:::{bucket}", prefix)
        case "ListObjectVersions", {"Bucket": bucket, "Prefix": prefix}:
            return Request("s3:ListBucketVersions", f"arn:aws:s3:::{bucket}", prefix)
        case "GetObject" | "HeadObject", {"Bucket": bucket, "Key": key}:
            action = "s3:GetObjectVersion" if "VersionId" in arguments else "s3:GetObject"
            return Request(action, f"arn:aws:s3:::{bucket}/{key}")
        case "DeleteObject", {"Bucket": bucket, "Key": key}:
            action = "s3:DeleteObjectVersion" if "VersionId" in arguments else "s3:DeleteObject"
            return Request(action, f"arn:aws:s3:::{bucket}/{key}")
        case _, {"Bucket": bucket, "Key": key} if operation in WRITES:
            return Request("s3:PutObject", f"arn:aws:s3:::{bucket}/{key}")
        case "AbortMultipartUpload", {"Bucket": bucket, "Key": key}:
            return Request("s3:AbortMultipartUpload", f"arn:aws:s3:::{bucket}/{key}")
        case "ReceiveMessage" | "DeleteMessage" | "DeleteMessageBatch", {"QueueUrl": url}:
            return Request(f"sqs:{operation.removesuffix('Batch')}", url)
        case "AssumeRole", {"RoleArn": role}:
            return Request("sts:AssumeRole", role)
    return Request(operation, "a call that no policy was written for")


class Identity:
    """What the code asks of AWS under one role, and the lines that it asks from."""

    def __init__(self):
        self.requests, self.lines = set(), set()

    @contextmanager
    def recording(self):
        call = BaseClient._make_api_call

        def record(client, operation, arguments):
            self.lines |= {
                (frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe())
            }
            self.requests.add(request := request_of(operation, arguments))
            # AWS checks some rights on the way to another action, so no call is named after them.
            if operation == "AssumeRole":  # Pod Identity's session has tags, which follow it into the role.
                self.requests.add(Request("sts:TagSession", request.resource))
            if original := arguments.get("CopySource"):
                self.requests.add(request_of("GetObject", original))
            if operation == "CopyObject" and arguments.get("TaggingDirective") != "REPLACE":
                self.requests.add(Request("s3:PutObjectTagging", request.resource))
            try:
                answer = call(client, operation, arguments)
            except ClientError as error:
                if error.response["Error"]["Code"] in (
                    "NoSuchKey",
                    "404",
                ):  # Only those who may list are told so.
                    self.requests.add(Request("s3:ListBucket", f"arn:aws:s3:::{arguments['Bucket']}"))
                raise
            if key := answer.get("SSEKMSKeyId"):
                self.requests.add(
                    Request("kms:GenerateDataKey" if operation in WRITES else "kms:Decrypt", key)
                )
            return answer

        with mock.patch.object(BaseClient, "_make_api_call", record):
            yield


class Deployment:
    """Everything that is done for a source, each step as the role that does it."""

    def __init__(self, landing, **settings):
        self._landing, self._settings = landing, settings
        self.airflow, self.loader = Identity(), Identity()

    def use_everything(self):
        self._deliver_files()
        self._lose_a_file_after_listing()
        self._rewrite_parts_and_try_a_batch_again()
        self._list_only_recent_folders()
        self._check_and_preview()
        self._deliver_a_folder()
        return self

    def keep_both_versions(self):
        landing = self._landing
        landing.client.put_bucket_versioning(
            Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"}
        )
        self._configure(on_overwrite="keep_both", table=f"{landing.table}_versions", include=["latest.csv"])
        for version in "ab":
            landing.put("latest.csv", f"name\nlatest {version}\n")
        assert self._run() == 2
        self._check_and_preview("latest.csv")

    def deliver_a_manifest(self):
        landing = self._landing
        manifest = {"delivery": "manifest", "manifest": {"name": "list.txt"}}
        self._configure(**manifest, path=landing.uri("listed/"), table=f"{landing.table}_listed")
        landing.put("listed/a.csv", "name\na\n")
        landing.put("listed/list.txt", "a.csv", ServerSideEncryption="aws:kms", SSEKMSKeyId=KEY)
        assert self._run() == 1
        self._check_and_preview("listed/list.txt")

    def archive_files(self):
        """One is copied in parts, at the second try. Gives the archive's bucket."""
        landing, archive = self._landing, f"{self._landing.name}-archive"
        landing.client.create_bucket(Bucket=archive)
        by_default = {
            "ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": KEY}
        }
        landing.client.put_bucket_encryption(
            Bucket=archive, ServerSideEncryptionConfiguration={"Rules": [by_default]}
        )
        landing.client.put_bucket_versioning(
            Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"}
        )
        after_load = {"move_to": f"s3://{archive}/old/"}
        self._configure(after_load=after_load, table=f"{landing.table}_moved", path=landing.uri("moved/"))
        landing.put("moved/a.csv", "name\na\n")
        assert self._run() == 1
        landing.put("moved/a.csv", "name\nb\n")
        with mock.patch("bucketload.storage.s3._LARGEST_SINGLE_COPY", 1):
            with mock.patch("s3transfer.copies.CopyPartTask._main", side_effect=FileGone("as arranged")):
                assert self._run() == 1
            self._run()
        landing.act("reload")
        assert (self._run(), landing.in_bucket("in/moved/")) == (1, [])
        with self.loader.recording():
            erasure = landing.ledger.run(erasure_for, landing.source, "name", ["b"])
            found = Search(landing.source, erasure, landing.ledger, landing.s3).findings(
                set(), True, lambda *_: None
            )
        assert found.holding == [f"s3://{archive}/old/a.csv"]

        self._configure(
            after_load=after_load,
            table=f"{landing.table}_kept",
            path=landing.uri("kept/"),
            **KEEP_BOTH_MERGED,
        )
        for name in "cd":
            landing.put("kept/b.csv", f"name\n{name}\n")
        assert self._run() == 2
        with self.loader.recording():
            first = Pick(
                ids=[
                    landing.sql(
                        "select min(id) from bucketload.files where uri = %s", landing.uri("kept/b.csv")
                    )[0][0]
                ]
            )
            assert look_before_unloading(landing.source, first, landing.ledger, landing.s3).refills
        return archive

    def _configure(self, **settings):
        self._landing.configure(**self._settings, **settings)

    def _plan(self):
        with self.airflow.recording():
            return self._landing.plan()

    def _load(self, batches):
        with self.loader.recording():
            return sum(self._landing.load_batch(batch).rows for batch in batches)

    def _run(self):
        return self._load(self._plan())

    def _deliver_files(self):
        """A new table's types come from a sample: the start of a CSV file, and the whole of a Parquet file."""
        self._configure()
        self._landing.put("a.csv", "name\na\n", ServerSideEncryption="aws:kms", SSEKMSKeyId=KEY)
        self._landing.put("b.parquet", parquet(name=["b"]))
        self._landing.put("spark/part-0-a.csv", "name\nc\n")
        assert self._run() == 3

    def _lose_a_file_after_listing(self):
        self._landing.put("gone.csv", "name\ngone\n")
        batches = self._plan()
        self._landing.delete("gone.csv")
        assert self._load(batches) == 0

    def _rewrite_parts_and_try_a_batch_again(self):
        """Both look whether the parts that were loaded are still there."""
        landing = self._landing
        landing.put("spark/part-1-a.csv", "name\nd\n")
        (batch,) = self._plan()
        landing.delete("spark/part-0-a.csv")
        self._configure(max_rejects=1)  # Only a changed source is looked at again.
        with self.airflow.recording():
            update_batch(batch.id, landing.source, landing.ledger, landing.s3)
        assert "are gone" in landing.entry("spark/part-1-a.csv").message

    def _list_only_recent_folders(self):
        self._configure(recent={"prefix": "%Y-%m-%d/"})
        self._run()
        self._landing.put(f"{datetime.now(UTC):%Y-%m-%d}/a.csv", "name\ntoday\n")
        self._landing.put("2001-01-01/a.csv", "name\nlong ago\n")
        assert self._run() == 1

    def _check_and_preview(self, key="a.csv"):
        """`helm test`, a dry run, and a preview from a loader's pod."""
        from bucketload_airflow.chart.check_airflow import check_can_list

        landing = self._landing
        with self.airflow.recording():
            assert check_can_list(landing.source_file).startswith("listed")
            would_load(landing.source, landing.ledger, landing.s3)
        with self.loader.recording():
            assert check_can_read(landing.source_file).startswith("read")
            assert preview(landing.uri(key), landing.source, {}, 1).rows.count == 1

    def _deliver_a_folder(self):
        self._configure(
            delivery="folder", path=self._landing.uri("folders/"), table=f"{self._landing.table}_folders"
        )
        for key, body in {
            "a/0.csv": "name\na\n",
            "a/_SUCCESS": "",
            "b/0.csv": "name\nb\n",
            "b/_SUCCESS": "",
        }.items():
            self._landing.put(f"folders/{key}", body)
        with mock.patch(
            "bucketload.storage.downloads.has_room_for", return_value=False
        ):  # as large folders are
            assert self._run() == 2


@pytest.fixture(autouse=True)
def environment(shared_database, tmp_path, monkeypatch):
    monkeypatch.setenv("BUCKETLOAD_WAREHOUSE_URL", shared_database)
    monkeypatch.setenv(
        "AIRFLOW_HOME", str(tmp_path)
    )  # Importing Airflow writes there, so it is imported late.


def folder_scope(landing):
    bucket = f"arn:aws:s3:::{landing.name}"
    return {"bucket": bucket, "prefixes": "in/*", "objects": f"{bucket}/in/*", "keys": KEY}


def test_airflow_only_lists_and_the_loader_only_gets(landing):
    deployment = Deployment(landing).use_everything()
    assert_exact(grants("airflow", **folder_scope(landing)), deployment.airflow.requests)
    assert_exact(grants("loader", **folder_scope(landing)), deployment.loader.requests)


def test_a_source_that_keeps_both_versions_reads_versions(landing):
    deployment = Deployment(landing).use_everything()  # The other sources' grants are its own too.
    deployment.keep_both_versions()
    scope = folder_scope(landing)
    scope |= {f"versioned_{name}": scope[name] for name in ("bucket", "prefixes", "objects")}
    assert_exact(grants("airflow", **scope), deployment.airflow.requests)
    assert_exact(grants("loader", **scope), deployment.loader.requests)


def test_airflow_gets_only_the_manifests_of_a_source_that_has_them(landing):
    deployment = Deployment(landing).use_everything()
    deployment.deliver_a_manifest()
    manifests = {"manifests": f"arn:aws:s3:::{landing.name}/in/listed/*list.txt", "manifest_keys": KEY}
    assert_exact(grants("airflow", **folder_scope(landing), **manifests), deployment.airflow.requests)


def test_after_load_makes_just_the_calls_that_are_granted(landing):
    archive = (deployment := Deployment(landing)).archive_files()
    scope = folder_scope(landing)
    scope |= {"removed_objects": scope["objects"], "removed_versions": scope["objects"], "archive_keys": KEY}
    scope |= {
        "archive_buckets": f"arn:aws:s3:::{archive}",
        "archived_objects": f"arn:aws:s3:::{archive}/old/*",
    }
    scope |= {"versioned_objects": scope["objects"]}
    assert_exact(grants("loader", **scope), deployment.loader.requests)
    assert {it.action for it in deployment.airflow.requests} == {"s3:ListBucket", "s3:ListBucketVersions"}


def test_both_roles_assume_a_sources_role(landing):
    """The policies then grant nothing in S3, so every request to it must be signed as that role."""
    signers, call = set(), BaseClient._make_api_call

    def note_signer(client, operation, arguments):
        if client is not landing.client and client.meta.service_model.service_name == "s3":
            signers.add(client._get_credentials().method)
        return call(client, operation, arguments)

    with mock.patch.object(BaseClient, "_make_api_call", note_signer):
        deployment = Deployment(landing, role_arn=PARTNER_ROLE).use_everything()
    assert signers == {"assume-role"}
    for role, identity in {"airflow": deployment.airflow, "loader": deployment.loader}.items():
        own = {request for request in identity.requests if not request.action.startswith(("s3:", "kms:"))}
        assert_exact(grants(role, roles=PARTNER_ROLE, tagged_roles=PARTNER_ROLE), own)


def watch_a_queue(moto, name, airflow):
    from bucketload_airflow.events import QueueTrigger

    async def first_event(trigger):
        async with aclosing(trigger.run()) as events:
            await asyncio.wait_for(anext(events), timeout=60)

    sqs = boto3.Session().client("sqs", endpoint_url=moto.endpoint)
    url = sqs.create_queue(QueueName=name)["QueueUrl"]
    sqs.send_message(QueueUrl=url, MessageBody="a file has landed")
    with airflow.recording():
        asyncio.run(first_event(QueueTrigger(url)))
    return url


def test_airflow_only_receives_and_deletes_messages(moto):
    url = watch_a_queue(moto, "iam", airflow := Identity())
    assert_exact(grants("airflow", queues=url), airflow.requests)


def functions_that_call_aws():
    """Those that name one of boto3's operations, or of our S3 class's. Gives each one's lines, by its name."""
    models = map(botocore.session.get_session().get_service_model, ("s3", "sqs", "sts"))
    theirs = "|".join(xform_name(name) for model in models for name in model.operation_names)
    ours = "|".join(
        name for name in vars(S3) if name[0] != "_" and name not in ("for_source", "with_copies")
    )  # Those only make another client.
    use = re.compile(rf"\.({theirs})\b|(?i:s3)(\(\))?(\.for_source\(\w+\))?\.({ours})\b")
    files = {*ROOT.glob("loader_image/**/*.py"), *ROOT.glob("dags/**/*.py")}
    of_the_lake = set(ROOT.glob("loader_image/**/iceberg/*.py"))  # tests/iceberg checks its policies.
    for file in files - of_the_lake:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and use.search(ast.unparse(node)):
                lines = {(str(file), line) for line in range(node.lineno, node.end_lineno + 1)}
                yield f"{file.relative_to(ROOT)}:{node.lineno} {node.name}", lines


def test_these_tests_reach_all_the_code_that_calls_aws(landing):
    (deployment := Deployment(landing)).archive_files()
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Suspended"})
    deployment.use_everything()
    deployment.keep_both_versions()
    deployment.deliver_a_manifest()
    watch_a_queue(landing.server, landing.name, deployment.airflow)
    reached = deployment.airflow.lines | deployment.loader.lines
    functions = dict(functions_that_call_aws())
    assert len(functions) > 10
    assert [name for name, lines in functions.items() if not lines & reached] == []
