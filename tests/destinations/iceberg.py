"""Iceberg tables in each kind of catalog. ClickHouse reads them, and PyIceberg changes them as a user would."""

import io
import json
import uuid
import warnings
from contextlib import ExitStack, suppress
from datetime import UTC, time
from decimal import Context, Decimal

import boto3
import fastavro
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types as iceberg
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError, ValidationException
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.schema import Schema
from pyiceberg.table.update import RemoveSnapshotsUpdate

from sandbox import seaweedfs
from sandbox.postgres_proxy import Moment, PostgresProxy
from sandbox.s3_proxy import S3Proxy
from tests.chaos.faults import Step
from tests.chaos.servers import skip_without
from tests.destinations import clickhouse
from tests.destinations.base import Destination
from tests.destinations.values import parse_interval, parse_json

NAME = "lake"
_GLUE_REGIONS = iter(boto3.Session().get_available_regions("glue"))  # moto has a catalog for each.
_TYPES = {
    "text": iceberg.StringType(),
    "bigint": iceberg.LongType(),
    "integer": iceberg.IntegerType(),
    "real": iceberg.FloatType(),
    "double precision": iceberg.DoubleType(),
    "bytea": iceberg.BinaryType(),
}
_NAMES = {str(type): name for name, type in _TYPES.items()}


