"""The checks that `helm test` runs with the image and identity of a loader pod."""

import sys
from functools import partial
from io import BytesIO
from pathlib import Path

from bucketload.config import read_source
from bucketload.config.destinations import in_environment
from bucketload.errors import BadFile, ConfigError, FileGone
from bucketload.ledger import versions
from bucketload.ledger.connection import Ledger
from bucketload.storage.s3 import S3
from bucketload_airflow.chart.checks import (
    check_warehouse,
    destination_checks,
    mounted_source_files,
    run_checks,
)


def check_can_read(file: Path) -> str:
    """Check that a loader can read the source, by downloading one byte of its newest file."""
    source = read_source(file)
    s3 = S3().for_source(source)
    with Ledger() as ledger:
        # From the ledger, because a loader need not be allowed to list.
        newest = ledger.run(versions.newest_to_read, source)
    if newest is None:
        return "not tried, as no run has found a file yet"
    uri, version_id = newest
    try:
        s3.download(uri, None, BytesIO(), first=1, version_id=version_id)
    except FileGone:
        return f"S3 answered, but {uri} has been deleted"
    except BadFile as error:
        hint = "To an identity that may not list, S3 also refuses a file that has been deleted"
        raise ConfigError(f"{uri}: {error}. {hint}") from error
    return f"read {uri}"


if __name__ == "__main__":
    sources = {f"source {file.stem}": partial(check_can_read, file) for file in mounted_source_files()}
    # Only Airflow can hand a loader the destinations that are in its connections.
    destinations = destination_checks(Ledger, in_environment)
    sys.exit(run_checks({"warehouse": check_warehouse, **sources, **destinations}))
