"""Overlay the level curves of a generator's phases, or of the generator and its sister units."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.fleet.models import Sensor
from dashboard.visits import charts, comparison, loading
from dashboard.visits.catalogue import POINTS
from dashboard.visits.views.visits import find_generator, frame_context


def compare(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find_generator(request, pk)
    at_plant = Sensor.objects.visible_to(request.user).filter(generator__plant=generator.plant_id)
    has_sisters = at_plant.exclude(generator=generator).exists()
    sisters = has_sisters and request.GET.get("with") == "sisters"
    chosen = at_plant if sisters else at_plant.filter(generator=generator)
    frames = loading.frames_of(chosen)
    sensors = list(chosen.with_plant().filter(pk__in=frames).order_by("generator__name", "phase", "position"))
    points = comparison.points_in([frames[each.pk] for each in sensors if each.generator_id == pk])
    context = frame_context(request, generator) | {"has_sisters": has_sisters, "sisters": sisters}
    if points:
        point = request.GET["point"] if request.GET.get("point") in points else points[0]
        if sisters:
            levels = comparison.of_sisters(generator, sensors, frames, point)
            styles = charts.sister_styles(levels, pk)
        else:
            levels = comparison.of_phases(sensors, frames, point)
            styles = charts.phase_styles(levels)
        unit = next((each.unit for each in levels if each.unit), "")
        context |= {"point": point, "points": {each: POINTS[each] for each in points}, "levels": levels}
        context |= {"unit": unit, "figure": unit and charts.overlaid(levels, styles, unit)}
    return render(request, "visits/compare.html", context)
