"""Check and store one measurement without a pattern, as a monitor sends it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.core.exceptions import ValidationError

from classifier.readers import UNITS, Conditions, visits
from classifier.readers.parsing.vocabulary import FIGURES
from classifier.text import printable
from dashboard.fleet.models import Sensor
from dashboard.measurements.models import OperatingPoint
from dashboard.uploads.stores import figures
from dashboard.uploads.stores.figure_rows import Row, as_sent
from dashboard.uploads.validation import check_figures, checked_conditions, checked_time, zone_read_in

_POINTS = OperatingPoint.values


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


def store_summary(
    sensor: Sensor,
    summary: Summary,
    measured_at: datetime,
    *,
    conditions: Conditions | None = None,
    simulated: bool = False,
) -> bool:
    """Store it, and return whether it was new. A bad figure, time or condition raises `ValidationError`."""
    row = summary_row(sensor, summary, measured_at, conditions or Conditions())
    return bool(figures.give(sensor, [row | {"simulated": simulated}])["added"])


def summary_row(sensor: Sensor, summary: Summary, measured_at: datetime, conditions: Conditions) -> Row:
    numbers = {name: getattr(summary, name) for name in (*FIGURES, "full_scale")}
    if summary.unit not in UNITS:
        raise ValidationError(f"The unit must be one of {', '.join(UNITS)}.")
    if all(numbers[name] is None for name in FIGURES):
        raise ValidationError("The measurement has no Qm and no NQN. Give at least one.")
    check_figures(summary.unit, *numbers.values())
    point = summary.operating_point or None
    if (
        point
        and point not in _POINTS
        and not (point := visits.operating_point(point, conditions.winding_temperature_c))
    ):
        raise ValidationError(f"The operating point must be one of {', '.join(_POINTS)}.")
    return as_sent(
        {
            "measured_at": checked_time(measured_at, sensor.plant).astimezone(UTC),
            "read_in_zone": zone_read_in(measured_at, sensor.plant),
            "unit": summary.unit,
            "operating_point": point,
            "qm_method": printable(summary.qm_method or "") or None,
            **{name: None if value is None else float(value) for name, value in numbers.items()},
            **checked_conditions(conditions),
        }
    )
