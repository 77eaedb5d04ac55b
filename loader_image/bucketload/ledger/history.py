"""All that the ledger knows of one file. Nothing here writes."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bucketload.config import Source
from bucketload.errors.causes import DOUBTS, Cause, SourceKeys
from bucketload.ledger import browsing, picks, rejects, versions
from bucketload.ledger.browsing import FileRecord
from bucketload.ledger.connection import Transaction
from bucketload.ledger.rejects import StoredReject
from bucketload.ledger.states import State

MOST_SHOWN = 50


@dataclass(frozen=True)
class History:
    file: FileRecord
    run_key: str | None
    batch_position: int | None
    versions: list[FileRecord]
    """Of the same object, newest first."""
    rejects: list[StoredReject]
    """The first few."""
    schema_changes: list[Any]
    actions: list[Any]
    """On any of `versions`, newest first."""
    causes: list[Cause]
    own_settings: SourceKeys | None
    stamp: str
    is_pruned: bool
    rows_lost: bool
    restated_rows: int
    awaits_marker: bool
    is_overwritten: bool
    """S3 is known to have other bytes in its place, and no copy of it."""
    successor: FileRecord | None
    """What has replaced it."""
    present_rows: int
    """How many rows the loaded versions have, whose place it would take if it loaded now. It may be one of them."""

    @property
    def is_held_for_a_doubt(self) -> bool:
        return self.file.state == State.HELD and any(cause.kind in DOUBTS for cause in self.causes)


def history_of(transaction: Transaction, file: FileRecord, source: Source, sources: Sequence[str]) -> History:
    """Of the file's other versions, only those that belong to `sources`."""

    def rows(query: str, *values: object) -> list[Any]:
        return transaction.execute(query, values).fetchall()

    (entry,) = rows(
        """
        select object_id, run_key, position, causes, own_settings, is_pruned, rows_lost, restated_rows, awaits_marker,
               cleared_at is not null or version_id is not null as outlasts_an_overwrite
        from bucketload.entries entry
        left join bucketload.runs run on run.id = entry.run_id
        left join bucketload.batches batch on batch.id = entry.batch_id
        where entry.id = %s
        """,
        file.id,
    )
    readable = "select id from bucketload.entries where object_id = %s and source = any(%s) order by id desc limit %s"
    version_ids = [row.id for row in rows(readable, entry.object_id, list(sources), MOST_SHOWN)]
    changes = (
        "select column_name, old_type, new_type from bucketload.schema_changes where file_id = %s order by id"
    )
    actions = """
        select file_id, action, actor, acted_at from bucketload.actions
        where file_id = any(%s) order by acted_at desc limit %s
    """
    (newest,) = versions.newest(transaction, [file.id])
    successor_ids = list(map(int, re.findall(r"^replaced by file (\d+)", file.message or "")))
    return History(
        file,
        entry.run_key,
        entry.position,
        versions=browsing.files(transaction, version_ids),
        rejects=list(rejects.of_file(transaction, file.id, MOST_SHOWN)),
        schema_changes=rows(changes, file.id),
        actions=rows(actions, [file.id, *version_ids], MOST_SHOWN),
        causes=[Cause.from_data(cause) for cause in entry.causes or ()],
        own_settings=entry.own_settings and json.loads(entry.own_settings),
        stamp=picks.stamp_of(transaction, file.id),
        is_pruned=entry.is_pruned,
        rows_lost=entry.rows_lost,
        restated_rows=entry.restated_rows,
        awaits_marker=entry.awaits_marker,
        is_overwritten=newest.etag != file.etag and not (newest.is_resend or entry.outlasts_an_overwrite),
        successor=next(iter(browsing.files(transaction, successor_ids)), None),
        present_rows=sum(it.rows for it in versions.to_replace(transaction, source, [file.id])),
    )


def rows_in_table(transaction: Transaction, source: Source) -> int:
    """In a snapshot, as far as the ledger knows."""
    query = """
        select coalesce(sum(greatest(rows - restated_rows, 0)), 0) from bucketload.entries
        where target_id = (select id from bucketload.targets where table_name = %s) and state = 'loaded' and rows > 0
    """
    return int(transaction.execute(query, [source.full_table]).fetchall()[0][0])
