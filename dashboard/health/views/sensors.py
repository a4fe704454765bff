"""One sensor: all its readings, and its phase reference."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.fleet.forms import PhaseReferenceForm
from dashboard.fleet.models import Sensor
from dashboard.health.condition import assessment_of
from dashboard.health.trends import SensorHistory
from dashboard.measurements import tables
from dashboard.measurements.diagnosis import with_diagnosis
from dashboard.measurements.models import Measurement
from dashboard.site import exports
from dashboard.site.models import Role
from dashboard.site.pages import find, long_page_of, rights
from dashboard.site.periods import PeriodForm
from dashboard.uploads import corrections


def sensor(request: HttpRequest, pk: int) -> HttpResponse:
    sensor = find(request, Sensor.objects.with_plant(), pk)
    dates = PeriodForm(request.GET)
    measurements = Measurement.objects.filter(dates.period(sensor.plant.zone).holds(), sensor=sensor)
    if exports.wanted(request):
        return exports.download(request, tables.readings(sensor, measurements))
    page = long_page_of(
        request, measurements.order_by("-measured_at", "-pk"), with_diagnosis(Measurement.objects.all())
    )
    places = SensorHistory(sensor).places([each.pk for each in page])
    for each in page:
        each.point = places.get(each.pk, ("",))[0]
    context = {
        "sensor": sensor,
        "assessment": assessment_of(sensor),
        "dates": dates,
        "page": page,
        "readings": sorted(page, key=lambda each: each.measured_at is not None),  # Those not yet read first.
        "can": rights(request, sensor.plant),
    }
    return render(request, "health/sensors/sensor.html", context)


@require_POST
def set_phase_reference(request: HttpRequest, pk: int) -> HttpResponse:
    """Confirm the reference of this measurement's sensor, at the offset given."""
    measurement = find(request, Measurement.objects.select_related("sensor"), pk, Role.ANALYST)
    form = PhaseReferenceForm(request.POST)
    if not form.is_valid():
        raise BadRequest("The phase offset must lie between -360 and 360.")
    with transaction.atomic():
        queued = corrections.set_phase_offset(measurement.sensor, form.cleaned_data["phase_offset_deg"])
        Sensor.objects.filter(pk=measurement.sensor_id).update(phase_confirmed=True)
    outcome = "corrected, and the sensor's history is being analysed again" if queued else "confirmed"
    messages.success(request, f"The phase reference is {outcome}.")
    return redirect("measurement", pk)
