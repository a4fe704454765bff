"""The rows behind the charts over time, in a fixed number of queries."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, QuerySet

from dashboard.charts.history import History
from dashboard.diagnosis import with_diagnosis
from dashboard.models import Generator, Measurement, Sensor, SourceLevel

MOST_READINGS = 200  # A sensor's newest. The pages say so where it has more.


def histories(generator: Generator, sensors: Sequence[Sensor]) -> dict[int, History]:
    """By sensor. The caller has checked that the user may see the generator."""
    newest = Measurement.objects.none().values("pk").union(*map(_newest_ids, sensors), all=True)
    chosen = Measurement.objects.filter(pk__in=newest)
    rows = with_diagnosis(chosen).annotate(qm_raw=F("analysis__result__qm_raw"))
    readings = list(rows.defer("notes", "read_options").order_by("measured_at", "pk"))
    events, zone = list(generator.events.all()), generator.plant.zone
    return {
        sensor.pk: History([each for each in readings if each.sensor_id == sensor.pk], events, zone)
        for sensor in sensors
    }


def _newest_ids(sensor: Sensor) -> QuerySet[Measurement, Any]:
    """One short walk down the index, however long the history. SQLite's unions need the LIMIT wrapped."""
    newest = sensor.measurements.filter(has_result=True).order_by("-measured_at", "-pk")[:MOST_READINGS]
    return Measurement.objects.filter(pk__in=newest.values("pk")).values("pk")


def source_trends(history: History, units: Sequence[str]) -> dict[str, Any]:
    """The context of parts/source_trends.html."""
    levels = list(SourceLevel.objects.filter(measurement__in=history.readings))
    return {
        "magnitudes": [drawn for unit in units if (drawn := history.source_magnitudes(levels, unit))],
        "rates": history.source_rates(levels),
    }


def overview(history: History) -> dict[str, Any]:
    """The context of parts/history.html."""
    if not history.readings:
        return {}
    return {
        "sources": history.sources(),
        "qm": [drawn for unit in history.units if (drawn := history.qm(unit))],
        "cut_at": MOST_READINGS if len(history.readings) == MOST_READINGS else None,
    }
