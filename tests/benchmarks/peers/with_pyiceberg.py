"""The plain script for Iceberg: PyArrow reads a file, and PyIceberg appends it. It guesses the types."""

import os
import sys

import boto3
import pyarrow as pa
import pyarrow.csv
from pyiceberg.catalog import load_catalog

bucket, lake = sys.argv[1:]
s3 = boto3.client("s3")
uri = os.environ["BUCKETLOAD_WAREHOUSE_URL"].replace("postgresql:", "postgresql+psycopg:")
store = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_DEFAULT_REGION"]}
catalog = load_catalog("lake", type="sql", uri=uri, warehouse=f"s3://{lake}/", **store)
catalog.create_namespace("raw")
table = None
for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket):
    for listed in page["Contents"]:
        body = s3.get_object(Bucket=bucket, Key=listed["Key"])["Body"].read()
        rows = pyarrow.csv.read_csv(pa.BufferReader(body))
        table = table or catalog.create_table("raw.orders", rows.schema)
        table.append(rows)
