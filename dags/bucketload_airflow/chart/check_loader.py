"""The checks that `helm test` runs with the image and identity of a loader pod."""

import os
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
    Check,
    check_warehouse,
    destination_checks,
    mounted_source_files,
    run_checks,
)
from bucketload_airflow.operators.shared_identity import WITHOUT_SHARED_IDENTITY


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


def _account_of(file: Path) -> str | None:
    """A source that is not valid goes to the loader's own account, whose check then says what is wrong."""
    try:
        return read_source(file).pod.service_account
    except ConfigError:
        return None


def main(account: str | None = None) -> int:
    """Check the sources whose pods run under that service account, or else those that name none."""
    files = [file for file in mounted_source_files() if _account_of(file) == account]
    checks: dict[str, Check] = {}
    if account:
        os.environ.update(WITHOUT_SHARED_IDENTITY)  # As Airflow does for those pods.
    else:
        checks["warehouse"] = check_warehouse
    checks |= {f"source {file.stem}": partial(check_can_read, file) for file in files}
    # Only Airflow can hand a loader the destinations that are in its connections.
    return run_checks(checks | destination_checks(files, Ledger, in_environment))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
