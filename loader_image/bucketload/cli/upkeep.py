"""The commands that look after a table: maintain and reconcile."""

import click

from bucketload.cli.load import load_source
from bucketload.cli.operations import later_option, source_argument, user_name, yes_option
from bucketload.cli.output import ask_first
from bucketload.errors.wording import printable


@click.command()
@source_argument
def maintain(source_file: str) -> None:
    """Do a source's upkeep now. Runs do this when it is due.

    That is `retain`, `after_load` and `grant_select`. An Iceberg table is also compacted, and loses its old snapshots
    and unneeded files. In Snowflake, the scratch tables of loaders that died are dropped.
    """
    from bucketload.config import read_source
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline.maintenance import maintain
    from bucketload.storage.s3 import S3

    source = read_source(source_file)
    done: list[str] = []
    try:
        with Ledger() as ledger:
            maintain(source, ledger, S3(), user_name(), done.append)
        done = done or ["nothing to do"]
    finally:
        if done:
            click.echo(f"{source.name}: {'; '.join(done)}")


@click.command()
@source_argument
@yes_option
@later_option
def reconcile(source_file: str, yes: bool, later: bool) -> None:
    """Go on with an Iceberg or Snowflake table that was rolled back or replaced, or whose ledger was restored."""
    from bucketload.config import read_source
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import reconciling

    source = read_source(source_file)
    with Ledger() as ledger:
        differences = ledger.run(reconciling.compare, source)
        ask_first([f"{source.full_table}:", *(f"  {line}" for line in differences.lines())], yes)
        if report := ledger.run(reconciling.reconcile, source, user_name()):
            click.echo(printable(report))
    if not later:
        load_source(source)
