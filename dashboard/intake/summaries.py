"""Readings that have Qm and NQN but no pattern, from a table of past readings or from a monitor."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from classifier.readers import UNITS, Conditions
from classifier.readers.patterns.draft import LARGEST_VALUE
from classifier.result import QmState
from classifier.text import printable
from dashboard.intake import bulk, historian
from dashboard.intake.ingest import Receipt
from dashboard.intake.repeats import lock
from dashboard.intake.validation import checked_conditions, checked_time
from dashboard.models import Measurement, Sensor, Status
from dashboard.models.changes import note_change

# It starts every such reading's Qm method, so that no trend runs from one into an analysed pattern's Qm.
REPORTED = "as reported"


@dataclass(frozen=True)
class Summary:
    """Magnitudes in `unit`. None is unknown."""

    unit: str
    qm_positive: float | None = None
    qm_negative: float | None = None
    nqn_positive: float | None = None
    nqn_negative: float | None = None
    full_scale: float | None = None  # The top of the instrument's range.
    qm_method: str | None = None  # The instrument or its method, in the sender's words.

    @property
    def figures(self) -> tuple[float | None, ...]:
        return self.qm_positive, self.qm_negative, self.nqn_positive, self.nqn_negative

    @property
    def is_empty(self) -> bool:
        return self.figures == (None, None, None, None)


class CheckedReading(NamedTuple):
    summary: Summary
    measured_at: datetime
    conditions: Conditions
    name: str


def ingest_summary(
    sensor: Sensor,
    summary: Summary,
    measured_at: datetime,
    *,
    conditions: Conditions | None = None,
    simulated: bool = False,
) -> Receipt:
    """Store one reading, which is done at once. The same figures for the same sensor and time are a repeat.

    A bad figure, time or condition raises `ValidationError`, and nothing is stored.
    """
    row = _columns(sensor, summary_reading(sensor, summary, measured_at, conditions or Conditions()))
    with transaction.atomic():
        added = _store(sensor, [row | {"simulated": simulated}])
        stored = Measurement.objects.get(pk=_stored(sensor, [row])[row["delivery"]])
    return Receipt(stored, repeated=not added)


def summary_reading(
    sensor: Sensor, summary: Summary, measured_at: datetime, conditions: Conditions, name: str = ""
) -> CheckedReading:
    _check(summary)
    checked_conditions(conditions)
    return CheckedReading(summary, checked_time(measured_at, sensor.plant), conditions, name)


def store_summaries(
    sensor: Sensor, readings: Sequence[CheckedReading], turns: bulk.Turns | None = None, **shared: Any
) -> int:
    """Returns how many were new. `shared` are further columns, the same for all."""
    parts = (turns or bulk.Turns()).over(readings)
    return sum(_store(sensor, [_columns(sensor, reading) | shared for reading in part]) for part in parts)


@transaction.atomic(savepoint=False)
def _store(sensor: Sensor, rows: list[dict[str, Any]]) -> int:
    lock(sensor.pk)
    repeats = set(_stored(sensor, rows))
    new = []
    for row in rows:
        if row["delivery"] not in repeats:
            repeats.add(row["delivery"])
            new.append(row)
    if new:
        joined = historian.changes(sensor.generator, new)
        bulk.insert(Measurement, [row | logged for row, logged in zip(new, joined, strict=True)])
        note_change([sensor.pk], min(row["measured_at"] for row in new))
    return len(new)


def _stored(sensor: Sensor, rows: list[dict[str, Any]]) -> dict[str, int]:
    """The ids of those that are here, by delivery. One may have moved to another sensor of the plant."""
    alike = Measurement.objects.filter(delivery__in=[row["delivery"] for row in rows])
    found = alike.values_list("delivery", "pk", Measurement.PLANT_PATH)
    return {delivery: pk for delivery, pk, plant_id in found if plant_id == sensor.plant.pk}


def _columns(sensor: Sensor, reading: CheckedReading) -> dict[str, Any]:
    summary = reading.summary
    digest = _hash([summary.unit, *(each and float(each) for each in summary.figures)])
    return {
        "sensor_id": sensor.pk,
        "sensor_settled": True,
        "name": reading.name,
        "measured_at": reading.measured_at,
        "digest": digest,
        "delivery": _hash([sensor.pk, digest, reading.measured_at.timestamp()]),
        "status": Status.DONE,
        "has_result": True,
        "unit": summary.unit,
        "qm_method": printable(f"{REPORTED}: {summary.qm_method}")[:100] if summary.qm_method else REPORTED,
        "joined_conditions": {},
        **_figures(summary),
        **vars(reading.conditions),
    }


def _check(summary: Summary) -> None:
    if summary.unit not in UNITS:
        raise ValidationError(f"The unit must be one of {', '.join(UNITS)}.")
    if summary.is_empty:
        raise ValidationError("The reading has no Qm and no NQN. Give at least one.")
    lowest = -LARGEST_VALUE if summary.unit.startswith("dB") else 0
    for figure in (*summary.figures, summary.full_scale):
        if figure is not None and not lowest <= figure <= LARGEST_VALUE:
            raise ValidationError(f"{figure:g} cannot be a Qm, an NQN or a full scale. Give its magnitude.")


def _figures(summary: Summary) -> dict[str, Any]:
    """Monitors send 0 for a measurement that did not finish, and full scale when they are swamped."""
    columns: dict[str, Any] = {}
    for polarity in ("positive", "negative"):
        qm, nqn = getattr(summary, f"qm_{polarity}"), getattr(summary, f"nqn_{polarity}")
        state = QmState.VALUE if qm else QmState.NOT_MEASURED
        if qm and summary.full_scale and qm >= summary.full_scale:
            state = QmState.CLIPPED
        columns[f"qm_{polarity}"], columns[f"qm_{polarity}_state"] = qm or None, state
        columns[f"nqn_{polarity}"] = nqn if qm else nqn or None
    return columns


def _hash(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
