"""How a command reports."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import click

from bucketload.errors.wording import printable

_OUTCOME_BYTES = 4000  # Kubernetes keeps 4,096 bytes of a termination message.


def finish(lines: Sequence[str], exit_code: int, error: bool = False) -> NoReturn:
    """Print the lines, write them to the outcome file, and exit."""
    text = "\n".join(lines)
    click.echo(text, err=error)
    write_outcome_file(text)
    sys.exit(exit_code)


def write_outcome_file(text: str) -> None:
    """Write the outcome where the Airflow task that started this process reads it.

    It does not use LoaderSettings, because it must work when those are wrong.
    """
    if path := os.environ.get("BUCKETLOAD_OUTCOME_FILE"):
        with suppress(OSError):
            Path(path).write_bytes(text.encode()[:_OUTCOME_BYTES].decode(errors="ignore").encode())


def ask_first(lines: Sequence[str], yes: bool) -> None:
    """Say what is about to happen. Without `--yes`, go on only if a person in a terminal agrees."""
    for line in lines:
        click.echo(line)
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("nothing was done. To do it, add --yes")
    if not yes:
        click.confirm("Go ahead?", abort=True)


def format_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Lay rows out as aligned columns of plain text, with whole numbers to the right."""
    texts = [[f"{it:,}" if isinstance(it, int) else printable(str(it or "")) for it in row] for row in rows]
    lines = [list(headers), *texts]
    for column in range(len(headers)):
        width = max(len(line[column]) for line in lines)
        align = str.rjust if rows and isinstance(rows[0][column], int) else str.ljust
        for line in lines:
            line[column] = align(line[column], width)
    return "\n".join("  ".join(line).rstrip() for line in lines)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar, if there is a terminal. Yields a function to call with the files done and the total."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), title, BarColumn(), MofNCompleteColumn(), "files", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
