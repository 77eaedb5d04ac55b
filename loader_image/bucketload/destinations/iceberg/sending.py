"""Sending a prepared commit, and finding out for certain whether it has landed."""

import time
from collections.abc import Callable
from typing import Any

from pyiceberg.exceptions import BadRequestError, CommitFailedException, ValidationError
from pyiceberg.table import CommitTableRequest, Table

from bucketload.destinations.iceberg import markers, snapshots
from bucketload.destinations.iceberg.draft import Draft
from bucketload.errors import ConfigError, TransientError
from bucketload.ledger.commits import Marker

_MOST_CONFLICTS = 10


def send(
    load_table: Callable[[], Table | None], stored: dict[str, Any], marker: Marker, is_fresh: bool
) -> bool:
    """`stored` is the request as JSON has it. Only the marker says that an earlier try has landed, never an error.

    To make sure that a commit never lands, it is enough that any other has taken its snapshot's sequence number.
    """
    (snapshot,) = (it["snapshot"] for it in stored["updates"] if it["action"] == "add-snapshot")
    (table_uuid,) = (it["uuid"] for it in stored["requirements"] if it["type"] == "assert-table-uuid")
    rejection = None
    for _ in range(_MOST_CONFLICTS):
        if not (table := load_table()) or str(table.metadata.table_uuid) != table_uuid:
            return False
        if markers.marker_of(table.metadata) == marker:
            return True
        if table.metadata.next_sequence_number() > snapshot["sequence-number"]:
            return False
        snapshot["timestamp-ms"] = int(
            time.time() * 1000
        )  # Readers refuse a table whose history runs backwards.
        request = CommitTableRequest.model_validate(stored)
        may_land = is_fresh and not rejection and _meets_requirements(table, request)
        if not may_land:
            request = snapshots.request_for(Draft(table), None)
        try:
            table.catalog.commit_table(table, request.requirements, request.updates)
        except CommitFailedException:
            continue
        except (BadRequestError, ValidationError, ValueError) as error:
            if rejection:
                raise ConfigError(
                    f"the catalog takes no commit to {'.'.join(table.name())}: {error}"
                ) from error
            rejection = error
            continue
        if rejection:
            raise ConfigError(f"the catalog refused a commit to {'.'.join(table.name())}: {rejection}")
        return may_land
    raise TransientError("other writers keep changing the table")


def _meets_requirements(table: Table, request: CommitTableRequest) -> bool:
    try:
        for requirement in request.requirements:
            requirement.validate(table.metadata)
    except CommitFailedException:
        return False
    return True
