"""What all of `helm test`'s pods check. The loader's image runs this too, so it never imports Airflow."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from bucketload.config import Source, read_source
from bucketload.destinations import remote_destination
from bucketload.errors import BucketloadError, ConfigError
from bucketload.errors.wording import printable
from bucketload.ledger import targets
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


def destination_checks(
    files: Iterable[Path], open_ledger: Callable[[], Ledger], is_reachable: Callable[[str], object]
) -> dict[str, Check]:
    """One for each source that names a destination. A source that is not valid fails its other checks."""

    def check(source: Source) -> str:
        with open_ledger() as ledger:
            return remote_destination(ledger.run(targets.find_or_add, source), ledger).check_access()

    sources = []
    for file in files:
        with suppress(ConfigError):
            sources.append(read_source(file))
    return {
        f"destination {it.destination} of {it.name}": partial(check, it)
        for it in sources
        if it.destination and is_reachable(it.destination)
    }


def check_warehouse() -> str:
    with Ledger():
        return "logged in, and the ledger is up to date"