class IcebergDestination(Destination):
    keeps_scale = False
    stores_nul = True

    def __enter__(self):
        with ExitStack() as cleanup:
            self._cleanup = cleanup
            self.bucket, self.lake_server = f"lake-{uuid.uuid4().hex[:12]}", self.s3_server
            self.options = self._start()
            self.s3 = self.lake_server.client()
            self.settings = {"destination": NAME}
            self.environment = self.variables()
            own = {
                "s3.endpoint": self.lake_server.endpoint,
                "s3.region": "us-east-1",
                "pool_pre_ping": "true",
            }
            self.catalog = load_catalog(NAME, **self.options["catalog"] | own)
            self._cleanup.callback(self.catalog.close)
            self.catalog.create_namespace_if_not_exists("raw")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def variables(self, catalog=None, **options):
        """For a loader, with those changes to the destination's settings."""
        settings = {
            "type": "iceberg",
            **self.options,
            **options,
            "catalog": self.options["catalog"] | (catalog or {}),
        }
        return {f"BUCKETLOAD_DESTINATION_{NAME.upper()}": json.dumps(settings)}

    def table(self, name):
        with suppress(NoSuchTableError):
            return self.catalog.load_table(name)

    def types(self, table):
        return _types_of(found) if (found := self.table(table)) else {}

    def rows(self, table, columns, wait=True):
        found = self.table(table)
        if (
            not found
            or not found.current_snapshot()
            or not set(columns) <= (types := _types_of(found)).keys()
        ):
            return []
        names = list(dict.fromkeys(columns))
        read = clickhouse.query(found, self.lake_server, ", ".join(f"`{name}`" for name in names))
        values = {
            name: _plain(column, types[name]) for name, column in zip(names, read.columns, strict=False)
        }
        return list(zip(*(values[name] for name in columns), strict=True)) if len(read) else []

    def replaced_rows(self, table):
        query = """
            select location, file_id from bucketload.side_files join bucketload.targets on targets.id = target_id
            where table_name = %s and file_id is not null
        """
        with psycopg.connect(self.ledger_url) as connection:
            kept = connection.execute(query, [self.full_name(table)]).fetchall()
        files = {location: self.read_parquet(location).to_pylist() for location in dict(kept)}
        return [row for location, file_id in kept for row in files[location] if row["_file_id"] == file_id]

    def traces_of(self, table, text):
        """Data files and manifests are compressed, so they are opened. A manifest has only a value's start."""

        def content(location):
            bucket, _, key = location.removeprefix("s3://").partition("/")
            data = self.s3.get_object(Bucket=bucket, Key=key)["Body"].read()
            if key.endswith(".avro"):
                return repr(list(fastavro.reader(io.BytesIO(data))))
            return repr(self.read_parquet(location).to_pylist() if key.endswith(".parquet") else data)

        buckets = (self.bucket, *(["side"] if "side_path" in self.options else []))
        pages = self.s3.get_paginator("list_objects_v2")
        keys = (
            (name, it["Key"])
            for name in buckets
            for page in pages.paginate(Bucket=name)
            for it in page.get("Contents", [])
        )
        own = (f"s3://{bucket}/{key}" for bucket, key in keys if table.partition(".")[2] in key)
        return [location for location in own if text[:15] in content(location).lower()]

    def read_parquet(self, location):
        bucket, _, key = location.removeprefix("s3://").partition("/")
        return pq.ParquetFile(io.BytesIO(self.s3.get_object(Bucket=bucket, Key=key)["Body"].read())).read()

    def create(self, table, types, rows=(), required=(), **options):
        fields = (
            iceberg.NestedField(number, name, _iceberg_type(type), required=name in required)
            for number, (name, type) in enumerate(types.items(), start=1)
        )
        made = self.catalog.create_table(table, Schema(*fields), **options)
        if rows:
            schema = schema_to_pyarrow(made.schema(), include_field_ids=False)
            made.append(pa.Table.from_pylist([dict(zip(types, row, strict=True)) for row in rows], schema))
        return made

    def add_column(self, table, name, type, value=None):
        found = self.table(table)
        with found.update_schema() as schema:
            schema.add_column(name, _iceberg_type(type))
        if value is not None:
            rows = found.scan().to_arrow()
            found.overwrite(rows.drop(name).append_column(name, pa.repeat(value, len(rows))))

    def drop_column(self, table, name):
        with self.table(table).update_schema() as schema:
            schema.delete_column(name)

    def rename(self, table, new_table):
        self.catalog.rename_table(table, new_table)

    def empty(self, table):
        self.table(table).delete()

    def drop(self, table):
        self.catalog.drop_table(table)

    def compact(self, table):
        """Into one data file, in another order. It gives up if somebody else commits first."""
        found = self.table(table)
        rows = found.scan().to_arrow()
        with found.transaction() as draft, warnings.catch_warnings(action="ignore"):
            draft.overwrite(rows.sort_by([("_row_number", "descending")]))
            # Its own way to commit would try again on top of a loader's commit.
            updates, requirements, draft._updates, draft._snapshot_producers = (
                draft._updates,
                draft._requirements,
                (),
                [],
            )
        self.catalog.commit_table(found, requirements, updates)

    def expire_history(self, table):
        found = self.table(table)
        old = [it.snapshot_id for it in found.snapshots() if it != found.current_snapshot()]
        if old:
            self.catalog.commit_table(found, (), (RemoveSnapshotsUpdate(snapshot_ids=old),))

    def meddle(self, table, dice):
        if "file" not in self.types(table):
            return None
        action = dice.choice([self.compact, self.compact, self.expire_history])
        with suppress(CommitFailedException, ValidationException):
            action(table)
            return f"outside {action.__name__.replace('_', ' ')}"

    def _proxy_to_lake(self, interfere, cleanup):
        def at_request(request):
            return interfere(Step.LAKE_READ if request.method in ("GET", "HEAD") else Step.LAKE_WRITE)

        return {"s3.endpoint": cleanup.enter_context(S3Proxy(self.lake_server.endpoint, at_request)).endpoint}


class SqlCatalog(IcebergDestination):
    """In the ledger's database."""

    def _start(self):
        self.s3_server.client().create_bucket(Bucket=self.bucket)
        uri = self.ledger_url.replace("postgresql:", "postgresql+psycopg:")
        return {"catalog": {"type": "sql", "uri": uri, "warehouse": f"s3://{self.bucket}/"}}

    def behind_proxies(self, interfere, cleanup):
        def at_statement(moment):
            return interfere(Step.CATALOG_COMMIT if moment is Moment.CATALOG_COMMIT else Step.CATALOG_READ)

        catalog = cleanup.enter_context(PostgresProxy(self.ledger_url, at_statement))
        return self.variables({"uri": catalog.url} | self._proxy_to_lake(interfere, cleanup))


