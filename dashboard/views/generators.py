"""One generator: its three phases side by side."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from classifier.pattern import Pattern
from classifier.result import Verdict
from dashboard.charts import patterns
from dashboard.charts.figure import Json
from dashboard.diagnosis import Rates, diagnose, rates_by_sensor
from dashboard.models import Generator, Measurement, Sensor, StoredPattern
from dashboard.views.common import find, rights
from dashboard.views.histories import histories, overview
from dashboard.wording import SUMMARY_ONLY, VERDICTS, Term


def generator(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk)
    sensors = list(generator.sensors.all())
    columns = _columns(generator, sensors)
    latest = [column["latest"] for column in columns if column["latest"]]
    context = {
        "generator": generator,
        "phases": [
            (phase, [column for column in columns if column["sensor"].phase == phase])
            for phase in Sensor.Phase.values
        ],
        "findings": _findings(columns),
        "simulated": generator.plant.simulated or any(each.simulated for each in latest),
        "events": generator.events.order_by("-date"),
        "can": rights(request, generator.plant),
    }
    return render(request, "generators/generator.html", context)


def _columns(generator: Generator, sensors: list[Sensor]) -> list[dict[str, Any]]:
    by_sensor = histories(generator, sensors)
    latest = {pk: history.readings[-1] for pk, history in by_sensor.items() if history.readings}
    heatmaps = _heatmaps(sensors, latest)
    rates = rates_by_sensor(Measurement.objects.filter(sensor__in=sensors))
    return [
        {
            "sensor": sensor,
            "latest": latest.get(sensor.pk),
            "heatmap": heatmaps.get(sensor.pk),
            "history": overview(by_sensor[sensor.pk]),
            "rates": rates.get(sensor.pk, Rates()),
        }
        for sensor in sensors
    ]


def _heatmaps(sensors: list[Sensor], latest: dict[int, Measurement]) -> dict[int, Json]:
    stored = StoredPattern.objects.in_bulk([each.pattern_id for each in latest.values()])
    loaded = {pk: stored[each.pattern_id].load() for pk, each in latest.items() if each.pattern_id in stored}
    return {
        sensor.pk: patterns.as_measured(pattern, sensor.phase_offset_deg, _span(pattern, loaded.values()))
        for sensor in sensors
        if (pattern := loaded.get(sensor.pk))
    }


def _span(pattern: Pattern, everyone: Iterable[Pattern]) -> tuple[float, float]:
    """Patterns in one unit share a scale, so that the eye can compare the phases."""
    lows, highs = zip(*(each.amplitude_range for each in everyone if each.unit == pattern.unit), strict=True)
    return min(lows), max(highs)


def _findings(columns: list[dict[str, Any]]) -> list[tuple[Term, str, list[Sensor]]]:
    """All in the latest readings but plain noise, once each, with its standing and its sensors."""
    found: dict[tuple[Term, str], list[Sensor]] = {}
    for column in columns:
        if column["latest"]:
            diagnosis = diagnose(column["latest"])
            for term in diagnosis.terms:
                found.setdefault((term, diagnosis.standing), []).append(column["sensor"])
    quiet = VERDICTS[Verdict.UND], SUMMARY_ONLY
    return [(term, standing, sensors) for (term, standing), sensors in found.items() if term not in quiet]
