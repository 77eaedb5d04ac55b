"""An entry is one version of one object. These are the queries that find entries. Nothing here writes."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bucketload.config import Source
from bucketload.errors.causes import Kind, SourceKeys
from bucketload.ledger.connection import Transaction
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.storage.s3 import Part


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    uri: str
    source: str
    state: State
    etag: str
    version_id: str | None
    size: int
    modified_at: datetime
    forced: bool
    """A person asked to reload it, so it loads even if its bytes are those in the table."""
    attempts: int
    """How many loaders began to read it and never reported back."""
    marked_at: datetime | None
    """When the manifest, or the folder's marker, was written."""
    awaits_marker: bool
    rows: int
    rows_lost: bool
    """It loaded, and then the table was emptied or dropped."""
    is_cleared: bool
    """`after_load` has moved or deleted it."""
    reload_of: int | None
    hash_before_move: bytes | None
    """Its source has moved, and with this hash it is only a copy of the version from before."""
    held_for: Kind | None
    accepted_doubts: list[Kind] = field(compare=False)
    parts: list[Part] | None = field(compare=False)
    """A complete folder's, or a manifest's."""
    own_settings: SourceKeys | None = field(compare=False)
    """What a person has set for this one version, on top of its source."""

    @property
    def objects(self) -> list[tuple[str, str]]:
        """The URI and the ETag of each object in S3 that it is read from."""
        return (
            [(self.uri, self.etag)]
            if self.parts is None
            else [(it.uri_within(self.uri), it.etag) for it in self.parts]
        )

    def has_accepted(self, doubt: Kind) -> bool:
        return doubt in self.accepted_doubts


def with_ids(transaction: Transaction, entry_ids: Collection[int]) -> list[Entry]:
    return matching(transaction, "entry.id = any(%s::bigint[])", list(entry_ids))


def loaded_or_held(transaction: Transaction, target: Target) -> list[Entry]:
    return matching(transaction, "entry.target_id = %s and state in ('loaded', 'held')", target.id)


def loaded_since_listing_of(transaction: Transaction, target: Target, entry_id: int) -> list[Entry]:
    condition = """
        entry.target_id = %s and state = 'loaded'
        and settled_at >= (select seen_at from bucketload.entries where id = %s)
    """
    return matching(transaction, condition, target.id, entry_id)


def adopted(transaction: Transaction, target: Target) -> list[Entry]:
    return matching(transaction, "entry.target_id = %s and state = 'adopted'", target.id)


def to_search(transaction: Transaction, target: Target) -> list[Entry]:
    """Every version that S3 may have."""
    return matching(
        transaction, "entry.target_id = %s and state <> 'missing' and not awaits_marker", target.id
    )


def with_rows(transaction: Transaction, target: Target) -> list[Entry]:
    return matching(transaction, "entry.target_id = %s and state = 'loaded' and rows > 0", target.id)


def ids_that_had_rows(transaction: Transaction, target: Target) -> list[int]:
    query = "select id from bucketload.entries where target_id = %s and rows > 0"
    return [row.id for row in transaction.execute(query, [target.id])]


def held_for(transaction: Transaction, target: Target, kind: Kind) -> list[Entry]:
    condition = "entry.target_id = %s and is_open and state = 'held' and causes -> 0 ->> 'kind' = %s"
    return matching(transaction, condition, target.id, kind.key)


def due_for_planning(transaction: Transaction, target: Target, source: Source) -> list[Entry]:
    """The source's pending entries, and its open ones that were last planned under other settings or names."""
    condition = """
        entry.target_id = %s and is_open and (state = 'pending' or config_digest <> %s or source <> %s)
        and (source = %s or starts_with(uri, %s))
    """
    return matching(transaction, condition, target.id, source.digest, source.name, source.name, source.path)


def unplanned_reloads_since(transaction: Transaction, target: Target, time: datetime) -> list[Entry]:
    condition = (
        "entry.target_id = %s and is_open and reload_of is not null and run_id is null and seen_at >= %s"
    )
    return matching(transaction, condition, target.id, time)


def pending_in_batch(transaction: Transaction, run_id: int, batch_id: int) -> list[Entry]:
    return matching(transaction, "run_id = %s and batch_id = %s and state = 'pending'", run_id, batch_id)


def planned_under_other_settings(transaction: Transaction, batch_id: int, source: Source) -> list[Entry]:
    """The batch's pending and held entries, if they are for the source's table and its settings have changed."""
    condition = """
        run_id = (select run_id from bucketload.batches where id = %s) and batch_id = %s
        and entry.target_id = (select id from bucketload.targets where table_name = %s)
        and state in ('pending', 'held') and config_digest <> %s
    """
    return matching(transaction, condition, batch_id, batch_id, source.full_table, source.digest)


def sample_of_run(transaction: Transaction, run_id: int, size: int) -> list[Entry]:
    """Files from all over the run: the same ones, whichever batch asks. None has settings of its own."""
    condition = """
        entry.id in (
            select distinct on (part) id from (
                select id, ntile(%s) over (order by id) as part from bucketload.entries
                where run_id = %s and batch_id is not null and size > 0 and own_settings is null
            ) parts order by part, id
        )
    """
    return matching(transaction, condition, size, run_id)


def matching(transaction: Transaction, condition: str, *values: object) -> list[Entry]:
    """The condition is SQL. Oldest first, and of two files of one age, the shorter name is the likelier original."""
    query = f"""
        select entry.id, uri, source, state::text, entry.etag, coalesce(version_id, found_version_id) as version_id,
               size, modified_at, forced, starts as attempts, marked_at, awaits_marker, rows, rows_lost,
               cleared_at is not null as is_cleared, reload_of, hash_before_move,
               case when state = 'held' then causes -> 0 ->> 'kind' end as held_for, accepted_doubts, parts,
               own_settings
        from bucketload.entries entry join bucketload.objects object on object.id = entry.object_id
        where {condition} order by modified_at, length(uri), uri, entry.id
    """
    return list(map(_entry, transaction.execute(query, values)))


def _entry(row: Any) -> Entry:
    typed = {
        "state": State(row.state),
        "held_for": row.held_for and Kind.of(row.held_for),
        "accepted_doubts": list(map(Kind.of, row.accepted_doubts)),
        "parts": row.parts and [Part(*part) for part in row.parts],
        "own_settings": row.own_settings and json.loads(row.own_settings),
    }
    return Entry(**row._asdict() | typed)
