"""Show one generator: the answer and its proof, the work that follows, and its three phases."""

from dataclasses import dataclass

from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.fleet.models import Generator, Sensor
from dashboard.health.condition import condition_of
from dashboard.health.models import WorkItem
from dashboard.health.views.decisions import WITH_PHOTOGRAPHS
from dashboard.health.views.fleet import is_assessing
from dashboard.measurements import tables
from dashboard.measurements.charts import one_scale, patterns
from dashboard.measurements.diagnosis import with_diagnosis
from dashboard.measurements.models import Measurement
from dashboard.site import exports
from dashboard.site.charts import Json
from dashboard.site.pages import find, rights
from dashboard.site.periods import PeriodForm


@dataclass(frozen=True)
class Column:
    sensor: Sensor
    latest: Measurement | None
    heatmap: Json | None


def generator(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk)
    if exports.wanted(request):
        return exports.download(request, tables.maintenance(generator))
    sensors = generator.sensors.all()
    latest = with_diagnosis(Measurement.objects.latest_of(sensors).select_related("sensor"))
    columns = _columns(list(sensors), {each.sensor_id: each for each in latest})
    condition = condition_of(generator)
    prefetch_related_objects([condition.signed] if condition.signed else [], WITH_PHOTOGRAPHS)
    # The sensor of the reason, unless it has nothing to draw.
    worst = condition.worst
    context = {
        "generator": generator,
        "condition": condition,
        "proof": worst.sensor if worst and worst.latest_at else None,
        "assessing": is_assessing(sensors.values("pk")),
        "work": generator.work_items.exclude(state=WorkItem.State.DONE).order_by("state", "-grade", "pk"),
        "has_patterns": any(each.heatmap for each in columns),
        "phases": [
            (phase, [column for column in columns if column.sensor.phase == phase])
            for phase in Sensor.Phase.values
        ],
        "simulated": generator.plant.simulated or any(each.simulated for each in latest),
        "events": [(each, condition.verdict_on(each)) for each in generator.events.order_by("-date")],
        "dates": PeriodForm(request.GET),
        "can": rights(request, generator.plant),
    }
    return render(request, "health/generators/generator.html", context)


def _columns(sensors: list[Sensor], latest: dict[int, Measurement]) -> list[Column]:
    gridded = one_scale.of_measurements(list(latest.values()))
    heatmaps = {
        each.sensor_id: patterns.gridded(*gridded[each.pk]) for each in latest.values() if each.pk in gridded
    }
    return [Column(each, latest.get(each.pk), heatmaps.get(each.pk)) for each in sensors]
