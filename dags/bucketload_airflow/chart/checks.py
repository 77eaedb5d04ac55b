"""What both of `helm test`'s pods check. The loader's image runs this too, so it never imports Airflow."""

from collections.abc import Callable, Mapping
from pathlib import Path

from bucketload.errors import BucketloadError
from bucketload.errors.wording import printable
from bucketload.ledger.connection import Ledger

SOURCES_DIR = Path("/etc/bucketload/sources")

Check = Callable[[], str]
"""Says what it found, or raises a BucketloadError."""


def run_checks(checks: Mapping[str, Check]) -> int:
    """Run every check and print a line for each. Returns the exit code."""
    failed = False
    for subject, check in checks.items():
        try:
            line = f"ok      {subject}: {check()}"
        except BucketloadError as error:
            line, failed = f"FAILED  {subject}: {error}", True
        print(printable(line))
    return int(failed)


def mounted_source_files() -> list[Path]:
    return sorted(SOURCES_DIR.glob("*.yaml"))


def check_warehouse() -> str:
    with Ledger():
        return "logged in, and the ledger is up to date"
