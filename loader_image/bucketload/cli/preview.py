"""The command that shows what a load would make of a file."""

import json
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from bucketload.cli.output import finish, format_table
from bucketload.errors import ExitCode
from bucketload.errors.wording import plural, printable

if TYPE_CHECKING:
    from bucketload.pipeline.preview import Preview

_CELL_WIDTH = 24


@click.command()
@click.argument("file")
@click.option(
    "--source", "source_file", metavar="SOURCE.yaml", help="Read the file with this source's settings."
)
@click.option("--against-table", is_flag=True, help="Check it against the source's table, in the warehouse.")
@click.option("--rows", type=click.IntRange(0), default=5, show_default=True, help="How many rows to show.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def preview(file: str, source_file: str | None, against_table: bool, rows: int, as_json: bool) -> None:
    """Show what a load would make of a local or s3:// file.

    It changes nothing, and exits with 65 if the file would be held.
    """
    from bucketload.config import read_source
    from bucketload.pipeline.preview import preview

    source = read_source(source_file) if source_file else None
    if against_table:
        from bucketload.ledger.connection import Ledger
        from bucketload.pipeline import tables
        from bucketload.pipeline.rehearsal import Rehearsal

        if not source:
            raise click.UsageError("--against-table needs --source")
        with Ledger() as ledger, closing(Rehearsal(file, source, ledger)) as rehearsal:
            result = preview(file, source, ledger.run(tables.for_validation, source).columns, rows, rehearsal)
    else:
        result = preview(file, source, {}, rows)
    lines = [json.dumps(_as_data(result), indent=2)] if as_json else _as_lines(file, result)
    finish(lines, ExitCode.HELD if result.causes else ExitCode.DONE)


def _as_data(result: "Preview") -> dict[str, Any]:
    rows = result.rows
    return {
        "would_load": not result.causes,
        "problems": [str(cause) for cause in result.causes],
        "causes": [cause.as_data() for cause in result.causes],
        "notes": result.notes,
        "rows": rows.count,
        "rejected_rows": rows.bad_by_column.total(),
        "columns": [{"name": name, "type": str(type)} for name, type in rows.columns.items()],
        "first_rows": [dict(zip(rows.columns, row, strict=True)) for row in rows.first],
        "rejects": [
            {"line": it.line, "column_name": it.column, "reason": it.reason, "raw": it.raw} for it in rows.bad
        ],
        "preset": result.preset,
        "source_yaml": result.source_yaml,
    }


def _as_lines(file: str, result: "Preview") -> list[str]:
    rows = result.rows
    verdict = "would be held" if result.causes else f"would load {plural(rows.count, 'row')}"
    lines = [printable(f"{file} {verdict}")]
    lines += [f"  {printable(str(text))}" for text in (*result.causes, *result.notes)]
    if result.preset:
        lines.append(f"  it looks like a feed for `preset: {result.preset}`")
    if rows.columns:
        columns = [
            [name, str(type), *(_shorten(row[position]) for row in rows.first)]
            for position, (name, type) in enumerate(rows.columns.items())
        ]
        headers = ["column", "type", *(f"row {number + 1}" for number in range(len(rows.first)))]
        lines += ["", format_table(headers, columns)]
    if bad := rows.bad_by_column.total():
        counts = ", ".join(f"{count:,} in {name or 'shape'}" for name, count in rows.bad_by_column.items())
        lines += [
            "",
            f"{plural(bad, 'bad row')} ({counts}):",
            *(f"  {printable(str(it))}" for it in rows.bad),
        ]
        if bad > len(rows.bad):
            lines.append(f"  and {bad - len(rows.bad):,} more")
    return [*lines, "", "# A source for files like this one:", result.source_yaml.rstrip()]


def _shorten(cell: str | None) -> str:
    return "(null)" if cell is None else cell if len(cell) <= _CELL_WIDTH else f"{cell[: _CELL_WIDTH - 3]}..."
