"""Store measurements that have Qm and NQN but no pattern, from a table or from a monitor."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import chain
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from classifier.readers import UNITS, Conditions, visits
from classifier.readers.patterns.draft import LARGEST_VALUE
from classifier.result import QmState
from classifier.text import printable
from dashboard.fleet.models import Sensor
from dashboard.jobs.queueing import note_change
from dashboard.measurements.models import Measurement, OperatingPoint, Status
from dashboard.measurements.models.measurements import REPORTED
from dashboard.uploads import bulk, historian
from dashboard.uploads.ingest import Receipt
from dashboard.uploads.repeats import lock
from dashboard.uploads.validation import checked_conditions, checked_time

Row = dict[str, Any]
_POINTS = OperatingPoint.values
_TELLING = ("operating_point", "full_scale")  # They tell apart measurements with the same figures and time.
_STATES = ("qm_positive_state", "qm_negative_state")
_COMPLETED = ("id", "digest", "visit_date", *_TELLING, *_STATES)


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
    operating_point: str | None = None  # A code such as FLH, or words such as "full load, hot".

    @property
    def figures(self) -> tuple[float | None, ...]:
        return self.qm_positive, self.qm_negative, self.nqn_positive, self.nqn_negative

    @property
    def is_empty(self) -> bool:
        return self.figures == (None, None, None, None)


class CheckedMeasurement(NamedTuple):
    summary: Summary
    measured_at: datetime
    conditions: Conditions
    name: str
    visit_date: date | None = None


def ingest_summary(
    sensor: Sensor,
    summary: Summary,
    measured_at: datetime,
    *,
    conditions: Conditions | None = None,
    simulated: bool = False,
) -> Receipt:
    """Store one measurement, done at once. The same figures for the same sensor and time are a repeat.

    A bad figure, time or condition raises `ValidationError`, and nothing is stored.
    """
    row = _columns(sensor, summary_measurement(sensor, summary, measured_at, conditions or Conditions()))
    with transaction.atomic():
        tally = _store(sensor, [row | {"simulated": simulated}])
        same = _repeated(row, _stored(sensor, [row])[row["delivery"]])
        assert same is not None
        return Receipt(Measurement.objects.get(pk=same["id"]), repeated=not tally["added"])


def summary_measurement(
    sensor: Sensor, summary: Summary, measured_at: datetime, conditions: Conditions, name: str = ""
) -> CheckedMeasurement:
    _check(summary)
    checked_conditions(conditions)
    if summary.operating_point and summary.operating_point not in _POINTS:
        if not (point := visits.operating_point(summary.operating_point, conditions.winding_temperature_c)):
            raise ValidationError(f"The operating point must be one of {', '.join(_POINTS)}.")
        summary = replace(summary, operating_point=point)
    return CheckedMeasurement(summary, checked_time(measured_at, sensor.plant), conditions, name)


def store_summaries(
    sensor: Sensor,
    measurements: Sequence[CheckedMeasurement],
    chunks: bulk.PacedChunks | None = None,
    **shared: Any,
) -> Counter[str]:
    """Count those "added", and the stored ones "completed". `shared` are further columns for all."""
    tally = Counter[str]()
    for part in (chunks or bulk.PacedChunks()).over(measurements):
        tally += _store(sensor, [_columns(sensor, measurement) | shared for measurement in part])
    return tally


@transaction.atomic(savepoint=False)
def _store(sensor: Sensor, rows: list[Row]) -> Counter[str]:
    lock(sensor.pk)
    stored, new, completed = _stored(sensor, rows), [], {}
    for row in rows:
        alike = stored[row["delivery"]]
        if (same := _repeated(row, alike)) is None:
            alike.append(row)
            new.append(row)
        elif _complete(same, row) and "id" in same:
            completed[same["id"]] = same
    if new:
        joined = historian.changes(sensor.generator, new)
        bulk.insert(Measurement, [row | logged for row, logged in zip(new, joined, strict=True)])
    bulk.update(Measurement, [{name: row[name] for name in _COMPLETED} for row in completed.values()])
    if changed := [*new, *completed.values()]:
        note_change((row["sensor_id"] for row in changed), min(row["measured_at"] for row in changed))
    return Counter(added=len(new), completed=len(completed))


def _stored(sensor: Sensor, rows: list[Row]) -> dict[str, list[Row]]:
    """Return those of like figures and time, by delivery.

    One may have moved to another sensor of the plant.
    """
    alike = Measurement.objects.filter(delivery__in=[row["delivery"] for row in rows]).order_by("pk")
    found = defaultdict(list)
    for row in alike.values(*_COMPLETED, "delivery", "sensor_id", "measured_at", Measurement.PLANT_PATH):
        if row[Measurement.PLANT_PATH] == sensor.plant.pk:
            found[row["delivery"]].append(row)
    return found


def _repeated(row: Row, alike: list[Row]) -> Row | None:
    """Return the one that `row` repeats.

    Digests tell what was sent, whatever a person has corrected since.
    """

    def agrees(other: Row) -> bool:
        return all(not (row[name] and other[name]) or row[name] == other[name] for name in _TELLING)

    as_sent = (each for each in alike if each["digest"] == row["digest"])
    unstated = (each for each in alike if each["digest"] == row["figures_digest"])
    return next(chain(as_sent, filter(agrees, alike), unstated), None)


def _complete(stored: Row, row: Row) -> bool:
    """Fill the blanks of `stored` from its repeat, and return whether that changed it."""
    news = {name: row[name] for name in (*_TELLING, "visit_date") if row[name] and not stored[name]}
    if news.keys() & _TELLING or stored["digest"] == row["figures_digest"] != row["digest"]:
        news["digest"] = row["digest"]
    if "full_scale" in news:
        news |= {name: row[name] for name in _STATES}
    stored |= news
    return bool(news)


def _columns(sensor: Sensor, measurement: CheckedMeasurement) -> Row:
    summary = measurement.summary
    digest = _hash([summary.unit, *(each and float(each) for each in summary.figures)])
    point, full_scale = summary.operating_point or "", float(summary.full_scale or 0) or None
    return {
        "sensor_id": sensor.pk,
        "sensor_settled": True,
        "name": measurement.name,
        "measured_at": measurement.measured_at,
        "digest": _hash([digest, point, full_scale]) if point or full_scale else digest,
        "figures_digest": digest,  # No column has it.
        "delivery": _hash([sensor.pk, digest, measurement.measured_at.timestamp()]),
        "status": Status.DONE,
        "has_result": True,
        "unit": summary.unit,
        "qm_method": printable(f"{REPORTED}: {summary.qm_method}")[:100] if summary.qm_method else REPORTED,
        "joined_conditions": {},
        "operating_point": point,
        "full_scale": full_scale,
        "visit_date": measurement.visit_date,
        **_figures(summary),
        **vars(measurement.conditions),
    }


def _check(summary: Summary) -> None:
    if summary.unit not in UNITS:
        raise ValidationError(f"The unit must be one of {', '.join(UNITS)}.")
    if summary.is_empty:
        raise ValidationError("The measurement has no Qm and no NQN. Give at least one.")
    check_figures(summary.unit, *summary.figures, summary.full_scale)


def check_figures(unit: str, *figures: float | None) -> None:
    lowest = -LARGEST_VALUE if unit.startswith("dB") else 0
    for figure in figures:
        if figure is not None and not lowest <= figure <= LARGEST_VALUE:
            raise ValidationError(f"{figure:g} cannot be a Qm, an NQN or a full scale. Give its magnitude.")


def qm_state(qm: float | None, full_scale: float | None) -> QmState:
    """Classify a Qm.

    Monitors send 0 for a measurement that did not finish, and full scale when they are swamped.
    """
    if not qm:
        return QmState.NOT_MEASURED
    return QmState.CLIPPED if full_scale and qm >= full_scale else QmState.VALUE


def _figures(summary: Summary) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for polarity in ("positive", "negative"):
        qm, nqn = getattr(summary, f"qm_{polarity}"), getattr(summary, f"nqn_{polarity}")
        state = qm_state(qm, summary.full_scale)
        columns[f"qm_{polarity}"], columns[f"qm_{polarity}_state"] = qm or None, state
        columns[f"nqn_{polarity}"] = nqn if qm else nqn or None
    return columns


def _hash(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
