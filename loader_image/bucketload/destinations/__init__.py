"""Where rows go. `interface` says what a destination does, `changes` what it is asked to commit, and each has a folder.

A destination is imported only when it is needed, and with it its driver.
"""

from typing import TYPE_CHECKING

from bucketload.config import Source
from bucketload.errors import ConfigError
from bucketload.schema.capabilities import Capabilities

if TYPE_CHECKING:
    from bucketload.destinations.interface import Destination, LocalDestination, RemoteDestination
    from bucketload.ledger.connection import Ledger, Transaction
    from bucketload.ledger.targets import Target


def destination_of(target: "Target", ledger: "Ledger | Transaction") -> "Destination":
    """The target's destination. It works within the ledger's transaction, if it is given one."""
    return remote_destination(target, ledger) if target.destination else local_destination(target, ledger)


def local_destination(target: "Target", ledger: "Ledger | Transaction") -> "LocalDestination":
    from bucketload.destinations.postgres.destination import Postgres

    return Postgres(target, ledger)


def remote_destination(target: "Target", ledger: "Ledger | Transaction") -> "RemoteDestination":
    try:
        from bucketload.destinations.iceberg.destination import Iceberg
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"the destination {target.destination} needs bucketload's `iceberg` extra, as {error.name} is not installed"
        ) from error
    return Iceberg(target, ledger)


def capabilities_of(source: Source) -> Capabilities:
    """Those of the source's destination. It connects to nothing, so that `preview` needs no warehouse."""
    from bucketload.destinations import iceberg, postgres

    return iceberg.CAPABILITIES if source.destination else postgres.CAPABILITIES
