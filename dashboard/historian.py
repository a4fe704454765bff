"""Give measurements the operating conditions that the plant's historian logged nearest to their time."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any

from django.db import transaction

from dashboard.models import CONDITIONS, Generator, LoggedConditions, Measurement

REACH = timedelta(minutes=30)  # An hourly log then covers every moment.
JOINED_COLUMNS = (*CONDITIONS, "joined_conditions")
AT_ONCE = 200


def fill(generator: Generator, measurements: Sequence[Measurement]) -> list[Measurement]:
    """Set the conditions of these, and return those that changed. Nothing is saved."""
    logged = generator.logged_conditions.exists()
    return [each for each in measurements if _take(each, _nearest(generator, each) if logged else {})]


def columns_for(measurement: Measurement) -> dict[str, Any]:
    """The columns to update, once a measurement has its sensor and time."""
    changed = fill(measurement.sensor.generator, [measurement])
    return _joined(measurement) if changed else {}


def join(generator: Generator, first: datetime, last: datetime) -> int:
    """Bring the measurements of a period up to date with the log. Returns how many changed."""
    period = Measurement.objects.filter(
        sensor__generator=generator, measured_at__range=(first - REACH, last + REACH)
    )
    ids, changed = list(period.values_list("pk", flat=True)), 0
    for start in range(0, len(ids), AT_ONCE):
        with transaction.atomic():
            rows = Measurement.objects.filter(pk__in=ids[start : start + AT_ONCE]).select_for_update()
            for row in fill(generator, list(rows.only("measured_at", *JOINED_COLUMNS))):
                Measurement.objects.filter(pk=row.pk).update(**_joined(row))
                changed += 1
    return changed


def _joined(measurement: Measurement) -> dict[str, Any]:
    return {name: getattr(measurement, name) for name in JOINED_COLUMNS}


def _nearest(generator: Generator, measurement: Measurement) -> dict[str, Any]:
    """Each condition on its own, since a historian logs each tag at its own times."""
    at = measurement.measured_at
    # A date without a time is stored as midnight, and the unit may well have stood still then.
    if at is None or at.astimezone(generator.plant.zone).time() == time():
        return {}
    near = LoggedConditions.objects.filter(generator=generator, at__range=(at - REACH, at + REACH))
    farthest_first = sorted(near, key=lambda row: (abs(row.at - at), row.at), reverse=True)
    return {name: value for row in farthest_first for name, value in row.values.items()}


def _take(measurement: Measurement, logged: dict[str, Any]) -> bool:
    """A value that is not the one last joined was entered, changed or cleared by someone, and stays."""
    before = measurement.joined_conditions
    joined = dict(before)
    for name in CONDITIONS:
        if getattr(measurement, name) == before.get(name):
            joined[name] = logged.get(name)
            setattr(measurement, name, joined[name])
    measurement.joined_conditions = {name: value for name, value in joined.items() if value is not None}
    return measurement.joined_conditions != before
