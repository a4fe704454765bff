"""Set and confirm a sensor's phase offset. A new offset has its whole history analysed again."""

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from dashboard.fleet.forms import SensorForm
from dashboard.fleet.models import Sensor, note_asset
from dashboard.fleet.views import edit_asset
from dashboard.measurements import jobs
from dashboard.measurements.models import Measurement
from dashboard.site import audit
from dashboard.site.models import Role
from dashboard.site.pages import find


@transaction.atomic
def set_phase_offset(sensor: Sensor, offset_deg: float) -> int:
    """Store the offset, queue the sensor's history if it changed, and return how many were queued."""
    audit.watch(sensor)
    sensor.phase_offset_deg = offset_deg
    changed = Sensor.objects.filter(pk=sensor.pk).exclude(phase_offset_deg=offset_deg)
    if not changed.update(phase_offset_deg=offset_deg):
        return 0
    return jobs.requeue(sensor.measurements.all())


class StoredSensorForm(SensorForm):
    @transaction.atomic
    def save(self, commit: bool = True) -> Sensor:
        set_phase_offset(self.instance, self.instance.phase_offset_deg)
        # A worker may be writing the sensor's other columns.
        self.instance.save(update_fields=list(self.fields))
        note_asset(self.instance)
        return self.instance


class PhaseReferenceForm(forms.Form):
    """It carries the offset itself, not a change, so that a second click changes nothing."""

    phase_offset_deg = forms.FloatField(min_value=-360, max_value=360)


def edit_sensor(request: HttpRequest, pk: int) -> HttpResponse:
    sensor = find(request, Sensor.objects.with_plant(), pk, Role.ADMIN)
    back, parent = reverse("sensor", args=[pk]), reverse("generator", args=[sensor.generator_id])
    return edit_asset(request, StoredSensorForm, sensor, f"Edit {sensor.generator} · {sensor}", back, parent)


@require_POST
def set_phase_reference(request: HttpRequest, pk: int) -> HttpResponse:
    """Confirm the reference of this measurement's sensor, at the offset given."""
    measurement = find(request, Measurement.objects.select_related("sensor"), pk, Role.ANALYST)
    form = PhaseReferenceForm(request.POST)
    if not form.is_valid():
        raise BadRequest("The phase offset must lie between -360 and 360.")
    with transaction.atomic():
        queued = set_phase_offset(measurement.sensor, form.cleaned_data["phase_offset_deg"])
        Sensor.objects.filter(pk=measurement.sensor_id).update(phase_confirmed=True)
    outcome = "corrected, and the sensor's history is being analysed again" if queued else "confirmed"
    messages.success(request, f"The phase reference is {outcome}.")
    return redirect("measurement", pk)
