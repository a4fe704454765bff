"""Reach mail servers and webhooks within a deadline.

A socket's own timeout is for each read, so a peer that trickles bytes would hold it for ever.
"""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import urllib3
from django.core.mail.backends import smtp


class MailBackend(smtp.EmailBackend):
    """Its `timeout` is for the whole exchange."""

    @property
    def connection_class(self) -> Any:
        return _with_deadline(super().connection_class, self.timeout or 0)

    def send_messages(self, email_messages: Any) -> int:
        with _naming_timeouts(self.timeout or 0):
            return super().send_messages(email_messages)


def post(url: str, payload: object, deadline_s: float) -> int:
    """Send JSON, and return the status of the answer."""
    with (
        _naming_timeouts(deadline_s),
        urllib3.connection_from_url(url, timeout=deadline_s, retries=False) as pool,
    ):
        pool.ConnectionCls = _with_deadline(pool.ConnectionCls, deadline_s)
        target = urllib3.util.parse_url(url).request_uri
        reply = pool.request("POST", target, json=payload, redirect=False, preload_content=False)
        reply.close()
        return reply.status


@contextmanager
def _naming_timeouts(deadline_s: float) -> Iterator[None]:
    """Say so when an exchange failed at its deadline, since our own hang-up looks like the peer's."""
    deadline = time.monotonic() + deadline_s
    try:
        yield
    except (OSError, urllib3.exceptions.HTTPError) as error:
        if time.monotonic() < deadline:
            raise
        raise TimeoutError(f"no whole answer in {deadline_s:.0f} s") from error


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
