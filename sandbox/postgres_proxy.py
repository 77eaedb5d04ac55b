"""A proxy that can break a PostgreSQL connection at a chosen point of a transaction."""

import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import BinaryIO
from urllib.parse import urlsplit

from sandbox.proxy import Cut, Proxy, hang_up

_WRITES = re.compile(rb"insert into|update \w+\.|alter table")


class Moment(StrEnum):
    """What the client is about to send."""

    BEGIN = "BEGIN"
    STATEMENT = "a statement"
    COPY = "COPY data"
    COMMIT = "a COMMIT that adds no rows"
    COMMIT_OF_ROWS = "a COMMIT of rows"
    CATALOG_COMMIT = "the UPDATE by which a SQL catalog commits"


class PostgresProxy(Proxy):
    """Asks `interfere` at each moment, and holds the connection still until it answers."""

    def __init__(self, url: str, interfere: Callable[[Moment], Cut | None]) -> None:
        server_port = urlsplit(url).port or 5432
        super().__init__(server_port)
        self._interfere = interfere
        self.url = url.replace(f":{server_port}/", f":{self.port}/") + "?sslmode=disable&gssencmode=disable"

    def relay(self, client: socket.socket, server: socket.socket) -> None:
        lose_reply = threading.Event()

        def carry_replies() -> None:
            with suppress(OSError):
                while (reply := server.recv(1 << 16)) and not lose_reply.is_set():
                    client.sendall(reply)
            hang_up(client, server)

        replies = threading.Thread(target=carry_replies, daemon=True)
        replies.start()
        try:
            with client.makefile("rb") as stream:
                server.sendall(_sized(stream))  # The startup message alone has no type.
                for message, moment in _messages(stream):
                    cut = self._interfere(moment) if moment else None
                    if cut is Cut.BEFORE:
                        return
                    if cut is Cut.AFTER:
                        lose_reply.set()
                    server.sendall(message)
        finally:
            hang_up(client, server)
            replies.join()


def _messages(stream: BinaryIO) -> Iterator[tuple[bytes, Moment | None]]:
    commit = None  # What committing now would be. For a transaction that has only read, it is of no interest.
    while kind := stream.read(1):
        message = kind + _sized(stream)
        text = message[5:].lstrip(b"\0 \n")
        if kind == b"d":
            commit = Moment.COMMIT_OF_ROWS
            yield message, Moment.COPY
        elif kind not in b"QP":
            yield message, None
        elif text.startswith(b"begin"):
            commit = None
            yield message, Moment.BEGIN
        elif text.startswith(b"UPDATE iceberg_tables"):
            yield message, Moment.CATALOG_COMMIT
        elif text.startswith(b"commit"):
            yield message, commit
        else:
            commit = commit or (Moment.COMMIT if _WRITES.search(text) else None)
            yield message, Moment.STATEMENT


def _sized(stream: BinaryIO) -> bytes:
    length = stream.read(4)
    return length + stream.read(max(int.from_bytes(length) - 4, 0))
