"""The command that takes over a feed from another tool."""

import click

from bucketload.cli.operations import source_argument, user_name
from bucketload.cli.output import progress_bar
from bucketload.errors.wording import plural


@click.command()
@source_argument
@click.option(
    "--before", metavar="DATE", required=True, help="A date or a time. Without a zone, it is in UTC."
)
def adopt(source_file: str, before: str) -> None:
    """Record the files that another tool has loaded, without reading them."""
    from bucketload.config import read_source
    from bucketload.config.sections import as_moment
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import taking_over
    from bucketload.storage.s3 import S3

    try:
        moment = as_moment(before)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--before") from error
    source = read_source(source_file)
    with Ledger() as ledger, progress_bar(f"{source.name}: listing"):
        adopted, left = taking_over.adopt(source, ledger, S3(), moment, user_name())
    click.echo(
        f"{source.name}: {plural(adopted, 'file')} adopted, and {left:,} left for the next run to load"
    )