class GlueCatalog(IcebergDestination):
    """moto's, which the sandbox makes refuse a stale `VersionId`, as AWS does."""

    def _start(self):
        self.s3_server.client().create_bucket(Bucket=self.bucket)
        glue = {"glue.endpoint": self.s3_server.endpoint, "glue.region": next(_GLUE_REGIONS)}
        return {"catalog": {"type": "glue", "warehouse": f"s3://{self.bucket}/", **glue}}

    def behind_proxies(self, interfere, cleanup):
        def at_request(request):
            return interfere(
                Step.CATALOG_COMMIT if request.action.endswith("UpdateTable") else Step.CATALOG_READ
            )

        glue = cleanup.enter_context(S3Proxy(self.s3_server.endpoint, at_request))
        return self.variables({"glue.endpoint": glue.endpoint} | self._proxy_to_lake(interfere, cleanup))


class RestCatalog(IcebergDestination):
    """SeaweedFS's. As in S3 Tables, its table bucket takes nothing but the tables' own files."""

    def _start(self):
        skip_without(seaweedfs.find_program(), "SeaweedFS")
        server = self.lake_server = self._cleanup.enter_context(seaweedfs.SeaweedFS(with_catalog=True))
        server.create_table_bucket(self.bucket)
        server.client().create_bucket(Bucket="side")
        signed = {"rest.sigv4-enabled": "true", "rest.signing-name": "s3", "rest.signing-region": "us-east-1"}
        catalog = {"type": "rest", "uri": server.catalog_url, "prefix": self.bucket, **signed}
        return {"catalog": catalog | {"s3.endpoint": server.endpoint}, "side_path": "s3://side/"}

    def rename(self, table, new_table):
        pytest.skip("SeaweedFS's catalog cannot rename a table")

    def behind_proxies(self, interfere, cleanup):
        def at_request(request):
            is_commit = request.method == "POST" and "/tables/" in request.path
            return interfere(Step.CATALOG_COMMIT if is_commit else Step.CATALOG_READ)

        catalog = cleanup.enter_context(S3Proxy(self.lake_server.catalog_url, at_request))
        return self.variables({"uri": catalog.endpoint} | self._proxy_to_lake(interfere, cleanup))


def _types_of(table):
    """As the docs say: a property has the type, if Iceberg's own does not tell."""
    return {
        it.name: table.properties.get(f"bucketload.type.{it.field_id}")
        or _NAMES.get(str(it.field_type))
        or str(it.field_type).replace("decimal", "numeric").replace(" ", "")
        for it in table.schema().fields
    }


def _iceberg_type(name):
    if not isinstance(name, str):
        return name
    return _TYPES.get(name) or iceberg.IcebergType.model_validate(name.replace("numeric", "decimal"))


def _plain(column, type):
    if type == "bytea":
        column = pa.chunked_array([chunk.view(pa.binary()) for chunk in column.chunks], pa.binary())
    if type.startswith("timestamp"):
        column = column.cast(pa.int64()).cast(pa.timestamp("us"))
    read = _READERS.get(type if type == "numeric" else type.partition("(")[0].replace("numeric", ""))
    return [value if value is None or not read else read(value) for value in column.to_pylist()]


_READERS = {
    "numeric": lambda number: Decimal(f"{number.normalize(Context(prec=38)):f}"),
    "time": time.fromisoformat,
    "timestamptz": lambda moment: moment.replace(tzinfo=UTC),
    "uuid": uuid.UUID,
    "interval": parse_interval,
    "json": parse_json,
    "jsonb": parse_json,
}
