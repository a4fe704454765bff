"""A person confirms or corrects a diagnosis."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.charts import patterns
from dashboard.forms.labels import LabelForm
from dashboard.models import Measurement, Role
from dashboard.views.common import find, posted


def label(request: HttpRequest, pk: int) -> HttpResponse:
    rows = Measurement.objects.with_results().select_related("label", "sensor", "pattern")
    measurement = find(request, rows, pk, Role.ANALYST)
    if measurement.pattern is None:
        raise Http404("A reading without a pattern cannot be labelled.")
    form = LabelForm(posted(request), initial={"findings": _findings(measurement)})
    if form.is_valid():
        with transaction.atomic():
            new = measurement.labels.create(**form.columns() | {"user": request.user})
            Measurement.objects.filter(pk=pk).update(label=new)
        messages.success(request, "Your diagnosis is saved, and now stands on every page.")
        return redirect("measurement", pk)
    raw = patterns.as_measured(measurement.pattern.load(), measurement.sensor.phase_offset_deg)
    return render(request, "measurements/label.html", {"form": form, "measurement": measurement, "raw": raw})


def _findings(measurement: Measurement) -> list[str]:
    if current := measurement.label:
        return [*current.source_list] or [current.kind]
    return [*measurement.source_list]


@require_POST
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    """The label stays on record, but the model's verdict is in force again."""
    find(request, Measurement.objects.all(), pk, Role.ANALYST)
    Measurement.objects.filter(pk=pk).update(label=None)
    messages.success(request, "The label is withdrawn. The model's verdict stands again.")
    return redirect("measurement", pk)
