"""One measurement: its diagnosis, and the ways to put it right."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dashboard.health.trends import SensorHistory
from dashboard.measurements.diagnosis import diagnose, with_diagnosis
from dashboard.measurements.forms import CorrectionForm
from dashboard.measurements.models import CONDITIONS, Measurement
from dashboard.measurements.views import evidence
from dashboard.site import exports
from dashboard.site.models import Role
from dashboard.site.pages import find, posted, rights
from dashboard.uploads import corrections


def measurement(request: HttpRequest, pk: int) -> HttpResponse:
    related = ("sensor__generator__plant", "analysis", "pattern", "label__user")
    measurement = find(request, with_diagnosis(Measurement.objects.select_related(*related)), pk)
    sensor = measurement.sensor
    context: dict[str, Any] = {
        "measurement": measurement,
        "sensor": sensor,
        "conditions": _conditions(measurement),
        "originals": measurement.originals().only("name", "size"),
        "can": rights(request, sensor.plant),
    }
    if measurement.has_result:
        context |= Measurement.objects.with_results().neighbours(measurement) | evidence.of(measurement)
        context["diagnosis"] = diagnose(measurement)
        context["point"], context["visit"] = SensorHistory(sensor).places([pk]).get(pk, (None, None))
    if exports.wanted(request):
        return exports.download(request, evidence.table(request.GET.get("table"), measurement, context))
    return render(request, "measurements/measurement.html", context)


def _conditions(measurement: Measurement) -> list[tuple[str, Any]]:
    fields = (field for field in Measurement._meta.fields if field.name in CONDITIONS)
    values = ((str(field.verbose_name), getattr(measurement, field.name)) for field in fields)
    return [(label, value) for label, value in values if value is not None]


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    rows = Measurement.objects.select_related("sensor__generator__plant")
    measurement = find(request, rows, pk, Role.TECHNICIAN)
    if "remove" in request.POST:
        corrections.remove(measurement)
        messages.success(request, f"Removed: {measurement}.")
        return redirect("sensor", measurement.sensor_id)
    form = CorrectionForm(request.user, measurement, posted(request))
    if form.is_valid():
        sensor = form.cleaned_data["sensor"]
        try:
            corrections.correct(
                measurement,
                sensor=sensor,
                measured_at=form.new_time,
                conditions=form.conditions,
                **form.stated,
            )
        except ValidationError as error:
            form.add_error(None, error)
        else:
            return redirect("measurement", pk)
    return render(request, "measurements/edit.html", {"form": form, "measurement": measurement})


def original(request: HttpRequest, pk: int, file_pk: int) -> HttpResponse:
    measurement = find(request, Measurement.objects.all(), pk)
    return exports.original(get_object_or_404(measurement.originals(), pk=file_pk).load())
