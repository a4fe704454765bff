"""Mail servers and webhooks that behave badly, on loopback."""

import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Trickle(StreamRequestHandler):
    """Never ends its first line."""

    opening = b""

    def handle(self):
        self.server.calls += 1
        with suppress(OSError):
            self.wfile.write(self.opening)
            while not self.server.ended.wait(0.2):
                self.wfile.write(b"2")


class TrickledBody(Trickle):
    """Answers 200, and never ends the body."""

    opening = b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n"


class SlowMail(StreamRequestHandler):
    acknowledges_after_s = 6

    def handle(self):
        with suppress(OSError):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                command = line.strip().upper()
                if command == b"DATA":
                    self.wfile.write(b"354 go on\r\n")
                    while self.rfile.readline() not in (b".\r\n", b""):
                        pass
                    self.server.calls += 1
                    self.server.ended.wait(self.acknowledges_after_s)
                self.wfile.write(b"221 bye\r\n" if command == b"QUIT" else b"250 ok\r\n")


class HangingMail(SlowMail):
    acknowledges_after_s = None


@contextmanager
def serving(handler):
    with ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.calls, server.ended = True, 0, threading.Event()
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
