"""Reading an Iceberg table with ClickHouse, which shares no code with PyIceberg or with the loader."""

import threading

import chdb
import pyarrow as pa

_one_at_a_time = threading.Lock()
_SETTINGS = (
    "use_iceberg_metadata_files_cache = 0, max_threads = 1, output_format_arrow_compression_method = 'none'"
)


def query(table, s3_server, select="*", rest=""):
    """`table` is PyIceberg's, which only says where the metadata is."""
    folder = table.location().rstrip("/")
    metadata = table.metadata_location.removeprefix(f"{folder}/")
    return query_folder(
        folder, s3_server, select, rest, f", SETTINGS iceberg_metadata_file_path = '{metadata}'"
    )


def query_folder(folder, s3_server, select, rest="", version=""):
    """Without a `version`, ClickHouse takes the newest metadata that it finds there."""
    url = f"{s3_server.endpoint}/{folder.removeprefix('s3://')}/"
    keys = (s3_server.environment[f"AWS_{name}"] for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
    source = f"icebergS3('{url}', '{next(keys)}', '{next(keys)}'{version})"
    with _one_at_a_time:
        result = chdb.query(
            f"select {select} from {source} {rest} settings {_SETTINGS}", "ArrowStream"
        ).bytes()
    return pa.ipc.open_stream(result).read_all() if result else pa.table({})
