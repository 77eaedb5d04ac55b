"""The command line. Commands import what they need when they run, so that each starts quickly."""

import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

import click

from bucketload.cli import adopt, check, load, metrics, operations, preview, removing, status, upkeep
from bucketload.cli.output import finish, write_outcome_file
from bucketload.errors import BucketloadError, ExitCode
from bucketload.errors.wording import printable


class _Commands(click.Group):
    """The command group. Other packages add commands through entry points, which are looked up only when needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*super().list_commands(ctx), *_added_commands()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = super().get_command(ctx, cmd_name)
        if command is None and (added := _added_commands().get(cmd_name)):
            command = added.load()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BucketloadError as error:
            finish([f"error: {printable(str(error))}"], error.exit_code, error=True)


def _added_commands() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {it.name: it for it in entry_points(group="bucketload.commands")}


_BUILT_IN_COMMANDS = [
    check.check,
    *(load.load, load.load_batch, load.answer, preview.preview, status.status, metrics.metrics),
    *(upkeep.maintain, upkeep.reconcile, adopt.adopt, removing.unload, removing.erase),
    *(
        operations.retry,
        operations.accept,
        operations.skip,
        operations.reload,
        operations.restore,
        operations.prune,
    ),
]


@click.group(cls=_Commands, commands=_BUILT_IN_COMMANDS)
@click.version_option(package_name="bucketload")
def commands() -> None:
    """Load files from S3 into PostgreSQL, Apache Iceberg or Snowflake, exactly once.

    PostgreSQL is BUCKETLOAD_WAREHOUSE_URL, and a source's `destination` is BUCKETLOAD_DESTINATION_<NAME>.
    S3 uses the usual AWS settings.

    Exit codes: 0 done, 65 some files held, 75 try again later, 78 bad configuration.
    """


def main() -> None:
    # NumPy would start a thread for each of the node's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator is no faster here, and holds on to more memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Pydantic would search every installed package for plugins, and botocore import pyOpenSSL only to avoid it.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    sys.modules.setdefault("urllib3.contrib.pyopenssl", None)  # type: ignore[arg-type]
    gc.set_threshold(200_000)  # By default, importing alone sets off hundreds of collections.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    handler = logging.StreamHandler()
    handler.setLevel(logging.ERROR if sys.stderr.isatty() else logging.INFO)  # A terminal has progress bars.
    log = logging.getLogger("bucketload")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, _stop)
    try:
        commands(prog_name="bucketload")
    except SystemExit as exit:
        if not isinstance(exit.code, int):
            raise
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        os._exit(exit.code)  # Taking every imported module apart would only cost time.


def _stop(signum: int, _: FrameType | None) -> None:
    """Exit at once on a signal. The warehouse rolls back whatever was not committed."""
    message = f"stopped by {signal.Signals(signum).name}; any files not yet loaded stay pending"
    show_cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""
    os.write(sys.stderr.fileno(), f"{show_cursor}{message}\n".encode())
    write_outcome_file(message)
    os._exit(ExitCode.TRY_AGAIN)
