"""Fill the demo in, with what a visitor looks at first coming first."""

import threading
from collections.abc import Sequence
from datetime import date

from django.db import connection, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from dashboard.demo import fleet
from dashboard.demo.measurements import simulate_measurement
from dashboard.fleet.models import Plant, Sensor
from dashboard.jobs.models import Job, Queue
from dashboard.measurements.models import Measurement
from dashboard.uploads.delivery import ingest

MONTHS = 36
BATCH = 12


def populate() -> None:
    """Make the fleet and its latest measurements.

    The history follows from a thread, and resumes after a stop.
    """
    if not Plant.objects.exists():
        fleet.create(timezone.localdate())
    today, remaining = progress()
    latest = [(channel, months_ago) for channel, months_ago in remaining if months_ago == 0]
    fill(latest, today)
    threading.Thread(target=_fill_and_close, args=(remaining[len(latest) :], today), daemon=True).start()


def schedule() -> list[tuple[int, int]]:
    """Return each (channel, months ago).

    The latest measurements, then the stories, then the rest from new to old.
    """

    def urgency(measurement: tuple[int, int]) -> tuple[bool, bool, int]:
        channel, months_ago = measurement
        return months_ago > 0, not fleet.CHANNELS[channel][0].is_story, months_ago

    return sorted(((each, ago) for each in range(len(fleet.CHANNELS)) for ago in range(MONTHS)), key=urgency)


def progress() -> tuple[date, list[tuple[int, int]]]:
    """Return the day that the demo began, and the measurements that it still lacks."""
    made = Measurement.objects.filter(simulated=True)
    began = made.order_by("pk").values_list("upload__received_at", flat=True).first()
    return timezone.localdate(began), schedule()[made.count() :]


def fill(wanted: Sequence[tuple[int, int]], today: date) -> None:
    sensors = list(Sensor.objects.with_plant().filter(generator__plant__simulated=True).order_by("pk"))
    if len(sensors) < len(fleet.CHANNELS):
        return  # The visitor has taken the demo's fleet apart.
    for start in range(0, len(wanted), BATCH):
        batch = [
            simulate_measurement(sensors[at], at, ago, today) for at, ago in wanted[start : start + BATCH]
        ]
        with transaction.atomic():
            for each in batch:
                ingest(each.sensor, [each.file], each.measured_at, conditions=each.conditions, simulated=True)
            # A visitor's own upload must not wait behind these.
            own = Measurement.objects.filter(pk=OuterRef("key"), simulated=True)
            Job.objects.filter(Exists(own), queue=Queue.ANALYSIS).update(queue=Queue.BULK)


def _fill_and_close(wanted: Sequence[tuple[int, int]], today: date) -> None:
    try:
        fill(wanted, today)
    finally:
        connection.close()
