"""Iceberg destinations whose SQL catalog is in the bundled PostgreSQL, where PGPASSWORD logs loaders in."""

import json

import pyarrow as pa
from pyiceberg.catalog import load_catalog

from tests.destinations import clickhouse


def settings(name):
    uri = "postgresql://warehouse@bucketload-postgresql/warehouse"
    return {"type": "iceberg", "catalog": {"type": "sql", "uri": uri, "warehouse": f"s3://lake/{name}/"}}


def add_connection(airflow, name):
    if not airflow.api("GET", "connections", params={"connection_id_pattern": name})["connections"]:
        connection = {"connection_id": name, "conn_type": "generic", "extra": json.dumps(settings(name))}
        airflow.api("POST", "connections", json=connection)


def read(warehouse, s3, destination, table_name, select) -> pa.Table:
    login = warehouse.info
    properties = {
        "uri": f"postgresql+psycopg://{login.user}:{login.password}@{login.host}:{login.port}/{login.dbname}",
        **{"s3.endpoint": s3.endpoint, "s3.region": "us-east-1"},
        **{"s3.access-key-id": "sandbox", "s3.secret-access-key": "sandbox"},
    }
    with load_catalog(destination, type="sql", **properties) as catalog:
        return clickhouse.query(catalog.load_table(table_name), s3, select)
