"""The command that says what is loaded or held, and why."""

import json
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from bucketload.cli.output import format_table
from bucketload.errors.wording import printable
from bucketload.ledger.states import State

if TYPE_CHECKING:
    from bucketload.ledger.reports import Tally

_STATES = [state.value for state in State]


@click.command()
@click.argument("source", required=False, metavar="[SOURCE.yaml | NAME]")
@click.option(
    "--state", type=click.Choice(_STATES), default="held", show_default=True, help="The files to list."
)
@click.option(
    "--limit", type=click.IntRange(0), default=50, show_default=True, help="List at most this many."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(source: str | None, state: str, limit: int, as_json: bool) -> None:
    """Show what is loaded or held, and why."""
    from bucketload.config import read_source
    from bucketload.ledger import reports
    from bucketload.ledger.connection import Ledger

    if source and source.endswith((".yaml", ".yml")):
        settings = read_source(source)
        scope = reports.Scope(settings.full_table, settings.path)
    else:
        scope = reports.Scope(source=source)
    with Ledger() as ledger:
        tallies = ledger.run(reports.tallies, scope)
        files = ledger.run(reports.files, scope, State(state), limit)
        waiting = ledger.run(reports.waiting_folders, scope, limit) if state == State.HELD else []
        concerns = ledger.run(reports.concerns, [tally.table for tally in tallies])

    sources = _by_source(tallies)
    if as_json:
        listed = {"files": [*map(asdict, files + waiting)], "warnings": [*map(asdict, concerns)]}
        click.echo(json.dumps({"sources": sources, **listed}, indent=2))
        return
    if sources:
        click.echo(format_table(list(sources[0]), [list(row.values()) for row in sources]))
    else:
        click.echo("No files have been seen yet.")
    for concern in concerns:
        click.echo(f"\nwarning: {concern.source}: {printable(concern.text)}")
    for file in files + waiting:
        click.echo(f"\n{file.state} {printable(file.uri)} (file {file.id})")
        if file.message:
            click.echo(f"  {printable(file.message)}")
    if unlisted := sum(row[state] for row in sources) - len(files):
        click.echo(f"\n{unlisted:,} more {state}: raise --limit to see them")


def _by_source(tallies: "list[Tally]") -> list[dict[str, Any]]:
    """Turn the tallies into one row for each source, with its counts of files by state."""
    rows = []
    for (source, table, mode), own in groupby(tallies, lambda tally: (tally.source, tally.table, tally.mode)):
        by_state: dict[str, Tally] = {tally.state: tally for tally in own}
        loaded = by_state.get("loaded")
        rows.append(
            {"source": source, "table": table, "mode": mode, "rows": loaded.rows if loaded else 0}
            | {"rejected_rows": loaded.rejected_rows if loaded else 0}
            | {state: by_state[state].files if state in by_state else 0 for state in _STATES}
            | {"last_load": f"{loaded.latest:%Y-%m-%d %H:%M:%SZ}" if loaded else None}
        )
    return rows
