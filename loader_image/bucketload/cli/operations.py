"""The commands that act on files in the ledger: retry, accept, skip, reload, restore and prune."""

import getpass
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from bucketload.cli.load import load_source
from bucketload.errors.wording import plural, printable

if TYPE_CHECKING:
    from bucketload.config import Source
    from bucketload.ledger.entries import Entry
    from bucketload.ledger.picks import Pick

_MOST_NAMED = 10
FILES_HELP = (
    "Each FILE is a file's id, its URI, or its key below the source's path, in which * stands for any text."
)

source_argument = click.argument("source_file", metavar="SOURCE.yaml")
later_option = click.option("--later", is_flag=True, help="Leave the loading to the source's next run.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")


@click.command(epilog=FILES_HELP)
@source_argument
@click.argument("files", nargs=-1, metavar="[FILE]...")
@later_option
def retry(source_file: str, files: Sequence[str], later: bool) -> None:
    """Try held files again: those named, or all."""
    from bucketload.pipeline import operations

    source = _run_operation(operations.retry, source_file, files, "to try again", "held")
    if not later:
        load_source(source)


@click.command(epilog=FILES_HELP)
@source_argument
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--empty-table", is_flag=True, help="Instead, go on with a table that was emptied on purpose.")
@later_option
def accept(source_file: str, files: Sequence[str], empty_table: bool, later: bool) -> None:
    """Load a file that is held for a doubt, such as a duplicate or a small snapshot, after all."""
    from bucketload.pipeline import lost_tables, operations

    if empty_table == bool(files):
        raise click.UsageError("give FILE, or else --empty-table")
    if empty_table:
        source = _run_operation(lost_tables.accept_empty_table, source_file, files, "left without rows", "")
    else:
        source = _run_operation(
            operations.accept, source_file, files, "accepted", "held for a doubt that can be accepted"
        )
    if not later:
        load_source(source)


@click.command(epilog=FILES_HELP)
@source_argument
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def skip(source_file: str, files: Sequence[str]) -> None:
    """Give up on held files. A new version of one still loads."""
    from bucketload.pipeline import operations

    _run_operation(operations.skip, source_file, files, "skipped", "held or pending")


@click.command(epilog=FILES_HELP)
@source_argument
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--all", "everything", is_flag=True, help="Every loaded file. Also refills a dropped or emptied table."
)
@click.option("--since", type=click.DateTime(), help="Only files modified at or after this, in UTC.")
@click.option("--before", type=click.DateTime(), help="Only files modified before this, in UTC.")
@click.option(
    "--adopted", is_flag=True, help="Instead, load adopted files whose rows the table does not have."
)
@click.option("--dry-run", is_flag=True, help="Only say which files.")
@later_option
def reload(
    source_file: str,
    files: Sequence[str],
    everything: bool,
    adopted: bool,
    dry_run: bool,
    later: bool,
    **times: datetime | None,
) -> None:
    """Load files again, in place of their present rows."""
    from bucketload.pipeline import reloading

    if everything == bool(files or any(times.values())):
        raise click.UsageError("give FILE, --since or --before, or else --all")
    utc = {name: time and time.replace(tzinfo=UTC) for name, time in times.items()}
    find, do = (
        (reloading.adopted, reloading.load_adopted) if adopted else (reloading.reloadable, reloading.reload)
    )
    operation = (lambda *arguments: find(*arguments[:-1])) if dry_run else do
    done = "would reload" if dry_run else "to reload"
    if everything and not adopted:
        _mention_overwritten(source_file)
    source = _run_operation(
        operation, source_file, files, done, "adopted" if adopted else "loaded", reloading.left_out, **utc
    )
    if everything and not adopted:
        _mention_adopted(source)
    if not (later or dry_run):
        load_source(source)


@click.command(epilog=FILES_HELP)
@source_argument
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def restore(source_file: str, files: Sequence[str]) -> None:
    """Put back the rows that a file's new version replaced, or that were unloaded."""
    from bucketload.ledger import targets
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import dropping, restoring

    source = _run_operation(
        restoring.restore, source_file, files, "restored", "replaced or unloaded, and not pruned,"
    )
    with Ledger() as ledger:
        ledger.run(dropping.drop_from_history, ledger.run(targets.find_or_add, source), source)


@click.command()
@click.argument("source_file", required=False, metavar="[SOURCE.yaml]")
@click.option("--older-than", "days", metavar="DAYS", type=click.IntRange(0, 100_000), required=True)
def prune(source_file: str | None, days: int) -> None:
    """Delete old replaced rows and rejects: of one source's table, or of all."""
    from bucketload.config import read_source
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import pruning

    table = read_source(source_file).full_table if source_file else None
    with Ledger() as ledger:
        rows, rejects = ledger.run(pruning.prune, table, timedelta(days), user_name())
    click.echo(f"deleted {plural(rows, 'replaced row')} and {plural(rejects, 'reject')}")


def _run_operation(
    operation: Callable[..., Any],
    source_file: str,
    files: Sequence[str],
    outcome: str,
    eligible: str,
    left_out: Callable[..., Any] | None = None,
    **times: Any,
) -> "Source":
    """Apply an operation to the named files, print what it changed, and return the source.

    In the messages, `outcome` says what became of the files, and `eligible` which files it applies to. `left_out`
    finds those that it passed over.
    """
    from bucketload.config import read_source
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline.operations import perform

    source = read_source(source_file)
    with Ledger() as ledger:
        pick = pick_of(files, **times)
        entries = perform(ledger, operation, source, pick, user_name())
        others = ledger.run(left_out, source, pick) if left_out else []
    for entry in [it for it in others if it not in entries][:_MOST_NAMED]:
        click.echo(f"left {printable(entry.uri)} as it is: S3 has another version of it, file {entry.id}")
    if files and not entries:
        raise click.ClickException(
            f"no file of {source.name} that is {eligible} matches. See `bucketload status`"
        )
    click.echo("\n".join([f"{source.name}: {plural(len(entries), 'file')} {outcome}", *name_some(entries)]))
    return source


def _mention_overwritten(source_file: str) -> None:
    from bucketload.config import read_source
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import reloading

    source = read_source(source_file)
    with Ledger() as ledger:
        if overwritten := ledger.run(reloading.overwritten_and_lost, source):
            click.echo(reloading.warning_about(overwritten))


def _mention_adopted(source: "Source") -> None:
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import reloading

    with Ledger() as ledger:
        if files := ledger.run(reloading.adopted, source, pick_of([])):
            click.echo(
                f"left out {plural(len(files), 'adopted file')}. If the table lacks their rows, add --adopted"
            )


def pick_of(files: Sequence[str], **times: datetime | None) -> "Pick":
    from bucketload.ledger.picks import Pick

    return Pick(
        tuple(int(file) for file in files if file.isdecimal() and len(file) < 19), tuple(files), **times
    )


def name_some(entries: "Sequence[Entry]") -> list[str]:
    uris = list(dict.fromkeys(entry.uri for entry in entries))
    more = [f"  and {len(uris) - _MOST_NAMED:,} more"] if len(uris) > _MOST_NAMED else []
    return [*(f"  {printable(uri)}" for uri in uris[:_MOST_NAMED]), *more]


def user_name() -> str:
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # A container's user may have no name.
        return "the command line"
