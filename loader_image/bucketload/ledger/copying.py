"""COPY into the ledger's database, without taking a whole file into memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from psycopg import OperationalError, generators, sql

from bucketload.ledger.connection import Transaction
from bucketload.storage.spools import Spool

_SEND_BYTES = 128 << 10  # psycopg would split, and so copy, anything larger.


Send = Callable[[bytes | memoryview], None]


def send_spools(send: Send, spools: Iterable[Spool]) -> None:
    for file in (spool.opened() for spool in spools):
        while block := file.read(_SEND_BYTES):
            send(block)


@contextmanager
def copy_from(transaction: Transaction, statement: sql.Composed | sql.SQL) -> Iterator[Send]:
    def send(data: bytes | memoryview) -> None:
        for start in range(0, len(data), _SEND_BYTES):
            stream.write(data[start : start + _SEND_BYTES])
            # Wait for the socket. Otherwise libpq would buffer the whole file ahead of a slow server.
            transaction.wait(generators.send(transaction.pgconn))

    try:
        with transaction.cursor().copy(statement) as stream:
            yield send
    except ValueError as error:
        # When a session is ended mid-COPY, two errors can arrive at once, and psycopg fails to unpack them.
        if not transaction.broken:
            raise
        raise OperationalError("the connection was lost during COPY") from error
