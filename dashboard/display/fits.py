"""The doubling time of each source of one sensor, for its page and its report."""

from dataclasses import dataclass
from datetime import timedelta, tzinfo

from django.db.models import QuerySet
from django.utils.formats import date_format

from dashboard.display import wording
from dashboard.health import Reading, Series, fit_trend, readings_of, series_of
from dashboard.health.assessing import baselines_of
from dashboard.health.likeness import spread_evenly
from dashboard.health.readings import Family, newest
from dashboard.models import Measurement, Sensor

RECENT = timedelta(days=366)
FEWEST_READ, MOST_READ = 12, 400
LATEST_READINGS = 3  # A source in none of these has no trend to report.
# A source that is too rare to have a Qm is trended by the other two.
_QUANTITIES = {"qm": "Qm", "magnitude_p95": "95th percentile", "pulses_per_s": "pulse rate"}


@dataclass(frozen=True)
class Fit:
    name: str
    sentence: str


def fits(sensor: Sensor, measurements: QuerySet[Measurement], whole: bool = False) -> list[Fit]:
    """Over the last year of these measurements, or over all of them. Of each source, the newest series."""
    readings = readings_of(Measurement.objects.filter(pk__in=_sample(measurements, whole)))
    baselines = baselines_of(sensor)
    shown: list[Series] = []
    for family in (*Family, None):
        qm, *others = (series_of(readings, quantity, family, baselines)[-1:] for quantity in _QUANTITIES)
        rare = [
            each for found in others for each in found if not qm or len(each.values) > 2 * len(qm[0].values)
        ]
        if family or len(shown) != 1 or (qm and qm[0].readings[-1].at > shown[0].readings[-1].at):
            shown += rare or qm  # The whole would only repeat a lone source.
    latest = newest([each for each in readings if each.is_running and each.verdict], LATEST_READINGS)
    return [_fit(series, latest, whole, sensor.plant.zone) for series in shown]


def _fit(series: Series, latest: list[Reading], whole: bool, zone: tzinfo) -> Fit:
    name = wording.SOURCES[series.source].name if series.source else "All discharges"
    last = date_format(series.readings[-1].at.astimezone(zone), "j M Y")
    if series.family and not whole and not any(each.sources.keys() & series.family.value for each in latest):
        return Fit(name, f"Not seen since {last}.")
    trend = fit_trend(series, None if whole else 12)
    return Fit(f"{name}, {_QUANTITIES[series.quantity]}, to {last}", trend.sentence)


def _sample(measurements: QuerySet[Measurement], whole: bool) -> list[int]:
    newest_first = measurements.order_by("-measured_at")
    times = list(newest_first.values_list("measured_at", flat=True)[:FEWEST_READ])
    if times and not whole:
        newest_first = newest_first.filter(measured_at__gte=min(times[0] - RECENT, times[-1]))  # type: ignore[operator, type-var]
    ids = list(newest_first.values_list("pk", flat=True))
    return [ids[at] for at in spread_evenly(len(ids), MOST_READ)]
