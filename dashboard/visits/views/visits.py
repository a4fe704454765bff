"""List a generator's visits, show one, and take one that is typed."""

from contextlib import suppress
from datetime import date
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.fleet.models import Generator
from dashboard.measurements.models import Measurement
from dashboard.measurements.models.measurements import IS_OFFLINE
from dashboard.site import audit
from dashboard.site.models import Role
from dashboard.site.pages import find, page_of, posted, rights, user_of
from dashboard.visits import entry, grid, overview
from dashboard.visits.catalogue import POINTS, Catalogue, Visit


def find_generator(request: HttpRequest, pk: int, role: Role = Role.VIEWER) -> Generator:
    return find(request, Generator.objects.select_related("plant"), pk, role)


def frame_context(request: HttpRequest, generator: Generator) -> dict[str, Any]:
    """Return what the frame of a generator's pages needs."""
    latest = Measurement.objects.latest_of(generator.sensors.all())
    simulated = generator.plant.simulated or any(latest.values_list("simulated", flat=True))
    return {"generator": generator, "simulated": simulated, "can": rights(request, generator.plant)}


def visits(request: HttpRequest, pk: int) -> HttpResponse:
    catalogue = Catalogue(find_generator(request, pk))
    page = page_of(request, catalogue.visits)
    context = {"page": page, "lines": overview.lines_of(catalogue, list(page))}
    return render(request, "visits/visits.html", frame_context(request, catalogue.generator) | context)


def visit(request: HttpRequest, pk: int, day: date) -> HttpResponse:
    catalogue = Catalogue(find_generator(request, pk))
    if not (found := catalogue.on(day)):
        raise Http404
    near = catalogue.neighbours(found)
    since = near["earlier"].date if near["earlier"] else date.max
    measurements = Measurement.objects.with_results().filter(found.period, sensor__in=found.sensor_ids)
    measurements = measurements.exclude(IS_OFFLINE).select_related("sensor").order_by("measured_at", "pk")
    context = {
        "visit": found,
        "grids": grid.grids_of(catalogue, found),
        "has_patterns": measurements.exclude(pattern=None).exists(),
        "work": catalogue.generator.events.filter(date__gt=since, date__lte=found.date),
        "page": page_of(request, measurements),
    }
    return render(request, "visits/visit.html", frame_context(request, catalogue.generator) | near | context)


@audit.only_changes
def add_visit(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find_generator(request, pk, Role.TECHNICIAN)
    catalogue = Catalogue(generator)
    existing = _added_to(catalogue, request.GET.get("date", ""))
    form = entry.VisitForm(catalogue, posted(request), existing, request.GET.get("points") == "all")
    if form.is_valid():
        day = form.cleaned_data["date"]
        messages.success(request, entry.store(user_of(request), generator, form.rows, "visit", day))
        stored = Catalogue(generator).on(day)
        return redirect(stored.url) if stored else redirect("generator_visits", pk)
    context = {"form": form, "visit": existing, "has_more_points": len(form.points) < len(POINTS)}
    return render(request, "visits/add_visit.html", frame_context(request, generator) | context)


def _added_to(catalogue: Catalogue, day: str) -> Visit | None:
    with suppress(ValueError):
        return catalogue.on(date.fromisoformat(day))
    return None
