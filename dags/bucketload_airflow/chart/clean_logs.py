"""Deletes old task logs. It runs beside the scheduler, because only one node can mount their volume."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import click

from bucketload.errors.wording import plural

_SECONDS_A_DAY = 24 * 60 * 60


def delete_old_logs(root: Path, before: float) -> int:
    """Delete the logs that were last written before a time, and return how many.

    An empty folder goes only if it is old too, since a task may be about to write in a new one.
    """
    deleted = 0
    old_folders = []
    for folder, _, names in os.walk(root):
        # A DAG's own folder stays: a new run may need it at any moment.
        if Path(folder).parent != root and Path(folder) != root and Path(folder).stat().st_mtime < before:
            old_folders.append(Path(folder))
        for file in (Path(folder, name) for name in names):
            if file.lstat().st_mtime < before:
                file.unlink()
                deleted += 1
    for old_folder in reversed(old_folders):
        with suppress(OSError):  # It still holds a newer log.
            old_folder.rmdir()
    return deleted


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--keep-days", type=click.IntRange(min=1), required=True)
@click.option("--every", type=click.IntRange(min=1), metavar="SECONDS", help="Repeat until stopped.")
def main(folder: Path, keep_days: int, every: int | None) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # A container's first process would ignore it.
    while True:
        deleted = delete_old_logs(folder, before=time.time() - keep_days * _SECONDS_A_DAY)
        print(f"Deleted {plural(deleted, 'log')} older than {plural(keep_days, 'day')}")
        if not every:
            return
        time.sleep(every)


if __name__ == "__main__":
    main()
