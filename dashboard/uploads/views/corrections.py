"""Correct or remove a measurement, and read a stored file again with a preview."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from classifier.readers import Conditions, Kind
from dashboard.measurements.models import Measurement
from dashboard.site import audit, exports
from dashboard.site.models import Role
from dashboard.site.pages import find, posted
from dashboard.uploads import corrections, retry
from dashboard.uploads.correction_forms import CorrectionForm, form_time
from dashboard.uploads.forms import SettleForm
from dashboard.uploads.models import BatchLine
from dashboard.uploads.order import Order, reason
from dashboard.uploads.preview import preview
from dashboard.uploads.read_options import options_for
from dashboard.uploads.report import Row, rows_of
from dashboard.uploads.sensor_matching import NO_TIME
from dashboard.uploads.views.batches import own_line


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


@audit.slow
def read_again(request: HttpRequest, pk: int) -> HttpResponse:
    measurement = find(request, Measurement.objects.all(), pk, Role.TECHNICIAN)
    back = reverse("measurement", args=[pk])
    if not corrections.has_file(measurement):
        messages.error(request, corrections.NO_FILE)
        return redirect(back)
    return _page(request, measurement, back, [])


@audit.slow
def settle(request: HttpRequest, pk: int) -> HttpResponse:
    line = own_line(request, pk)
    back = reverse("upload_batch", args=[line.batch_id])
    rejected = [row for row in rows_of(line.batch, request.user) if row.can_be_settled]
    own = next((row for row in rejected if row.line == line), None)
    if own is None or not line.originals().exists():
        return redirect(back)
    alike = [row for row in rejected if row.message == own.message and row is not own]
    return _page(request, _subject(request, own), back, alike)


def _subject(request: HttpRequest, row: Row) -> BatchLine | Measurement:
    if row.measurement_id is None:
        return row.line
    return find(request, Measurement.objects.all(), row.measurement_id, Role.TECHNICIAN)


def _page(
    request: HttpRequest, subject: BatchLine | Measurement, back: str, alike: list[Row]
) -> HttpResponse:
    form = SettleForm(request.user, posted(request), initial=_initial(subject))
    if "preview" in request.POST:
        return render(request, "uploads/preview.html", {"form": form} | _preview(form, subject))
    if form.is_valid() and _settled(request, form, subject, alike if form.cleaned_data["alike"] else []):
        return redirect(back)
    line = subject if isinstance(subject, BatchLine) else None
    context = {"form": form, "subject": subject, "line": line, "back": back, "alike": len(alike)}
    return render(request, "uploads/settle.html", context)


def _initial(subject: BatchLine | Measurement) -> dict[str, Any]:
    if isinstance(subject, Measurement):
        options = options_for(subject.sensor).to_dict() | subject.read_options
        return options | {"sensor": subject.sensor_id, "measured_at": form_time(subject)}
    moment = subject.batch.measured_at and datetime.fromisoformat(subject.batch.measured_at[:16])
    said = {"sensor": subject.batch.sensor_id, "measured_at": moment}
    return subject.batch.read_options | said | {"keep_attachments": subject.kind == Kind.ATTACHMENT}


def _order(form: SettleForm, subject: BatchLine | Measurement) -> Order:
    if isinstance(subject, Measurement):
        return replace(form.order, afresh=True)  # The form shows what was remembered, so it can be cleared.
    moment, conditions = form.cleaned_data["measured_at"], Conditions(**subject.batch.conditions)
    return replace(form.order, measured_at=moment, conditions=conditions, alone=form.new_time is not None)


def _preview(form: SettleForm, subject: BatchLine | Measurement) -> dict[str, Any]:
    if not form.is_valid():
        return {}
    record, channel = retry.stored_record(subject), getattr(subject, "channel", "")
    return {"preview": preview(record, _order(form, subject), form.offset_deg, channel), "stored": True}


def _settled(
    request: HttpRequest, form: SettleForm, subject: BatchLine | Measurement, alike: list[Row]
) -> bool:
    order = _order(form, subject)
    try:
        retry.settle(subject, order)
        for other in (_subject(request, row) for row in alike):
            retry.settle(other, _shared(form, order, other))
    except ValidationError as error:
        form.add_error(None, reason(error))
        return False
    form.save_offset()
    return True


def _shared(form: SettleForm, order: Order, other: BatchLine | Measurement) -> Order:
    """Apply an order to a like record.

    The others keep their own times, and their own sensors unless another was chosen here.
    """
    if isinstance(other, BatchLine):
        return replace(order, alone=False)
    sensor = order.sensor if "sensor" in form.changed_data else None
    moment = order.measured_at if other.error == NO_TIME else None
    return replace(order, afresh=False, sensor=sensor, measured_at=moment)
