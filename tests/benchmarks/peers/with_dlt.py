"""dlt at its fastest: Arrow batches, Parquet load files and ADBC. A third argument is a bucket for Iceberg."""

import os
import sys
import tempfile

import dlt
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
from dlt.sources.filesystem import filesystem

bucket, format, *lake = sys.argv[1:]
READERS = {
    "csv": pyarrow.csv.read_csv,
    "jsonl": pyarrow.json.read_json,
    "parquet": pyarrow.parquet.read_table,
}


@dlt.transformer(name="orders", table_format="iceberg" if lake else None)
def orders(items):
    for item in items:
        yield READERS[format](pa.BufferReader(item.read_bytes()))


os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
for side in ("SOURCES", "DESTINATION"):
    os.environ[f"{side}__FILESYSTEM__CREDENTIALS__ENDPOINT_URL"] = os.environ["AWS_ENDPOINT_URL"]
with tempfile.TemporaryDirectory() as state:
    if lake:
        warehouse = dlt.destinations.filesystem(f"s3://{lake[0]}")
    else:
        warehouse = dlt.destinations.postgres(os.environ["BUCKETLOAD_WAREHOUSE_URL"])
    pipeline = dlt.pipeline("benchmark", state, destination=warehouse, dataset_name="raw")
    pipeline.run(filesystem(f"s3://{bucket}", file_glob=f"*.{format}") | orders, loader_file_format="parquet")
