"""Trying settings on one version of a file, against its table. Nothing changes."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from bucketload.config import Source
from bucketload.destinations import capabilities_of
from bucketload.errors import BadFile, BucketloadError
from bucketload.errors.causes import SourceKeys
from bucketload.formats.files import read_download
from bucketload.ledger import archives, erasures
from bucketload.ledger.connection import Ledger
from bucketload.ledger.entries import Entry
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict, held
from bucketload.pipeline import tables
from bucketload.pipeline.prepare import fetch_entry, source_for, unexpected
from bucketload.pipeline.preview import Rows
from bucketload.pipeline.rehearsal import Rehearsal
from bucketload.schema.table import Table, type_in
from bucketload.storage.s3 import S3
from bucketload.validate.rows import validate
from bucketload.validate.rules import Rules
from bucketload.validate.trials import with_tried_advice

_MOST_ROWS = 10
_MOST_CHARACTERS = 200  # of a cell


def try_settings(
    entry: Entry, settings: SourceKeys, source: Source, ledger: Ledger, s3: S3
) -> dict[str, Any]:
    """Gives what a load would make of it, as data for a page."""
    entry = replace(entry, own_settings=settings)
    s3 = s3.for_source(source).with_copies(ledger.run(archives.copies_of, [entry]))
    table = ledger.run(tables.for_validation, source).columns
    with (
        closing(Rehearsal(entry.uri, source, ledger)) as rehearsal,
        closing(fetch_entry(source, s3, entry)) as download,
    ):
        rows, read = Rows(_MOST_ROWS, rehearsal), partial(read_download, download)
        rules = Rules(
            source_for(entry, source),
            table,
            capabilities_of(source),
            erasures=rehearsal.erasures,
            has_stand_ins=False,
        )
        try:
            validated = validate(partial(read, rules.source), rules, rows, to_the_end=True)
            rehearsal.check(source, validated)
        except BadFile as error:
            verdict = held(entry, *with_tried_advice(error, read, rules).causes)
        except BucketloadError:
            raise
        except Exception as error:
            verdict = held(entry, unexpected(error, entry))
        else:
            verdict = Verdict(entry.id, State.LOADED, "; ".join(validated.notes))
    verdict = erasures.without_mentions(verdict, rehearsal.erasures)
    return {"message": verdict.message, "causes": [it.as_data() for it in verdict.causes]} | _as_data(
        rows, table
    )


def _as_data(rows: Rows, table: Table) -> dict[str, Any]:
    return {
        "rows": rows.count,
        "columns": [
            {"name": name, "type": str(type), "stored_type": str(type_in(table, name) or "")}
            for name, type in rows.columns.items()
        ],
        "first_rows": [[cell and cell[:_MOST_CHARACTERS] for cell in row] for row in rows.first],
        "rejected_rows": rows.bad_by_column.total(),
        "rejects": [
            {"line": it.line, "column_name": it.column, "reason": it.reason, "raw": it.raw}
            for it in rows.bad[:_MOST_ROWS]
        ],
    }
