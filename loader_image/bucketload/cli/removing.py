"""The commands that take rows out of a table: unload and erase."""

from collections.abc import Sequence

import click

from bucketload.cli.load import load_source
from bucketload.cli.operations import (
    FILES_HELP,
    later_option,
    name_some,
    pick_of,
    source_argument,
    user_name,
    yes_option,
)
from bucketload.cli.output import ask_first, progress_bar
from bucketload.errors.wording import plural, printable


@click.command(epilog=FILES_HELP)
@source_argument
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@yes_option
@later_option
def unload(source_file: str, files: Sequence[str], yes: bool, later: bool) -> None:
    """Take a file's rows out of the table, and do not load that version again."""
    from bucketload.config import read_source
    from bucketload.ledger import picks, targets
    from bucketload.ledger.connection import Ledger
    from bucketload.ledger.states import State
    from bucketload.pipeline import dropping, operations
    from bucketload.pipeline.unloading import look_before_unloading
    from bucketload.storage.s3 import S3

    source, pick = read_source(source_file), pick_of(files)
    with Ledger() as ledger:
        for file in files:
            states = (State.LOADED, State.UNLOADED, *([State.REPLACED] if source.mode != "append" else []))
            if not ledger.run(picks.find_ids, source, pick_of([file]), *states):
                raise click.ClickException(
                    f"nothing was unloaded: no loaded file of {source.name} matches {printable(file)}. "
                    "See `bucketload status --state loaded`"
                )
        unloading = look_before_unloading(source, pick, ledger, S3())
        if unloading.files:
            ask_first([*name_some(unloading.files), *unloading.lines()], yes)
        done = (
            operations.perform(ledger, unloading.perform, source, pick, user_name())
            if unloading.files
            else []
        )
        ledger.run(dropping.drop_from_history, ledger.run(targets.find_or_add, source), source)
    click.echo(
        f"{source.name}: {plural(len({it.uri for it in done}), 'file')} unloaded"
        if done
        else f"{source.name}: already unloaded"
    )
    if done and unloading.refills and not later:
        load_source(source)


@click.command()
@source_argument
@click.option(
    "--where",
    "conditions",
    metavar="COLUMN=VALUE",
    multiple=True,
    required=True,
    help="The person's rows. Repeat it for more values of that column. COLUMN may be a dotted path into JSON.",
)
@click.option(
    "--no-search", is_flag=True, help="Do not read every file in S3 to report those that have the values."
)
@yes_option
def erase(source_file: str, conditions: Sequence[str], no_search: bool, yes: bool) -> None:
    """Remove a person's rows from everywhere that bucketload stores them, and keep them out of later loads."""
    from bucketload.config import read_source
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import erasing
    from bucketload.pipeline.naming_a_person import erasure_for
    from bucketload.pipeline.searching import Search
    from bucketload.storage.s3 import S3

    name, values = _column_and_values(conditions)
    source = read_source(source_file)
    with Ledger() as ledger:
        erasure = ledger.run(erasure_for, source, name, values)
        rows = plural(erasing.count_rows(source, erasure, ledger), "row")
        ask_first(
            [f"{rows} will leave {source.full_table} for good, and no row like them will load again"], yes
        )
        search = Search(source, erasure, ledger, S3())
        report = erasing.erase(source, erasure, ledger, search, user_name())
        click.echo(f"{source.name}: erased {', '.join(report.removed())}")
        _list("The values may still be in:", report.left())
        with progress_bar("searching S3") as advance:
            found = search.findings(report.file_ids, not no_search, advance)
    _list("These objects in S3 still have them:", found.holding)
    _list("Earlier versions of these had them, which a bucket with versioning still keeps:", found.earlier)
    _list(f"These could not be searched{f' ({search.failure})' if search.failure else ''}:", found.unread)
    if no_search:
        click.echo("S3's other files were not searched.")
    elif not (found.holding or found.unread):
        click.echo("No file that was listed for this table still has them.")


def _column_and_values(conditions: Sequence[str]) -> tuple[str, list[str]]:
    """No message quotes a value."""
    pairs = [condition.partition("=") for condition in conditions]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise click.UsageError("--where takes COLUMN=VALUE, such as email=ann@example.com")
    if len(names := {name.strip() for name, _, _ in pairs}) > 1:
        raise click.UsageError("every --where must name the same column. Erase by one column at a time")
    return names.pop(), [value for _, _, value in pairs]


def _list(title: str, lines: Sequence[str]) -> None:
    if lines:
        click.echo("\n  ".join(map(printable, (title, *lines))))
