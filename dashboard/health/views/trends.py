"""Serve the charts over time. A page fetches each group of them later, so a long history never slows it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.gzip import gzip_page

from dashboard.fleet.models import Sensor
from dashboard.health.charts.series import MOST_POINTS
from dashboard.health.charts.trends import Trends
from dashboard.site.pages import find
from dashboard.site.periods import PeriodForm

GROUPS = {
    each.__name__: each
    for each in (Trends.overview, Trends.fits, Trends.activity, Trends.sources, Trends.conditions)
}


@gzip_page
def charts(request: HttpRequest, pk: int, group: str) -> HttpResponse:
    sensor = find(request, Sensor.objects.with_plant(), pk)
    if group not in GROUPS:
        raise Http404
    trends = Trends(sensor, PeriodForm(request.GET).period(sensor.plant.zone), request.GET.get("point", ""))
    return render(
        request, f"health/trends/{group}.html", GROUPS[group](trends) | {"most_points": MOST_POINTS}
    )
