"""DuckDB, from S3 straight into PostgreSQL. It infers types from a sample, and keeps no ledger."""

import os
import sys
from importlib.resources import files

import duckdb

bucket, format = sys.argv[1:]
reader = "read_ndjson" if "jsonl" in format else "read_parquet" if format == "parquet" else "read_csv"
columns = (
    "* replace (to_json(ship) as ship)" if format == "untidy.jsonl" else "*"
)  # It cannot store a struct there.
database = duckdb.connect(config={"autoinstall_known_extensions": False})
for extension in ("httpfs", "postgres_scanner"):
    (binary,) = files(f"duckdb_extension_{extension}").rglob("*.duckdb_extension")
    database.execute(f"load '{binary}'")
endpoint = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
database.execute(f"""
    create secret (type s3, key_id 'sandbox', secret 'sandbox', endpoint '{endpoint}', use_ssl false, url_style path);
    attach '{os.environ["BUCKETLOAD_WAREHOUSE_URL"]}' as warehouse (type postgres);
    create table warehouse.raw.orders as select {columns} from {reader}('s3://{bucket}/*.{format}')
""")
