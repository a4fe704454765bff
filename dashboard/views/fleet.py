"""Every generator, with the latest reading of each sensor."""

from collections import defaultdict
from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import wording
from dashboard.diagnosis import diagnose, with_diagnosis
from dashboard.models import Generator, Measurement, Plant, Role, Sensor, allows_everywhere


def fleet(request: HttpRequest) -> HttpResponse:
    sensors = Sensor.objects.visible_to(request.user)
    measurements = Measurement.objects.visible_to(request.user)
    latest = {each.sensor_id: each for each in with_diagnosis(measurements.latest_of(sensors))}
    cells = defaultdict(list)
    for sensor in sensors:
        cells[sensor.generator_id, sensor.phase].append((sensor, latest.get(sensor.pk)))
    rows = defaultdict(list)
    for generator in Generator.objects.visible_to(request.user):
        phases = [(phase, cells[generator.pk, phase]) for phase in Sensor.Phase.values]
        rows[generator.plant_id].append((generator, phases))
    context = {
        "plants": [(plant, rows[plant.pk]) for plant in Plant.objects.visible_to(request.user)],
        "generators": sum(map(len, rows.values())),
        "sensors": len(sensors),
        "unread": len(sensors) - len(latest),
        "waiting": measurements.filter(due_at__isnull=False).count(),
        "can_add_plant": allows_everywhere(request.user, Role.ADMIN),
        "can_upload": Plant.objects.visible_to(request.user, Role.TECHNICIAN).exists(),
    }
    return render(request, "fleet/fleet.html", context | _tally(latest.values()))


def _tally(latest: Iterable[Measurement]) -> dict[str, int]:
    diagnoses = [diagnose(measurement) for measurement in latest]
    return {
        "with_sources": sum(bool(diagnosis.sources) for diagnosis in diagnoses),
        "to_review": sum(diagnosis.needs_review for diagnosis in diagnoses),
    }


def guide(request: HttpRequest) -> HttpResponse:
    context = {
        "sources": [*wording.SOURCES.values(), wording.VOIDS_OR_DELAMINATION],
        "verdicts": [*wording.VERDICTS.values(), wording.INCONCLUSIVE, wording.STOPPED],
        "flags": wording.FLAGS.values(),
    }
    return render(request, "fleet/guide.html", context)
