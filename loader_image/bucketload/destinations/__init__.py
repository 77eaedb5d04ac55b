"""Where rows go. `interface` says what a destination does, `changes` what it is asked to commit, and each has a folder.

A destination is imported only when it is needed, and with it its driver.
"""

from typing import TYPE_CHECKING

from bucketload.config import Source
from bucketload.schema.capabilities import Capabilities

if TYPE_CHECKING:
    from bucketload.destinations.interface import Destination
    from bucketload.ledger.connection import Ledger, Transaction
    from bucketload.ledger.targets import Target


def destination_of(target: "Target", ledger: "Ledger | Transaction") -> "Destination":
    """The target's destination. One in the ledger's own database works within the transaction, if it is given one."""
    from bucketload.destinations.postgres.destination import Postgres

    return Postgres(target, ledger)


def capabilities_of(source: Source) -> Capabilities:
    """Those of the source's destination. It connects to nothing, so that `preview` needs no warehouse."""
    from bucketload.destinations.postgres import CAPABILITIES

    return CAPABILITIES
