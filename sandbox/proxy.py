"""What the fault proxies share: a port on loopback, and a thread for each connection."""

import socket
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from enum import StrEnum
from typing import Self

from sandbox.processes import LOOPBACK


class Cut(StrEnum):
    BEFORE = "the server never gets the message"
    AFTER = "the server acts on the message, and its reply is lost"


class Proxy(ABC):
    """Clients may connect from construction on. They are served for the length of a `with` block."""

    def __init__(self, server_port: int) -> None:
        self._server_port = server_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._closing = False
        self._clients: dict[socket.socket, threading.Thread] = {}

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        with self._listener, socket.create_connection((LOOPBACK, self.port)):  # This wakes `accept`.
            self._acceptor.join()
        hang_up(*self._clients)
        for thread in self._clients.values():
            thread.join()

    @abstractmethod
    def relay(self, client: socket.socket, server: socket.socket) -> None:
        """Carry one connection. Returning closes both of its ends."""

    def _accept(self) -> None:
        while not self._closing:
            client, _ = self._listener.accept()
            self._clients[client] = threading.Thread(target=self._serve, args=[client], daemon=True)
            self._clients[client].start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            if not client.recv(1, socket.MSG_PEEK):
                return
            with socket.create_connection((LOOPBACK, self._server_port)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.relay(client, server)


def hang_up(*ends: socket.socket) -> None:
    """Unlike `close`, this wakes a thread that is reading."""
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
