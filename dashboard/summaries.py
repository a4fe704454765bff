"""Readings that have Qm and NQN but no pattern, from a table of past readings or from a monitor."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from classifier.readers import UNITS, Conditions
from classifier.readers.patterns.draft import LARGEST_VALUE
from classifier.result import QmState
from classifier.text import printable
from dashboard import historian
from dashboard.ingest import Receipt, checked_conditions, checked_time, lock
from dashboard.models import Measurement, Sensor, Status

# It starts every such reading's Qm method, so that no trend runs from one into an analysed pattern's Qm.
REPORTED = "as reported"
ROWS_AT_ONCE = 500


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
    reading = summary_reading(sensor, summary, measured_at, conditions or Conditions())
    reading.simulated = simulated
    return store_summaries(sensor, [reading])[0]


def summary_reading(
    sensor: Sensor, summary: Summary, measured_at: datetime, conditions: Conditions
) -> Measurement:
    """Checked, but not saved."""
    _check(summary)
    measured_at = checked_time(measured_at, sensor.plant)
    digest = _hash([summary.unit, *(each and float(each) for each in summary.figures)])
    return Measurement(
        sensor=sensor,
        sensor_settled=True,
        measured_at=measured_at,
        digest=digest,
        delivery=_hash([sensor.pk, digest, measured_at.timestamp()]),
        status=Status.DONE,
        has_result=True,
        unit=summary.unit,
        qm_method=printable(f"{REPORTED}: {summary.qm_method}")[:100] if summary.qm_method else REPORTED,
        **_figures(summary),
        **checked_conditions(conditions),
    )


def store_summaries(sensor: Sensor, readings: Sequence[Measurement]) -> list[Receipt]:
    """In short transactions, so that a long table keeps no worker waiting."""
    steps = range(0, len(readings), ROWS_AT_ONCE)
    return [receipt for at in steps for receipt in _store(sensor, readings[at : at + ROWS_AT_ONCE])]


@transaction.atomic
def _store(sensor: Sensor, readings: Sequence[Measurement]) -> list[Receipt]:
    lock(sensor.pk)
    earlier = Measurement.objects.filter(delivery__in=[reading.delivery for reading in readings])
    known = {each.delivery: each for each in earlier.filter(sensor__generator__plant=sensor.plant)}
    kept = [known.setdefault(reading.delivery, reading) for reading in readings]
    receipts = [Receipt(row, repeated=row is not new) for row, new in zip(kept, readings, strict=True)]
    new_rows = [receipt.measurement for receipt in receipts if not receipt.repeated]
    historian.fill(sensor.generator, new_rows)
    Measurement.objects.bulk_create(new_rows)
    return receipts


def _check(summary: Summary) -> None:
    if summary.unit not in UNITS:
        raise ValidationError(f"The unit must be one of {', '.join(UNITS)}.")
    if all(figure is None for figure in summary.figures):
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
