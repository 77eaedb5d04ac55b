"""Every destination that tests/conformance and tests/chaos run on."""

from tests.destinations.postgres import PostgresDestination

DESTINATIONS = {
    "postgres": PostgresDestination,
}
