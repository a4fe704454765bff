"""A watched folder. Each record is stored, and once it has been read, moved to stored/ or failed/.

Nothing is deleted, and nothing is remembered: after a restart, what is still there is sent again as a repeat.
"""

import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from django.core.exceptions import ValidationError
from django.utils import timezone

from classifier.readers import ReadError
from dashboard import audit
from dashboard.ingest import fit_name, ingest, printable
from dashboard.models import Feed, Measurement, Role, Sensor
from tasks.feeds.arrivals import Arrival, ChangedError, Scanner
from tasks.feeds.faults import own_up
from tasks.feeds.routing import Place, sensor_for

STORED, FAILED = "stored", "failed"
REASON_SUFFIX = ".reason.txt"
SLOWEST_POLL_S = 5.0


@dataclass(frozen=True)
class _Sent:
    measurement_ids: tuple[int, ...] = ()
    refusal: str = ""

    def reasons(self) -> list[str] | None:
        """Why it failed, if it did. None until the workers are done with it."""
        measurements = list(Measurement.objects.filter(pk__in=self.measurement_ids))
        if not all(measurement.is_finished for measurement in measurements):
            return None
        return (
            [self.refusal]
            if self.refusal
            else [f"{each}: {each.error}" for each in measurements if each.error]
        )


class Watcher:
    def __init__(self, feed: Feed, stop: threading.Event) -> None:
        self.feed, self.stop = feed, stop
        self.scanner = Scanner(Path(feed.location), feed.options["settle_s"], skip=(STORED, FAILED))
        self.sent: dict[Arrival, _Sent] = {}

    def run(self) -> None:
        while True:
            self.poll()
            if self.stop.wait(min(self.scanner.settle_s / 2, SLOWEST_POLL_S)):
                return

    def poll(self) -> None:
        settled = self.scanner.scan()
        self.sent = {arrival: self.sent[arrival] for arrival in settled if arrival in self.sent}
        errors = self.scanner.errors
        for arrival in settled:
            if self.stop.is_set():
                return
            try:
                self._advance(arrival)
            except ChangedError:
                continue
            except OSError as error:  # It stays where it is, and the next poll tries again.
                errors.append(error)
        self.feed.report(printable(f"{errors[0]}. Check the share and its permissions.") if errors else "")

    def _advance(self, arrival: Arrival) -> None:
        if arrival not in self.sent:
            self.sent[arrival] = self._send(arrival)
        if (reasons := self.sent[arrival].reasons()) is not None:
            _set_aside(arrival, reasons)

    def _send(self, arrival: Arrival) -> _Sent:
        try:
            sensor, files = self._sensor(arrival), arrival.read()
            with audit.trail(self.feed.token):
                receipts = ingest(sensor, files, by=self.feed.token)
        except (ChangedError, OSError):
            raise
        except ValidationError as error:
            reason = " ".join(error.messages)
        except Exception as error:
            reason = printable(str(error)) if isinstance(error, ReadError) else own_up(self.feed, error)
        else:
            self.feed.count(repeated=all(receipt.repeated for receipt in receipts))
            return _Sent(tuple(receipt.measurement.pk for receipt in receipts))
        self.feed.refuse(fit_name(arrival.name), reason)
        return _Sent(refusal=reason)

    def _sensor(self, arrival: Arrival) -> Sensor:
        sensors = Sensor.objects.visible_to(self.feed.token, Role.TECHNICIAN)
        rows = sensors.values_list("pk", "generator__plant__slug", "generator__name", "phase", "position")
        chosen = sensor_for(arrival.stamps[0].name, [Place(*row) for row in rows], self.feed.options["rules"])
        return Sensor.objects.with_plant().get(pk=chosen)


def _set_aside(arrival: Arrival, reasons: list[str]) -> None:
    names = [stamp.name for stamp in arrival.stamps]
    note = names[0] + REASON_SUFFIX
    today = arrival.folder / (FAILED if reasons else STORED) / timezone.now().date().isoformat()
    # An instrument may use one name again and again.
    places = (today.with_name(f"{today.name}-{number}") if number > 1 else today for number in count(1))
    place = next(each for each in places if not any((each / name).exists() for name in (*names, note)))
    for name in names:
        _make_folder((place / name).parent, arrival.folder)
    arrival.check_unchanged()
    if reasons:
        with (place / note).open("x", encoding="utf-8") as file:
            file.writelines(f"{reason}\n" for reason in reasons)
        _copy_mode(arrival.folder / names[0], place / note)
    for name in names:
        (arrival.folder / name).rename(place / name)


def _make_folder(path: Path, top: Path) -> None:
    if path == top:
        return
    _make_folder(path.parent, top)
    if path.is_symlink():
        raise OSError(f"{path} is a link, and files are not moved through links")
    if not path.is_dir():
        path.mkdir()
        _copy_mode(top, path)


def _copy_mode(model: Path, path: Path) -> None:
    """What this process makes is private, but those who fill the folder must be able to read it."""
    with suppress(OSError):  # Some shares have no modes.
        shutil.copymode(model, path)
