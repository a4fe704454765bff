"""Send files, and watch each go from queued to done."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.html import format_html

from classifier.readers import ReadError
from dashboard.diagnosis import with_diagnosis
from dashboard.forms.measurements import UploadForm
from dashboard.ingest import Receipt, ingest
from dashboard.models import Measurement, Role, allows_everywhere
from dashboard.views.common import page_of, posted

MOST_REPEATS_NAMED = 5


def upload(request: HttpRequest) -> HttpResponse:
    data = posted(request)
    files = None if data is None else request.FILES
    form = UploadForm(request.user, data, files, initial={"sensor": request.GET.get("sensor")})
    if form.is_valid() and (receipts := _ingest(request, form)):
        _report(request, receipts)
        return redirect(f"{reverse('upload')}?sensor={form.cleaned_data['sensor'].pk}")
    mine = Measurement.objects.visible_to(request.user).filter(upload__user=request.user.pk)
    page = page_of(request, with_diagnosis(mine).select_related("sensor__generator__plant").order_by("-pk"))
    context = {
        "form": form,
        "page": page,
        "live": not all(measurement.is_finished for measurement in page),
        "can_add_plant": allows_everywhere(request.user, Role.ADMIN),
        "in_demo": any(sensor.plant.simulated for sensor in form.sensors.values()),
    }
    return render(request, "uploads/upload.html", context)


def _ingest(request: HttpRequest, form: UploadForm) -> list[Receipt]:
    sensor, files, measured_at = (form.cleaned_data[name] for name in ("sensor", "files", "measured_at"))
    if form.cleaned_data["own_times"]:
        measured_at = None
    try:
        return ingest(sensor, files, measured_at, conditions=form.conditions, by=request.user)
    except ValidationError as error:
        form.add_error(None, error)
    except ReadError as error:
        form.add_error(None, str(error))
    return []


def _report(request: HttpRequest, receipts: list[Receipt]) -> None:
    repeats = [receipt.measurement for receipt in receipts if receipt.repeated]
    if new := len(receipts) - len(repeats):
        messages.success(request, f"{new} record{pluralize(new)} received.")
    if len(repeats) > MOST_REPEATS_NAMED:
        messages.warning(request, f"{len(repeats)} records were here already, and were not added again.")
        return
    for earlier in repeats:
        link = format_html('<a href="{}">{}</a>', reverse("measurement", args=[earlier.pk]), earlier)
        messages.warning(request, format_html("Not added again: this sensor already has it, as {}.", link))
