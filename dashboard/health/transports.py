"""Reach mail servers and webhooks within a deadline.

A socket's own timeout is for each read, so a peer that trickles bytes would hold it for ever.
"""

import socket
import threading
from contextlib import suppress
from typing import Any

import urllib3
from django.core.mail.backends import smtp


class MailBackend(smtp.EmailBackend):
    """Its `timeout` is for the whole exchange."""

    @property
    def connection_class(self) -> Any:
        return _with_deadline(super().connection_class, self.timeout or 0)


def post(url: str, payload: object, deadline_s: float) -> int:
    """Send JSON, and return the status of the answer."""
    with urllib3.connection_from_url(url, timeout=deadline_s, retries=False) as pool:
        pool.ConnectionCls = _with_deadline(pool.ConnectionCls, deadline_s)
        target = urllib3.util.parse_url(url).request_uri
        reply = pool.request("POST", target, json=payload, redirect=False, preload_content=False)
        reply.close()
        return reply.status


def _with_deadline(client: Any, deadline_s: float) -> Any:
    """Return a subclass of an SMTP or HTTP client that hangs up so long after it began to connect."""

    class Client(client):
        timer: threading.Timer | None = None

        def connect(self, *arguments: Any) -> Any:
            self.timer = threading.Timer(deadline_s, self.hang_up)
            self.timer.daemon = True
            self.timer.start()
            return super().connect(*arguments)

        def hang_up(self) -> None:
            if sock := self.sock:
                with suppress(OSError):
                    socket.socket.shutdown(sock, socket.SHUT_RDWR)  # Beneath TLS, which is being read.

        def close(self) -> None:
            if self.timer:
                self.timer.cancel()
            super().close()

    return Client
