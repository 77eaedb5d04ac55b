"""COPY from the scratch disk into the ledger's database, without taking a whole file into memory."""

from collections.abc import Iterable

from psycopg import OperationalError, sql
from psycopg.generators import send

from bucketload.ledger.connection import Transaction
from bucketload.storage.scratch import Spool

_SEND_BYTES = 128 << 10  # psycopg would split, and so copy, anything larger.


def copy_from(
    transaction: Transaction,
    statement: sql.Composed | sql.SQL,
    spools: Iterable[Spool],
    start: bytes = b"",
    end: bytes = b"",
) -> None:
    try:
        with transaction.cursor().copy(statement) as stream:
            stream.write(start)
            for file in (spool.opened() for spool in spools):
                while block := file.read(_SEND_BYTES):
                    stream.write(block)
                    # Wait for the socket. Otherwise libpq would buffer the whole file ahead of a slow server.
                    transaction.wait(send(transaction.pgconn))
            stream.write(end)
    except ValueError as error:
        # When a session is ended mid-COPY, two errors can arrive at once, and psycopg fails to unpack them.
        if not transaction.broken:
            raise
        raise OperationalError("the connection was lost during COPY") from error
