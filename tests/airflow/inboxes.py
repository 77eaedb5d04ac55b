"""Loopback stand-ins for Slack and a mail server."""

import email
import email.policy
import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from aiosmtpd.controller import Controller

from sandbox.processes import LOOPBACK, free_port


class Webhook:
    def __init__(self):
        self.down_for = None  # A source, whose messages are then refused.
        self._messages = []
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                is_down = message["text"].startswith(f"bucketload: {webhook.down_for} ")
                if not is_down:
                    webhook._messages.append(message)
                self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if is_down else HTTPStatus.OK)
                self.end_headers()

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def about(self, source):
        return [message for message in self._messages if message["text"].startswith(f"bucketload: {source} ")]


class Mailbox:
    def __init__(self):
        self.port = free_port()
        self._messages = []
        self._server = Controller(self, LOOPBACK, self.port, server_hostname="localhost", ready_timeout=60)

    def __enter__(self):
        self._server.start()

    def __exit__(self, *_):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):
        self._messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def about(self, source):
        return [
            message for message in self._messages if message["Subject"].startswith(f"bucketload: {source} ")
        ]
