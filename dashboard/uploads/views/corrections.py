"""Correct or remove a measurement, and download the files that it came from."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dashboard.measurements.models import Measurement
from dashboard.site import exports
from dashboard.site.models import Role
from dashboard.site.pages import find, posted
from dashboard.uploads import corrections
from dashboard.uploads.correction_forms import CorrectionForm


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
    return render(request, "uploads/correct.html", {"form": form, "measurement": measurement})


def original(request: HttpRequest, pk: int, file_pk: int) -> HttpResponse:
    measurement = find(request, Measurement.objects.all(), pk)
    return exports.original(get_object_or_404(measurement.originals(), pk=file_pk).load())
