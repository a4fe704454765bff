"""Show one sensor's grade, trends and measurements."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.fleet.models import Sensor
from dashboard.health.condition import assessment_of
from dashboard.health.trends import SensorHistory
from dashboard.measurements import tables
from dashboard.measurements.diagnosis import with_diagnosis
from dashboard.measurements.models import Measurement
from dashboard.site import exports
from dashboard.site.pages import find, long_page_of, rights
from dashboard.site.periods import PeriodForm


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
