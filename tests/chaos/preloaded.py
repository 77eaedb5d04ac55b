"""Imported once by the fork server, so that each command starts in milliseconds."""

from functools import cache

import boto3
import botocore.session
import pytest  # noqa: F401  # Each child imports the parent's main script, which imports this.

import bucketload.cli
import bucketload.pipeline.load
import bucketload.pipeline.plan  # noqa: F401

# Otherwise every process would parse S3's service description again.
botocore.session.create_loader = cache(botocore.session.create_loader)
boto3.Session("unused", "unused", region_name="us-east-1").client("s3")
