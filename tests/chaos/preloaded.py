"""Imported once by the fork server, so that each command starts in milliseconds."""

import pkgutil
from functools import cache
from importlib import import_module

import boto3
import botocore.session
import pytest  # noqa: F401  # Each child imports the parent's main script, which imports this.

import bucketload
from bucketload.storage import service_descriptions
from tests.destinations import DESTINATIONS

USED = {"iceberg" if name in ("rest", "glue") else name for name in DESTINATIONS}
UNUSED = {"iceberg", "snowflake"} - USED

for module in pkgutil.walk_packages(bucketload.__path__, "bucketload."):
    if not module.name.endswith("__main__") and not any(f".{it}." in module.name for it in UNUSED):
        import_module(module.name)

for name, module in {"iceberg": "sql", "rest": "rest", "glue": "glue"}.items():
    if name in DESTINATIONS:
        import_module(f"pyiceberg.catalog.{module}")
        import_module("sqlalchemy.dialects.postgresql.psycopg")

# Otherwise every process would parse S3's service description again.
botocore.session.create_loader = cache(botocore.session.create_loader)
boto3.Session("unused", "unused", region_name="us-east-1").client("s3")
service_descriptions.preload()
