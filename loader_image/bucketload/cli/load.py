"""The commands that load."""

import uuid
from typing import TYPE_CHECKING, NoReturn

import click

from bucketload.cli.output import finish, progress_bar
from bucketload.errors import ExitCode

if TYPE_CHECKING:
    from bucketload.config import Source


@click.command()
@click.argument("source_file", metavar="SOURCE.yaml")
def load(source_file: str) -> None:
    """Load a source's new files, without Airflow."""
    from bucketload.config import read_source

    load_source(read_source(source_file))


def load_source(source: "Source") -> NoReturn:
    """Plan a run, load its batches one after another, print the summary and exit."""
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline.plan import plan_run
    from bucketload.reporting.summary import summarise
    from bucketload.storage.s3 import S3

    run_key = f"command line {uuid.uuid4()}"
    with Ledger() as ledger:
        s3 = S3()
        with progress_bar(f"{source.name}: listing"):
            batches = plan_run(source, ledger, s3, run_key)
        for batch in batches:
            from bucketload.pipeline.load import load_pending

            with progress_bar(f"{source.name}: {batch.label}") as advance:
                load_pending(batch.id, ledger, s3, advance)
        summary = summarise(source, ledger, run_key)
    finish(summary.lines(with_values=True), summary.exit_code)


@click.command()
@click.argument("batch_id", metavar="ID", type=click.IntRange(1, 2**63 - 1))
def load_batch(batch_id: int) -> None:
    """Load one planned batch. This is what a pod runs."""
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import load
    from bucketload.storage.s3 import S3

    with Ledger() as ledger, progress_bar(f"batch {batch_id}") as advance:
        summary = load.load_batch(batch_id, ledger, S3(), advance)
    finish(summary.lines(), summary.exit_code)


@click.command()
@click.argument("request_id", metavar="ID", type=click.IntRange(1, 2**63 - 1))
def answer(request_id: int) -> None:
    """Carry out one request from the UI, such as a try or a restore. A pod runs this too."""
    from bucketload.ledger.connection import Ledger
    from bucketload.pipeline import answering
    from bucketload.storage.s3 import S3

    with Ledger() as ledger:
        answering.answer(request_id, ledger, S3())
    finish([f"request {request_id} is answered, on the page where it was made"], ExitCode.DONE)
