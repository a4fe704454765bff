"""`statorwatch push`: send a folder to the API from a plant's PC. It moves and changes none of the files."""

import argparse
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from classifier.readers import ReadError
from tasks.feeds.arrivals import SLOWEST_POLL_S, Arrival, ChangedError, Scanner
from tasks.feeds.options import Rule, add_options, mapped_sensor
from tasks.feeds.remote import DeniedError, OutageError, Server

TOKEN_VARIABLE = "STATORWATCH_TOKEN"
LEDGER = ".statorwatch-sent"
LEDGER_VERSION = 1
LONGEST_WAIT_S = 60.0
MOST_ATTEMPTS = 5
REFUSED_AGAIN_AFTER_S = 3600.0


class Ledger:
    """What a server has acknowledged, a line a record. Losing it costs only time: a repeat stores nothing."""

    def __init__(self, path: Path, url: str) -> None:
        self.path, self.url = path, url
        try:
            with path.open("a+", encoding="ascii", errors="replace") as file:
                file.seek(0)
                self.lines = set(file.read().splitlines())
        except OSError as error:
            raise DeniedError(f"{error}. Give --ledger a file that may be written.") from error

    def __contains__(self, arrival: Arrival) -> bool:
        return self._line(arrival) in self.lines

    def add(self, arrival: Arrival) -> None:
        self.lines.add(line := self._line(arrival))
        with self.path.open("a", encoding="ascii") as file:
            file.write(f"\n{line}")  # In front, so that a line which a power cut left short spoils no other.

    def _line(self, arrival: Arrival) -> str:
        return json.dumps([LEDGER_VERSION, self.url, *arrival.stamps])


class Pusher:
    def __init__(self, scanner: Scanner, server: Server, ledger: Ledger, rules: Sequence[Rule]) -> None:
        self.scanner, self.server, self.ledger, self.rules = scanner, server, ledger, rules
        self.failed: dict[object, float] = {}  # When, by arrival or by the text of a folder's error.
        self.attempts: Counter[Arrival] = Counter()
        self.sent = 0

    def run(self, watch: bool) -> None:
        """Without `watch`, until nothing is left to send. It waits out an outage either way."""
        wait_s = 0.5
        while True:
            sent_before = self.sent
            try:
                waiting = self._round()
            except OutageError as error:
                wait_s = 1.0 if self.sent > sent_before else min(wait_s * 2, LONGEST_WAIT_S)
                _say(f"{error} Trying again in {wait_s:g} s.", error=True)
                time.sleep(wait_s)
                continue
            if not (waiting or watch):
                return
            wait_s = 0.5
            time.sleep(min(self.scanner.settle_s, SLOWEST_POLL_S))

    def _round(self) -> bool:
        """Send what is whole, and tell whether anything is not yet."""
        since = time.monotonic() - REFUSED_AGAIN_AFTER_S
        self.failed = {what: at for what, at in self.failed.items() if at > since}
        due = [arrival for arrival in self.scanner.scan() if self._is_open(arrival)]
        for text in set(map(str, self.scanner.errors)) - self.failed.keys():
            self._fail(text, text)
        if due:
            self.server.check()
        for arrival in due:
            self._send(arrival)
        return any(map(self._is_open, self.scanner.first_seen))

    def _is_open(self, arrival: Arrival) -> bool:
        return arrival not in self.ledger and arrival not in self.failed

    def _send(self, arrival: Arrival) -> None:
        try:
            sensor_id = mapped_sensor(arrival.stamps[0].name, self.rules)
            is_new = self.server.upload(sensor_id, arrival.read())
        except ChangedError:
            return
        except OutageError as error:
            # The server passed its check each time, so it may be this file, which must not hold up the rest.
            self.attempts[arrival] += 1
            if self.attempts[arrival] % MOST_ATTEMPTS:
                raise
            self._fail(arrival, f"{arrival.name}: {error}")
            return
        except (ReadError, OSError) as error:
            self._fail(arrival, f"{arrival.name}: {error}")
            return
        self.ledger.add(arrival)
        self.sent += 1
        _say(f"{arrival.name}: {'stored' if is_new else 'already there'}")

    def _fail(self, what: object, text: str) -> None:
        self.failed[what] = time.monotonic()
        _say(text, error=True)


def main(arguments: Sequence[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    try:
        server = Server(options.url, _token(options.token_file), options.ca_file)
        ledger = Ledger(options.ledger or options.folder / LEDGER, server.url)
        pusher = Pusher(Scanner(options.folder, options.settle), server, ledger, options.map)
        _say(f"Sending each new file in {options.folder} once it has not changed for {options.settle:g} s.")
        pusher.run(options.watch)
    except (DeniedError, OSError) as error:
        _say(str(error), error=True)
        return 2
    except KeyboardInterrupt:
        return 130
    _say(f"Sent {pusher.sent}; failed {len(pusher.failed)}. The feeds page lists any that cannot be read.")
    return 1 if pusher.failed else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("statorwatch push", description="Send a folder's files to a server.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", required=True, help="of the server, such as https://pd.example.com")
    parser.add_argument("--token-file", type=Path, help=f"holds the token (default: {TOKEN_VARIABLE})")
    parser.add_argument("--ca-file", help="the authority of the server's certificate (default: the system's)")
    parser.add_argument("--watch", action="store_true", help="keep running, and send what comes")
    parser.add_argument("--ledger", type=Path, help=f"notes what was sent (default: {LEDGER} in the folder)")
    add_options(parser, settle_s=10)
    return parser


def _token(file: Path | None) -> str:
    """Never from the command line, which other users of the PC can read."""
    token = (file.read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise DeniedError(
            f"Put the token in {TOKEN_VARIABLE}, or alone in a UTF-8 file named by --token-file."
        )
    return token


def _say(text: str, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"  # A file's name may be one that the console cannot show.
    print(text.encode(encoding, "replace").decode(encoding), file=stream, flush=True)
